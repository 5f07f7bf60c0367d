"""Two repositories and one workspace."""

import json
import shutil
import subprocess

import pytest

from memsvc import ConfigError, InputError, NotFoundError, call_tool
from memsvc.config import load_settings, user_config_path
from memsvc.core.transcripts.folders import captured
from memsvc.core.transcripts.reading import read_transcript
from memsvc.store.workspace.project_names import ProjectNames, holds_in
from memsvc.store.workspace.projects import is_switched_on, project_of

SHOP, LEDGER = "example.com/acme/shop", "example.com/acme/ledger"


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


def repository(folder, remote=None):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def say(memory, project, text):
    return memory.flush(f"in {project}", [{"role": "user", "content": text}], project=project)


def injected(memory, project, query):
    return memory.bootstrap(project=project).text + memory.context(query, project=project, min_score=0).text


def user_config(text):
    user_config_path().parent.mkdir(parents=True, exist_ok=True)
    user_config_path().write_text(text)


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.com:acme/shop.git",
        "https://example.com/Acme/Shop/",
        "https://ines:hunter2@example.com/acme/shop.git",
        "ssh://git@example.com:2222/acme/shop",
    ],
)
def test_clones_and_worktrees_agree_on_the_project(tmp_path, remote):
    main = repository(tmp_path / "main", remote)
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", tmp_path / "other")
    assert {project_of(folder, None) for folder in (main, main / "src", tmp_path / "other")} == {SHOP}


@pytest.mark.parametrize("remote", [None, "/srv/git/shop", "../shop"])
def test_without_a_remote_the_project_is_the_folder(tmp_path, remote):
    main = repository(tmp_path / "a --> b", remote)
    assert project_of(main / "src", None) == project_of(main, None) != project_of(tmp_path / "c", None)
    assert "-->" not in project_of(main, None)
    assert project_of(main, load_settings(main)) is None
    assert [holds_in("~/c", ProjectNames(None).scopes(name)) for name in ("~/c/d", "~/cd")] == [True, False]


@pytest.mark.parametrize(
    ("name", "addresses"),
    [
        (SHOP, "work:acme/shop.git ssh://git@work/acme/shop ex:shop https://example.com/scm/acme/shop.git"),
        ("example.com/1234/shop", "git@example.com:1234/shop.git https://example.com:8443/1234/shop"),
        ("tunnel/acme/shop", "tunnel:acme/shop"),
        (
            "dev.azure.com/acme/web/shop",
            "git@ssh.dev.azure.com:v3/acme/web/shop https://acme@dev.azure.com/acme/web/_git/shop"
            " https://acme.visualstudio.com/DefaultCollection/web/_git/shop",
        ),
    ],
)
def test_every_form_of_an_address_gives_one_name(tmp_path, monkeypatch, name, addresses):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir(parents=True)
    (tmp_path / ".ssh/config").write_text("Include more\nHost tunnel\n  HostName 127.0.0.1\n")
    (tmp_path / ".ssh/more").write_text("Host job work\n  HostName example.com\n")
    (tmp_path / ".gitconfig").write_text('[url "git@work:acme/"]\n\tinsteadOf = ex:\n')
    clones = [repository(tmp_path / f"clone{number}", one) for number, one in enumerate(addresses.split())]
    assert {project_of(clone, None) for clone in clones} == {name}


def test_a_project_keeps_what_it_has_through_every_change_of_name(workspace, memory, tmp_path):
    settings, folder = load_settings(workspace.root), repository(tmp_path / "sprout")
    first = project_of(folder, settings)
    memory.remember("The formatter is dprint.", project=first)
    memory.tasks.new("checkout", project=first)
    memory.snapshot(next="Ring the bank", project=first)
    folder = folder.rename(tmp_path / "moved")
    for change in (
        ("status",),
        ("remote", "add", "origin", f"https://{LEDGER}"),
        ("remote", "set-url", "origin", f"https://{SHOP}"),
    ):
        git(folder, *change)
        text = injected(memory, name := project_of(folder, settings), "formatter")
        assert all(word in text for word in ("dprint", "Ring the bank", "checkout"))
        assert list(memory.projects().entries) == [name]
        assert memory.search("formatter", projects=[name]).results
    assert "dprint" not in injected(memory, project_of(repository(tmp_path / "sprout"), settings), "formatter")
    memory.forget(project=SHOP)
    assert "dprint" not in injected(memory, SHOP, "formatter")


