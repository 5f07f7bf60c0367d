"""Two real servers for one workspace, with the toy embedder."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest
from folders import HELPERS, ROOT
from postgres import PASSWORD, cluster, database_url, sql  # noqa: F401
from support import eventually, finds, settled

from memsvc import Client, ServerError, StorageError
from memsvc.api.address import running_server
from memsvc.config import load_settings

PROGRAM = """
import memsvc.cli, memsvc.core.memory, support
memsvc.core.memory.embedder_for = lambda *_, **__: support.WordEmbedder()
memsvc.cli.main()
"""


class ToyServer:
    def __init__(self, root, log):
        self.log = log
        with log.open("w") as output:
            command = [sys.executable, "-c", PROGRAM, "serve", "--port", "0"]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, HELPERS)))}
            self.process = subprocess.Popen(command, cwd=root, env=environment, stderr=output)

    def wait_until_ready(self):
        found = eventually(lambda: re.search(r"http://\S+(?=\n)", self.log.read_text()) or self.process.poll(), 60)
        assert self.process.poll() is None, self.log.read_text()
        self.url = found[0]
        self.client = settled(Client(self.url))


@pytest.fixture
def servers(request, workspace, tmp_path):
    """The first one indexes."""
    request.getfixturevalue("database_url")
    workspace.write("memsvc.toml", "scan_seconds = 0.2")
    workspace.write("MEMORY.md", "- The heron is grey.\n")
    started = []
    try:
        for number in range(2):
            started.append(ToyServer(workspace.root, tmp_path / f"{number}.log"))
            started[-1].wait_until_ready()
        yield started
    finally:
        for server in started:
            server.process.kill()
            server.process.wait()


class Writers:
    """Two threads save distinct notes through each server until the block ends."""

    def __init__(self, servers):
        self.saved = {server: [] for server in servers}
        self.refused = []
        self._numbers, self._stop, self._threads = count(), Event(), ThreadPoolExecutor(4)

    def __enter__(self):
        self._running = [self._threads.submit(self._write, server) for server in [*self.saved] * 2]
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._running:
            thread.result()
        self._threads.shutdown()

    def wait_for_more(self, *servers):
        wanted = {server: len(self.saved[server]) + 4 for server in servers}
        eventually(lambda: all(len(self.saved[server]) >= least for server, least in wanted.items()), 60)

    def assert_nothing_is_lost(self, workspace, client):
        text = "".join(path.read_text() for path in workspace.root.glob("memory/*.md"))
        settled(client)
        for code in (code for codes in self.saved.values() for code in codes):
            assert text.count(code) == 1
            assert finds(client, code)

    def _write(self, server):
        client = Client(server.url)
        while not self._stop.wait(0.05):
            code = f"ZQ-{1000 + next(self._numbers)}"
            try:
                client.remember(f"Parcel {code} was delivered to dock {code[3:]}.")
                self.saved[server].append(code)
            except (StorageError, ServerError) as error:
                self.refused.append((server, error))


def test_the_other_server_takes_over_from_one_that_is_killed(workspace, servers):
    first, second = servers
    assert running_server(load_settings(workspace.root)) == first.url
    started_by_a_hook = workspace.run("serve", "--port", "0", "--idle-exit", "5")
    assert f"has a server already, at {first.url}" in started_by_a_hook.stderr
    with Writers(servers) as writers:
        writers.wait_for_more(first, second)
        assert not writers.refused
        first.process.kill()
        writers.wait_for_more(second)
    assert {server for server, _ in writers.refused} <= {first}
    # So many files are taken in only by a server that scans, and `status` itself changes nothing.
    for number in range(30):
        workspace.write(f"memory/bird-{number}.md", f"- Egret {number} has a ring.\n")
    writers.assert_nothing_is_lost(workspace, second.client)
    assert finds(second.client, "Egret")
    eventually(lambda: running_server(load_settings(workspace.root)) == second.url)


def test_both_servers_recover_from_a_crash_of_the_database(request, workspace, servers):
    database, url = request.getfixturevalue("cluster"), request.getfixturevalue("database_url")
    with Writers(servers) as writers:
        writers.wait_for_more(*servers)
        database.stop()
        workspace.write("memory/meanwhile.md", "- An egret came meanwhile.\n")
        for server in servers:
            for call in (server.client.search, server.client.remember):
                with pytest.raises(StorageError, match="PostgreSQL index cannot be used: it does not answer"):
                    call("The bittern is brown.")
        database.start()
        writers.wait_for_more(*servers)
    assert {type(error) for _, error in writers.refused} <= {StorageError}
    for server in servers:
        writers.assert_nothing_is_lost(workspace, server.client)
        assert finds(server.client, "egret")
        assert not finds(server.client, "bittern")
        eventually(lambda: not server.client.search("heron").degraded)  # noqa: B023 - called at once
        assert PASSWORD not in server.log.read_text()
    assert sql(url, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [(1,)]
