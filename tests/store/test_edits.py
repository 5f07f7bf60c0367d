"""Replacing a belief: which saves are edits, and what follows for the logs that repeat the old line."""

import json
import os
import shutil
import subprocess
import threading
import time
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import eventually, settled

from memsvc import StorageError
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.line_diff import Line, diff
from memsvc.store.workspace.replacement import MOST_EDITS, Edit, with_edit

A, B, C = (f"Backups are kept for {days} days." for days in (30, 14, 7))
REWORDED, TEA = "We prune after a week.", "Ada likes green tea."
FIRST, LAST = "The office is in Porto.", "Invoices are numbered by year."


def beliefs(*lines):
    return "# Office\n" + "".join(f"- {line}\n" for line in (FIRST, *lines, LAST))


def save(memory, *texts, path="MEMORY.md"):
    """Saves each text in turn, with a search after each."""
    for text in texts:
        (memory.workspace / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        memory.search("anything")


def log_line(memory, text, day="2026-01-05"):
    return memory._store.entries_of(f"memory/{day}.md", text.split("\n"))[-1]


def edits(memory):
    return memory._store.trace.edits()


def leads_to(memory):
    return [memory._store.reader.named(edit.new.id).entry.body for edit in edits(memory)]


def repeats(memory, *texts):
    return [text for text in texts if any(edit.is_repeated_by(log_line(memory, text)) for edit in edits(memory))]


def entries(memory, query):
    return [entry for hit in memory.search(query).results for entry in hit.entries]


def git(workspace, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, cwd=workspace.root, check=True, capture_output=True, text=True).stdout


def commit(workspace):
    git(workspace, "add", "-A")
    git(workspace, "commit", "-m", "Save")


@pytest.mark.parametrize("path", ["MEMORY.md", "USER.md"])
def test_an_edit_in_other_words_is_a_correction_that_outlives_the_index(workspace, open_memory, real_model, path):
    first = open_memory(real_model)
    save(first, beliefs(A), path=path)
    first.close()
    workspace.write(path, beliefs(REWORDED))
    shutil.rmtree(workspace.root / ".memsvc")
    memory = open_memory(real_model)
    memory.reindex()
    assert (leads_to(memory), repeats(memory, A, REWORDED)) == ([REWORDED], [A])
    story = memory.why(memory.search("how long are backups kept?").results[0].id)
    assert (story.text, [change.text for change in story.changes]) == (f"- {REWORDED}", [A])


def by_hand(memory, old, new):
    save(memory, (memory.workspace / "MEMORY.md").read_text("utf-8").replace(old, new))


def by_supersedes(memory, old, new):
    memory.remember(new, source="user", supersedes=memory.search(old, paths=["MEMORY.md"]).results[0].id)


def on_the_page(memory, old, new):
    memory.owner.correct(memory.search(old, paths=["MEMORY.md"]).results[0].id, new)


@pytest.mark.parametrize("replacing", [by_hand, by_supersedes, on_the_page])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (A, REWORDED),
        ("Rent is 1,200 euros", "Rent is 1200 euros"),
        ("The freezer is at 18 C", "The freezer is at -18 C"),
        ("The blood type is A+", "The blood type is A-"),
        ("Die Miete ist am Ersten fällig", "Die Miete ist am Dritten fällig"),
        ("备份保留30天。", "备份保留7天。"),
    ],
)
def test_every_way_to_replace_a_line_puts_it_first_and_says_what_happened(workspace, memory, replacing, old, new):
    log = workspace.write("memory/2026-01-05.md", f"- {old}\n")
    save(memory, beliefs(old))
    replacing(memory, old, new)
    first, *_, repeat = (entry for entry in entries(memory, old) if entry.text in (f"- {old}", f"- {new}"))
    remark = f'MEMORY.md changed this on {date.today()} to "{new}"'
    assert (first.text, repeat.replaced_by, repeat.remark, repeat.outdated) == (f"- {new}", first.id, remark, False)
    assert f"- {old} [{remark}]" in memory.bootstrap().text
    assert log.read_text("utf-8") == f"- {old}\n"


