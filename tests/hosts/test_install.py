import hashlib
import json
import os
import re
import shlex
import sys
import tomllib

import pytest

from memsvc.config import load_settings, user_config_path
from memsvc.errors import ConfigError, InputError
from memsvc.hosts import host as commands
from memsvc.hosts.doctor import diagnose
from memsvc.hosts.install import installer
from memsvc.hosts.install.installer import uninstall
from memsvc.hosts.install.json5 import parse
from memsvc.hosts.known.openclaw import PLUGIN_FOLDER

SECRET = "hunter2-not-for-print"
SETTINGS, STATE = ".claude/settings.json", ".claude.json"
HOOKS, TOML, OPENCLAW = ".codex/hooks.json", ".codex/config.toml", ".openclaw/openclaw.json"
FOREIGN = {"hooks": [{"type": "command", "command": f"notify --key {SECRET}"}]}
FILES = {
    "claude-code": {
        SETTINGS: json.dumps({"hooks": {"Stop": [FOREIGN], "PreCompact": []}, "env": {"KEY": SECRET}}, indent=4) + "\n",
        STATE: json.dumps({"mcpServers": {}, "token": SECRET}),
    },
    "codex": {
        HOOKS: json.dumps({"hooks": {"SessionStart": [FOREIGN]}}, indent=2) + "\n",
        TOML: f'# mine\n[mcp_servers.other]\nkey = "{SECRET}"  # why\n\n\n[features]\nmemories = true\n',
    },
    "openclaw": {
        OPENCLAW: f"// mine\n{{\n  token: '{SECRET}',\n  plugins: {{\n    allow: ['lance'], // few\n"
        "    slots: { memory: 'lance' },\n    entries: {\n    },\n  },\n}\n"
    },
}
STYLES = {
    "as it is": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "empty": lambda text: "",
}
every_host = pytest.mark.parametrize("host", FILES)


def filled(value):
    if not isinstance(value, dict):
        return value
    return {key: kept for key, inner in value.items() if (kept := filled(inner)) not in ({}, [])}


class Home:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def text(self, name):
        return (self.root / name).read_bytes().decode("utf-8-sig")

    def value(self, name):
        return tomllib.loads(self.text(name)) if name.endswith(".toml") else parse(self.text(name)).value

    def meaning(self, host):
        """The settings without empty containers, and their comments."""
        texts = {name: self.text(name) for name in FILES[host]}
        return {
            name: (filled(self.value(name) if text.strip() else {}), re.findall(r"(?:#|//) \w+", text))
            for name, text in texts.items()
        }

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.root.rglob("*")}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # No host's real program may be found.
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCLAW_CONFIG_PATH", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(name, raising=False)
    return Home(tmp_path / "home")


@pytest.fixture
def install(workspace):
    return lambda host, root=workspace.root, **options: installer.install(host, str(root), check=False, **options)


def receipts():
    return list(user_config_path().parent.glob("installs/*"))


@every_host
@pytest.mark.parametrize("style", STYLES)
def test_install_twice_then_uninstall_gives_the_settings_and_comments_back(home, install, host, style):
    home.write({name: STYLES[style](text) for name, text in FILES[host].items()})
    original, meaning = home.contents(), home.meaning(host)
    assert len(install(host).changes) == len(FILES[host])
    installed = home.contents()
    assert not install(host).changes
    assert home.contents() == installed != original
    assert all(SECRET not in receipt.read_text() for receipt in receipts())
    if style == "windows":
        assert all("\n" not in home.text(name).replace("\r\n", "") for name in FILES[host])
    uninstall(host)
    assert (home.meaning(host), set(home.contents())) == (meaning, set(original))
    assert not receipts()


@pytest.mark.parametrize(("host", "hooks", "servers"), [("claude-code", SETTINGS, STATE), ("codex", HOOKS, TOML)])
def test_installing_twice_adds_ours_once_and_leaves_the_hosts_own_memory_on(home, install, host, hooks, servers):
    home.write(FILES[host])
    original = home.value(hooks), home.value(servers)
    install(host)
    install(host)
    settings, others = home.value(hooks), home.value(servers)
    for event, groups in settings["hooks"].items():
        theirs = original[0]["hooks"].get(event, [])
        assert groups[:-1] == theirs
        assert ["memsvc" in hook["command"] for hook in groups[-1]["hooks"]] == [True]
    settings.pop("permissions", None)
    del others["mcp_servers" if host == "codex" else "mcpServers"]["memsvc"]
    assert (settings | {"hooks": original[0]["hooks"]}, others) == original


