"""`memsvc setup` on a machine whose hosts are scripts and whose history is invented."""

import json
import os
import shlex
import sys

import pytest
import typer
from support import WordEmbedder
from typer.testing import CliRunner

from memsvc.cli.app import build_app
from memsvc.config import default_workspace, find_workspace, load_settings, user_config_path
from memsvc.core.capture.importer import Importer
from memsvc.errors import InputError
from memsvc.hosts import doctor
from memsvc.hosts.install import installer

QUESTION = "Why does the invoice export time out on Mondays?"
REPLY = "The invoice export waits for the weekly vacuum, which holds a lock on Mondays."
NOTE = {"text": "The weekly vacuum blocks the invoice export.", "type": "fact", "turns": [1, 2]}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No real host's settings or program may be found."""
    for name in ("home", "bin", "elsewhere"):
        (tmp_path / name).mkdir()
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "CODEX", "OPENCLAW", "GEMINI", "HERMES"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("MEMSVC_MODEL", str(home))
    monkeypatch.setattr("memsvc.core.memory.embedder_for", lambda *_, **__: WordEmbedder())
    monkeypatch.setattr(doctor, "rehearse", lambda *_: [])
    monkeypatch.chdir(tmp_path / "elsewhere")
    return home


@pytest.fixture
def calls(tmp_path):
    """Puts a `claude` and a `gemini` on PATH, and counts their calls."""
    (log := tmp_path / "calls").touch()
    script = f"#!{sys.executable}\nopen({str(log)!r}, 'a').write('x')\nprint({json.dumps({'notes': [NOTE]})!r})\n"
    for name in ("claude", "gemini"):
        (tmp_path / "bin" / name).write_text(script)
        (tmp_path / "bin" / name).chmod(0o755)
    return lambda: len(log.read_text())


@pytest.fixture
def history(home):
    (folder := home / ".claude/projects/-shop").mkdir(parents=True)
    shared = {"sessionId": "one", "cwd": str(home / "shop"), "timestamp": "2026-03-02T10:00:00Z"}
    lines = [
        shared | {"type": role, "uuid": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}}
        for role, text in (("user", QUESTION), ("assistant", REPLY))
    ]
    lines[1]["parentUuid"] = "user"
    (folder / "one.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def run(*arguments, status=0):
    done = CliRunner().invoke(build_app(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def contents(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*") if ".memsvc" not in path.parts[:-1]}


def test_from_nothing_to_an_answer_in_any_folder_and_a_second_run_changes_nothing(home, calls, history):
    printed = run("setup", "--yes")
    for words in ("Connected claude-code", "Connected gemini", "about 1 calls", "weekly vacuum"):
        assert words in printed
    assert NOTE["text"] in (home / "memory/memory/2026-03-02.md").read_text()
    command = next(shlex.split(line) for line in printed.splitlines() if line.startswith("memsvc search"))
    assert command[2] == QUESTION
    assert REPLY in run(*command[1:])
    before = contents(home), calls()
    assert "nothing to change" in run("setup")
    assert (contents(home), calls()) == before


def test_nothing_changes_without_consent(home, calls, history, monkeypatch):
    (own := home / ".openclaw/workspace").mkdir(parents=True)
    (own / "MEMORY.md").write_text("- The office wifi is called BLUEHERON.\n")
    before = contents(home)
    printed = run("setup", "--dry-run")
    assert f"Use the workspace {own}" in printed
    assert "about 2 calls" in printed  # the notes, and the keys
    with pytest.raises(InputError, match="--yes"):
        run("setup")
    monkeypatch.setattr("memsvc.cli.setup.has_terminal", lambda: True)
    monkeypatch.setattr(typer, "confirm", lambda *_, **__: False)
    run("setup", status=1)
    assert (contents(home), calls()) == (before, 0)


def test_a_declined_quota_stays_declined(home, calls, history):
    assert "Quota: none" in run("setup", "--yes", "--no-model")
    before = contents(home)
    run("setup", "--yes")
    assert (contents(home), calls()) == (before, 0)


def test_a_host_without_its_program_has_its_history_imported(home, history):
    assert REPLY in run("setup", "--yes")
    assert not (home / ".claude/settings.json").exists()


def test_without_a_host_there_is_still_a_workspace(home):
    assert "No host was found" in run("setup", "--yes")
    assert find_workspace() == home / "memory"


def test_a_host_that_fails_does_not_stop_the_others(home, calls, history):
    (home / ".claude/settings.json").write_text("{broken")
    printed = run("setup", "--yes", status=1)
    assert all(words in printed for words in ("FAILED for claude-code", "Connected gemini", REPLY))


def test_connected_hosts_keep_their_workspaces_until_one_is_named(home, calls, history):
    for host, name in (("claude-code", "work"), ("gemini", "private")):
        (home / name).mkdir()
        installer.install(host, str(home / name), check=False, use_model=False)
    run("setup", "--yes")
    assert default_workspace() == home / "work"
    assert str(home / "private") in (home / ".gemini/settings.json").read_text()
    run("setup", "--yes", "--workspace", home / "work")
    assert str(home / "private") not in (home / ".gemini/settings.json").read_text()


def test_an_interrupted_setup_goes_on(home, calls, history, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Importer, "take_notes", interrupt)
        run("setup", "--yes", status=130)
    assert REPLY in run("search", "invoice export")
    assert "about 1 calls" in run("setup", "--yes")
    assert NOTE["text"] in (home / "memory/memory/2026-03-02.md").read_text()


def test_the_default_keeps_the_config_and_yields_only_to_a_real_workspace(home, tmp_path):
    user_config_path().parent.mkdir(parents=True)
    user_config_path().write_bytes(b'# mine\r\n[workspaces."~/memory"]\r\nhalf_life_days = 7\r\n')
    run("setup", "--yes")
    assert b"# mine\r\n" in user_config_path().read_bytes()
    (code := tmp_path / "elsewhere/memory").mkdir()
    (code / "README.md").touch()
    assert load_settings(find_workspace()).half_life_days == 7
    (code / "2026-03-02.md").touch()
    assert find_workspace() == code.parent