@pytest.mark.parametrize(
    ("verdict", "remark", "is_in_bootstrap", "is_led_to"),
    [("same", "", True, True), ("changed", "outdated", False, True), ("unrelated", "", True, False)],
)
def test_only_a_verdict_outdates_a_log(workspace, memory, open_memory, verdict, remark, is_in_bootstrap, is_led_to):
    workspace.write("memory/2026-01-05.md", f"- {A}\n")
    save(memory, beliefs(A), beliefs(REWORDED))
    memory._store.trace.judge({edit.key: verdict for edit in memory._store.trace.unjudged()})
    memory = open_memory()
    (log,) = (entry for entry in entries(memory, A) if entry.text == f"- {A}")
    assert ((log.remark or "").partition(":")[0], A in memory.bootstrap().text) == (remark, is_in_bootstrap)
    assert (bool(leads_to(memory)), memory._store.trace.unjudged()) == (is_led_to, [])


def test_an_edit_about_one_subject_does_not_answer_for_another(workspace, memory):
    workspace.write("memory/2026-01-05.md", "- Birch runs on port 81.\n")
    save(memory, "## Atlas\n- Runs on port 81.\n", "## Atlas\n- Runs on port 92.\n")
    first = entries(memory, "Birch port")[0]
    assert (first.text, first.remark) == ("- Birch runs on port 81.", None)


@pytest.mark.parametrize(
    "steps",
    [
        [beliefs(), beliefs(REWORDED)],
        ["", beliefs(REWORDED)],
        [beliefs(REWORDED)[:40], beliefs(REWORDED)],
        [beliefs(A[:14]), beliefs(), *(beliefs(REWORDED[:size]) for size in range(1, len(REWORDED) + 1, 3))],
        [beliefs(REWORDED), f"# Other\n- {LAST}\n- {FIRST}\n\n## Storage\n* **{REWORDED}**\n"],
    ],
    ids=["deleted first", "empty", "half written", "autosave", "moved later"],
)
def test_an_edit_may_be_saved_in_steps(memory, steps):
    save(memory, beliefs(A), *steps)
    assert (leads_to(memory), repeats(memory, A, FIRST, LAST)) == ([REWORDED], [A])


@pytest.mark.parametrize(
    "steps",
    [
        [f"# Office\n- {LAST}\n- {A}\n- {FIRST}\n"],
        [beliefs() + f"\n## Storage\n- {A}\n"],
        [beliefs(A).replace("- ", "1. ").replace("kept ", "**kept**\n   ").replace("\n", "\r\n")],
        [beliefs(A).encode("utf-16")],
        [f"# Office\n{FIRST} {A} {LAST}\n", beliefs(A)],
        [beliefs() + f"- {REWORDED}\n"],
        [beliefs() + f"\n## Storage\n- {REWORDED}\n"],
        ["", beliefs(A)[:60], beliefs(A)],
        [beliefs(B), beliefs()],
    ],
)
def test_what_is_no_correction(memory, steps):
    save(memory, beliefs(A), *steps)
    assert leads_to(memory) == []


@pytest.mark.parametrize("steps", [[beliefs(A, B), beliefs(B)], [beliefs(TEA, B)], [beliefs() + f"- {B}\n"]])
def test_a_line_with_most_of_the_words_replaces_it_anywhere_under_the_heading(memory, steps):
    save(memory, beliefs(A), *steps)
    assert leads_to(memory) == [B]


def test_a_rewritten_section_pairs_no_lines_by_their_place_alone(memory):
    save(memory, beliefs("Red", "Green", "Blue", "Black"), beliefs("North", "East", "South", "West"))
    assert leads_to(memory) == []


def test_a_line_added_long_after_a_deletion_does_not_replace_it(workspace, memory):
    save(memory, beliefs(A))
    os.utime(workspace.write("MEMORY.md", beliefs()), (time.time() - 3600,) * 2)
    memory.reindex()
    assert A not in workspace.read(TRACE)
    save(memory, beliefs(B))
    assert leads_to(memory) == []


def test_a_deleted_line_is_not_paired_with_its_edited_neighbour(memory):
    other = "Backups are stored in Dublin."
    save(memory, beliefs(other, A), beliefs(B))
    assert repeats(memory, A, other) == [A]


def test_the_same_words_under_two_headings_are_two_beliefs(memory):
    text = "## Atlas\n- Runs on port {}.\n\n## Birch\n- Runs on port 81.\n"
    save(memory, text.format(81), text.format(92))
    logs = [
        "Atlas runs on port 81",
        "## Atlas\n- Runs on port 81",
        "Birch runs on port 81",
        "## Birch\nRuns on port 81",
    ]
    assert repeats(memory, *logs) == logs[:2]


