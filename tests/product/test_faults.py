"""A full disk, a read-only folder, a damaged `.memsvc/` and a missing model, through the command and the server."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from support import eventually, finds

from memsvc import StorageError
from memsvc.config import DEFAULT_MODEL
from memsvc.models.local.checkpoint import fetch_checkpoint

BELIEFS = "# Memory\n\n- The heron nests by the north pier.\n"
FACT = "The spare key is in locker 12."
TURNS = [{"role": "user", "content": "Remember that we ship the parcels by rail."}]
WRITES = {
    "/remember": {"text": FACT, "durable": True},
    "/flush": {"session": "talk", "messages": TURNS},
    "/forget": {"text": "heron"},
}


def launch_with(prefix, tmp_path, monkeypatch):
    """Starts every later command and server through a line of shell."""
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n{prefix} {shlex.quote(sys.executable)} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))


def succeeds(*command):
    return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture
def full_disk(workspace):
    if not succeeds("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", workspace.root):
        pytest.skip("a small disk needs the right to mount a tmpfs")

    @contextmanager
    def filled():
        with suppress(OSError):
            workspace.write("ballast", bytes(5 << 20))
        yield "No space left"
        (workspace.root / "ballast").unlink()

    yield filled
    subprocess.run(["umount", "--lazy", workspace.root], check=True)


@pytest.fixture
def read_only(workspace, tmp_path, monkeypatch):
    if os.geteuid() == 0:
        unprivileged = "setpriv --bounding-set=-dac_override --inh-caps=-dac_override"
        if not succeeds(*unprivileged.split(), "true"):
            pytest.skip("root ignores permissions, and setpriv cannot give that up here")
        launch_with(f"exec {unprivileged}", tmp_path, monkeypatch)

    @contextmanager
    def locked():
        subprocess.run(["chmod", "-R", "a-w", workspace.root], check=True)
        try:
            yield "Permission denied"
        finally:
            subprocess.run(["chmod", "-R", "u+w", workspace.root], check=True)

    return locked


@pytest.fixture(params=["full_disk", "read_only"])
def fault(request, workspace):
    """A context in which nothing can be written. It gives the words that name the cause."""
    context = request.getfixturevalue(request.param)
    workspace.write("MEMORY.md", BELIEFS)
    return context


def post(server, route, body):
    return httpx2.post(server.url + route, json=body, trust_env=False, timeout=60)


def assert_refused(done, cause):
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert cause in done.stderr
    assert "writable" in done.stderr


def test_a_server_that_cannot_write_says_why_goes_on_searching_and_recovers(fault, workspace, start_server):
    server = start_server().wait_until_ready()
    with fault() as cause:
        for route, body in WRITES.items():
            reply = post(server, route, body)
            assert reply.status_code == 503, reply.text
            assert "writable" in reply.json()["detail"]
        assert_refused(workspace.run("remember", FACT), cause)
        assert finds(server.client, "heron")
        assert workspace.read("MEMORY.md") == BELIEFS
    assert [post(server, route, body).status_code for route, body in WRITES.items()] == [200] * 3
    assert [finds(server.client, word) for word in ("locker", "parcels", "heron")] == [True, True, False]
    assert "Traceback" not in server.output()


def test_a_command_that_cannot_write_says_why_and_works_afterwards(fault, workspace):
    with fault():
        assert_refused(workspace.run("remember", FACT, "--durable"), "memsvc: ")
        assert workspace.read("MEMORY.md") == BELIEFS
    assert workspace.run("remember", FACT, "--durable").returncode == 0
    assert workspace.read("MEMORY.md").count(FACT) == 1


def test_a_command_still_searches_where_it_cannot_write(fault, workspace):
    with fault():
        done = workspace.run("search", "heron", "--json")
    assert done.returncode == 0, done.stderr
    assert "heron" in json.loads(done.stdout)["results"][0]["snippet"]
    assert "writable" in json.loads(done.stdout)["degraded"][0]


def test_a_write_that_only_half_fits_is_taken_back(workspace, tmp_path, monkeypatch):
    assert workspace.run("remember", "The heron nests by the north pier.").returncode == 0
    (log,) = workspace.root.glob("memory/*.md")
    limit = 1 << 20
    before = log.read_bytes().ljust(limit - 11) + b"\n"
    log.write_bytes(before)
    # The index needs more room than a log has before it goes on in a second file, so this log may grow on.
    startup = "import memsvc.store.workspace.logs as logs; logs._LOG_BYTES *= 100\n"
    (tmp_path / "sitecustomize.py").write_text(startup)
    launch_with(f"ulimit -f {limit // 512}; PYTHONPATH={shlex.quote(str(tmp_path))} exec", tmp_path, monkeypatch)
    assert_refused(workspace.run("remember", FACT), "no space")
    assert log.read_bytes() == before


def test_a_journal_begun_on_a_full_disk_is_still_kept_out_of_git(full_disk, workspace, memory):
    memory.snapshot(task="Count the herons")
    with full_disk(), pytest.raises(StorageError):
        memory.flush("talk", TURNS)
    memory.flush("talk", TURNS)
    assert "*" in workspace.read("journal/.gitignore")


def delete(folder):
    # Renamed first, since a server may make files in it at any moment.
    shutil.rmtree(folder.rename(folder.with_name("gone")))


def corrupt(folder):
    for file in list(folder.iterdir()):
        with suppress(FileNotFoundError), file.open("r+b") as stream:
            stream.write(random.Random(1).randbytes(max(file.stat().st_size, 100)))


@pytest.mark.parametrize("damage", [delete, corrupt])
def test_a_damaged_cache_folder_is_made_again(workspace, start_server, damage):
    workspace.write("MEMORY.md", BELIEFS)
    server = start_server().wait_until_ready()
    assert server.client.remember(FACT).status == "saved"
    assert finds(server.client, "locker")
    server.wait_until_ready()
    damage(workspace.root / ".memsvc")
    assert server.client.remember(FACT).status == "duplicate"
    assert server.client.remember("The ferry leaves from pier 4.").status == "saved"
    server.wait_until_ready()
    assert all(finds(server.client, word) for word in ("heron", "locker", "ferry"))
    assert "Traceback" not in server.output()
    server.process.kill()
    server.process.wait()
    damage(workspace.root / ".memsvc")
    done = workspace.run("search", "locker")
    assert FACT in done.stdout
    assert "Traceback" not in done.stderr


class Hub(BaseHTTPRequestHandler):
    """Refuses everything until its server has a `snapshot`, and then serves that folder as the hub would."""

    def do_HEAD(self):
        snapshot, route = self.server.snapshot, self.path.partition("?")[0]
        if snapshot is None:
            return self.answer(403, b"")
        files = {str(file.relative_to(snapshot)): file for file in snapshot.rglob("*") if file.is_file()}
        if "/resolve/" in route:
            file = files[route.partition(f"{snapshot.name}/")[2]]
            return self.answer(200, file.read_bytes(), {"X-Repo-Commit": snapshot.name, "ETag": file.resolve().name})
        listing = {"id": DEFAULT_MODEL, "sha": snapshot.name, "siblings": [{"rfilename": path} for path in files]}
        tree = [
            {"type": "file", "path": path, "size": file.stat().st_size, "oid": file.resolve().name}
            for path, file in files.items()
        ]
        return self.answer(200, json.dumps(tree if "/tree/" in route else listing).encode())

    do_GET = do_HEAD

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.snapshot = None
        server.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "caches/hub"),
            "HF_HUB_CACHE": str(tmp_path / "caches/hub"),
            "XDG_CACHE_HOME": str(tmp_path / "caches"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    shutil.rmtree(tmp_path / "caches", ignore_errors=True)


def test_without_the_model_keywords_answer_until_it_can_be_downloaded(workspace, hub, start_server, real_model):
    real_model.embed_query("The mock serves the files that this has cached.")
    workspace.write("MEMORY.md", BELIEFS)
    done = workspace.run("search", "heron", **hub.environment)
    assert (done.returncode, "heron" in done.stdout) == (0, True)
    assert "Cannot download the model" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr

    server = start_server(**hub.environment)
    eventually(lambda: "To work offline" in " ".join(server.client.search("heron").degraded), 60)
    assert server.client.remember(FACT).status == "saved"
    assert finds(server.client, "locker")
    assert not server.client.status().ready
    hub.snapshot = fetch_checkpoint(DEFAULT_MODEL, ["model.safetensors"])
    found = server.wait_until_ready().client.search("Where does the bird live?", min_score=0)
    assert ("heron" in found.results[0].snippet, found.degraded) == (True, [])
    assert "Traceback" not in server.output()