@every_host
def test_files_and_folders_that_were_made_are_private_and_go_again(home, install, host):
    install(host)
    assert {(home.root / name).stat().st_mode & 0o777 for name in FILES[host]} == {0o600}
    uninstall(host)
    assert not home.contents()
    assert not uninstall(host).changes


@every_host
def test_a_new_workspace_and_interpreter_replace_the_old(home, install, host, tmp_path, monkeypatch, workspace):
    home.write(FILES[host])
    original = home.meaning(host)
    install(host)
    first, python = [home.text(name) for name in FILES[host]], sys.executable
    (tmp_path / "other").mkdir()
    monkeypatch.setattr(sys, "executable", "/new/python")
    install(host, tmp_path / "other")
    for name, text in zip(FILES[host], first, strict=True):
        text = text.replace(python, "/new/python").replace(str(workspace.root), str(tmp_path / "other"))
        assert home.value(name) == (tomllib.loads(text) if name == TOML else parse(text).value)
    uninstall(host)
    assert home.meaning(host) == original


@every_host
def test_a_dry_run_writes_nothing_and_shows_no_secret(home, install, host):
    home.write(FILES[host])
    for preview in (lambda: install(host, dry_run=True), lambda: uninstall(host, dry_run=True)):
        before = home.contents(), receipts()
        report = preview()
        assert len(report.changes) == len(FILES[host])
        assert SECRET not in repr(report)
        assert (home.contents(), receipts()) == before
        install(host)


@every_host
def test_without_a_receipt_ours_still_goes(home, install, host):
    home.write(FILES[host])
    install(host)
    for receipt in receipts():
        receipt.unlink()
    uninstall(host)
    assert all("memsvc" not in home.text(name) and SECRET in home.text(name) for name in FILES[host])


@pytest.mark.parametrize(("host", "name", "end"), [("claude-code", SETTINGS, 10), ("codex", HOOKS, 3)])
def test_hooks_cover_every_event_and_every_kind_of_start(home, install, host, name, end):
    install(host)
    assert set(home.value(name)) - {"permissions"} == {"hooks"}
    hooks = json.loads(home.text(name))["hooks"]
    assert set(hooks) == {"SessionStart", "SubagentStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd"}
    sources = {"startup", "resume", "clear", "compact", "fork"}
    assert set(hooks["SessionStart"][0]["matcher"].split("|")) == sources
    assert hooks["SessionEnd"][0]["hooks"][0]["timeout"] == end


def test_edits_to_hooks_made_in_between_survive(home, install):
    install("claude-code")
    edited = json.loads(home.text(SETTINGS)) | {"model": "opus"}
    edited["hooks"]["Stop"][0]["hooks"] += FOREIGN["hooks"]
    edited["hooks"]["PreCompact"][0]["hooks"][0]["timeout"] = 99
    home.write({SETTINGS: json.dumps(edited, indent=2)})
    assert not install("claude-code").changes
    uninstall("claude-code")
    assert home.text(SETTINGS) == json.dumps({"hooks": {"Stop": [FOREIGN]}, "model": "opus"}, indent=2)


def test_edits_to_toml_made_in_between_survive(home, install):
    home.write(FILES["codex"])
    install("codex")
    later = "\n# about the next table\n[tui]\nbell = true\n"
    home.write({TOML: home.text(TOML) + '\n[mcp_servers.memsvc.env]\nA = "b"\n' + later})
    uninstall("codex")
    assert home.text(TOML).split() == (FILES["codex"][TOML] + later).split()


@pytest.mark.parametrize(
    "text", ['mcp_servers = {a = {command = "x"}}\n', 'mcp_servers.a.command = "x"\n', "[mcp_servers]\n", "# only\n\n"]
)
def test_other_ways_to_write_the_servers_in_toml(home, install, text):
    home.write({TOML: text})
    install("codex")
    assert home.value(TOML)["mcp_servers"]["memsvc"]["command"] == sys.executable
    uninstall("codex")
    assert home.text(TOML).split() == text.split()


def test_openclaw_gets_the_plugin_and_says_what_it_replaces(home, install, workspace):
    home.write(FILES["openclaw"])
    assert "replaces lance" in install("openclaw").notes[0]
    command = [sys.executable, "-P", "-m", "memsvc"]
    config = {"command": command, "workspace": str(workspace.root), "dreaming": {"enabled": False}, "agents": ["main"]}
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}, "llm": {"allowAgentIdOverride": True}}
    assert home.value(OPENCLAW)["plugins"] == {
        "allow": ["lance", "memsvc"],
        "slots": {"memory": "memsvc"},
        "load": {"paths": [str(PLUGIN_FOLDER)]},
        "entries": {"memsvc": entry | {"config": config | {"takeNotes": True}}},
    }
    home.write({OPENCLAW: home.text(OPENCLAW).replace('memory: "memsvc"', 'memory: "newer"')})
    uninstall("openclaw")
    assert home.value(OPENCLAW)["plugins"]["slots"] == {"memory": "newer"}


