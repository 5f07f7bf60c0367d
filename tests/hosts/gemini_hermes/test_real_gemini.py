"""The real Gemini CLI against a canned model. scripts/test-gemini-hermes runs this."""

import json
from contextlib import closing

import pytest
from canned_host import CannedHost, calling, named

GEMINI, NODE = named("TEST_GEMINI_SCRIPT"), named("TEST_GEMINI_NODE")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not GEMINI, reason="run scripts/test-gemini-hermes")]

SETTINGS = """{
  // The model reports a long prompt, so a resumed conversation is compressed after its first tool call.
  "model": {"name": "gemini-2.5-flash", "compressionThreshold": 0.01},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}
"""


@pytest.fixture
def host(tmp_path):
    with closing(CannedHost(tmp_path)) as host:
        host.environment |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": host.url}
        host.environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        yield host


def test_from_install_to_uninstall(host):
    def gemini(prompt, *options):
        """The first and the last request to the model."""
        host.requests.clear()
        host.run(NODE, GEMINI, *options, "-p", prompt)
        return json.dumps(host.requests[0]), json.dumps(host.requests[-1])

    (settings := host.home / ".gemini" / "settings.json").parent.mkdir()
    settings.write_text(SETTINGS)
    (host.project / "plan.txt").write_text("My favourite colour is ATTACHED.")
    assert "Connected gemini" in host.set_up(GEMINI)

    first, last = gemini(
        "Our staging database is called kestrel-7. Look at @plan.txt please."
        + calling(
            ["mcp_memsvc_memory_search", {"query": "vet", "wait_for_previous": True}],
            ["mcp_memsvc_memory_remember", {"text": "Releases go out on Tuesdays."}],
            ["mcp_memsvc_memory_forget", {"text": "Biscuit", "confirm": True}],
        )
    )
    assert "BLUEHERON" in first
    assert "ATTACHED" in first
    assert "mcp_memsvc_memory_forget" not in json.dumps(host.requests[0]["tools"])
    assert "pets.md#L1" in last
    assert "Biscuit" in host.saved("memory")
    assert "Releases go out on Tuesdays. <!--" in host.saved("memory")
    host.wait_for("kestrel-7", "journal")  # No model writes the notes of this host.

    first, last = gemini(
        "Our queue is called heron-2." + calling(["list_directory", {"dir_path": "."}]), "-r", "latest"
    )
    assert "Look at @plan.txt please" in first
    assert "SUMMARISED" in last
    host.wait_for("heron-2", "journal")

    first, _ = gemini("When does the vet see Biscuit?")
    assert "kestrel-7" in first
    assert "Thursdays" in first
    host.wait_for("When does the vet", "journal")

    journal = host.turns()
    assert [journal.count(words) for words in ("kestrel-7", "heron-2", "Directory listing")] == [1, 1, 1]
    for words in ("BLUEHERON", "Thursdays", "SUMMARISED", "ATTACHED", "Got it", "_context", "memsvc remembers"):
        assert words not in journal
    assert "~/shop" in host.memsvc("projects", "--workspace", host.workspace)
    assert not (host.workspace / "state/local/alerts.jsonl").exists()

    host.memsvc("uninstall", "gemini")
    assert settings.read_text() == SETTINGS
    assert not (settings.parent / "policies").exists()