def test_a_fork_a_copy_and_a_reused_folder_are_other_projects(workspace, memory, tmp_path):
    settings = load_settings(workspace.root)
    original, fork = (repository(tmp_path / name, f"https://{SHOP}") for name in ("original", "fork"))
    plain = repository(tmp_path / "plain")
    for folder in (original, fork, plain):
        memory.remember("The formatter is dprint.", project=project_of(folder, settings))
    git(fork, "remote", "set-url", "origin", f"https://{LEDGER}")
    copy = shutil.copytree(plain, tmp_path / "copy")
    shutil.rmtree(plain)
    for folder in (fork, copy, repository(plain, "https://example.com/other/thing")):
        assert "dprint" not in injected(memory, project_of(folder, settings), "formatter")


def test_notes_under_a_name_of_earlier_versions_hold(workspace, memory, tmp_path):
    memory.remember("The formatter is dprint.", project="example.com/shop")
    name = project_of(repository(tmp_path / "shop", "git@example.com:1234/shop.git"), load_settings(workspace.root))
    assert "dprint" in injected(memory, name, "formatter")


def test_the_owner_merges_projects(workspace, memory):
    memory.remember("The formatter is dprint.", project=SHOP)
    memory.remember("The linter is oxlint.", project=LEDGER)
    with pytest.raises(NotFoundError, match="nothing belongs to ledgr"):
        memory.merge_projects("shop", "ledgr")
    assert LEDGER in workspace.run("projects", "merge", "shop", "ledger", "--workspace", workspace.root).stdout
    assert memory.merge_projects(LEDGER, SHOP).entries == {LEDGER: 2}
    assert ("dprint" in injected(memory, LEDGER, "x"), "oxlint" in injected(memory, SHOP, "x")) == (True, True)


def claude_code(turns):
    return [
        {"type": role, "cwd": str(cwd), "gitBranch": "fix", "message": {"content": text}} for role, cwd, text in turns
    ]


def codex(turns):
    records = [{"type": "session_meta", "payload": {"cwd": str(turns[0][1]), "git": {"branch": "fix"}}}]
    for role, cwd, text in turns:
        kind = "user_message" if role == "user" else "agent_message"
        records.append({"type": "event_msg", "payload": {"type": kind, "message": text}})
        records.append({"type": "turn_context", "payload": {"cwd": str(cwd)}})
    return records


@pytest.mark.parametrize("host", [claude_code, codex])
@pytest.mark.parametrize("place", ["client/src", "client.worktrees/gone", "elsewhere/seen", r"c:\users\Kim\client\src"])
def test_each_turn_follows_its_own_folder(workspace, memory, tmp_path, host, place):
    client = repository(tmp_path / "client")
    shop, ledger = (
        repository(tmp_path / "shop", f"https://{SHOP}"),
        repository(tmp_path / "ledger", f"https://{LEDGER}"),
    )
    user_config(f"[folders.'{client}']\ncapture = false\n[folders.'C:\\Users\\kim\\client']\ncapture = false\n")
    settings = load_settings(workspace.root)
    git(client, "commit", "--allow-empty", "-m", "Start")
    git(client, "worktree", "add", tmp_path / "elsewhere/seen")
    project_of(tmp_path / "elsewhere/seen", settings)
    git(client, "worktree", "remove", tmp_path / "elsewhere/seen")
    off = place if ":" in place else tmp_path / place
    turns = [("user", shop, "One"), ("user", off, "Merger"), ("assistant", shop, "A merger"), ("user", ledger, "Two")]
    (file := tmp_path / "talk.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in host(turns)))
    memory.flush("talk", captured(settings, read_transcript(file)))
    lines = [line for path in workspace.root.glob("journal/*.jsonl") for line in path.read_text().splitlines()]
    stored = [record for record in map(json.loads, lines) if record["kind"] == "turn"]
    assert [(one["text"], one["project"], one["folder"]) for one in stored] == [
        ("One", SHOP, str(shop)),
        ("Two", LEDGER, str(ledger)),
    ]
    assert stored[0]["branch"] == "fix"


def test_a_folder_that_is_gone_joins_a_repository_only_if_that_has_its_branch(tmp_path):
    shop = repository(tmp_path / "shop", f"https://{SHOP}")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "branch", "fix")
    names = [project_of(tmp_path / "shop-old", None, branch) for branch in ("fix", "master", "other", None)]
    assert [name == SHOP for name in names] == [True, False, False, False]


