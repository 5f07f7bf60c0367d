"""What each hosted API expects and returns, where its requests go, and which key goes with them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from memsvc.errors import ModelError

if TYPE_CHECKING:
    from memsvc.models.embedder import Role


CHAT_ROUTE = "/chat/completions"
_AZURE_QUERY = re.compile(r"(api-version=[\w.-]+)?", re.ASCII)  # Any other query may hold a key.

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
    urls_by_key_prefix: tuple[tuple[str, str], ...] = ()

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
        urls_by_key_prefix=(("al-", "https://ai.mongodb.com/v1"),),  # Keys that were made in MongoDB Atlas.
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


def base_url(provider: Provider, endpoint: str | None) -> str:
    """Where requests go: the checked endpoint, or else the provider's own address."""
    if not endpoint:
        return provider.url
    try:
        parts = urlsplit(endpoint.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # The message leaves the endpoint out, since a key may be in it.
    if not is_valid or "@" in parts.netloc or not _AZURE_QUERY.fullmatch(parts.query) or parts.fragment:
        raise ModelError("The endpoint must look like http://localhost:11434/v1. Give a key as api_key, not in it.")
    path = parts.path.rstrip("/").removesuffix("/embeddings").removesuffix(CHAT_ROUTE)
    return parts._replace(path=path or urlsplit(provider.url).path).geturl()


def destination(provider: Provider, url: str, route: str, api_key: str | None) -> tuple[str, dict[str, str], str]:
    """The full URL of a route, the headers that carry the key, and the key."""
    key = _key_for(provider, url, api_key)
    if url == provider.url:
        url = next((other for prefix, other in provider.urls_by_key_prefix if key.startswith(prefix)), url)
    base, mark, query = url.partition("?")
    headers = provider.key_header(key) if key else {}
    if key and query:  # Azure's versioned routes take a key in a header of their own.
        headers["api-key"] = key
    return base + route + mark + query, headers, key


def _key_for(provider: Provider, url: str, api_key: str | None) -> str:
    """The key to send, if any. A key from the environment goes only to its own provider, never to a custom endpoint."""
    key = (api_key or "").strip()
    if not key and url == provider.url:
        key = next(filter(None, (os.environ.get(name, "").strip() for name in provider.key_variables)), "")
        if not key:
            raise ModelError(f"{provider.name} needs an API key. Set {provider.key_variables[0]}, or api_key.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ModelError("The API key holds a space or a character that no key has. Copy it again.")
    return key
