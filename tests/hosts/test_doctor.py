import json
import os
import shlex
import shutil
import sys

import pytest

import memsvc
from memsvc.config import user_config_path
from memsvc.hosts import doctor
from memsvc.hosts.install import installer
from memsvc.hosts.known import HOSTS

SETTINGS = ".claude/settings.json"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No real host's settings or program may be found. The model is a folder, so nothing is downloaded."""
    (home := tmp_path / "home").mkdir()
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "CODEX", "OPENCLAW", "GEMINI", "HERMES"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("MEMSVC_MODEL", str(home))
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def install(workspace, monkeypatch):
    """For the tests that need no command to be run."""
    monkeypatch.setattr(doctor, "rehearse", lambda *_: [])
    return lambda host="claude-code", **options: installer.install(host, str(workspace.root), check=False, **options)


def found(state="fault", *arguments, **options):
    diagnosis = doctor.diagnose(*arguments, **options)
    assert state != "fault" or diagnosis.ok == all(one.state != state for one in every(diagnosis))
    assert all(one.fix for one in every(diagnosis) if one.state in ("fault", "warning"))
    return {one.check: one for one in every(diagnosis) if one.state == state}


def every(diagnosis):
    return [one for findings in diagnosis.findings.values() for one in findings]


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def edit(file, change):
    change(values := json.loads(file.read_text()))
    file.write_text(json.dumps(values))


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_fresh_install_answers_and_nothing_changes(host, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSVC_INDEX_DIR", str(tmp_path / "indexes"))
    installer.install(host, str(workspace.root), check=False)
    before = contents(tmp_path)
    diagnosis = doctor.diagnose()
    assert list(diagnosis.findings) == [host, str(workspace.root)]
    good = {one.check for one in diagnosis.findings[host] if one.state == "ok"}
    assert good >= {"interpreter", "workspace", "settings", "hook", *["mcp"] * HOSTS[host].has_mcp}
    assert contents(tmp_path) == before


@pytest.mark.parametrize("host", HOSTS)
def test_a_lost_interpreter_is_named_and_the_fix_works(host, install, workspace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(tmp_path / "旧 venv" / "python"))
        install(host, use_model=False)
    fault = found()["interpreter"]
    assert "旧 venv/python is gone" in fault.detail
    assert f"memsvc install {host} --workspace {workspace.root}{' --no-model' * (host != 'gemini')}`" in fault.fix
    install(host, use_model=False)
    assert not {"interpreter", "settings"} & found().keys()


@pytest.mark.parametrize("host", HOSTS)
def test_a_lost_workspace_is_named(host, install, workspace):
    install(host)
    shutil.rmtree(workspace.root)
    assert f"{workspace.root} is gone" in found()["workspace"].detail


def test_an_interpreter_without_memsvc_fails_both_commands(workspace, tmp_path, monkeypatch):
    (python := tmp_path / "python").write_text("#!/bin/sh\necho 'No module named memsvc' >&2; exit 1\n")
    python.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", str(python))
        installer.install("claude-code", str(workspace.root), check=False)
    assert {name for name, one in found().items() if "No module named" in one.detail} == {"hook", "mcp"}


def test_missing_damaged_and_removed_settings(install, home):
    install()
    assert not found()
    edit(home / SETTINGS, lambda values: values["hooks"].pop("PreCompact"))
    assert "hooks.PreCompact" in found()["settings"].detail
    (home / SETTINGS).write_text("{")
    assert "settings.json" in found()["settings"].detail
    (home / SETTINGS).unlink()
    (home / ".claude.json").unlink()
    assert "memsvc uninstall claude-code" in found()["settings"].fix


def test_an_install_is_found_without_receipts_or_in_another_folder(install, home, monkeypatch):
    install()
    shutil.rmtree(user_config_path().parent / "installs")
    with monkeypatch.context() as patch:
        patch.setenv("CODEX_HOME", str(home / "elsewhere"))
        install("codex")
    assert "settings" in found("ok")
    assert "elsewhere" in found("warning")["install"].detail


def test_the_notes_model_is_asked_once_unless_declined(workspace, tmp_path, monkeypatch):
    calls = tmp_path / "calls"
    for script, state in ((f"echo >>{calls}; echo ready", "ok"), ("echo Log in; exit 1", "fault"), (":", "fault")):
        monkeypatch.setenv("MEMSVC_LLM_COMMAND", shlex.join(["/bin/sh", "-c", script]))
        assert "notes" in found("skipped", str(workspace.root), ask_model=False)
        assert "notes" in found(state, str(workspace.root))
    assert calls.read_text() == "\n"
    assert not (workspace.root / ".memsvc").exists()


def test_faults_of_a_workspace(workspace, tmp_path, monkeypatch):
    root = str(workspace.root)
    workspace.write(".stfolder/mark", "")
    assert "Syncthing" in found("fault", root)["index"].detail
    monkeypatch.setenv("MEMSVC_INDEX_DIR", str(tmp_path / "indexes"))
    assert not found("fault", root)
    monkeypatch.delenv("MEMSVC_MODEL")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "memsvc reindex" in found("fault", root)["model"].fix
    monkeypatch.setenv("MEMSVC_BACKEND", "voyage")
    monkeypatch.delenv("VOYAGE_API_KEY", raising=False)
    assert "VOYAGE_API_KEY" in found("fault", root)["model"].detail
    workspace.write("memsvc.toml", "timezon = 1")
    assert "timezone" in found("fault", root)["settings"].detail


def test_a_server_from_before_an_upgrade(workspace, start_server, tmp_path, monkeypatch):
    root, server = str(workspace.root), start_server()
    assert server.url in found("ok", root)["server"].detail
    os.utime(workspace.write("memsvc.toml", ""), (2**32, 2**32))
    assert "settings" in found("warning", root)["server"].detail
    os.utime(newer := workspace.write("package/__init__.py", ""), (2**32, 2**32))
    monkeypatch.setattr(memsvc, "__file__", str(newer))
    assert f"process {server.process.pid}" in found("fault", root)["server"].fix
    monkeypatch.setattr(memsvc, "__version__", "99")
    assert "this is 99" in found("fault", root)["server"].detail


def test_the_command(workspace):
    done = workspace.run("doctor", "--json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True)
    done = workspace.run("doctor", MEMSVC_MODEL=str(workspace.root / "gone"))
    assert done.returncode == 1
    assert "Correct model in" in done.stdout


@pytest.mark.parametrize(("line", "word"), [("memsvc doc", "doctor"), ("memsvc search --rer", "--rerank")])
def test_completion(workspace, line, word):
    done = workspace.run(_MEMSVC_COMPLETE="complete_bash", COMP_WORDS=line, COMP_CWORD=str(line.count(" ")))
    assert done.stdout.split() == [word]


def test_hooks_must_be_on_trusted_and_fired(install, home, workspace):
    install()
    assert "fired" in found("warning")
    workspace.run("hook", "--no-server", "-w", workspace.root, stdin='{"hook_event_name": "SessionStart"}')
    assert "fired" in found("ok")
    install("codex")
    assert "/hooks" in found()["enabled"].fix
    with (home / ".codex/config.toml").open("a") as config:
        for hook in HOSTS["codex"].hooks:
            name = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in hook.event)[1:]
            config.write(f'[hooks.state."{home}/.codex/hooks.json:{name}:0:0"]\ntrusted_hash = "sha256:0"\n')
    assert not found()
    edit(home / SETTINGS, lambda values: values.update(disableAllHooks=True))
    assert "disableAllHooks" in found()["enabled"].detail
