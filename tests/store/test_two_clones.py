"""One workspace in git, written to on two machines."""

import os
import subprocess
import sys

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
        ["git", *identity, *arguments], cwd=root, env=env, check=check, capture_output=True, errors="replace"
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
    git(workspace.root, "init", "-b", "main")
    create_workspace(workspace.root)
    return workspace.root


def cloned(first, name="second", *, driver=True):
    commit(first)
    git(first.parent, "clone", first.name, name)
    if driver:
        assert create_workspace(first.parent / name)[-1] == "the merge driver in git's config"
    return first.parent / name


def diverged(first, path, base, ours, theirs, **options):
    """A clone that has `ours`, while `theirs` waits to be pulled."""
    (first / path).write_bytes(base)
    second = cloned(first, **options)
    (second / path).write_bytes(ours)
    (first / path).write_bytes(theirs)
    commit(first, second)
    return second


@pytest.mark.parametrize("how", ["--no-rebase", pytest.param("--rebase", marks=pytest.mark.slow)])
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
    assert "heron" not in notes(first)
    for memory in (here, there, open_memory(root=cloned(first, "third"))):
        text = served(memory, "staging database port, padlock heron statue, invoices, 打印机")
        assert all(kept in text for kept in ("6544", "Invoices go", "打印机"))
        assert not any(gone in text for gone in ("5433", "heron", *MARKERS))
        assert not warnings(memory)


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_two_clones_start_the_same_days_log(first, open_memory, how):
    here, there = open_memory(), open_memory(root=(second := cloned(first)))
    path = here.remember("The lift is serviced every April.").path
    there.remember("Invoices go out on the third of each month.")
    commit(first, second)
    git(second, "pull", how)
    lines = (second / path).read_text().splitlines()
    assert [sum(line.startswith(start) for line in lines) for start in ("# ", "- The lift", "- Invoices")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n"), ("gbk", "\n")]
)
def test_a_line_deleted_by_hand_stays_deleted_in_any_encoding(first, encoding, end):
    def saved(*items):
        return f"# 记忆{end}{end}{''.join(f'- {item}{end}' for item in items)}".encode(encoding)

    rent, code, car = "房租是每月九百欧元", "储物柜的密码是5521", "汽车是蓝色的"
    second = diverged(first, "MEMORY.md", saved(rent, code), saved(rent), saved(rent, code, car))
    git(second, "pull", "--rebase")
    assert (second / "MEMORY.md").read_bytes() == saved(rent, car)


@pytest.mark.parametrize("driver", ["there", "never set up", "gone"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_two_changes_of_one_line_are_a_reported_conflict(first, open_memory, driver, encoding):
    versions = (f"- The van is parked in bay {bay}.\n".encode(encoding) for bay in (12, 31, 47))
    second = diverged(first, "MEMORY.md", *versions, driver=driver != "never set up")
    if driver == "gone":
        command = git(second, "config", "merge.memsvc.driver").stdout.strip()
        git(second, "config", "merge.memsvc.driver", command.replace(sys.executable, f"{sys.executable}-gone"))
    assert git(second, "pull", "--no-rebase", check=False).returncode == 1
    there = open_memory(root=second)
    assert [(one.path, one.line) for one in there.check().concerns if one.kind == "merge"] == [("MEMORY.md", 1)]
    assert "unfinished git merge" in warnings(there)
    assert ("memsvc init" in warnings(there)) == (driver != "there")
    if driver == "there" or encoding == "utf-8":  # To git itself, UTF-16 is binary.
        text = served(there, "van bay")
        assert [f"bay {bay}" in text for bay in (12, 31, 47)] == [False, True, True]
        assert not any(marker in text for marker in MARKERS)
    create_workspace(second)
    assert "memsvc init" not in warnings(there)


def test_a_subfolder_of_a_worktree_with_odd_names(tmp_path, monkeypatch):
    odd = 'it\'s 100%A "my" $notes'
    (python := tmp_path / f"{odd} python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    main, tree, note = tmp_path / "main", tmp_path / f"{odd} tree", f"{odd}/memory/{odd}.md"
    (main / note).parent.mkdir(parents=True)
    (main / note).write_text("- tea\n- rum\n")
    (main / "memsvc.py").write_text("raise SystemExit(0)\n")
    git(main, "init", "-b", "main")
    commit(main)
    git(main, "worktree", "add", "-b", "side", str(tree))
    create_workspace(tree / odd)
    (tree / note).write_text("- tea\n")
    (main / note).write_text("- tea\n- rum\n- gin\n")
    commit(main, tree)
    git(tree, "merge", "main")
    assert (tree / note).read_text() == "- tea\n- gin\n"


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


def drivers(root, *paths):
    return git(root, "check-attr", "merge", *paths).stdout.split()[2::3]


@pytest.mark.parametrize("own", [b"*.png -diff", b"* text=auto\r\n", b"MEMORY.md merge=text\n", b"*.md merge=text\n"])
def test_init_adds_the_rules_once_and_the_owners_own_win(first, workspace, memory, own):
    file = workspace.write(".gitattributes", own)
    assert "memsvc init" in warnings(memory)
    assert create_workspace(first) == ["merge rules in .gitattributes"]
    assert not create_workspace(first)
    assert own in file.read_bytes()
    assert not warnings(memory)
    assert drivers(first, "state/ledger.jsonl", "MEMORY.md") == ["union", "text" if b"merge" in own else "memsvc"]


OLD_RULES = """\
/USER.md merge=union
# memsvc: where two machines add lines to these files, git keeps both.
/state/ledger.jsonl merge=union
/memory/**/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.md merge=union
/memory/beliefs.md merge=text
/MEMORY.md merge=union
/tasks/**/FINDINGS.md merge=union
/memory/shopping.md merge=union
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_init_replaces_its_own_union_rules_and_keeps_the_owners(first, workspace, memory, end):
    workspace.write(".gitattributes", OLD_RULES.replace("\n", end).encode())
    assert "bring deleted lines back" in warnings(memory)
    assert create_workspace(first) == ["merge rules in .gitattributes"]
    assert not create_workspace(first)
    assert not warnings(memory)
    assert drivers(first, "MEMORY.md", "memory/2026-01-05.md", "tasks/move/FINDINGS.md") == ["memsvc"] * 3
    others = ("state/ledger.jsonl", "USER.md", "memory/shopping.md", "memory/beliefs.md")
    assert drivers(first, *others) == ["union", "union", "union", "text"]
