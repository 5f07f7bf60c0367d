import subprocess
import sys

from folders import HELPERS

WRITER = """
import sys
from support import WordEmbedder
from memsvc import Memory

memory, first, count = Memory(sys.argv[1], embedder=WordEmbedder()), int(sys.argv[2]), int(sys.argv[3])
for number in range(first, first + count):
    saved = memory.remember(f"Locker {number} belongs to member {number}.", durable=number % 2 == 0)
    print(saved.id, flush=True)
"""


def start_writer(workspace, first, count):
    command = [sys.executable, "-c", WRITER, str(workspace.root), str(first), str(count)]
    return subprocess.Popen(command, cwd=HELPERS, stdout=subprocess.PIPE, text=True)


def notes(workspace):
    return "".join(file.read_text("utf-8") for file in workspace.root.rglob("*.md"))


def test_two_processes_and_hand_edits_lose_nothing(workspace):
    beliefs = workspace.write("MEMORY.md", "# Memory\n")
    with start_writer(workspace, 100, 50) as first, start_writer(workspace, 200, 50) as second:
        ids = []
        for number, line in enumerate(first.stdout):
            ids.append(line.strip())
            with beliefs.open("ab", buffering=0) as stream:
                stream.write(f"- By hand {number}.\n".encode())
        ids += second.stdout.read().split()
    text = notes(workspace)
    assert [text.count(f"m:{entry_id} ") for entry_id in ids] == [1] * 100
    assert [text.count(f"- By hand {number}.\n") for number in range(50)] == [1] * 50
