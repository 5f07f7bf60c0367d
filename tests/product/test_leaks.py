"""A secret and a private turn go in by every way, and come out by none. No turn's words go into git."""

import json
import subprocess
from contextlib import suppress

import pytest
from support import eventually

from memsvc import InputError, call_tool, tool_schemas

pytestmark = pytest.mark.slow
SECRET, PRIVATE, ORDINARY = "larchGate" + "8841zv", "Ottokar", "marmalade"
REQUEST = "Remember that the kiln is booked on Tuesdays."


def conversation(way):
    said = [
        ("user", f"Write the {way} letter about my {ORDINARY} business."),
        ("assistant", f"Here is the {ORDINARY} letter. Which password does the printer take?"),
        ("user", f"The printer's password is {SECRET}"),
        ("assistant", "It is printing. What is the scanner's password?"),
        ("user", SECRET),
        ("assistant", "It is scanning."),
        ("user", f"Please don't save this: I still write to {PRIVATE}."),
        ("assistant", f"I will not mention {PRIVATE}."),
        ("user", f"Book the kiln. <private>{PRIVATE} pays for it.</private>"),
        ("assistant", "It is booked."),
        ("user", REQUEST),
        ("assistant", f"Noted. Shall I send the {ORDINARY} letter?"),
    ]
    return [{"role": role, "content": text} for role, text in said]


def transcript(folder, way):
    file = folder / way / "talk.jsonl"
    file.parent.mkdir()
    records = (
        {"type": one["role"], "uuid": f"{way}{n}", "sessionId": way, "timestamp": f"2026-03-02T10:{n:02}:00Z"}
        | {"message": one}
        for n, one in enumerate(conversation(way))
    )
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def hook(workspace, name, host="claude-code", **fields):
    event = json.dumps({"hook_event_name": name, "session_id": f"{host} {name}", **fields})
    return workspace.run("hook", "--workspace", workspace.root, "--host", host, "--no-server", stdin=event).stdout


def holders(files, word):
    return [str(file) for file in files if file.is_file() and word.lower().encode() in file.read_bytes().lower()]


def ways_out(workspace, memory):
    query = f"printer password letter kiln {ORDINARY}"
    hits = memory.search(query, limit=100, min_score=0).results
    reading = [
        ("memory_search", {"query": query, "maxResults": 50, "minScore": 0}),
        *(("memory_get", {"path": path}) for path in {hit.path for hit in hits}),
        *(
            (tool["name"], {})
            for tool in tool_schemas("anthropic")
            if tool["name"] not in ("memory_search", "memory_get")
        ),
    ]
    return [
        *(str(call_tool(memory, name, arguments)) for name, arguments in reading),
        memory.bootstrap().text,
        memory.context(query, min_score=0).text,
        hook(workspace, "SessionStart"),
        hook(workspace, "UserPromptSubmit", prompt=query),
    ]


@pytest.mark.parametrize("has_model", [False, True])
def test_nothing_private_comes_out(workspace, open_memory, tmp_path, has_model):
    prompts = []
    memory = open_memory(llm=(lambda prompt: prompts.append(prompt) or '{"notes": []}') if has_model else None)
    memory.flush("flush", conversation("flush"))
    memory.flush("deferred", conversation("deferred"), defer=True)
    memory.compact("compact", conversation("compact"))
    for text in (f"The printer's password is {SECRET}", f"The kiln is paid <private>by {PRIVATE}</private>"):
        memory.context(text)
        for write in (memory.remember, lambda text: memory.snapshot(next=text)):
            with suppress(InputError):
                write(text)
        with suppress(InputError):
            memory.tasks.new(f"task{len(text)}", steps=[text])
    assert workspace.run("import", transcript(tmp_path, "import"), "--no-model").returncode == 0
    for event in ("PreCompact", "SessionEnd"):
        hook(workspace, event, transcript_path=str(transcript(tmp_path, event)))
    hook(workspace, "SessionEnd", "codex", messages=conversation("messages"))
    assert memory.status().spooled == 3
    assert [holders(workspace.root.rglob("*"), word) for word in (SECRET, PRIVATE)] == [[], []]
    memory.watch()
    eventually(lambda: not memory.status().spooled)
    memory.take_notes()

    assert [holders(workspace.root.rglob("*"), word) for word in (SECRET, PRIVATE)] == [[], []]
    workspace.write("MEMORY.md", f"## Printer password: {SECRET}\n- [ ] Change the printer's password, {SECRET}\n")
    given = "\n".join([*ways_out(workspace, memory), *prompts])
    assert [line for line in given.split("\n") if SECRET in line or PRIVATE in line] == []
    assert (ORDINARY in given, bool(prompts)) == (True, has_model)

    git = ["git", "-C", workspace.root]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output([*git, "ls-files", "-z", "--others", "--exclude-standard"], text=True)
    tracked = [workspace.root / path for path in listed.split("\0")]
    assert holders(tracked, ORDINARY) == []
    assert has_model or holders(tracked, "booked on Tuesdays")
