"""The prefixes that a model was trained to see before queries and documents."""

from collections.abc import Mapping
from typing import Literal

Role = Literal["query", "document"]


def prompts_by_role(named: Mapping[str, str | None], default_name: str | None) -> dict[Role, str]:
    """Chooses among the named prompts of a sentence-transformers checkpoint."""
    default = named.get(default_name or "") or ""
    return {
        "query": named.get("query") or default,
        "document": named.get("document") or named.get("passage") or named.get("corpus") or default,
    }
