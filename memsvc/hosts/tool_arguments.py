"""A tool's arguments as models and clients really send them. HTTP has no such leniency."""

import difflib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from memsvc.errors import InputError

# Gemini CLI adds this one to every tool, and it means nothing to the tool.
CLIENTS_OWN = ("wait_for_previous",)


def tidied(
    arguments: Mapping[str, Any] | str, schema: dict[str, Any], other_names: Mapping[str, str], *, keeps_empty: bool
) -> tuple[dict[str, Any], list[str]]:
    """The arguments that the tool knows, and the names of the others. An empty optional one counts as not given."""
    try:
        given = dict((json.loads(arguments or "{}") if isinstance(arguments, str) else arguments).items())
    except (ValueError, AttributeError, RecursionError):
        raise InputError("arguments", "must be a JSON object") from None
    known, unknown = {}, []
    for key, value in given.items():
        name = other_names.get(key, key)
        if (field := schema["properties"].get(name)) is None:
            unknown.append(str(key))
            continue
        if field.get("type") == "array" and isinstance(value, str):
            value = _as_list(value, has_choices="enum" in field.get("items", {}))
        is_empty = value == [] or (isinstance(value, str) and not value.strip())
        if value is not None and not (is_empty and not keeps_empty and name not in schema["required"]):
            known[name] = value
    return known, unknown


def describe_unknown(names: list[str], schema: dict[str, Any]) -> str:
    def described(name: str) -> str:
        near = difflib.get_close_matches(name[:60], schema["properties"], 1)
        return json.dumps(name[:60], ensure_ascii=False) + (f" (did you mean {near[0]}?)" if near else "")

    return ", ".join(map(described, names[:10]))


def _as_list(text: str, *, has_choices: bool) -> list[Any]:
    """Free text is one item, since its commas may be its own."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), list):
            return parsed
    parts = [part.strip(" []'\"") for part in text.split(",")] if has_choices else [text.strip()]
    return [part for part in parts if part]
