"""Editing a belief file by hand: which edits are corrections, and what they outdate."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from folders import DATA
from hypothesis import given
from hypothesis import strategies as st
from support import FaultyEmbedder, WordEmbedder, eventually, settled

from memsvc.store.workspace.edit_pairs import MOST_EDITS, Line, edits_in, followed, pruned
from memsvc.store.workspace.edits import TRACE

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


def leads_to(memory):
    return [memory._store.reader.with_ids([one.entry])[0].entry.body for one in memory._searcher.corrections.current()]


def outdated(memory, *texts):
    corrections = memory._searcher.corrections.current()
    return [text for text in texts if any(one.outdates(log_line(memory, text)) for one in corrections)]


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
    (correction,) = memory._searcher.corrections.current()
    assert (leads_to(memory), outdated(memory, A, REWORDED), correction.day) == ([REWORDED], [A], date.today())
    assert "backup" in correction.old_terms
    expected = real_model.embed_documents([f"Office\n{A}"])[0]
    assert correction.old_vector @ expected / np.linalg.norm(expected) == pytest.approx(1, abs=1e-3)
    assert [change.text for change in memory.why(correction.entry).changes] == [A]


@pytest.mark.parametrize(("name", "found", "wrong"), [("pairs", 24, 1), ("held-out", 13, 2)])
def test_most_corrections_are_found_and_few_unrelated_lines_are_paired(workspace, real_memory, name, found, wrong):
    led, marked = Counter(), Counter()
    for row in (DATA / f"edits/{name}.tsv").read_text("utf-8").splitlines():
        kind, old, new = row.split("\t")
        workspace.write("MEMORY.md", beliefs(old))
        (workspace.root / TRACE).unlink(missing_ok=True)
        save(real_memory, beliefs(old), beliefs(new))
        led[kind] += bool(leads_to(real_memory))
        marked[kind] += bool(outdated(real_memory, old))
    assert led["corrects"] >= found
    assert max(led["unrelated"], marked["same"]) <= wrong


@pytest.mark.parametrize(
    "steps",
    [
        [beliefs(), beliefs(REWORDED)],
        [beliefs(A, REWORDED), beliefs(REWORDED)],
        ["", beliefs(REWORDED)],
        [beliefs(REWORDED)[:40], beliefs(REWORDED)],
        [beliefs(A[:14]), beliefs(), *(beliefs(REWORDED[:size]) for size in range(1, len(REWORDED) + 1, 3))],
        [beliefs(TEA, REWORDED)],
        [beliefs(REWORDED), f"# Other\n- {LAST}\n- {FIRST}\n\n## Storage\n* **{REWORDED}**\n"],
    ],
    ids=["deleted first", "added first", "empty", "half written", "autosave", "with another", "moved later"],
)
def test_an_edit_may_be_saved_in_steps(real_memory, steps):
    save(real_memory, beliefs(A), *steps)
    assert (leads_to(real_memory), outdated(real_memory, A, FIRST, LAST)) == ([REWORDED], [A])


@pytest.mark.parametrize(
    "steps",
    [
        [f"# Office\n- {LAST}\n- {A}\n- {FIRST}\n"],
        [beliefs() + f"\n## Storage\n- {A}\n"],
        [beliefs(A).replace("- ", "1. ").replace("kept ", "**kept**\n   ").replace("\n", "\r\n")],
        [beliefs(A).encode("utf-16")],
        [f"# Office\n{FIRST} {A} {LAST}\n", beliefs(A)],
        [beliefs() + "\n## Backups\n- Kept for 30 days.\n"],
        [beliefs(TEA)],
        [beliefs() + f"- {REWORDED}\n"],
        [beliefs("Logs are kept for 90 days.")],
        [beliefs(A.replace(".", ", not counting weekends."))],
        [beliefs(A.replace("Backups", "Bakcups")), beliefs(A)],
        ["", beliefs(A)[:60], beliefs(A)],
        [beliefs(B), beliefs()],
        [beliefs(B), beliefs(TEA)],
    ],
)
def test_what_is_no_correction(real_memory, steps):
    save(real_memory, beliefs(A), *steps)
    assert leads_to(real_memory) == []


def test_a_line_added_long_after_a_deletion_does_not_replace_it(workspace, memory):
    save(memory, beliefs(A))
    os.utime(workspace.write("MEMORY.md", beliefs()), (time.time() - 3600,) * 2)
    memory.reindex()
    assert A not in workspace.read(TRACE)
    save(memory, beliefs(B))
    assert leads_to(memory) == []


def test_a_deleted_line_is_not_paired_with_its_edited_neighbour(real_memory):
    other = "Backups are stored in Dublin."
    save(real_memory, beliefs(other, A), beliefs(B))
    assert outdated(real_memory, A, other) == [A]


def test_the_same_words_under_two_headings_are_two_beliefs(memory):
    text = "## Atlas\n- Runs on port {}.\n\n## Birch\n- Runs on port 81.\n"
    save(memory, text.format(81), text.format(92))
    logs = [
        "Atlas runs on port 81",
        "## Atlas\n- Runs on port 81",
        "Birch runs on port 81",
        "## Birch\nRuns on port 81",
    ]
    assert outdated(memory, *logs) == logs[:2]


def test_a_chain_leads_to_its_end_and_an_undo_restores_its_start(memory):
    save(memory, beliefs(A), beliefs(B), beliefs(C))
    assert (leads_to(memory), outdated(memory, A, B, C)) == ([C, C], [A, B])
    save(memory, beliefs(A))
    assert (set(leads_to(memory)), outdated(memory, A, B, C)) == ({A}, [B, C])


@pytest.mark.parametrize(
    ("old", "new", "repeats", "others"),
    [
        (
            A,
            C,
            [f"Note 7: {A.lower()}", "we keep backups 30 days", f"Checked the bucket. {A} All green.", f"User: {A}"],
            [C, "Backups failed again.", "Logs are kept for 30 days.", "Backups were kept 30 days, and now 7."],
        ),
        (A, REWORDED, [A], ["Are backups kept for 30 days?", "We don't keep backups 30 days", "30 backups were lost"]),
        (
            "The Atlas database runs on port 5432. Otto holds the pager.",
            "The Atlas database runs on port 6543. Otto holds the pager.",
            ["Atlas database is on port 5432"],
            ["The Atlas cache runs on port 5432.", "Otto holds the pager."],
        ),
        (
            "The build host is anvil.",
            "The build host is kiln (was anvil).",
            ["build host: anvil"],
            ["build host: kiln"],
        ),
        (A, "Backups are kept for ~~30~~ 7 days.", [A], [C]),
        ("Bo eats meat.", "Bo no longer eats meat.", ["Bo eats meat"], ["Bo doesn't eat meat", "Ada eats meat"]),
        ("Ada prefers tea over coffee.", "Ada prefers coffee over tea.", [], ["Ada prefers coffee over tea"]),
        ("Ines owns billing.", "Pavel owns billing.", ["Billing is owned by Ines"], ["Ines owns search"]),
        (
            "备份保留30天。",
            "备份保留7天。",
            ["记录：备份会保留 30 天"],
            ["日志保留30天。", "备份保留7天", "备份失败了"],
        ),
    ],
)
def test_only_a_repeat_of_the_old_claim_is_outdated(real_memory, old, new, repeats, others):
    save(real_memory, beliefs(old), beliefs(new))
    assert (leads_to(real_memory), outdated(real_memory, *repeats, *others)) == ([new], repeats)


def test_a_table_row_is_followed_and_a_later_log_is_not_outdated(memory):
    table = "| Person | Birthday |\n|---|---|\n| Mia | {} May |\n| Leo | 9 June |\n"
    save(memory, table.format(4), table.format(5))
    (correction,) = memory._searcher.corrections.current()
    days = (date.today(), date.today() + timedelta(1))
    assert [correction.outdates(log_line(memory, "Mia's birthday is 4 May", day)) for day in days] == [True, False]
    assert outdated(memory, "Leo's birthday is 4 May") == []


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
            assert outdated(memory, A, C) == [A]
    assert "edits" not in git(workspace, "ls-files") + git(workspace, "status", "--porcelain")
    git(workspace, "switch", "-c", "feature")
    save(memory, beliefs(C))
    assert outdated(memory, A, B, C) == [A, B]


def test_a_watching_server_and_a_hook_each_notice_an_edit(workspace, memory):
    workspace.write("memory/2026-01-05.md", f"- {A}\n- {TEA}\n")
    event = json.dumps({"hook_event_name": "SessionStart"})
    for text, is_shown in ((A, True), (B, False)):
        workspace.write("MEMORY.md", beliefs(text))
        said = workspace.run("hook", "--workspace", workspace.root, "--no-server", stdin=event).stdout
        assert (A in said, TEA in said) == (is_shown, True)
    memory.watch()
    settled(memory)
    workspace.write("MEMORY.md", beliefs(C))
    eventually(lambda: C in workspace.read(TRACE))
    assert leads_to(memory) == [C, C]


def test_own_writes_are_no_corrections_for_another_process_and_leave_no_copy(workspace, memory, open_memory):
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
    assert (leads_to(other), workspace.read(TRACE).count("Backups")) == ([], 1)


def test_a_correction_follows_its_line_when_memsvc_supersedes_that(workspace, memory):
    save(memory, beliefs(A), beliefs(B))
    memory.remember(C, supersedes=memory._searcher.corrections.current()[0].entry)
    assert (leads_to(memory), B in workspace.read(TRACE)) == ([C], False)


def test_an_edit_on_the_page_or_of_a_saved_line_counts(memory):
    saved = memory.remember(A, durable=True)
    base = memory.owner.beliefs().text
    memory.owner.save_beliefs(base.replace(A, B), base)
    assert [one.entry for one in memory._searcher.corrections.current()] == [saved.id]


@pytest.mark.parametrize("by", ["old text", "new text", "id"])
def test_forgetting_clears_the_trace(workspace, memory, by):
    save(memory, beliefs(A), beliefs(B))
    named = {"old text": {"text": "30 days"}, "new text": {"text": "14 days"}}
    wanted = named.get(by, {"id": memory._searcher.corrections.current()[0].entry})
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


@pytest.mark.parametrize("obstacle", ["state", "state/edits", f"{TRACE}/folder"])
def test_a_trace_that_cannot_be_written_is_kept_in_memory(workspace, memory, obstacle):
    workspace.write(obstacle, "")
    memory.reindex()
    for text in (A, B):
        workspace.write("MEMORY.md", beliefs(text))
        memory.reindex()
    assert outdated(memory, A) == [A]


@pytest.mark.parametrize("text", ["", "[]", '{"v": 1, "branches": {"": [{"candidates": {"x": true}}]}}', '{"v": 2}'])
def test_a_damaged_trace_is_begun_again_and_a_newer_one_is_left_alone(workspace, memory, text):
    workspace.write(TRACE, text)
    save(memory, beliefs(A), beliefs(B))
    assert (leads_to(memory), workspace.read(TRACE) == text) == ([B], text == '{"v": 2}')


def test_each_model_judges_once_and_none_is_needed(open_memory):
    faulty = FaultyEmbedder()
    memory = open_memory(faulty)
    save(memory, beliefs(A))
    faulty.broken = True
    save(memory, beliefs(B))
    assert [one.old_vector for one in memory._searcher.corrections.current()] == [None]
    for name, is_new in (("words", True), ("words", False), ("other", True)):
        memory = open_memory(embedder := WordEmbedder(name))
        memory.search("backups")
        assert memory._searcher.corrections.current()[0].old_vector is not None
        assert (f"Office\n{A}" in embedder.documents) == is_new
        assert memory._searcher.corrections.current() is memory._searcher.corrections.current()


def test_the_trace_is_bounded():
    lines = []
    for number in range(MOST_EDITS + 20):
        found = [Line("MEMORY.md", str(number), "", f"The counter stands at {number}.")]
        lines = pruned(followed(lines, found, number * 3600.0, date.today(), by_hand=True), number * 3600.0)
    assert len(lines) == MOST_EDITS + 1


SAVES = st.tuples(st.lists(st.sampled_from([A, B, C, A[:14], TEA, LAST])), st.sampled_from([1, 3600]), st.booleans())


@given(st.lists(SAVES, max_size=10))
def test_whatever_is_saved_an_edit_leads_to_a_standing_line(saves):
    lines, now = [], 1e9
    for bodies, pause, by_hand in saves:
        now += pause
        found = [Line("MEMORY.md", body, "", body) for body in bodies]
        lines = pruned(followed(lines, found, now, date.today(), by_hand=by_hand), now)
        assert [line.body for line in lines if not line.removed] == bodies
        assert all(edit.new in lines and not edit.new.removed for edit in edits_in(lines))
