"""Picks the back end that runs a model."""

from pathlib import Path

from memsvc.config import DEFAULT_MODEL
from memsvc.errors import ModelError
from memsvc.models.checkpoint import local_folder
from memsvc.models.embedder import Embedder
from memsvc.models.modernbert_config import ModernBertConfig
from memsvc.models.providers import PROVIDERS
from memsvc.models.windowed_embedder import Encoder, WindowedEmbedder


def embedder_for(
    model: str, backend: str = "auto", *, endpoint: str | None = None, api_key: str | None = None
) -> Embedder:
    """An embedder for a hub name, a folder or a provider's model. Nothing is fetched or loaded until its first use."""
    if provider := PROVIDERS.get(backend):
        from memsvc.models.hosted_embedder import HostedEmbedder

        return HostedEmbedder(provider, provider.default_model if model == DEFAULT_MODEL else model, endpoint, api_key)
    if backend not in ("auto", "onnx", "st"):
        raise ModelError(f"Unknown model back end {backend!r}. Use auto, onnx or st, or one of {', '.join(PROVIDERS)}.")
    if endpoint:
        raise ModelError(f"The {backend} back end uses no endpoint. For Ollama or LM Studio, set backend to openai.")
    folder = local_folder(model)
    name = str(folder) if folder else model
    return WindowedEmbedder(name, lambda: _load_encoder(name, folder, backend))


def _load_encoder(name: str, folder: Path | None, backend: str) -> Encoder:
    if folder and not folder.is_dir():
        raise ModelError(f"The model folder {folder} does not exist. Correct the path, or give a hub name.")
    if backend == "onnx" or (backend == "auto" and (name == DEFAULT_MODEL or _fits_our_graph(folder))):
        from memsvc.models.onnx_encoder import OnnxEncoder

        return OnnxEncoder(name)

    from memsvc.models.st_encoder import SentenceTransformerEncoder

    return SentenceTransformerEncoder(name)


def _fits_our_graph(folder: Path | None) -> bool:
    if folder is None:
        return False
    try:
        ModernBertConfig.read(folder)
    except ModelError:
        return False
    return True
