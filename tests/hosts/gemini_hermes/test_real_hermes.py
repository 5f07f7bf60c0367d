"""The real Hermes Agent against a canned model. scripts/test-gemini-hermes runs this."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from canned_host import CannedHost, calling, named

PROGRAMS = named("TEST_HERMES_BIN")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAMS, reason="run scripts/test-gemini-hermes")]

CONFIG = """# mine
model:
  provider: custom
  default: canned
  base_url: {url}/v1
  api_key: dummy
  context_length: 200000
memory:
  memory_enabled: true  # the built-in one
security:
  tirith_enabled: false
  allow_lazy_installs: false
"""


@pytest.fixture
def host(tmp_path):
    with closing(CannedHost(tmp_path)) as host:
        yield host


def test_from_install_to_uninstall(host):
    def hermes(prompt):
        """The first and the last request that offered tools."""
        host.requests.clear()
        assert "Okay." in host.run(PROGRAMS / "hermes", "chat", "-Q", "-t", "memory,todo", "-q", prompt)
        asked = [json.dumps(request) for request in host.requests if request.get("tools")]
        return asked[0], asked[-1]

    def requests_with(words):
        found = [text for request in host.requests if request.get("tools") and words in (text := json.dumps(request))]
        assert found, words
        return found

    (config := host.home / ".hermes" / "config.yaml").parent.mkdir()
    config.write_text(original := CONFIG.format(url=host.url))
    assert "Connected hermes" in host.set_up(PROGRAMS / "hermes")

    first, last = hermes(
        "Our staging database is called kestrel-7."
        + calling(
            ["memory_search", {"query": "vet"}],
            ["memory_remember", {"text": "Releases go out on Tuesdays."}],
            ["todo", {}],
        )
    )
    assert "BLUEHERON" in first
    assert "memory_forget" not in first
    assert "pets.md#L1" in last
    assert "Releases go out on Tuesdays. <!--" in host.saved("memory")
    host.wait_for("The staging database is called kestrel-7.", "memory")
    (asked,) = [request for request in host.requests if "You write notes" in json.dumps(request)]
    assert not asked.get("tools")
    assert "<memsvc-memory>" not in json.dumps(asked)

    host.requests.clear()
    host.run(PROGRAMS / "python", Path(__file__).with_name("hermes_sessions.py"), host.url)
    recalled = requests_with("When does the vet")[0]
    assert "kestrel-7" in recalled
    assert "Thursdays" in recalled
    compressed = requests_with("heron-2")[0]
    assert "CONTEXT COMPACTION" in compressed
    assert "BLUEHERON" in compressed
    for unattended in ('"content": "CHILD', "JOB", "GROUP"):
        assert not any("BLUEHERON" in text or '"name": "memory_' in text for text in requests_with(unattended)[:1])
    host.wait_for("heron-2", "memory")
    host.wait_for("OUTPUT", "journal")

    journal = host.turns()
    assert [journal.count(words) for words in ("kestrel-7", "When does the vet", "heron-2", "wren-4")] == [1] * 4
    assert [json.loads(line)["role"] for line in journal.splitlines() if "OUTPUT" in line] == ["external"]
    assert "todos" in journal
    for words in ("BLUEHERON", "Thursdays", "COMPACTION", "long-term memory", "JOB", "GROUP"):
        assert words not in journal
    assert not any(words in host.saved("memory") for words in ("CHILD", "JOB", "GROUP"))
    assert "~/shop" in host.memsvc("projects", "--workspace", host.workspace)
    assert not (host.workspace / "state/local/alerts.jsonl").exists()

    plugin = config.parent / "plugins" / "memsvc" / "__init__.py"
    plugin.write_text(plugin.read_text().replace(sys.executable, str(host.home / "gone")))
    assert "Memory is unavailable" in hermes("Are you there?")[0]

    host.memsvc("uninstall", "hermes")
    assert config.read_text() == original
    assert not plugin.parent.exists()


def test_the_model_that_writes_the_notes_gets_no_file_or_instruction_and_has_no_fallback(host):
    def ask():
        host.requests.clear()
        command = [sys.executable, "-m", "memsvc.hosts.child", "hermes"]
        options = {"env": host.environment, "cwd": host.project, "capture_output": True, "text": True}
        return subprocess.run(command, input=f"See @file:{canary} and @{canary}", timeout=150, **options)

    (config := host.home / ".hermes" / "config.yaml").parent.mkdir()
    (canary := config.with_name("SOUL.md")).write_text("CANARY")
    config.write_text(CONFIG.format(url=host.url))
    assert "(canned, with" in host.set_up(PROGRAMS / "hermes")
    assert "notes" in ask().stdout
    assert "CANARY" not in json.dumps(host.requests)

    # The main provider is down, and the user has named another for such times.
    fallback = f"custom_providers:\n- {{name: cloud, base_url: '{host.url}/v1', api_key: dummy}}\n"
    fallback += "fallback_providers:\n- {provider: 'custom:cloud', model: other}\n"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = config.read_text().replace(host.url, f"http://127.0.0.1:{closed.getsockname()[1]}")
        config.write_text(down + fallback)
        failed = ask()
    assert host.requests == []
    assert "Connection" in failed.stderr

    config.write_text(config.read_text().replace("provider: custom\n", "provider: 'custom:cloud'\n"))
    assert "notes" in ask().stdout