def test_a_chain_leads_to_its_end_and_an_undo_restores_its_start(memory):
    save(memory, beliefs(A), beliefs(B), beliefs(C))
    assert (leads_to(memory), repeats(memory, A, B, C)) == ([C, C], [A, B])
    save(memory, beliefs(A))
    assert (set(leads_to(memory)), repeats(memory, A, B, C)) == ({A}, [B, C])


@pytest.mark.parametrize(
    ("old", "new", "said", "others"),
    [
        (
            A,
            C,
            [f"Note 9: {A.lower()}", f"Checked the bucket. {A} All green.", f"User: {A}"],
            [C, "Backups failed again.", "Logs are kept for 30 days.", "Backups were kept 30 days, and now 7."],
        ),
        (
            "The Atlas database runs on port 5432. Otto holds the pager.",
            "The Atlas database runs on port 6543. Otto holds the pager.",
            ["Atlas database runs on port 5432"],
            ["The Atlas cache runs on port 5432.", "Otto holds the pager."],
        ),
        ("Bo eats meat.", "Bo no longer eats meat.", ["Bo eats meat"], ["Ada eats meat"]),
        ("Ada prefers tea over coffee.", "Ada prefers coffee over tea.", [], ["Ada prefers coffee over tea"]),
        ("备份保留30天。", "备份保留7天。", ["记录：备份保留 30 天"], ["日志保留30天。", "备份保留7天", "备份失败了"]),
    ],
)
def test_only_a_line_with_the_old_words_repeats_it(memory, old, new, said, others):
    save(memory, beliefs(old), beliefs(new))
    assert (leads_to(memory), repeats(memory, *said, *others)) == ([new], said)


def test_a_table_row_is_followed_and_a_later_log_is_no_repeat(memory):
    table = "| Person | Birthday |\n|---|---|\n| Mia | {} May |\n| Leo | 9 June |\n"
    save(memory, table.format(4), table.format(5))
    (edit,) = edits(memory)
    days = (date.today(), date.today() + timedelta(1))
    assert [edit.is_repeated_by(log_line(memory, table.format(4)[:-18], day)) for day in days] == [True, False]


def test_a_checkout_is_no_correction_and_each_branch_keeps_its_own(workspace, memory):
    workspace.write("state/.gitignore", "*.lock\nspool/\n")
    git(workspace, "init", "-b", "main")
    for text in (beliefs(C), beliefs(A)):
        workspace.write("MEMORY.md", text)
        commit(workspace)
    git(workspace, "branch", "old", "HEAD~")
    memory.reindex()
    for expected in ([], [B]):
        for branch, wanted in (("old", []), ("main", expected)):
            git(workspace, "checkout", branch)
            memory.search("backups")
            assert leads_to(memory) == wanted
        if not expected:
            workspace.write("MEMORY.md", beliefs(B))
            commit(workspace)
            assert repeats(memory, A, C) == [A]
    assert "edits" not in git(workspace, "ls-files") + git(workspace, "status", "--porcelain")
    git(workspace, "switch", "-c", "feature")
    save(memory, beliefs(C))
    assert repeats(memory, A, B, C) == [A, B]


def test_a_watching_server_and_a_hook_each_notice_an_edit(workspace, memory):
    workspace.write("memory/2026-01-05.md", f"- {A}\n- {TEA}\n")
    event = json.dumps({"hook_event_name": "SessionStart"})
    for text in (A, B):
        workspace.write("MEMORY.md", beliefs(text))
        said = workspace.run("hook", "--workspace", workspace.root, "--no-server", stdin=event).stdout
        assert ("MEMORY.md changed this" in said, TEA in said) == (text == B, True)
    memory.watch()
    settled(memory)
    workspace.write("MEMORY.md", beliefs(C))
    eventually(lambda: C in workspace.read(TRACE))
    assert leads_to(memory) == [C, C]


def test_another_process_does_not_take_a_correction_for_a_hand_edit_too(memory, open_memory):
    other, done = open_memory(), threading.Event()
    last = memory.remember(A, durable=True)
    looking = threading.Thread(target=lambda: [other._store.trace.notice() for _ in iter(done.is_set, True)])
    looking.start()
    try:
        for days in range(40, 46):
            last = memory.remember(f"Backups are kept for {days} days.", supersedes=last.id)
    finally:
        done.set()
        looking.join()
    assert [edit.old.added for edit in edits(other)] == [0] * 6


def test_a_correction_follows_its_line_when_memsvc_supersedes_that(memory):
    save(memory, beliefs(A), beliefs(B))
    memory.remember(C, supersedes=edits(memory)[0].new.id)
    assert leads_to(memory) == [C, C]


