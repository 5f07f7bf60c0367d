"""What each hosted embedding API expects and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from memsvc.models.prompts import Role

_GEMMA_PROMPTS: dict[Role, str] = {"query": "task: search result | query: ", "document": "title: none | text: "}
# Models that take their mode in the text, not in a field of the request.
_PROMPTS: dict[str, dict[Role, str]] = {
    "gemini-embedding-2": _GEMMA_PROMPTS,
    "embeddinggemma": _GEMMA_PROMPTS,
    "nomic-embed-text": {"query": "search_query: ", "document": "search_document: "},
}


def prompt_for(model: str, role: Role) -> str:
    return next((prompts[role] for family, prompts in _PROMPTS.items() if family in model), "")


@dataclass(frozen=True)
class Provider:
    """OpenAI's API, on which the others vary. Where limits differ by model, these are the lowest."""

    name: str
    url: str
    key_variables: tuple[str, ...]
    default_model: str
    texts_per_request: int
    tokens_per_request: int
    tokens_per_text: int

    def route(self, model: str) -> str:
        return "/embeddings"

    def key_header(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def request(self, model: str, texts: Sequence[str], role: Role) -> dict[str, Any]:
        return {"model": model, "input": list(texts), "encoding_format": "float"}

    def vectors(self, reply: Any) -> list[Any]:
        by_index = {item.get("index", position): item["embedding"] for position, item in enumerate(reply["data"])}
        return [by_index[index] for index in range(len(reply["data"]))]


class _Voyage(Provider):
    def request(self, model: str, texts: Sequence[str], role: Role) -> dict[str, Any]:
        # It truncates unless told not to, and knows no "float" encoding.
        return {"model": model, "input": list(texts), "input_type": role, "truncation": False}


class _Gemini(Provider):
    def route(self, model: str) -> str:
        return f"/models/{quote(model.removeprefix('models/'), safe='')}:batchEmbedContents"

    def key_header(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def request(self, model: str, texts: Sequence[str], role: Role) -> dict[str, Any]:
        shared = {"model": f"models/{model.removeprefix('models/')}"}
        if not prompt_for(model, role):
            shared["taskType"] = f"RETRIEVAL_{role.upper()}"
        return {"requests": [{**shared, "content": {"parts": [{"text": text}]}} for text in texts]}

    def vectors(self, reply: Any) -> list[Any]:
        return [item["values"] for item in reply["embeddings"]]


PROVIDERS = {
    "openai": Provider(
        name="openai",
        url="https://api.openai.com/v1",
        key_variables=("OPENAI_API_KEY",),
        default_model="text-embedding-3-small",
        texts_per_request=2048,
        tokens_per_request=300_000,
        tokens_per_text=8192,
    ),
    "gemini": _Gemini(
        name="gemini",
        url="https://generativelanguage.googleapis.com/v1beta",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        default_model="gemini-embedding-2",
        texts_per_request=100,
        tokens_per_request=100 * 2048,
        tokens_per_text=2048,
    ),
    "voyage": _Voyage(
        name="voyage",
        url="https://api.voyageai.com/v1",
        key_variables=("VOYAGE_API_KEY",),
        default_model="voyage-4",
        texts_per_request=1000,
        tokens_per_request=120_000,
        tokens_per_text=4000,
    ),
    # The limits of a request are those that its errors have named. They have changed over time.
    "mistral": Provider(
        name="mistral",
        url="https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        default_model="mistral-embed",
        texts_per_request=128,
        tokens_per_request=16_384,
        tokens_per_text=8192,
    ),
}