@pytest.mark.parametrize(
    ("said", "word", "is_general"),
    [
        ("Remember that in this repo we always use pnpm to install packages.", "pnpm", False),
        ("Remember that I prefer tabs in this project.", "tabs", False),
        ("Remember that we queue uploads in NATS because workers restart.", "NATS", False),
        ("以后这个项目都用 pnpm 安装依赖。", "pnpm", False),
        ("Remember that I am allergic to hazelnuts.", "hazelnuts", False),
        ("记住我对花生过敏。", "花生", False),
        ("Remember that we use tabs everywhere.", "tabs", False),
        ("记住所有项目都用 pnpm 安装依赖。", "pnpm", True),
        ("From now on write British English in all projects.", "British", True),
    ],
)
def test_only_what_is_said_to_hold_everywhere_is_injected_elsewhere(memory, said, word, is_general):
    assert [note.project for note in say(memory, SHOP, said).saved] == [None if is_general else SHOP]
    assert word in injected(memory, SHOP, word)
    assert (word in injected(memory, LEDGER, word)) == is_general


def test_the_model_says_what_holds_everywhere(workspace, open_memory):
    def model(prompt):
        assert '"everywhere"' in prompt
        notes = [("Replies are in Dutch.", True), ("My branch is called trunk.", False)]
        return json.dumps([{"text": text, "type": "fact", "turns": [0], "everywhere": on} for text, on in notes])

    flushed = say(open_memory(llm=model), SHOP, "Replies are in Dutch. My branch is called trunk.")
    assert [note.project for note in flushed.saved] == [None, SHOP]


def test_a_search_finds_other_projects_lower_and_labelled(memory):
    for project, tool in ((SHOP, "pnpm"), (LEDGER, "yarn")):
        assert not memory.remember(f"The package manager is {tool}.", project=project).conflicts
    for project in (SHOP, LEDGER):
        hits = memory.search("package manager", project=project, min_score=0).results
        assert [hit.project for hit in hits] == [project, *({SHOP, LEDGER} - {project})]
    assert f"project {SHOP}" in call_tool(memory, "memory_search", {"query": "pnpm"}, project=LEDGER)
    assert f"project {SHOP}" in memory.bootstrap().text
    assert [hit.project for hit in memory.search("package manager", projects=["Shop"]).results] == [SHOP]
    assert memory.projects().entries == {LEDGER: 1, SHOP: 1}
    with pytest.raises(NotFoundError, match="acme/ledger"):
        memory.search("package manager", projects=["hop"])


def test_the_same_words_in_two_projects_are_two_notes(memory):
    text = "Releases go out on Tuesdays."
    shop, ledger = (memory.remember(text, durable=True, project=project) for project in (SHOP, LEDGER))
    assert (shop.status, ledger.status, memory.check().concerns) == ("saved", "saved", [])
    assert memory.remember(text, project=SHOP).status == "duplicate"
    memory.remember("Releases go out on Mondays.", supersedes=shop.id)
    found = [injected(memory, project, "releases") for project in (SHOP, LEDGER)]
    assert [("Mondays" in text, "Tuesdays" in text) for text in found] == [(True, False), (False, True)]


