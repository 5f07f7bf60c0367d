"""One workspace in git, written to on two machines."""

import os
import subprocess

import pytest
from support import Workspace, snippets

from memsvc.config import load_settings
from memsvc.store.workspace.entries import parse_note
from memsvc.store.workspace.scaffold import create_workspace

MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


def git(root, *arguments, check=True):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    return subprocess.run(
        ["git", *identity, *arguments], cwd=root, env=env, check=check, capture_output=True, text=True
    )


def commit(*roots):
    for root in roots:
        git(root, "add", "-A")
        git(root, "commit", "--allow-empty", "-m", "Notes")


def served(memory, query):
    return "\n".join([*snippets(memory.search(query, min_score=0, limit=30)), memory.bootstrap().text])


def warnings(memory):
    return "\n".join(f"{problem.path}: {problem.reason}" for problem in memory.status().warnings)


def notes(root):
    return "".join(file.read_text("utf-8") for file in [root / "MEMORY.md", *root.glob("memory/*.md")])


@pytest.fixture
def first(workspace):
    create_workspace(workspace.root)
    git(workspace.root, "init", "-b", "main")
    return workspace.root


def cloned(first, name="second"):
    commit(first)
    git(first.parent, "clone", first.name, name)
    return first.parent / name


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
@pytest.mark.parametrize("durable", [False, True])
def test_two_clones_write_correct_forget_and_merge(first, open_memory, how, durable):
    here = open_memory()
    port = here.remember("The staging database listens on port 5433.", durable=durable)
    code = here.remember("The garden shed's padlock hides under the heron statue.", durable=durable)
    there = open_memory(root=(second := cloned(first)))
    here.remember("The staging database listens on port 6544.", supersedes=port.id)
    here.forget(id=code.id)
    here.remember("Invoices go out on the third of each month.", durable=durable)
    there.remember("打印机在二楼的茶水间旁边。", durable=durable)
    for memory, step in ((here, "Check the invoices"), (there, "Order toner")):
        memory.snapshot(next=step)
    commit(first, second)
    git(second, "pull", how)
    git(first, "pull", "--ff-only", str(second), "main")
    assert "heron" in notes(first)  # That is how git unites lines.
    for memory in (here, there, open_memory(root=cloned(first, "third"))):
        text = served(memory, "staging database port, padlock heron statue, invoices, 打印机")
        assert all(kept in text for kept in ("6544", "Invoices go", "打印机"))
        assert not any(gone in text for gone in ("5433", "heron", *MARKERS))
        assert "brought it back" in warnings(memory)
        assert {hit.source for hit in memory.search("invoices 打印机").results} == {"agent"}
    there.remember("The lift is serviced every April.")
    assert "heron" not in notes(second)
    assert "5433" not in (second / "MEMORY.md").read_text("utf-8")
    assert not warnings(there)


def test_the_owners_own_lines_stay_away_but_are_not_deleted(first, workspace, open_memory):
    workspace.write("MEMORY.md", "# Memory\n\n## Facts\n\n- The van is parked in bay 12.\n- The alarm word is heron.\n")
    here, there = open_memory(), open_memory(root=(second := cloned(first)))
    here.remember("The van is parked in bay 31.", supersedes=here.search("van bay", passages=False).results[0].id)
    here.forget(text="heron")
    there.remember("Invoices go out on the third of each month.", durable=True)
    commit(first, second)
    git(second, "pull", "--no-rebase")
    there.remember("The lift is serviced every April.")
    text = served(there, "van bay, alarm word")
    assert ("bay 31" in text, "bay 12" in text, "heron" in text) == (True, False, False)
    assert warnings(there).count("brought it back") == 2
    assert "heron" in notes(second)


def test_a_line_that_stands_twice_or_was_promoted_meanwhile_stays_forgotten(first, open_memory):
    here = open_memory()
    old = here.remember("The garden shed's padlock hides under the heron statue.")
    there = open_memory(root=(second := cloned(first)))
    here.forget(id=old.id)
    there.pin(old.id)
    log = second / old.path
    log.write_text(log.read_text() + log.read_text().splitlines()[-1] + "\n")
    commit(first, second)
    git(second, "pull", "--no-rebase")
    assert notes(second).count("heron") == 3
    assert "heron" not in served(there, "padlock heron")


@pytest.mark.parametrize("left", ["", "- The van is parked in bay 31.\n"])
def test_a_hand_edit_that_the_union_undoes_is_reported(first, workspace, open_memory, left):
    start = "# Memory\n\n## Facts\n\n- The office is in Porto.\n"
    workspace.write("MEMORY.md", f"{start}- The van is parked in bay 12.\n")
    there = open_memory(root=(second := cloned(first)))
    workspace.write("MEMORY.md", start + left)
    there.remember("Invoices go out on the third of each month.", durable=True)
    commit(first, second)
    assert not warnings(there)
    git(second, "pull", "--no-rebase")
    [warning] = there.status().warnings
    assert warning.reason.startswith("line 6 was deleted or reworded")
    (second / "MEMORY.md").write_text(start)
    assert not warnings(there)


