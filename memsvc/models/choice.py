"""Picks the back end that runs a model."""

from importlib.util import find_spec
from pathlib import Path

from memsvc.config import DEFAULT_MODEL
from memsvc.errors import ModelError
from memsvc.models.embedder import Embedder
from memsvc.models.hosted.providers import PROVIDERS
from memsvc.models.local.checkpoint import fetch_checkpoint, fetch_settings, has_files, local_folder
from memsvc.models.windows import Encoder, WindowedEmbedder


def embedder_for(
    model: str, backend: str = "auto", *, endpoint: str | None = None, api_key: str | None = None
) -> Embedder:
    """An embedder for a hub name, a folder or a provider's model. Nothing is fetched or loaded until its first use."""
    if provider := PROVIDERS.get(backend):
        from memsvc.models.hosted.embedder import HostedEmbedder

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
    if backend == "onnx" or (backend == "auto" and (name == DEFAULT_MODEL or _runs_on_onnx(name))):
        from memsvc.models.local.modernbert import OnnxEncoder

        return OnnxEncoder(name)

    from memsvc.models.local.sentence_transformer import SentenceTransformerEncoder

    return SentenceTransformerEncoder(name)


def _runs_on_onnx(name: str) -> bool:
    """Whether the onnx back end can run a model. Its settings tell, before its weights are downloaded."""
    from memsvc.models.local.modernbert import OPTIONAL_FILES, REQUIRED_FILES, SETTINGS_FILES, ModernBertConfig

    if not Path(name).is_absolute() and "/" not in name:  # Only sentence-transformers knows its short names.
        return False
    try:
        folder = fetch_settings(name, (*SETTINGS_FILES, *OPTIONAL_FILES))
    except ModelError:
        if find_spec("sentence_transformers"):  # It may have a copy in a cache of its own.
            return False
        raise
    try:
        ModernBertConfig.read(folder)
    except ModelError:
        return False
    if any(folder.glob("*.bin")) and not (folder / "model.safetensors").is_file():
        return False
    return has_files(fetch_checkpoint(name, REQUIRED_FILES, OPTIONAL_FILES), REQUIRED_FILES)
