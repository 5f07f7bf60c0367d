import os
from pathlib import Path

import pytest
from hypothesis import settings
from slow import is_slow
from support import Server, WordEmbedder, Workspace

from memsvc import Memory
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for

# Each test gets a home folder of its own, but the models stay where they were downloaded.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def no_user_settings(tmp_path_factory, monkeypatch):
    for name in [name for name in os.environ if name.startswith("MEMSVC_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def real_model():
    return embedder_for(DEFAULT_MODEL)


@pytest.fixture
def open_memory(workspace):
    """Opens a Memory that is closed after the test. It has the toy embedder unless another is given."""
    opened = []

    def open_one(embedder=None, root=None, llm=None):
        opened.append(Memory(root or workspace.root, embedder=embedder or WordEmbedder(), llm=llm))
        return opened[-1]

    yield open_one
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def real_memory(open_memory, real_model):
    return open_memory(real_model)


@pytest.fixture
def start_server(workspace):
    """Starts `memsvc serve` with the real model, on a free port."""
    started = []

    def start(*arguments, **environment):
        started.append(Server(workspace.root, *arguments, **environment))
        return started[-1]

    yield start
    for server in started:
        server.stop()
