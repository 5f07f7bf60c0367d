"""The default model in 8-bit integers, checked against its float graph."""

from pathlib import Path

import numpy as np
import pytest

from memsvc.config import DEFAULT_MODEL
from memsvc.models.choice import embedder_for
from memsvc.models.embedder import Embedder
from memsvc.models.local import int8
from memsvc.models.local.onnx_runtime import on_all_cores
from memsvc.models.scale import SENTENCES
from memsvc.store.index.rows import is_same_probe

needs_vnni = pytest.mark.skipif(not int8.has_fast_int8(), reason="this processor runs the float graph")

TEXTS = [*SENTENCES, "", "vet", "👍🏽", "for (i = 0; i < n; i++) sum += a[i];", " ".join(SENTENCES * 2)]


@pytest.fixture(scope="module")
def embedder() -> Embedder:
    return embedder_for(DEFAULT_MODEL)


@needs_vnni
@pytest.mark.slow
def test_vectors_agree_with_float_so_an_index_keeps_them(embedder: Embedder, monkeypatch: pytest.MonkeyPatch) -> None:
    rounded = embedder.embed_documents(TEXTS)
    monkeypatch.setattr(int8, "has_fast_int8", lambda: False)
    exact = embedder_for(DEFAULT_MODEL).embed_documents(TEXTS)
    assert not np.allclose(rounded, exact, atol=1e-4)
    cosines = (rounded * exact).sum(axis=1)
    assert cosines.mean() >= 0.999
    assert cosines.min() >= 0.997  # A lone emoji is furthest off.
    assert is_same_probe(exact[1].tobytes(), rounded[1])


@needs_vnni
@pytest.mark.slow
def test_a_vector_is_the_same_in_any_batch(embedder: Embedder) -> None:
    alone = [embedder.embed_documents([text])[0] for text in TEXTS]
    np.testing.assert_allclose(embedder.embed_documents(TEXTS), alone, atol=1e-7)


def test_an_error_on_any_core_reaches_the_caller(tmp_path: Path) -> None:
    on_all_cores(lambda job: (tmp_path / str(job)).touch(exist_ok=False), range(20))
    assert len(list(tmp_path.iterdir())) == 20
    for taken in range(4):
        jobs = [taken if job == taken else 100 * (taken + 1) + job for job in range(4)]
        with pytest.raises(FileExistsError):
            on_all_cores(lambda job: (tmp_path / str(job)).touch(exist_ok=False), jobs)
