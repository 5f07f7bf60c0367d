"""The plugin, as `memsvc setup` sets it up, in one run of the real gateway."""

import json
import os
from contextlib import ExitStack, suppress

import psutil
import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from openclaw_host import CannedModel, Gateway
from support import Workspace, eventually

MAIN, GROUP = "agent:main:main", "agent:main:telegram:group:-1001"
SECRET = "The spare house key is under the terracotta heron."
QUESTION = "Where is the spare house key?"


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    notes = Workspace(tmp_path_factory.mktemp("openclaw") / "workspace")
    notes.write("MEMORY.md", "# Memory\n\n- The owner is allergic to walnuts.\n")
    notes.write("memory/house.md", f"- {SECRET}\n")
    return notes


@pytest.fixture(scope="module")
def host(notes, real_model):
    with ExitStack() as stack:
        model = stack.enter_context(CannedModel())
        stack.callback(model.shutdown)
        host = Gateway(os.environ["OPENCLAW_BIN"], notes.root.parent / "home", notes.root, model)
        stack.callback(stop_all, host, notes)
        (programs := host.home / "bin").mkdir()
        (programs / "openclaw").symlink_to(host.program)
        done = notes.run("setup", "--yes", PATH=str(programs), **memsvc_environment(host))
        assert done.returncode == 0, done.stdout + done.stderr
        assert f"Use the workspace {notes.root.resolve()}" in done.stdout
        add_launcher(host)
        host.start()
        yield host


def memsvc_environment(host):
    """Only the caches are the user's, for the embedding model. No other host's folder can be found."""
    others = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME")
    return dict.fromkeys(others, "") | {
        "HOME": str(host.home),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "XDG_CONFIG_HOME": str(host.home / "config"),
        "OPENCLAW_CONFIG_PATH": str(host.config),
        "OPENCLAW_STATE_DIR": str(host.home / "state"),
    }


def add_launcher(host):
    """Runs the installed command through a script, which a test can take away."""
    launcher = host.home / "launcher"
    launcher.write_text('#!/bin/sh\nexec env "$@"\n')
    launcher.chmod(0o755)
    caches = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "XDG_CACHE", "PYTHONPATH"))}
    variables = [f"{name}={value}" for name, value in (caches | memsvc_environment(host)).items()]
    settings = json.loads(host.config.read_text())
    settings["plugins"]["entries"]["memsvc"]["config"]["command"][:0] = [str(launcher), *variables]
    host.config.write_text(json.dumps(settings))


def stop_all(host, notes):
    if host.process:
        with suppress(psutil.NoSuchProcess):
            gateway = psutil.Process(host.process.pid)
            stop([gateway, *gateway.children(recursive=True)])
        host.process.wait()
        print(host.output())
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        stop([psutil.Process(json.loads(notes.read(".memsvc/server.json"))["pid"])])


def stop(processes):
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        processes = psutil.wait_procs(processes, 10)[1]


def hits(host, query, word):
    reply = host.tool(MAIN, "memory_search", query=query, maxResults=20)
    assert "error" not in reply
    return [hit for hit in reply["results"] if word in hit["snippet"]]


def injected(messages):
    return json.dumps(messages).rpartition("<memsvc-memory>")[2].partition("</memsvc-memory>")[0]


def turns(notes):
    lines = [line for file in notes.root.glob("journal/**/*.jsonl") for line in file.read_text("utf-8").splitlines()]
    with suppress(ValueError):  # A line that is being written.
        return [record for record in map(json.loads, lines) if "role" in record]
    return []


def saved(notes, word):
    return eventually(lambda: [record for record in turns(notes) if word in record.get("text", "")], 120)


def test_facts_outlive_a_compaction_and_a_reset(host, notes):
    fact = "Our staging database runs on the host quokka-7."
    host.send(MAIN, fact)
    host.say(MAIN, "Thanks, that is all about the database.")
    assert host.call("sessions.compact", key=MAIN)["compacted"]
    assert [(record["role"], record["text"]) for record in saved(notes, "quokka-7")] == [("user", fact)]

    host.say(MAIN, "My dentist is Dr. Okonkwo in Leiden.")
    host.call("sessions.reset", key=MAIN)
    saved(notes, "Okonkwo")

    for question, word in [("Which host runs the staging database?", "quokka-7"), ("Who is my dentist?", "Okonkwo")]:
        hit = eventually(lambda: hits(host, question, word), 120)[0]  # noqa: B023
        assert word in host.tool(MAIN, "memory_get", path=hit["path"], lines=1, **{"from": hit["startLine"]})["text"]

    system, *rest = host.say(MAIN, "Which host runs the staging database?")
    assert [message for message in rest if message["role"] == "assistant"] == []
    # On a busy machine the hook gives up on its search, and says so.
    while "did not answer in time" in injected(rest) and len(rest) < 40:
        system, *rest = host.say(MAIN, "Which host runs the staging database?")
    # What the start-up text tells of the last conversation is not injected again.
    assert ["quokka-7" in injected(part) for part in (system, rest)] == [True, False]
    assert "<memsvc-memory>" in json.dumps(system)
    assert "walnuts" in json.dumps(system)
    found = host.tool(MAIN, "memory_search", query="quokka-7", corpus="sessions")["results"]
    assert {hit["path"].split("/")[0] for hit in found} == {"journal"}


