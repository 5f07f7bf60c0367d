"""Graphs are built once, and again when they or their weights change."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from memsvc.errors import ModelError
from memsvc.models.local.cache import cached_file


@pytest.fixture
def weights(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path = tmp_path / "model.safetensors"
    path.write_bytes(b"weights")
    return path


def test_concurrent_callers_build_once(weights: Path) -> None:
    build = Mock(return_value=b"graph")
    with ThreadPoolExecutor(4) as pool:
        graphs = set(pool.map(lambda _: cached_file(weights, "1", ".onnx", build), range(8)))
    assert [graph.read_bytes() for graph in graphs] == [b"graph"]
    build.assert_called_once()


@pytest.mark.parametrize("damaged", [b"", b"gra", b"grapH"])
def test_a_damaged_graph_is_rebuilt(weights: Path, damaged: bytes) -> None:
    cached_file(weights, "1", ".onnx", lambda: b"graph").write_bytes(damaged)
    assert cached_file(weights, "1", ".onnx", lambda: b"graph").read_bytes() == b"graph"


def test_new_weights_replace_the_graph(weights: Path) -> None:
    old = cached_file(weights, "1", ".onnx", lambda: b"old")
    weights.write_bytes(b"other weights")
    assert cached_file(weights, "1", ".onnx", lambda: b"new").read_bytes() == b"new"
    assert not old.exists()


def test_a_new_recipe_gets_its_own_graph(weights: Path) -> None:
    cached_file(weights, "1", ".onnx", lambda: b"old")
    assert cached_file(weights, "2", ".onnx", lambda: b"new").read_bytes() == b"new"


def test_an_unwritable_cache_names_the_fix(weights: Path, tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file where the folder should be")
    with pytest.raises(ModelError, match="set XDG_CACHE_HOME"):
        cached_file(weights, "1", ".onnx", lambda: b"graph")
