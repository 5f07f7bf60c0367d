"""What format 1 stored opens whole. These expectations may gain a line, and never lose one."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from folders import DATA
from support import WordEmbedder, eventually, finds

from memsvc import Memory
from memsvc.core.jobs.state import read_verdicts
from memsvc.core.memory import importer_of
from memsvc.core.transcripts.sources import Source
from memsvc.hosts.install.files import load_receipt, receipt_path
from memsvc.server.tokens import Tokens

STORED = DATA / "format-1"
PROMOTED, LOGGED, SUPERSEDED, WAITING = "3aab821cee", "47f349699e", "01c9f7424a", "4022f79c61"
ADDED, GATES = DATA / "additions-1", "example.com/yard/gates"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(STORED, tmp_path / "root")


@pytest.fixture
def stored(root, open_memory):
    return open_memory(root=root / "shop")


def test_every_file_is_read_without_a_warning_or_a_change(root, stored):
    stored.reindex()
    status = stored.status()
    assert (status.files, status.skipped, status.warnings) == (13, [], [])
    for file in STORED.rglob("*.*"):
        assert (root / file.relative_to(STORED)).read_bytes() == file.read_bytes()


@pytest.mark.parametrize(
    ("query", "path", "kind", "source"),
    [
        ("euros", "MEMORY.md", "decision", "owner"),
        ("badge", "MEMORY.md", "fact", "agent"),
        ("备份", "memory/2026-03-02.md", "fact", "user"),
        ("tariffs", "journal/2026-03-02.jsonl", "log", "agent"),
        ("enum", "tasks/db-move/FINDINGS.md", "finding", "agent"),
        ("41 accounts", "tasks/archive/audit/FINDINGS.md", "finding", "agent"),
    ],
)
def test_entries_keep_their_place_type_and_source(stored, query, path, kind, source):
    hit = stored.search(query).results[0]
    assert (hit.path, hit.type, hit.source) == (path, kind, source)


def test_a_belief_keeps_its_origins_and_a_correction_holds(stored):
    origins = stored.why(PROMOTED).origins
    assert LOGGED in {origin.id for origin in origins}
    assert "m1" in {origin.message for origin in origins}
    assert stored.why(SUPERSEDED).state == "superseded"
    assert not finds(stored, "teal")


def test_what_was_flushed_or_forgotten_is_not_saved_again(stored):
    turn = {"role": "user", "id": "m3", "time": "2026-03-02T10:03:00+08:00"}
    assert stored.flush("talk", [turn | {"content": "记住：数据库备份每天凌晨两点运行。"}]).turns == 0
    stored.flush("other", [turn | {"content": "The alias of the staging host is bluejay."}])
    assert not finds(stored, "bluejay")


def test_the_review_queue_and_the_settings_hold(stored):
    assert [(item.id, item.source, item.durable) for item in stored.review().items] == [(WAITING, "tool", True)]
    assert stored.accept(WAITING).path == "MEMORY.md"
    assert stored.remember("The salary of the clerk is paid on Fridays.").status == "rejected"


def test_a_task_goes_on_where_it_stood(stored):
    task = stored.tasks.show("db-move")
    assert (task.goal, task.constraints) == ("Move the orders to Postgres", ["No downtime"])
    assert [(step.state, step.finding, step.verified) for step in task.steps] == [
        ("done", "Two enum types needed a cast", True),
        ("pending", None, False),
        ("skipped", None, False),
    ]
    assert [decision.reason for decision in task.decisions] == ["The names can stay"]
    assert stored.tasks.show("audit").closed
    snapshot = stored.snapshot(agent="builder")
    assert (snapshot.next, snapshot.questions) == ("Step 2: Copy the rows", ["Which night is quietest?"])


def test_locks_keep_their_states(stored):
    locks = {lock.name: (lock.state, lock.result) for lock in stored.locks.all().locks}
    assert locks == {"send-invoices": ("done", "41 sent"), "rotate-keys": ("interrupted", None)}


def test_a_token_still_names_its_workspace(root):
    grant = Tokens(root).find("memsvc_example")
    assert (grant.workspace, grant.access, grant.agent) == ("shop", "write", "builder")


def test_a_trace_of_edits_keeps_its_corrections_with_no_model_loaded(tmp_path, open_memory):
    memory = open_memory(root=shutil.copytree(STORED.with_name("edits-1"), tmp_path / "edited"))
    edits = {edit.old.body: (edit.new.body, str(edit.day)) for edit in memory._store.trace.edits()}
    assert edits == {
        "Backups are kept for 30 days.": ("We prune after a week.", "2026-12-25"),
        "用户住在杭州。": ("用户住在上海。", "2026-12-25"),
    }
    (memory.workspace / "memory").mkdir()
    (memory.workspace / "memory/2026-01-05.md").write_text("- Backups are kept for 30 days.\n- The lift is slow.\n")
    text = memory.bootstrap().text
    assert '30 days. [MEMORY.md changed this on 2026-12-25 to "We prune after a week."]' in text


@pytest.fixture
def yard(tmp_path, open_memory):
    return open_memory(root=shutil.copytree(ADDED / "yard", tmp_path / "yard"))


def test_the_additions_are_read_without_a_warning_and_their_forget_is_not_applied_again(yard):
    yard.reindex()
    assert (yard.status().skipped, yard.status().warnings) == ([], [])
    for file in (ADDED / "yard").rglob("*.*"):
        assert (yard.workspace / file.relative_to(ADDED / "yard")).read_bytes() == file.read_bytes()
    turn = {"role": "user", "content": "Remember that the hut word is bluejay.", "time": "2026-03-02T11:00:00+00:00"}
    yard.flush("other", [turn])
    assert not finds(yard, "bluejay")


def test_notes_turns_and_snapshots_keep_their_project(yard):
    for word in ("Meson", "drawer"):
        assert yard.search(word).results[0].project == GATES
    assert yard.snapshot(agent="builder", project=GATES).next == "Order a spring"
    assert yard.snapshot(agent="builder", project="example.com/yard/cranes").next is None


def test_pins_corrections_and_the_owners_choices_hold(yard):
    yard.reindex()
    assert [found.entry.importance for found in yard._store.reader.with_ids(["bc3196e701"])] == [10]
    assert {yard.why(key).state for key in ("fa4dbec5bc", "c8b8af0623")} == {"superseded"}
    assert not finds(yard, "yellow")
    assert "declined" in [change.kind for change in yard.why("37abd4e5ae").changes]


def test_a_models_proposal_can_still_be_accepted(yard):
    yard.accept("4c9f2081ab")
    assert (yard.workspace / "MEMORY.md").read_text().count("The depot opens at seven") == 1


def test_an_import_goes_on_where_it_stood(yard, open_memory):
    reply = '{"notes": [{"text": "The pallets ship by rail.", "type": "decision", "turns": [0]}]}'
    (yard.workspace / ".memsvc").mkdir(exist_ok=True)
    shutil.copy(ADDED / "imported.json", yard.workspace / ".memsvc")
    assert yard.take_notes().saved == []
    yard = open_memory(root=yard.workspace, llm=lambda _: reply)
    source, importer = (
        Source(Path("/chats/past.jsonl"), "108:1798278842515773592", datetime.now(UTC)),
        importer_of(yard),
    )
    result = importer.journal([source], None, lambda *_: None)
    importer.take_notes(result, True, lambda *_: None)
    assert (result.unchanged, [note.path for note in result.saved]) == (1, ["memory/2026-03-01.md"])


def test_an_install_receipt_still_says_what_to_put_back():
    receipt_path(file := Path("/settings/settings.json")).parent.mkdir(parents=True)
    shutil.copy(ADDED / "receipt.json", receipt_path(file))
    receipt = load_receipt(file)
    assert (receipt.created, receipt.theirs) == ([str(file)], ["Read"])
    assert receipt.before == {"hooks": "{}", "permissions": None}


@pytest.fixture
def mill(tmp_path, open_memory):
    """It has been opened once, and has lost its .memsvc/ since."""
    root = shutil.copytree(DATA / "state-1/mill", tmp_path / "mill")
    shutil.copytree(DATA / "state-1/cache", root / ".memsvc")
    (root / "USER.md").write_text("- Saw a kestrel over the pond.\n")
    open_memory(root=root).close()
    shutil.rmtree(root / ".memsvc")
    return open_memory(root=root, llm=lambda _: pytest.fail("a verdict was paid for twice"))


def test_recall_counts_and_verdicts_outlive_the_cache(mill):
    assert mill.why("34f3c4deaf5c").recalls == 2
    assert [(concern.kind, concern.line) for concern in mill.check().concerns] == [("conflict", 11)]
    assert read_verdicts(mill._store).keys() > set((DATA / "state-1/cache/dream-asked").read_text().split())


def test_a_forget_that_was_applied_spares_what_is_typed_later(mill):
    assert finds(mill, "kestrel")
    assert mill.why("829ae6d76f").state == "forgotten"


def test_old_words_are_still_told(mill):
    assert (mill.why("fc7dffdf03").state, mill.why("fc7dffdf03").text) == (
        "deleted",
        "The cart is kept in the north barn.",
    )
    [edit] = [event for event in mill.owner.activity().items if event.kind == "corrected"]
    assert (edit.before, edit.text) == ("The wheel is oiled on Mondays.", "The wheel is oiled on Fridays.")


def test_what_waited_for_the_owner_still_does(mill):
    statement, proposal = mill.review().items
    assert (statement.source, mill.accept(proposal.id).status) == ("external", "saved")
    assert "Oslo" not in (mill.workspace / "MEMORY.md").read_text()


def test_alerts_are_shown_until_their_own_cause_is_gone(mill):
    assert {warning.path for warning in mill.status().warnings} == {"hook Stop of one", "state/spool"}
    assert not list(mill.workspace.glob("state/alerts/*"))
    with Memory(mill.workspace, embedder=WordEmbedder()) as watching:
        watching.watch()
        eventually(lambda: [warning.path for warning in watching.status().warnings] == ["hook Stop of one"])
        assert finds(watching, "loft")