def test_an_edit_on_the_page_or_of_a_saved_line_counts(memory):
    saved = memory.remember(A, durable=True)
    base = memory.owner.beliefs().text
    memory.owner.save_beliefs(base.replace(A, B), base)
    assert [edit.new.id for edit in edits(memory)] == [saved.id]


@pytest.mark.parametrize("by", ["old text", "new text", "id"])
def test_forgetting_clears_the_trace(workspace, memory, by):
    save(memory, beliefs(A), beliefs(B))
    named = {"old text": {"text": "30 days"}, "new text": {"text": "14 days"}}
    wanted = named.get(by, {"id": edits(memory)[0].new.id})
    planned = memory.forget(**wanted, dry_run=True)
    assert ((TRACE, A) in [(one.path, one.text) for one in planned.removed], planned.remaining) == (True, [])
    assert leads_to(memory) == [B]
    assert memory.forget(**wanted) == replace(planned, dry_run=False)
    assert (A in workspace.read(TRACE), B in workspace.read(TRACE), leads_to(memory)) == (False, by == "old text", [])


def test_secrets_are_masked_and_no_beliefs_mean_no_trace(workspace, memory):
    memory.search("anything")
    memory.bootstrap()
    assert not (workspace.root / "state").exists()
    key = "ghp_" + "a1B2c3" * 6
    save(memory, beliefs(f"Deploy token: {key}"), beliefs("Deploy token: in the vault"))
    assert (len(leads_to(memory)), key in workspace.read(TRACE)) == (1, False)


def test_a_search_does_not_wait_for_the_write_lock(memory, open_memory):
    save(memory, beliefs(A))
    with open_memory()._store.writer.locked():
        save(memory, beliefs(B))
    assert leads_to(open_memory()) == [B]


@pytest.mark.parametrize("obstacle", ["state", "state/local", f"{TRACE}/folder"])
def test_a_trace_that_cannot_be_written_is_kept_in_memory(workspace, memory, obstacle):
    workspace.write(obstacle, "")
    memory.reindex()
    for text in (A, B):
        workspace.write("MEMORY.md", beliefs(text))
        memory.reindex()
    assert repeats(memory, A) == [A]


NEWER = '{"v": 3, "id": "all"}'


@pytest.mark.parametrize("text", ["", "[]", '{"v": 1, "id": "all", "branches": {"": [{"candidates": 1}]}}', NEWER])
def test_a_damaged_trace_is_begun_again_and_a_newer_one_is_left_alone(workspace, memory, text):
    workspace.write(TRACE, text)
    save(memory, beliefs(A), beliefs(B))
    assert (leads_to(memory), workspace.read(TRACE) == text) == ([B], text == NEWER)


@pytest.mark.parametrize("change", ["judge", "erase"])
def test_a_change_that_could_not_be_stored_is_stored_by_a_repeat(workspace, memory, monkeypatch, change):
    save(memory, beliefs(A), beliefs(B))
    trace = memory._store.trace

    def drop_the_edit():
        if change == "erase":
            trace.erase(set(), lambda text: A in text, dry_run=False)
        elif waiting := trace.unjudged():
            trace.judge({edit.key: "unrelated" for edit in waiting})

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        with pytest.raises(StorageError):
            drop_the_edit()
    assert A in workspace.read(TRACE)
    drop_the_edit()
    assert A not in workspace.read(TRACE)


def test_the_records_are_bounded():
    kept, lines = [], [Line("MEMORY.md", str(n), "", f"The counter stands at {n}.") for n in range(MOST_EDITS + 20)]
    for old, new in pairwise(lines):
        kept = with_edit(kept, Edit(old, new, date.today()))
    assert (len(kept), {edit.new for edit in kept}) == (MOST_EDITS, {lines[-1]})


SAVES = st.tuples(st.lists(st.sampled_from([A, B, C, A[:14], TEA, LAST])), st.sampled_from([1, 3600]), st.booleans())


@given(st.lists(SAVES, max_size=10))
def test_whatever_is_saved_a_line_that_went_is_paired_with_one_that_stands(saves):
    lines, now = [], 1e9
    for bodies, pause, is_by_hand in saves:
        now += pause
        changes = diff(lines, [Line("MEMORY.md", body, "", body) for body in bodies], now, by_hand=is_by_hand)
        lines = changes.lines
        assert [line.body for line in lines if not line.removed] == bodies
        assert all(old.body not in bodies and new.body in bodies for old, new in changes.pairs)
