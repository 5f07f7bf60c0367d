"""A throwaway PostgreSQL on loopback. A test file imports the fixtures `cluster` and `database_url`."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "correct-horse-battery"


class Cluster:
    def __init__(self, programs):
        self._programs = Path(programs).resolve()
        # PostgreSQL will not run as root, and pytest's own folders are closed to other users.
        self._folder = Path(tempfile.mkdtemp(prefix="memsvc-cluster-", dir="/tmp"))
        self._user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def create(self):
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        self._run("initdb", "-U", "memsvc", "-A", "scram-sha-256", "--pwfile=password", "-N", "-EUTF8", "--no-locale")
        self.start()

    def start(self):
        if not self._is_running():
            options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c shared_buffers=32MB"
            self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash."""
        if self._is_running():
            self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://memsvc:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _is_running(self):
        return (self._folder / "data/postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=120, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr


def sql(url, statement, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def cluster():
    if not (programs := os.environ.get("POSTGRES_BIN")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `export POSTGRES_BIN=$(scripts/postgres)` first")
    cluster = Cluster(programs)
    try:
        cluster.create()
        yield cluster
    finally:
        cluster.remove()


@pytest.fixture
def database_url(cluster, no_user_settings, monkeypatch):
    """An empty database, which every Memory and server of the test then uses."""
    cluster.start()
    name = f"test_{secrets.token_hex(4)}"
    sql(cluster.url(), f"CREATE DATABASE {name}")
    monkeypatch.setenv("MEMSVC_INDEX_URL", cluster.url(name))
    return cluster.url(name)