@pytest.mark.parametrize(
    "plugins", ["allow: []", "allow: ['a', 'memsvc']", "entries: {memsvc: {enabled: false, config: {limit: 3}}}"]
)
def test_openclaw_settings_that_were_there_stay(home, install, plugins):
    home.write({OPENCLAW: (text := f"{{plugins: {{{plugins}}}}}")})
    install("openclaw")
    assert home.value(OPENCLAW)["plugins"].get("allow") == parse(text).value["plugins"].get("allow")
    uninstall("openclaw")
    assert home.value(OPENCLAW) == parse(text).value


def test_a_receipt_of_an_earlier_release_undoes_its_install(home, install):
    home.write(FILES["openclaw"])
    original = home.meaning("openclaw")
    install("openclaw")
    (receipt,) = receipts()
    stored = json.loads(receipt.read_text())
    stored["before"]["plugins.entries"] = "{\n    }"
    receipt.write_text(json.dumps(stored | {"blank": None}))
    uninstall("openclaw")
    assert home.meaning("openclaw") == original


def test_openclaw_defaults_to_its_own_workspace(home):
    home.write({".openclaw/workspace/MEMORY.md": "", "named/MEMORY.md": ""})
    assert installer.install("openclaw", dry_run=True).workspace == str(home.root / ".openclaw/workspace")
    home.write({OPENCLAW: "{agents: {defaults: {workspace: '~/named'}}}"})
    assert installer.install("openclaw", dry_run=True).workspace == str(home.root / "named")


