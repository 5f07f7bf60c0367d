"""A process ends cleanly whatever its other threads are doing."""

import subprocess
import sys

import pytest
from support import eventually

from memsvc.api.address import running_server
from memsvc.config import load_settings

# As a search leaves a slow model behind. The pause lets the thread come back while Python is ending.
BUSY_MODEL = """
import sys, threading, time
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for

class Pause:
    def __del__(self, sleep=time.sleep):
        sleep(1)

def embed(embedder, loaded):
    while True:
        embedder.embed_query("Where is the spare key?")
        loaded.set()

sys.pause, loaded = Pause(), threading.Event()
threading.Thread(target=embed, args=(embedder_for(DEFAULT_MODEL), loaded), daemon=True).start()
loaded.wait()
"""
COMMAND = "from memsvc.cli import main; main()"


@pytest.mark.parametrize(
    ("ending", "arguments", "status", "said"),
    [("print('done')", [], 0, "done"), (COMMAND, ["init"], 0, "MEMORY.md"), (COMMAND, ["search", ""], 2, "query")],
    ids=["a program", "a command", "a command that fails"],
)
def test_a_thread_inside_the_model_does_not_abort_the_exit(workspace, ending, arguments, status, said):
    workspace.write("MEMORY.md", "- The lift is slow.\n")
    command = [sys.executable, "-c", BUSY_MODEL + ending, *arguments]
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True, timeout=120)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stderr


@pytest.mark.parametrize("moment", ["loading the model", "embedding"])
def test_a_server_stops_cleanly_however_often_it_is_told_to(workspace, start_server, moment):
    lines = (f"- Crate {number} holds {'spare bolts, nuts and washers, ' * 25}and more.\n" for number in range(300))
    workspace.write("memory/crates.md", "".join(lines))
    server = start_server()
    if moment == "embedding":
        eventually(lambda: "loading" not in str(server.client.search("bolts").degraded), 120)
    eventually(lambda: server.process.terminate() or server.process.poll() is not None, 60)
    assert server.process.returncode == 0, server.output()
    assert "Traceback" not in server.output()
    assert not running_server(load_settings(workspace.root))
    assert not (workspace.root / ".memsvc/server.json").exists()
