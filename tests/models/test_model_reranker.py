import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from memsvc.errors import ModelError
from memsvc.models.local.checkpoint import fetch_checkpoint
from memsvc.models.reranker import ENGLISH_MODEL, MULTILINGUAL_MODEL, Reranker, looks_english

CASES = {
    ENGLISH_MODEL: (
        "Which database did we choose?",
        ["Lunch is at noon.", "We chose PostgreSQL as the database.", "The build failed again. " * 100, "ok"],
    ),
    MULTILINGUAL_MODEL: (
        "我们选了哪个数据库？",
        ["Das Essen ist um zwölf.", "我们决定使用 PostgreSQL 数据库。", "构建又失败了。" * 100, "ok"],
    ),
}


@pytest.fixture(scope="module")
def reranker():
    return Reranker()


@pytest.mark.parametrize("model", CASES)
def test_the_answer_scores_highest(reranker, model):
    assert reranker.model_for(*CASES[model]) == model
    scores = reranker.scores(*CASES[model])
    assert scores.dtype == np.float32
    assert scores.argmax() == 1


@pytest.mark.parametrize("model", CASES)
def test_logits_match_sentence_transformers(reranker, model):
    library = pytest.importorskip("sentence_transformers")
    query, texts = CASES[model]
    scores = reranker.scores(query, texts)
    reference = library.CrossEncoder(str(fetch_checkpoint(model, ["config.json"])), max_length=256, device="cpu")
    expected = reference.predict([(query, text) for text in texts], activation_fn=lambda logits: logits)
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_a_score_depends_on_neither_other_texts_nor_threads(reranker):
    query, texts = CASES[ENGLISH_MODEL]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: reranker.scores(query, [text])[0], texts))
    np.testing.assert_allclose(alone, reranker.scores(query, texts), atol=1e-3)


@pytest.mark.parametrize("query", ["", "why " * 5000, "half a pair \ud83d"], ids=["empty", "long", "surrogate"])
def test_odd_input_is_scored(reranker, query):
    assert np.isfinite(reranker.scores(query, ["", "\ud83d", query])).all()


def test_only_the_model_that_is_needed_is_loaded(tmp_path):
    reranker = Reranker(multilingual=str(tmp_path))
    assert reranker.scores("水壶", []).shape == (0,)
    assert reranker.scores("kettle", ["The kettle is in the kitchen."]).shape == (1,)
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        reranker.scores("kettle", ["The kettle is in the kitchen.", "水壶在厨房里。"])


def test_construction_imports_no_runtime():
    code = (
        "import sys; from memsvc.models.reranker import Reranker; Reranker();"
        "assert not {'torch', 'onnx', 'onnxruntime', 'tokenizers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ERR_TK_2210 max_pool_size",
        "José moved to Los Angeles 🎉",
        "We met at the café for the de facto launch.",
        "Latency: 40 μs, MIT licence, see /srv/de/la.txt",
    ],
)
def test_english(text):
    assert looks_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Wo ist mein Schlüssel?",
        "Der Server läuft in Frankfurt.",
        "¿Dónde está la base de datos?",
        "Nous avons choisi PostgreSQL pour le projet.",
        "Где ключ?",
        "The plan is in the 文档",
        "Máy chủ ở đâu?",
    ],
)
def test_not_english(text):
    assert not looks_english(text)
