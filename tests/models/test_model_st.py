"""Other models, through sentence-transformers."""

import socket
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder

library = pytest.importorskip("sentence_transformers")

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
VET = "The vet is on Thursday."


@pytest.fixture(scope="module")
def embedder() -> Embedder:
    loaded = embedder_for(MODEL)
    loaded.embed_query("")
    return loaded


def test_it_finds_a_paraphrase(embedder: Embedder) -> None:
    vectors = embedder.embed_documents(["Deploy the gateway on Friday.", VET, "", "\ud83d"])
    assert embedder.name == MODEL
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.argmax(vectors @ embedder.embed_query("animal doctor appointment")) == 1
    assert embedder.embed_documents([]).shape == (0, 384)


def test_text_past_the_models_limit_counts(embedder: Embedder) -> None:
    filler = "We baked bread and sold it at the market. " * 30
    vet, tax = embedder.embed_documents([filler + VET, filler + "The tax return is due."])
    query = embedder.embed_query("animal doctor appointment")
    assert query @ vet > query @ tax


def test_it_uses_the_models_prompts(embedder: Embedder, tmp_path: Path) -> None:
    prompts = {"query": "query: ", "passage": "passage: "}
    library.SentenceTransformer(MODEL, local_files_only=True, prompts=prompts).save(
        str(tmp_path), create_model_card=False
    )
    prompted = embedder_for(str(tmp_path))
    expected = embedder.embed_documents([f"query: {VET}", f"passage: {VET}"])
    np.testing.assert_allclose(prompted.embed_query(VET), expected[0], atol=1e-5)
    np.testing.assert_allclose(prompted.embed_documents([VET])[0], expected[1], atol=1e-5)


@pytest.mark.usefixtures("embedder")
def test_once_cached_it_makes_no_network_call(monkeypatch: pytest.MonkeyPatch) -> None:
    sent: list[object] = []

    def refuse(*arguments: object) -> None:
        sent.append(arguments)
        raise OSError("offline")

    huggingface_hub.close_session()  # A connection kept open by the download would hide a request.
    monkeypatch.setattr(socket.socket, "connect", refuse)
    embedder_for(MODEL).embed_query(VET)
    assert not sent
