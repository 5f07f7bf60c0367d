"""Input just under and just past each limit. As a program, it runs the cases named on stdin under a memory cap."""

import json
import resource
import sys
import tempfile
from pathlib import Path

from support import WordEmbedder

from memsvc import Memory, MemsvcError, StorageError
from memsvc.core.transcripts.reading import read_transcript

MIB = 2**20
CAP = 1024 * MIB
SAID = '{"role":"user","content":"hi"}'
WORDS = {"role": "user", "content": "hi"}


def write(memory, path, text):
    (file := memory.workspace / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def note(memory, text):
    write(memory, "memory/a.md", text)
    for problem in memory.reindex().skipped:
        raise StorageError(problem.reason)
    assert memory.search("otter", min_score=0).results


def task(memory, file, text):
    write(memory, "tasks/t/TODO.md", "- [ ] Count\n")
    write(memory, f"tasks/t/{file}", text)
    assert memory.tasks.show("t").steps


def transcript(memory, text):
    assert read_transcript(write(memory, "t.jsonl", text)).messages


def transcript_of_bytes(memory, size):
    with write(memory, "t.jsonl", f"{SAID}\n").open("ab") as file:
        while (left := size - file.tell()) > 0:
            file.write(b" " * (min(left, MIB) - 1) + b"\n")
    assert read_transcript(Path(file.name)).messages


def post(memory, path, body):
    from fastapi.testclient import TestClient

    from memsvc.server.app import create_app

    api = TestClient(create_app(memory), base_url="http://127.0.0.1")
    reply = api.post(path, content=body, headers={"Content-Type": "application/json"})
    if reply.status_code in (413, 422):
        raise StorageError(reply.json()["detail"])
    assert reply.status_code == 200


def with_extra(value):
    return f'{{"session":"s","messages":[{{"role":"user","content":"hi","extra":{value}}}]}}'


def nested(depth):
    return "[" * depth + "]" * depth


def zeros(count):
    return f"[{'0,' * count}0]"


def settings(memory, text):
    write(memory, "memsvc.toml", text)
    Memory(memory.workspace, embedder=WordEmbedder()).close()


def ledger(memory, size):
    write(
        memory,
        "state/ledger.jsonl",
        f'{{"v":1,"id":"a","time":"2026-03-02","kind":"x","a":[{"{}," * (size // 3)}0]}}\n',
    )
    memory.search("otter")


# What to do with a size, a size that works, one that does not, and the words of the refusal.
CASES = {
    "file bytes": (lambda m, n: m.get(write(m, "MEMORY.md", "a" * n).name), 16 * MIB, 16 * MIB + 1, "16 MiB"),
    "file lines": (lambda m, n: note(m, "- otter\n" + "-\n" * (n - 1)), 200_000, 200_001, "200,000 lines"),
    "task lines": (lambda m, n: task(m, "FINDINGS.md", "- a\n" * n), 20_000, 4_000_000, "200,000 lines"),
    "checkpoints": (
        lambda m, n: task(m, "CHECKPOINTS.md", "- ok\n  - Steps: " + "1-1000 " * n),
        2000,
        200_000,
        "2,000,000 steps",
    ),
    "request bytes": (lambda m, n: post(m, "/search", '{"query":"a"}'.ljust(n)), MIB, MIB + 1, "1 MiB"),
    "conversation bytes": (lambda m, n: post(m, "/flush", with_extra(0).ljust(n)), 64 * MIB, 64 * MIB + 1, "64 MiB"),
    "request values": (
        lambda m, n: post(m, "/flush", with_extra(zeros(n))),
        3_999_980,
        4_000_000,
        "4,000,000 JSON values",
    ),
    "request nesting": (lambda m, n: post(m, "/flush", with_extra(nested(n))), 500, 10**6, "nested too deeply"),
    "context nesting": (
        lambda m, n: post(m, "/compact", with_extra(f'{{"id":{nested(n)}}}')),
        49,
        50,
        "more than 50 deep",
    ),
    "messages": (
        lambda m, n: m.context("a", messages=[{"type": "x"}] * (n - 1) + [WORDS]),
        100_000,
        100_001,
        "100,000 messages",
    ),
    "awaited calls": (
        lambda m, n: m.context("a", messages=[{"role": "tool_call", "content": "ls"}] * n),
        1000,
        1001,
        "1,000 tool calls",
    ),
    "transcript bytes": (transcript_of_bytes, 256 * MIB, 256 * MIB + 1, "256 MiB"),
    "transcript records": (
        lambda m, n: transcript(m, f"{SAID}\n" + "\n" * (n - 1)),
        500_000,
        500_001,
        "500,000 records",
    ),
    "transcript values": (
        lambda m, n: transcript(m, with_extra(zeros(n))),
        15_999_980,
        16_000_000,
        "16,000,000 JSON values",
    ),
    "transcript turns": (lambda m, n: transcript(m, f"{SAID}\n" * n), 100_000, 100_001, "100,000 messages"),
    "transcript nesting": (lambda m, n: transcript(m, with_extra(nested(n))), 500, 10**6, "nested too deeply"),
    "query": (lambda m, n: m.search("[" * n), 8000, 8001, "8,000"),
    "hits": (lambda m, n: m.search("a", limit=n), 200, 201, "200"),
    "filters": (lambda m, n: m.search("a", paths=["*" * 1000] * n), 100, 101, "at most 100"),
    "context query": (lambda m, n: m.context("`" * n), 10**6, 10**6 + 1, "1,000,000"),
    "forget": (lambda m, n: m.forget(text="1" * n), 2000, 2001, "2,000"),
    "name": (lambda m, n: m.locks.acquire("a" * n), 200, 201, "200"),
    "steps": (lambda m, n: m.tasks.new(f"t{n}", steps=[f"Do {i}" for i in range(n)]), 1000, 1001, "1000"),
    "finding": (lambda m, n: m.tasks.note(m.tasks.new("t").name, finding="(" * n), 20_000, 20_001, "20,000"),
    "settings nesting": (lambda m, n: settings(m, f"exclude = {nested(n)}"), 1, 10**5, "cannot be read as TOML"),
    "settings bytes": (lambda m, n: settings(m, "#".ljust(n)), MIB, MIB + 1, "1 MiB"),
    "ledger line": (ledger, MIB, 60 * MIB, "ledger.jsonl"),
}


def outcome(action, memory, size):
    try:
        action(memory, size)
    except MemsvcError as error:
        return str(error)
    return "handled"


def both_sides(name):
    action, under, past, _ = CASES[name]
    with tempfile.TemporaryDirectory() as folder, Memory(folder, embedder=WordEmbedder()) as memory:
        return [outcome(action, memory, size) for size in (under, past)]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    for line in sys.stdin:
        try:
            result = both_sides(line.strip())
        except Exception as error:
            result = [repr(error)] * 2
        print(json.dumps(result), flush=True)