def test_openclaws_model_writes_the_notes_without_tools(host, notes):
    host.model.notes["Marzipan"] = note = "The user has a cat called Marzipan."
    host.say(MAIN, "Sorry, my cat Marzipan walked over the keyboard.")
    host.call("sessions.reset", key=MAIN)
    eventually(lambda: any(note in file.read_text("utf-8") for file in notes.root.glob("memory/*.md")), 120)
    assert not any(request.get("tools") for request in host.model.note_requests)
    assert "<memsvc-memory>" not in json.dumps(host.model.note_requests)
    assert "long-term memory" not in json.dumps(turns(notes))


def test_the_model_can_remember(host, notes):
    host.model.calls.append(("memory_remember", {"text": "The owner prefers aisle seats.", "durable": True}))
    assert "saved" in json.dumps([m for m in host.say(MAIN, "Note my seat preference.") if m["role"] == "tool"])
    assert "aisle seats" in notes.read("MEMORY.md")
    assert host.tool(MAIN, "memory_remember", text="The password is Xk29fj3Lq8")["status"] == "rejected"


@pytest.mark.parametrize("session", [GROUP, "agent:guest:main"])
def test_private_memory_stays_private(host, session):
    eventually(lambda: "terracotta" in json.dumps(host.say("agent:main:telegram:direct:7", QUESTION)), 120)
    host.model.calls += [("memory_search", {"query": QUESTION}), ("memory_get", {"path": "memory/house.md"})]
    received = host.say(session, QUESTION)
    search, get = [json.dumps(message) for message in received if message["role"] == "tool"]
    assert "disabled" in search
    assert "MEMORY_PATH_NOT_ALLOWED" in get
    for private in ("terracotta", "walnuts", "<memsvc-memory>"):
        assert private not in json.dumps(received)


def test_what_others_say_in_a_group_is_external(host, notes):
    # The command line sends this without the owner's scope.
    host.send(GROUP, "The team offsite is in Tromso this year.")
    host.say(GROUP, "Anything else?")
    host.call("sessions.reset", key=GROUP)
    assert [(record["role"], record["source"]) for record in saved(notes, "Tromso")] == [("external", "external")]


def test_memory_get_has_openclaws_shapes(host, notes):
    def get(path, **arguments):
        return host.tool(MAIN, "memory_get", path=path, **arguments)

    notes.write("memory/long.md", f"{'word ' * 1000}\n" * 3 + "x" * 13_000 + "\nThe end.\n")
    first = get("memory/long.md")
    assert (first["status"], first["from"], first["lines"], first["nextFrom"]) == ("ok", 1, 2, 3)
    assert first["text"].endswith("Use from=3 to continue.]")
    cut = get("memory/long.md", **{"from": 4})
    assert cut["truncated"]
    assert cut["text"].startswith("x" * 12_000 + "\n")
    last = {"status": "ok", "path": "memory/long.md", "text": "The end.", "from": 5, "lines": 1}
    assert get("memory/long.md", **{"from": 5}) == last
    assert get("memory/none.md") == {"status": "not_found", "path": "memory/none.md", "text": ""}
    assert get("../home/openclaw.json")["code"] == "MEMORY_PATH_NOT_ALLOWED"


def test_the_agent_goes_on_and_is_told_while_memsvc_is_down(host, notes):
    launcher = host.home / "launcher"
    away = launcher.rename(host.home / "away")
    try:
        assert "Memory is unavailable" in json.dumps(host.say(MAIN, "My bicycle is a green Brompton."))
        assert host.tool(MAIN, "memory_search", query=QUESTION)["unavailable"]
        eventually(lambda: "not saved yet" in host.output())
    finally:
        away.rename(launcher)
    host.call("sessions.reset", key=MAIN)
    saved(notes, "Brompton")


def test_the_agent_is_told_when_memsvc_cannot_read_its_settings(host, notes):
    settings = notes.root / "memsvc.toml"
    before = settings.read_text() if settings.exists() else ""
    settings.write_text("half_life = 3\n")
    try:
        notice = injected(host.say(MAIN, "Good morning.")[1:])
        assert "Memory is unavailable" in notice
        assert "half_life" in notice
    finally:
        settings.write_text(before)
