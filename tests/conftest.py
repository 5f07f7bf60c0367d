import gc
import os
import tempfile
from pathlib import Path

import pytest
from fuzzing import USUAL_EXAMPLES
from hypothesis import settings
from slow import FILES, is_quick_run, is_slow
from support import Server, WordEmbedder, Workspace

from memsvc import Memory
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for

# Each test gets a home folder of its own, but the models stay where they were downloaded.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))


def pytest_configure(config):
    examples = USUAL_EXAMPLES // 4 if is_quick_run(config) else USUAL_EXAMPLES
    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=examples, database=None)
    settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """Some of these take seconds to import."""
    return (is_quick_run(config) and collection_path.stem in FILES) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)
    gc.freeze()  # Otherwise each full collection walks through every module and test.


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(request, monkeypatch):
    """A sync changes nothing that a test can see. The slow tests still make real ones."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(os, "fsync", os.fstat)


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """They are kept apart, since pytest lists its whole folder each time that it adds to it."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def no_user_settings(homes, monkeypatch):
    for name in [name for name in os.environ if name.startswith("MEMSVC_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, tempfile.mkdtemp(dir=homes))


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
