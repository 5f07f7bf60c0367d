"""Real parts for tests to build on: a workspace on disk, the command, a server, and a toy embedder."""

import os
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from functools import lru_cache

import numpy as np

from memsvc import Client
from memsvc.api.address import running_server
from memsvc.api.declaration import OPERATIONS
from memsvc.config import load_settings
from memsvc.text.terms import index_terms


class Workspace:
    def __init__(self, root):
        self.root = root
        (root / "memory").mkdir(parents=True)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path):
        return (self.root / path).read_text("utf-8")

    def run(self, *arguments, stdin=None, **environment):
        """Runs the `memsvc` command in the workspace."""
        command = [sys.executable, "-m", "memsvc", *map(str, arguments)]
        env = os.environ | environment
        return subprocess.run(
            command, cwd=self.root, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=300
        )


class WordEmbedder:
    """Sums a fixed random vector for each term, so texts are close when they share words."""

    def __init__(self, name="words", seed=0):
        self.name = name
        self.seed = seed
        self.documents = []

    def embed_documents(self, texts):
        self.documents += texts
        return np.array([self.vector(text) for text in texts], np.float32)

    def embed_query(self, text):
        return self.vector(text)

    def vector(self, text):
        seeds = [zlib.crc32(term.encode()) + self.seed for term in index_terms(text)[0] or [""]]
        return sum(map(_random_vector, seeds)).astype(np.float32)


@lru_cache(10_000)
def _random_vector(seed):
    return np.random.default_rng(seed).standard_normal(128)


class Server:
    def __init__(self, root, *arguments, **environment):
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in stop
        command = [sys.executable, "-m", "memsvc", "serve", "--port", "0", *arguments]
        self.process = subprocess.Popen(command, cwd=root, env=os.environ | environment, stderr=self.log)
        self.url = eventually(lambda: self.process.poll() is not None or running_server(load_settings(root)), 60)
        assert self.process.poll() is None, self.output()
        self.client = Client(self.url, token=environment.get("MEMSVC_TOKEN"))

    def wait_until_ready(self):
        eventually(lambda: self.client.status().ready, 300)
        return self

    def output(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        self.log.close()


def eventually(condition, seconds=20):
    """The first true value of `condition`. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def every_route(app):
    """The documented routes, the page's own and MCP, with their placeholders."""
    routes = [(method.upper(), path) for path, methods in app.openapi()["paths"].items() for method in methods]
    return [
        *routes,
        *(tuple(one.route.split()) for one in OPERATIONS if one.name.startswith("owner.")),
        ("POST", "/mcp"),
    ]


def snippets(found):
    return [hit.snippet for hit in found.results]


class FaultyEmbedder(WordEmbedder):
    """Raises while `broken` is set, and hangs while `running` is clear."""

    def __init__(self):
        super().__init__()
        self.broken = False
        self.running = threading.Event()
        self.running.set()

    def vector(self, text):
        self.running.wait(60)
        if self.broken:
            raise RuntimeError("the model is down")
        return super().vector(text)


def everything(memory, query):
    """Every hit with its place and score, for comparing two indexes."""
    found = memory.search(query, limit=50, min_score=0, now="2026-06-01")
    assert found.results
    assert not found.degraded
    return [(hit.id, hit.path, hit.start_line, hit.snippet, hit.score) for hit in found.results]


def assert_same_hits(first, second):
    assert [hit[:-1] for hit in first] == [hit[:-1] for hit in second]
    np.testing.assert_allclose([hit[-1] for hit in first], [hit[-1] for hit in second], atol=2e-3)


def finds(memory, word):
    return any(word in snippet for snippet in snippets(memory.search(word)))


def settled(memory):
    eventually(lambda: memory.status().ready)
    return memory
