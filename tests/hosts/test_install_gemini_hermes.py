import json
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from memsvc.errors import ConfigError
from memsvc.hosts.hermes.command import Command
from memsvc.hosts.install import installer
from memsvc.hosts.tools import TOOLS

CONFIGS = [
    "",
    "# only a comment\n",
    "model: 模型  # mine\n",
    "memory:\n    memory_enabled: true  # why\n\n# next\nmodel: a\n",
    "memory:  # why\n  # more\n  limit: 3\n",
    "memory:\n  provider: ''  # none\n  limit: 3\n",
    'memory:\n  limit: 3\n  provider: "honcho"\n',
    "memory:\n  provider:\n  limit: 3\n",
    "memory:\nmodel: a\n",
    "memory: {}\n",
    "# no keys\n{}\n",
    "a: yes\nb: 'no'\nc: 0777\nd: '1:30'\nlist:\n  # why\n  - x\n# last\n",
    "# first\nmemory:\n\n# next\nmodel: a\n",
    "memory: {limit: 3}\n",
    "other:\n  memory:\n    provider: theirs\nprompt: |\n  memory:\n",
]
STYLES = [str, lambda text: "\ufeff" + text.replace("\n", "\r\n") if text else text]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # No host's real program may be found.
    for name in ("GEMINI_CLI_HOME", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def install(workspace):
    return lambda host: installer.install(host, str(workspace.root), check=False)


def written(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


@pytest.mark.parametrize(("host", "variable"), [("gemini", "GEMINI_CLI_HOME"), ("hermes", "HERMES_HOME")])
def test_an_install_into_nothing_leaves_nothing(home, install, monkeypatch, host, variable):
    monkeypatch.setenv(variable, str(home / "moved"))
    assert all(change.path.startswith(str(home / "moved")) for change in install(host).changes)
    assert [path.name for path in home.iterdir()] == ["moved"]
    assert not install(host).changes
    installer.uninstall(host)
    assert not list(home.iterdir())


@pytest.mark.parametrize("text", [style(text) for text in CONFIGS for style in STYLES] + ["a: 1", "memory:\n  a: 1"])
def test_hermes_config_gains_only_the_provider_and_is_restored(home, install, text):
    config, before = written(home / ".hermes/config.yaml", text), yaml.safe_load(text) or {}
    install("hermes")
    memory = (before.get("memory") or {}) | {"provider": "memsvc"}
    assert yaml.safe_load(config.read_bytes()) == before | {"memory": memory}
    installer.uninstall("hermes")
    after, unset = yaml.safe_load(config.read_bytes()) or {}, {"provider": ""}
    assert unset | (after.pop("memory", None) or {}) == unset | (before.pop("memory", None) or {})
    assert after == before
    assert re.findall(r"# \w+", config.read_text()) == re.findall(r"# \w+", text)


def test_an_uninstall_keeps_what_hermes_has_written_since(home, install):
    install("hermes")
    config = written(home / ".hermes/config.yaml", "memory:\n  limit: 3\n  provider: memsvc\nmodel: a\n")
    installer.uninstall("hermes")
    assert config.read_text() == "memory:\n  limit: 3\nmodel: a\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.yaml", "key: [hunter2\n"),
        ("config.yaml", "- hunter2\n"),
        ("config.yaml", "memory: hunter2\n"),
        ("config.yaml", "base: &base {key: hunter2}\nmemory: *base\n"),
        ("plugins/memsvc/__init__.py", "KEY = 'hunter2'\n"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_the_install(home, install, name, text):
    file = written(home / ".hermes" / name, text)
    with pytest.raises(ConfigError, match=file.name) as raised:
        install("hermes")
    assert "hunter2" not in str(raised.value)
    assert [(path, path.read_text()) for path in home.rglob("*") if path.is_file()] == [(file, text)]


def test_gemini_may_run_every_tool_but_forget(home, install):
    install("gemini")
    (rule,) = tomllib.loads((home / ".gemini/policies/memsvc.toml").read_text())["rule"]
    assert set(TOOLS) - set(rule["toolName"]) == {"memory_forget"}
    assert "trust" not in json.loads((home / ".gemini/settings.json").read_text())["mcpServers"]["memsvc"]


def test_a_gemini_prompt_gets_the_bootstrap_whenever_the_model_lacks_it(workspace, tmp_path):
    written(workspace.root / "MEMORY.md", "- The wifi is called BLUEHERON.\n")
    transcript = tmp_path / "session.jsonl"

    def record(value):
        with transcript.open("a") as file:
            file.write(json.dumps(value, separators=(",", ":")) + "\n")

    def gets_bootstrap(prompt="Hello"):
        event = {"hook_event_name": "BeforeAgent", "prompt": prompt, "transcript_path": str(transcript)}
        command = [sys.executable, "-m", "memsvc", "hook", "--host", "gemini", "--no-server", "-w", workspace.root]
        context = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True).stdout
        record({"type": "user", "content": [{"text": prompt}, {"text": context}]})
        return "BLUEHERON" in context

    assert [gets_bootstrap(), gets_bootstrap('What is {"$rewindTo":"a"}?'), gets_bootstrap()] == [True, False, False]
    for change in ({"$set": {"sessionId": "s1"}}, {"$rewindTo": "a"}):
        record(change)
        assert [gets_bootstrap(), gets_bootstrap()] == [True, False]


def test_the_hermes_provider_lists_and_calls_tools_and_survives_a_missing_command(workspace):
    command, folder = Command([sys.executable, "-m", "memsvc"], str(workspace.root)), str(workspace.root)
    written(workspace.root / "MEMORY.md", "- The wifi is called BLUEHERON.\n")
    assert {tool["name"] for tool in command.mcp("tools/list", {}, folder, 60)["tools"]} == set(TOOLS)
    reply = command.mcp("tools/call", {"name": "memory_get", "arguments": {"path": "MEMORY.md"}}, folder, 60)
    assert "BLUEHERON" in reply["content"][0]["text"]
    assert Command(["no-such-program"], folder).mcp("tools/list", {}, folder, 60) is None