def test_a_note_keeps_its_project_through_review_and_promotion(memory):
    waiting = memory.remember("The till runs on port 7040.", source="tool", durable=True, project=SHOP)
    memory.accept(waiting.id)
    memory.pin(memory.remember("The cold store opens at six.", project=SHOP).id)
    assert "7040" in (text := memory.bootstrap(project=SHOP).text)
    assert "cold store" in text
    assert "- " not in memory.bootstrap(project=LEDGER).text


def test_a_heading_gives_its_project_to_what_is_under_it(workspace, memory):
    workspace.write("MEMORY.md", f"## Shop <!-- project: {SHOP} -->\n### Till\n- Port 7040\n\n## Me\n- Likes tea\n")
    text = injected(memory, LEDGER, "till port")
    assert ("7040" in text, "Likes tea" in text, "<!--" in memory.bootstrap(project=SHOP).text) == (False, True, False)


def test_two_terminals_resume_their_own_work(memory):
    for project, name in ((SHOP, "checkout"), (LEDGER, "rounding")):
        memory.tasks.new(name, steps=[f"Test {name}", "Ship it"], project=project, agent="codex")
        memory.tasks.done(name, 1, f"The {name} has a flaw.", agent="codex")
        memory.flush(name, [{"role": "user", "content": f"Look at the {name} again"}], agent="codex", project=project)
    for project, own, other in ((SHOP, "checkout", "rounding"), (LEDGER, "rounding", "checkout")):
        text = memory.bootstrap(agent="codex", project=project).text
        text += memory.context("flaw", agent="codex", project=project, with_snapshot=True, min_score=0).text
        assert (f"Plan of {own}" in text, other in text) == (True, False)
        assert [task.name for task in memory.tasks.all(project=project).tasks] == [own]
    with pytest.raises(InputError, match="acme/shop"):
        memory.tasks.new("checkout", project=LEDGER)


def test_a_snapshot_that_names_no_project_holds_everywhere(memory):
    memory.flush("old", [{"role": "user", "content": "Look at the checkout again"}])
    memory.snapshot(next="Ring the bank")
    assert (memory.snapshot(project=SHOP).next, memory.snapshot(project=SHOP).task) == ("Ring the bank", None)


def test_only_the_users_config_turns_a_folder_off_and_on(workspace, tmp_path):
    client = repository(tmp_path / "work" / "client")
    git(client, "commit", "--allow-empty", "-m", "Start")
    git(client, "worktree", "add", tmp_path / "tree")
    user_config(f"[folders.'{tmp_path}/work']\ncapture = false\n[folders.'{tmp_path}/work/own']\ncapture = true\n")
    settings = load_settings(workspace.root)
    folders = ("work/client/src", "tree", "work/own", "workshop")
    assert [is_switched_on(settings, "capture", tmp_path / one) for one in folders] == [False, False, True, True]
    assert is_switched_on(settings, "recall", client)
    workspace.write("memsvc.toml", f"[folders.'{client}']\ncapture = true\n")
    with pytest.raises(ConfigError, match="cannot set folders"):
        load_settings(workspace.root)


def test_hooks_follow_the_folder(workspace, tmp_path):
    def hook(name, folder):
        messages = [{"role": "user", "content": "Hello."}]
        event = {"hook_event_name": name, "session_id": folder.name, "cwd": str(folder), "messages": messages}
        flags = ("--workspace", workspace.root, "--no-server")
        return workspace.run(
            "hook", *flags, stdin=json.dumps(event), XDG_CONFIG_HOME=user_config_path().parents[1]
        ).stdout

    shop, off = repository(tmp_path / "shop", f"https://{SHOP}"), tmp_path / "off"
    workspace.write("MEMORY.md", f"- Uses pnpm <!-- project: {SHOP} -->\n- Likes tea\n")
    user_config(f"[folders.'{off}']\ncapture = false\nrecall = false\n")
    starts = [hook("SessionStart", folder) for folder in (shop, tmp_path / "ledger", off)]
    assert [("pnpm" in text, "tea" in text) for text in starts] == [(True, True), (False, True), (False, False)]
    for folder in (shop, off):
        hook("SessionEnd", folder)
    assert [json.loads(job.read_text())["project"] for job in workspace.root.glob("state/spool/*.jsonl")] == [SHOP]