@pytest.mark.parametrize(
    ("host", "name", "text", "problem"),
    [
        ("claude-code", STATE, f'{{\n"token": "{SECRET}" oops}}', "line 2, column 34"),
        ("claude-code", STATE, '{"mcpServers": {"memsvc": {"url": "x"}}}', "set by hand"),
        ("claude-code", SETTINGS, '{"hooks": {"Stop": {}}}', r"hooks\.Stop must be a list"),
        ("codex", TOML, "a = 1\nb = = 2\n", "line 2, column 5"),
        ("codex", TOML, '[mcp_servers.memsvc]\nurl = "x"\n', "set by hand"),
        ("openclaw", OPENCLAW, "[]", "the top level must be an object"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_everything(home, install, host, name, text, problem):
    home.write({name: text})
    before = home.contents()
    with pytest.raises(ConfigError, match=f"{name}.*{problem}") as raised:
        install(host)
    assert SECRET not in str(raised.value)
    assert home.contents() == before
    assert not receipts()


def test_an_unknown_host_and_a_receipt_from_the_future_are_refused(install):
    with pytest.raises(InputError, match="openclaw, claude-code, codex"):
        install("cursor")
    install("openclaw")
    (receipt,) = receipts()
    receipt.write_text(receipt.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ConfigError, match="version 2"):
        uninstall("openclaw")


@pytest.mark.parametrize(
    ("host", "variable", "files"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", {"there/settings.json", "there/.claude.json"}),
        ("codex", "CODEX_HOME", {"there/hooks.json", "there/config.toml"}),
        ("openclaw", "OPENCLAW_STATE_DIR", {"there/openclaw.json"}),
        ("openclaw", "OPENCLAW_CONFIG_PATH", {"there"}),
    ],
)
def test_the_hosts_variables_move_the_files(home, install, monkeypatch, host, variable, files):
    monkeypatch.setenv(variable, "~/there")
    install(host)
    assert {str(path.relative_to(home.root)) for path, content in home.contents().items() if content} == files


def test_a_link_stays_a_link_and_the_mode_is_kept(home, install):
    home.write({"dotfiles/state.json": "{}"})
    (home.root / "dotfiles/state.json").chmod(0o640)
    (home.root / STATE).symlink_to("dotfiles/state.json")
    install("claude-code")
    assert (home.root / STATE).is_symlink()
    assert (home.root / STATE).stat().st_mode & 0o777 == 0o640
    assert "memsvc" in home.value("dotfiles/state.json")["mcpServers"]


def test_the_command_checks_the_connection_in_a_workspace_with_an_awkward_name(home, workspace, tmp_path):
    (root := tmp_path / 'it\'s "my" $HOME `记`').mkdir()
    (root / "MEMORY.md").write_text("- The deploy window is Tuesday.\n")
    done = workspace.run("install", "codex", "--workspace", os.path.relpath(root, workspace.root), "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert {check["name"]: check["ok"] for check in json.loads(done.stdout)["checks"]} == {"hook": True, "mcp": True}
    assert shlex.split(home.value(HOOKS)["hooks"]["Stop"][0]["hooks"][0]["command"])[-1] == str(root)
    assert str(root) in home.value(TOML)["mcp_servers"]["memsvc"]["args"]
    assert workspace.run("install", "codex", "--uninstall").returncode == 0
    assert not (home.root / ".codex").exists()


def test_a_command_that_does_not_answer_fails_both_checks(home, workspace, monkeypatch):
    home.write({"python": "#!/bin/sh\necho no module named memsvc >&2\n"})
    (home.root / "python").chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(home.root / "python"))
    checks = installer.install("claude-code", str(workspace.root)).checks
    assert [(check.ok, "no module named" in check.detail) for check in checks] == [(False, True)] * 2


@pytest.fixture
def programs(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for name in ("claude", "codex"):
        (folder / name).touch(0o700)
    return {"claude-code": str(folder / "claude"), "codex": str(folder / "codex")}


def configure(text):
    user_config_path().parent.mkdir(exist_ok=True)
    user_config_path().write_bytes(text.encode())


def configured():
    return user_config_path().read_bytes().decode()


def models_of(root):
    return load_settings(root).host_models


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_the_hosts_model_is_set_for_one_workspace_and_goes_again(install, programs, workspace, host):
    install(host, dry_run=True)
    assert models_of(workspace.root) == ()
    notes = " ".join(install(host).notes)
    assert all(word in notes for word in ("quota", "--no-model", "restart", "default model", "login"))
    assert (models_of(workspace.root), models_of(workspace.root.parent)) == ((host,), ())
    assert not install(host).changes
    uninstall(host)
    assert not list(user_config_path().parent.glob("**/*.*"))


# As version 0.2 wrote it.
OLD_COMMAND = '["/bin/claude", "-p"]'
OLD_LINE = f"llm_command = {OLD_COMMAND}  # Set by memsvc install for claude-code, codex "
OLD_LINE += f"({hashlib.sha256(OLD_COMMAND.encode()).hexdigest()[:8]})\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# mine\n\n[workspaces.'ROOT']\nLINE", "# mine\n"),
        ("[workspaces.'ROOT']\nLINE# zone\ntimezone = 'UTC'\n", "[workspaces.'ROOT']\n# zone\ntimezone = 'UTC'\n"),
        ("[workspaces.'ROOT']\ntimezone = 'UTC'\nLINE", "[workspaces.'ROOT']\ntimezone = 'UTC'\n"),
    ],
)
def test_the_command_of_an_earlier_install_is_not_the_users(install, programs, workspace, old, new, newline):
    old, new = (
        t.replace("LINE", OLD_LINE).replace("ROOT", str(workspace.root)).replace("\n", newline) for t in (old, new)
    )
    configure(old)
    assert "install again: claude-code, codex" in " ".join(install("codex").notes)
    assert (configured(), models_of(workspace.root)) == (new, ("codex",))


@pytest.mark.parametrize("table", ["", "[workspaces.'ROOT']\n"])
@pytest.mark.parametrize("line", ["llm_command = ['mine']", "llm_command = []", "llm_endpoint = 'http://localhost'"])
def test_the_users_own_model_stays(install, programs, workspace, table, line):
    configure(text := table.replace("ROOT", str(workspace.root)) + line)
    assert "Your own" in install("codex").notes[-1]
    install("codex", use_model=False)
    uninstall("codex")
    assert configured() == text


def test_doctor_names_the_command_of_an_earlier_install(install, programs, workspace):
    install("codex")
    configure(f"[workspaces.'{workspace.root}']\n{OLD_LINE}")
    [fault] = (one for one in diagnose(ask_model=False).findings["codex"] if one.check == "model")
    assert (fault.state, "--no-model" in fault.fix) == ("fault", False)


def test_a_command_that_the_user_edited_is_theirs(install, programs, workspace):
    configure(text := f"[workspaces.'{workspace.root}']\n" + OLD_LINE.replace('"-p"', '"-p", "--model", "haiku"'))
    install("claude-code")
    assert models_of(workspace.root) == ()
    uninstall("claude-code")
    assert configured() == text


def test_the_command_moves_with_the_install(install, programs, workspace, tmp_path):
    (other := tmp_path / 'the "other" \\ 记').mkdir()
    install("codex")
    install("codex", other)
    assert (models_of(workspace.root), models_of(other)) == ((), ("codex",))


def test_no_model_takes_back_what_an_install_set(home, install, programs, workspace):
    for host in ("codex", "openclaw"):
        install(host)
    assert workspace.run("install", "codex", "--no-model", "--workspace", workspace.root).returncode == 0
    install("openclaw", use_model=False)
    assert models_of(workspace.root) == ()
    assert not any(word in home.text(OPENCLAW) for word in ("takeNotes", '"llm"'))


def test_without_the_program_the_rest_is_installed(home, install, workspace):
    assert "`claude` is not on PATH" in install("claude-code").notes[-1]
    assert home.value(SETTINGS)["hooks"]
    assert not user_config_path().exists()


def test_a_broken_config_does_not_stop_an_uninstall(home, install, programs):
    install("codex")
    configure("= =")
    uninstall("codex")
    assert not home.contents()


def test_the_plugin_folder_holds_the_plugin():
    assert (PLUGIN_FOLDER / "openclaw.plugin.json").is_file()


def test_only_tools_that_destroy_nothing_are_allowed_and_the_users_rules_stay(home, install):
    home.write({SETTINGS: (text := '{"permissions": {"allow": ["Read", "mcp__memsvc__memory_get"]}}')})
    assert "except memory_forget" in install("claude-code").notes[0]
    allowed = home.value(SETTINGS)["permissions"]["allow"]
    assert (len(allowed), "mcp__memsvc__memory_search" in allowed, "forget" in str(allowed)) == (10, True, False)
    uninstall("claude-code")
    assert home.text(SETTINGS) == text


def test_the_config_that_two_hosts_shared_goes_with_the_last(install, programs):
    for step in (install, uninstall):
        for host in programs:
            step(host)
    assert (user_config_path().exists(), receipts()) == (False, [])


@pytest.mark.parametrize(("host", "hooks", "servers"), [("claude-code", SETTINGS, STATE), ("codex", HOOKS, TOML)])
def test_settings_of_the_first_release_still_run_and_are_upgraded(home, install, workspace, host, hooks, servers):
    install(host)
    fresh = home.value(hooks), home.value(servers)
    uninstall(host)
    base = [sys.executable, "-P", "-m", "memsvc"]
    command = shlex.join([*base, "hook", "--host", host, "--workspace", str(workspace.root)])
    arguments = [*base[1:], "mcp", "--workspace", str(workspace.root), "--agent", host]
    events = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]
        for event in ("SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd")
    }
    events["SessionStart"][0]["matcher"] = "startup|resume|clear|compact|fork"
    events["SessionEnd"][0]["hooks"][0]["timeout"] = 3 if host == "codex" else 10
    server = {
        TOML: f"[mcp_servers.memsvc]\ncommand = {json.dumps(base[0])}\nargs = {json.dumps(arguments)}\n",
        STATE: json.dumps({"mcpServers": {"memsvc": {"type": "stdio", "command": base[0], "args": arguments}}}),
    }
    home.write({hooks: json.dumps({"hooks": events}), servers: server[servers]})
    workspace.write("MEMORY.md", "- The office is in Graz.\n")
    start, listing = '{"hook_event_name": "SessionStart"}', '{"id": 1, "method": "tools/list"}'
    assert "Graz" in workspace.run(*shlex.split(command)[4:], "--no-server", stdin=start).stdout
    assert "memory_search" in workspace.run(*arguments[3:], stdin=listing).stdout
    install(host)
    assert (home.value(hooks), home.value(servers)) == fresh
    uninstall(host)
    assert "memsvc" not in home.text(hooks) + home.text(servers)


@pytest.mark.parametrize("folder", ["C:\\notes", "C:\\My Notes", "D:\\it's (记) & more", "C:\\100%"])
def test_a_windows_hook_has_double_quotes_and_both_forms_are_known(monkeypatch, folder):
    monkeypatch.setattr(sys, "executable", "C:\\Program Files\\Python\\python.exe")
    released = commands.hook_command("codex", folder)
    monkeypatch.setattr(sys, "platform", "win32")
    command = commands.hook_command("codex", folder)
    assert command.startswith('"C:/Program Files/Python/python.exe" -P -m memsvc hook ')
    assert shlex.split(command)[-1] == folder.replace("\\", "/")
    assert all(commands.is_our_hook({"command": one}) for one in (released, command))
    with pytest.raises(ConfigError, match="%TEMP%"):
        commands.hook_command("codex", folder + "%TEMP%")
