"""Decides where a provider's requests go, and which key goes with them."""

import os
from urllib.parse import urlsplit

from memsvc.errors import ModelError
from memsvc.models.providers import Provider


def base_url(provider: Provider, endpoint: str | None) -> str:
    if not endpoint:
        return provider.url
    try:
        parts = urlsplit(endpoint.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # The message leaves the endpoint out, since a key may be in it.
    if not is_valid or "@" in parts.netloc or parts.query or parts.fragment:
        raise ModelError("The endpoint must look like http://localhost:11434/v1. Give a key as api_key, not in it.")
    path = parts.path.rstrip("/").removesuffix("/embeddings") or urlsplit(provider.url).path
    return f"{parts.scheme}://{parts.netloc}{path}"


def key_for(provider: Provider, url: str, api_key: str | None) -> str:
    """Empty for a custom endpoint that was given none: a provider's variable is for that provider alone."""
    key = (api_key or "").strip()
    if not key and url == provider.url:
        key = next(filter(None, (os.environ.get(name, "").strip() for name in provider.key_variables)), "")
        if not key:
            raise ModelError(f"{provider.name} needs an API key. Set {provider.key_variables[0]}, or api_key.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ModelError("The API key holds a space or a character that no key has. Copy it again.")
    return key
