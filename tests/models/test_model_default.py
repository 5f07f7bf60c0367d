"""The default model through ONNX Runtime, checked against sentence-transformers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder
from memsvc.models.local import int8
from memsvc.models.local.checkpoint import REVISIONS, fetch_checkpoint
from memsvc.models.local.modernbert import OPTIONAL_FILES, REQUIRED_FILES

SHORT = "The vet is on Thursday."
CHINESE = "周五部署api网关到东京，记得先备份数据库。"


def diary(days: int) -> str:
    """About 17 tokens a day."""
    return " ".join(f"On day {day} we baked {day * 7} loaves and sold them at the market." for day in range(days))


@pytest.fixture(scope="module")
def embedder() -> Embedder:
    return embedder_for(DEFAULT_MODEL)


@pytest.fixture
def float_embedder(monkeypatch: pytest.MonkeyPatch) -> Embedder:
    monkeypatch.setattr(int8, "has_fast_int8", lambda: False)
    return embedder_for(DEFAULT_MODEL)


def test_vectors_match_sentence_transformers(float_embedder: Embedder) -> None:
    library = pytest.importorskip("sentence_transformers")
    texts = [SHORT, CHINESE, "", diary(12), diary(40)]
    vectors = float_embedder.embed_documents(texts)
    pinned = {"revision": REVISIONS[DEFAULT_MODEL], "local_files_only": True}
    reference = library.SentenceTransformer(DEFAULT_MODEL, device="cpu", **pinned).float()
    past_local_attention, past_512 = (len(ids) for ids in reference.tokenizer(texts[-2:])["input_ids"])
    assert 128 < past_local_attention < 512 < past_512 < 1024
    expected = reference.encode(texts, batch_size=1, normalize_embeddings=True)
    assert (vectors * expected).sum(axis=1).min() >= 0.9999
    assert float_embedder.embed_query(SHORT) @ expected[0] >= 0.9999


def test_a_vector_does_not_depend_on_its_batch_mates(float_embedder: Embedder) -> None:
    # The short text is padded to the second, which is long enough that some padding sees no token.
    together = float_embedder.embed_documents([diary(30), SHORT, diary(8)])
    np.testing.assert_allclose(together[1], float_embedder.embed_documents([SHORT])[0], atol=1e-5)


def test_odd_input_gives_unit_vectors(embedder: Embedder) -> None:
    vectors = embedder.embed_documents(["", " \n", "half an emoji \ud83d", "\x00", "<|return|>"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert embedder.embed_documents([]).shape == (0, 384)
    assert embedder.embed_query("").shape == (384,)


def test_the_tail_of_an_overlong_text_counts(embedder: Embedder) -> None:
    vet, tax = embedder.embed_documents([f"{diary(70)} {tail}" for tail in (SHORT, "The tax return is due.")])
    query = embedder.embed_query("animal doctor appointment")
    assert query @ vet > query @ tax


def test_queries_run_beside_indexing(embedder: Embedder) -> None:
    alone = embedder.embed_query(CHINESE)
    with ThreadPoolExecutor(3) as pool:
        indexing = pool.submit(embedder.embed_documents, [diary(4)] * 8)
        for vector in pool.map(embedder.embed_query, [CHINESE] * 8):
            np.testing.assert_allclose(vector, alone, atol=1e-5)
        assert len(indexing.result()) == 8


def test_a_folder_runs_with_its_prompts(
    float_embedder: Embedder, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    expected = float_embedder.embed_documents([SHORT, f"query: {SHORT}"])
    checkpoint = fetch_checkpoint(DEFAULT_MODEL, REQUIRED_FILES, OPTIONAL_FILES)
    folder = tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    for file in ("config.json", "modules.json", "tokenizer.json", "model.safetensors"):
        (folder / file).symlink_to(checkpoint / file)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode": "cls"}))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "query: "}}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.chdir(tmp_path)

    assert embedder_for("model").name == "model", "a bare name is a hub name"
    from_folder = embedder_for("./model")

    assert from_folder.name == str(folder.resolve()) == embedder_for("./model", "st").name
    np.testing.assert_allclose(from_folder.embed_documents([SHORT])[0], expected[0], atol=1e-5)
    np.testing.assert_allclose(from_folder.embed_query(SHORT), expected[1], atol=1e-5)
    assert len(list((tmp_path / "cache" / "memsvc").glob("*.onnx"))) == 1


def test_once_cached_it_needs_neither_torch_nor_the_network(embedder: Embedder) -> None:
    embedder.embed_query(SHORT)
    script = """
import sys
network_calls = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and network_calls.append(event))
from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for
embedder = embedder_for(DEFAULT_MODEL)
assert not {"onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules)
embedder.embed_query("hello")
assert not {"torch", "transformers", "sentence_transformers", "onnx"} & set(sys.modules)
assert not network_calls
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
