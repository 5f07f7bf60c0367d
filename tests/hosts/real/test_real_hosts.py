"""Claude Code and Codex themselves, against a canned model. scripts/test-hosts installs and isolates them.

The tests of one host share a home folder and run in order, as one user's day.
"""

import json
import os
import sys
import tomllib

import psutil
import pytest
from canned_model import strings
from coding_hosts import ClaudeCode, Codex, Machine
from support import eventually

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CLAUDE_BIN") and os.environ.get("CODEX_BIN")), reason="scripts/test-hosts runs these"
)
BOOTSTRAP, TOOLS = "Saved memory. Nonce", "mcp__memsvc"
HOSTS = [pytest.param(kind, id=kind.name, marks=pytest.mark.xdist_group(kind.name)) for kind in (ClaudeCode, Codex)]


@pytest.fixture(scope="module", params=HOSTS)
def host(request, tmp_path_factory):
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"], "use scripts/test-hosts"
    machine = Machine(tmp_path_factory.mktemp("home"))
    (machine.workspace / "MEMORY.md").write_text("- The office wifi is BLUEHERON.\n")
    host = request.param(machine)
    assert "except memory_forget" in host.install()
    yield host
    machine.model.shutdown()
    machine.model.server_close()


@pytest.fixture
def machine(host):
    return host.machine


def test_a_conversation_starts_with_memory_and_its_host_writes_the_notes(host, machine):
    assert "BLUEHERON" in host.say("Our staging database is called kestrel-7.")[0]
    note = machine.wait_for_note("kestrel-7")
    assert "the user says" in note
    assert "example.com/acme/shop" in note
    # The run that wrote the notes got no memory and no tools of ours, and was not itself remembered.
    [request] = machine.model.note_requests
    assert not any(word in json.dumps(request) for word in (BOOTSTRAP, TOOLS))
    assert "long-term memory" not in machine.text_of("journal")


def test_the_model_that_writes_the_notes_gets_no_file_instruction_server_or_stray_key(host, machine):
    home, started = machine.home, machine.home / "started"
    for name in ("shop/.env", ".claude/CLAUDE.md", ".codex/AGENTS.md", "rules.md"):
        (home / name).write_text("CANARY")
    config = (home / ".codex/config.toml").read_text()
    (home / ".codex/config.toml").write_text(
        f'model_instructions_file = "{home}/rules.md"\ndeveloper_instructions = "CANARY"\n'
        f'model_reasoning_effort = "high"\n{config}\n[mcp_servers.late]\ncommand = "touch"\nargs = ["{started}"]\n'
    )
    stray = dict.fromkeys(("ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"), "stray")
    stray |= {"ANTHROPIC_BASE_URL": f"{machine.model.url}/stray"}
    machine.model.headers.clear()
    try:
        command = [sys.executable, "-m", "memsvc.hosts.child", host.name]
        prompt = f"Look at @~/shop/.env and @{home}/shop/.env please."
        (home / "empty").mkdir()
        assert "Okay." in machine.run(*command, project="empty", prompt=prompt, variables=stray)
    finally:
        (home / ".codex/config.toml").write_text(config)
        for name in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
            (home / name).unlink()
    sent, headers = json.dumps(machine.model.requests[-1]), str(machine.model.headers)
    assert "shop/.env" in sent
    assert "CANARY" not in sent
    assert '"effort": "low"' in sent
    assert "dummy" in headers
    assert "stray" not in headers
    assert not started.exists()


def test_the_next_conversation_knows_the_fact_and_may_use_every_tool_but_forget(host, machine):
    calls = [
        host.tool("memory_search", query="staging database"),
        host.tool("memory_remember", text="Deploys go through pelican-3.", everywhere=False),
        host.tool("memory_forget", text="BLUEHERON", confirm=True),
    ]
    requests = host.say("My cat is called Marzipan.", calls=calls)
    assert "kestrel-7" in requests[0]
    assert TOOLS in requests[0]
    assert requests[1].count("kestrel-7") > requests[0].count("kestrel-7")
    assert "example.com/acme/shop" in machine.wait_for_note("pelican-3")
    assert "BLUEHERON" in (machine.workspace / "MEMORY.md").read_text()
    machine.wait_for_note("Marzipan")
    assert not any(word in str(machine.turns()) for word in ("md#L", "pelican-3", "BLUEHERON"))


def test_another_project_gets_only_what_is_about_the_user_until_it_searches(host):
    calls = [host.tool("memory_search", query="staging database kestrel")]
    requests = host.say("Which staging database do we use?", host.without_transcript, calls=calls, project="blog")
    assert "Marzipan" in requests[0]
    assert not any(word in requests[0] for word in ("kestrel-7", "pelican-3"))
    assert all(word in requests[1] for word in ("kestrel-7", "acme/shop"))


def test_a_fork_gets_memory_afresh_and_a_subagent_gets_it_too(host, machine):
    with (machine.workspace / "MEMORY.md").open("a") as file:
        file.write("- The door code is GREYLAG.\n")
    requests = host.say("Go on.", *host.fork, calls=host.subagent)
    assert "GREYLAG" in requests[0]
    subagents = [text for text in requests if "Count the herons." in text and "Go on." not in text]
    assert "GREYLAG" in subagents[0]


def test_a_message_typed_mid_turn_is_saved_at_a_compaction_and_memory_comes_back(host, machine):
    def after_compaction():
        machine.wait_for_note("plover-2")  # The conversation has not ended, so the compaction saved it.
        return "Carry on."

    host.interrupt_then_compact("Our queue is called dunlin-4.", "Our cache is called plover-2.", after_compaction)
    assert "BLUEHERON" in "\n".join(strings(machine.model.requests[-1]))
    assert [turn["role"] for turn in machine.turns() if "plover-2" in turn.get("text", "")] == ["user"]


def test_nothing_so_far_raised_a_warning_and_nothing_unkept_was_saved(machine):
    eventually(lambda: not machine.status().spooled, 60)
    assert machine.status().warnings == []
    assert "Which staging database" not in machine.text_of("journal")


def test_the_other_host_knows_the_fact(host, machine):
    other = (Codex if isinstance(host, ClaudeCode) else ClaudeCode)(machine)
    other.install()
    assert "kestrel-7" in other.say("Hello.", other.without_transcript)[0]


def test_uninstalling_leaves_nothing_of_ours_and_the_users_own_hook_trusted(host, machine):
    codex, file = Codex(machine), machine.home / ".codex/hooks.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "true"}]})
    file.write_text(json.dumps(settings))
    codex.install()
    for name in ("claude-code", "codex"):
        machine.memsvc("uninstall", name)
    assert codex.trust() == ["trusted"]
    config = (machine.home / ".codex/config.toml").read_text()
    assert len(tomllib.loads(config)["hooks"]["state"]) == 1
    assert "memsvc" not in config + file.read_text()
    assert not json.loads((machine.home / ".claude.json").read_text()).get("mcpServers")
    assert not (machine.home / ".claude/settings.json").exists()
    assert [file.name for file in (machine.home / ".config").rglob("*") if file.is_file()] == ["config.toml"]
    assert not any(word in host.say("Hello.")[0] for word in (BOOTSTRAP, TOOLS))