def test_without_a_merge_a_forgotten_line_may_be_written_again(first, workspace, memory):
    for _ in range(2):
        workspace.write("MEMORY.md", "- The alarm word is heron.\n")
        commit(first)
        assert "heron" in served(memory, "alarm word")
        memory.forget(text="heron")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_without_the_rules_both_sides_are_read_and_the_markers_reported(first, open_memory, style):
    (first / ".gitattributes").unlink()
    here = open_memory()
    here.remember("The lift is serviced every April.", durable=True)
    there = open_memory(root=(second := cloned(first)))
    assert "memsvc init" in warnings(there)
    for memory, thing in ((here, "Invoices"), (there, "Payslips")):
        memory.remember(f"{thing} go out on the third of each month.", durable=True)
        memory.remember(f"{thing} were printed twice by mistake in the mail room.")
    commit(first, second)
    assert git(second, "-c", f"merge.conflictStyle={style}", "pull", "--no-rebase", check=False).returncode
    text = served(there, "invoices payslips HEAD")
    assert all(f"{thing} {verb}" in text for thing in ("Invoices", "Payslips") for verb in ("go", "were"))
    assert not any(marker in text for marker in MARKERS)
    assert {hit.source for hit in there.search("invoices payslips", passages=False).results} == {"agent"}
    places = [(one.path, one.line) for one in there.check().concerns if one.kind == "merge"]
    assert len(places) == 3
    for path, line in places:
        assert (second / path).read_text("utf-8").splitlines()[line - 1].startswith("<<<<<<<")
        assert f"{path}: line {line} is a marker" in warnings(there)


def conflict(ours, theirs, base=None):
    middle = "" if base is None else f"||||||| 1a2b3c4\n{base}"
    return f"<<<<<<< HEAD\n{ours}{middle}=======\n{theirs}>>>>>>> 5d6e7f8 (Add notes)\n"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "expected", "conflicts"),
    [
        (conflict("Red wine\n", "绿茶\n", "Milk\n"), [("", "Red wine"), ("", "绿茶")], 1),
        ("## Ada\n" + conflict("- tea\n## Bo\n- rum\n", "- gin\n"), [("Ada", "tea"), ("Bo", "rum"), ("Ada", "gin")], 1),
        (
            "|Who|Cup|\n|-|-|\n" + conflict("|Ada|tea|\n", "|Bo|rum|\n", "|Ada|gin|\n") + "|Cy|ale|\n",
            [("", "Who: Ada; Cup: tea"), ("", "Who: Bo; Cup: rum"), ("", "Who: Cy; Cup: ale")],
            1,
        ),
        (conflict("", "- gin\n") + conflict("- tea\n", ""), [("", "gin"), ("", "tea")], 2),
        ("tea\n=======\ngin\n>>>>>>> main\n", [("", "tea"), ("", "gin")], 1),
        ("<<<<<<< HEAD\n- tea\n", [("", "tea")], 1),
        ("Kitchen\n=======\n- tea\n", [("Kitchen", "tea")], 0),
        ("```\n" + conflict("a\n", "b\n") + "```\n", [("", conflict("a\n", "b\n").strip())], 0),
    ],
)
def test_markers_are_neither_entries_nor_headings(tmp_path, text, expected, conflicts, end):
    note = parse_note("MEMORY.md", text.replace("\n", end), load_settings(Workspace(tmp_path / "w").root))
    assert [(entry.context, entry.body) for entry in note.entries] == expected
    assert len(note.warnings) == conflicts


@pytest.mark.parametrize("path", ["PLAN.md", "TODO.md", "AGENTS.md", "contracts/rules.md", "USER.md"])
def test_no_file_brings_markers_into_the_bootstrap(workspace, memory, path):
    workspace.write("PLAN.md", "# Goal\n\nPaint the house\n")
    workspace.write("TODO.md", "- [ ] Find a ladder\n")
    workspace.write(path, "# Goal\n\n- [ ] Buy paint\n" + conflict("- [ ] Sand the door\n", "- [ ] Wash the wall\n"))
    text = memory.bootstrap().text
    assert not any(marker in text for marker in MARKERS)
    assert "Wash the wall" in text


def test_a_conflict_is_no_edit_of_the_owners(workspace, memory):
    workspace.write("memory/2020-01-05.md", "- The van is parked in bay 12.\n")
    workspace.write("MEMORY.md", "- The van is parked in bay 12.\n")
    memory.search("van")
    sides = (f"- The van is parked in bay {number}.\n" for number in (31, 47, 12))
    workspace.write("MEMORY.md", conflict(*sides))
    assert all(f"bay {number}" in memory.bootstrap().text for number in (12, 31, 47))


@pytest.mark.parametrize("own", [b"*.png -diff", b"* text=auto\r\n", b"MEMORY.md merge=text\n", b"*.md merge=text\n"])
def test_init_adds_the_rules_once_and_the_owners_own_win(first, workspace, memory, own):
    file = workspace.write(".gitattributes", own)
    assert "memsvc init" in warnings(memory)
    assert create_workspace(first) == ["merge rules in .gitattributes"]
    assert not create_workspace(first)
    assert own in file.read_bytes()
    assert not warnings(memory)
    drivers = git(first, "check-attr", "merge", "state/ledger.jsonl", "MEMORY.md", "memory/people.md").stdout.split()
    assert drivers[2::3][:2] == ["union", "text" if b"merge" in own else "union"]
    assert drivers[-1] != "union"
