"""A model that cannot load says why and what to do."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from memsvc.errors import ModelError
from memsvc.models.choice import embedder_for
from memsvc.models.local.checkpoint import REVISIONS, fetch_checkpoint


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """A checkpoint whose settings are supported and whose weights are cut short."""
    config = {
        "model_type": "modernbert",
        "hidden_size": 8,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "global_attn_every_n_layers": 2,
        "local_attention": 4,
        "local_rope_theta": 10.0,
        "global_rope_theta": 10.0,
        "hidden_activation": "gelu",
        "norm_eps": 1e-5,
        "max_position_embeddings": 64,
    }
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "modules.json").write_text('[{"type": "models.Transformer"}, {"type": "models.Pooling"}]')
    (tmp_path / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.safetensors").write_bytes(b"\xff\x00\x00\x00\x00\x00\x00\x00{")
    return tmp_path


def test_an_unknown_back_end() -> None:
    with pytest.raises(ModelError, match="Use auto, onnx or st"):
        embedder_for("any", "gpu")


def test_a_missing_folder(tmp_path: Path) -> None:
    embedder = embedder_for(str(tmp_path / "absent"))
    with pytest.raises(ModelError, match="does not exist"):
        embedder.embed_query("hello")


def test_a_missing_file(folder: Path) -> None:
    (folder / "tokenizer.json").unlink()
    with pytest.raises(ModelError, match=r"lacks tokenizer\.json"):
        embedder_for(str(folder), "onnx").embed_query("hello")


def test_damaged_weights(folder: Path) -> None:
    with pytest.raises(ModelError, match=r"incomplete.*download the model again"):
        embedder_for(str(folder)).embed_query("hello")


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", {"model_type": "bert"}, "architecture is bert"),
        ("config.json", {"model_type": "modernbert", "mlp_bias": True}, "biases"),
        ("1_Pooling/config.json", {"pooling_mode_mean_tokens": True}, "CLS pooling"),
        ("modules.json", [{"type": "models.Transformer"}, {"type": "models.Dense"}], "Dense"),
    ],
)
def test_other_models_need_the_extra(
    folder: Path, monkeypatch: pytest.MonkeyPatch, file: str, content: object, reason: str
) -> None:
    (folder / file).write_text(json.dumps(content))
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModelError, match=reason):
        embedder_for(str(folder), "onnx").embed_query("hello")
    with pytest.raises(ModelError, match=r"needs sentence-transformers.*\[st\]"):
        embedder_for(str(folder)).embed_query("hello")


def test_offline_before_the_first_download(tmp_path: Path) -> None:
    script = "from memsvc.models.choice import *; embedder_for(DEFAULT_MODEL).embed_query('hello')"
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    finished = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True, check=False)
    assert "ModelError: Cannot download the model" in finished.stderr
    assert "To work offline" in finished.stderr


@pytest.fixture
def hub(folder: Path, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """Serves `folder` under any name into an empty cache, without sentence-transformers, and lists what was fetched."""
    cache, fetched = tmp_path_factory.mktemp("hub"), []

    def download(name: str, revision: str | None, allow_patterns: list[str]) -> str:
        repository = cache / f"models--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / (revision or "abc")
        for file in allow_patterns:
            if (folder / file).is_file():
                (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
                (snapshot / file).write_bytes((folder / file).read_bytes())
                fetched.append(file)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text("abc")
        return str(snapshot)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    return fetched


def test_a_hub_model_that_fits_goes_to_our_graph_and_is_fetched_once(hub: list[str]) -> None:
    for is_cached in (False, True):
        hub.clear()
        with pytest.raises(ModelError, match="Cannot read the weights"):  # Only our own reader says this.
            embedder_for("maker/model").embed_query("hello")
        assert bool(hub) != is_cached


def test_the_weights_of_a_hub_model_that_does_not_fit_are_not_fetched(hub: list[str], folder: Path) -> None:
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_mean_tokens": true}')
    with pytest.raises(ModelError, match="needs sentence-transformers"):
        embedder_for("maker/model").embed_query("hello")
    assert "config.json" in hub
    assert "model.safetensors" not in hub


def test_a_failed_download_is_not_blamed_on_the_missing_extra(hub: list[str], monkeypatch: pytest.MonkeyPatch) -> None:
    def fail(name: str, revision: str | None, allow_patterns: list[str]) -> str:
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    with pytest.raises(ModelError, match="Cannot download the model maker/model: no route"):
        embedder_for("maker/model").embed_query("hello")


@pytest.mark.parametrize("name", REVISIONS)
def test_a_pinned_commit_is_fetched_once_whatever_main_is(hub: list[str], name: str) -> None:
    for is_cached in (False, True):
        hub.clear()
        assert fetch_checkpoint(name, ["config.json"]).name == REVISIONS[name]
        assert bool(hub) != is_cached


def test_offline_a_cache_with_another_commit_still_serves(hub: list[str], monkeypatch: pytest.MonkeyPatch) -> None:
    def fail(name: str, revision: str | None, allow_patterns: list[str]) -> str:
        raise OSError("no route")

    earlier = fetch_checkpoint("maker/model", ["config.json"])
    monkeypatch.setitem(REVISIONS, "maker/model", "f" * 40)
    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    assert fetch_checkpoint("maker/model", ["config.json"]) == earlier
