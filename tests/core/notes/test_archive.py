"""`archive`: old logs move, whole, and nothing else does."""

from datetime import date

from support import finds

from memsvc.api.results import Move


def logs(workspace):
    return {file.name: file.read_bytes() for file in (workspace.root / "memory").rglob("*.md")}


def test_daily_files_survive_promotion_archiving_and_rebuilds_byte_for_byte(workspace, memory):
    for day in range(1, 31):
        what = {7: "belongs to Ines", 9: "covers the cold store"}.get(day, "was closed")
        workspace.write(f"memory/2020-01-{day:02}.md", f"# 日志\r\n- Ticket ZQ-{day}00 {what}.  \r\n")
    before = logs(workspace)
    for query in ("ZQ-700", "ZQ-900"):
        for _ in range(3):
            memory.search(query)
        assert memory.dream(apply=True).promoted
        assert logs(workspace) == before
        memory.archive()
        memory.reindex(force=True)
        assert logs(workspace) == before
    assert len(list(workspace.root.glob("memory/archive/2020/*.md"))) == 30


def test_an_archived_entry_keeps_its_id_date_and_recalls(workspace, memory):
    workspace.write("memory/trips/2020-03-02-东京.md", "- 护照放在书房的抽屉里。\n")
    (before,) = memory.search("护照").results
    memory.archive()
    (after,) = memory.search("护照").results
    assert (after.id, after.date, after.path) == (
        before.id,
        before.date,
        "memory/archive/2020/trips/2020-03-02-东京.md",
    )
    assert memory.why(after.id).recalls == 2


def test_a_superseded_entry_stays_retired_in_the_archive(workspace, memory):
    workspace.write("memory/2020-03-02.md", "- The badge is teal.\n")
    memory.remember("The badge is amber.", supersedes=memory.search("badge").results[0].id)
    assert memory.archive().moved
    assert not finds(memory, "teal")


def test_only_old_logs_move_and_a_dry_run_moves_none(workspace, memory):
    staying = [
        "memory/topic.md",
        f"memory/{date.today()}.md",
        "contracts/2020-01-01.md",
        "memory/archive/2019-01-01.md",
    ]
    files = [workspace.write(path, "- A note.\n") for path in staying]
    old = workspace.write("memory/2020-01-01.md", "- A note.\n")
    moves = [Move("memory/2020-01-01.md", "memory/archive/2020/2020-01-01.md")]
    assert memory.archive(dry_run=True).moved == moves
    assert old.exists()
    assert memory.archive().moved == moves
    assert [file.exists() for file in (old, *files)] == [False, True, True, True, True]


def test_a_day_that_is_archived_twice_keeps_both_files(workspace, memory):
    for animal in ("heron", "otter"):
        workspace.write("memory/2020-01-01.md", f"- Saw the {animal}.\n")
        assert len(memory.archive().moved) == 1
    found = [memory.search(animal).results[0] for animal in ("heron", "otter")]
    assert [hit.path.rpartition("/")[2] for hit in found] == ["2020-01-01.md", "2020-01-01_2.md"]
    assert found[0].date == found[1].date
