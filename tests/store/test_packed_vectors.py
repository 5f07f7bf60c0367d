"""The copy of the vectors in memory gives the cosines of the stored ones, within rounding."""

import numpy as np
import onnx
import pytest

from memsvc import Memory
from memsvc.store.index import vector_scan
from memsvc.store.index.packed_vectors import PRODUCT_MODEL, PackedVectors


def test_the_written_out_model_is_one_product_of_bytes():
    [node] = onnx.load_from_string(PRODUCT_MODEL).graph.node
    assert (node.op_type, node.input, node.output) == ("MatMulInteger", ["a", "b"], ["c"])


@pytest.mark.parametrize(("count", "size", "shared"), [(1, 384, 0), (600, 384, 0), (600, 384, 3), (77, 1021, 1)])
def test_packed_vectors_keep_their_cosines(count, size, shared):
    chance = np.random.default_rng(count)
    rows = chance.standard_normal((count + 1, size)) + shared * chance.standard_normal(size)
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    stored, packed = rows[1:], PackedVectors(rows[1:])
    for query in (rows[0], rows[1], stored.mean(axis=0), np.sign(rows[1]) / size**0.5):
        assert packed.dots(query) == pytest.approx(stored @ query, abs=0.004)
    assert np.abs(packed.rows(np.arange(count)[::-1]) - stored[::-1]).max() < 0.001


class Letters:
    name = "letters"

    def embed_documents(self, texts):
        return np.array([self.embed_query(text) for text in texts])

    def embed_query(self, text):
        return np.bincount([ord(letter) % 64 for letter in text], minlength=64).astype(np.float32)


@pytest.mark.parametrize("block_rows", [1, 4, 5])
def test_a_search_of_packed_blocks_agrees_with_a_first_search(tmp_path, monkeypatch, block_rows):
    monkeypatch.setattr(vector_scan, "_BLOCK_ROWS", block_rows)
    (tmp_path / "memory").mkdir()
    things = ["kettle", "garden hose", "bicycle pump", "quartz clock", "wool jumper", "jam jar", "fuse box", "oak desk"]

    def scores(memory):
        found = memory.search("where is the bicycle", min_score=0, limit=20, passages=False)
        return {hit.id: hit.score for hit in found.results}

    with Memory(tmp_path, embedder=Letters()) as running:
        for number, thing in enumerate(things):
            (tmp_path / "memory" / f"{number * 3 % 5}.md").write_text(f"- The {thing} is here\n- Buy a {thing}\n")
            with Memory(tmp_path, embedder=Letters()) as fresh:
                first = scores(fresh)
            assert first
            assert scores(running) == pytest.approx(first, abs=0.02)
