"""Setting one name in a section of a YAML file, and putting it back. Comments and other keys stay."""

import io
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from memsvc.hosts.install.files import Edited, FileEdit, Receipt


def yaml_edit(file: Path, section: str, key: str, name: str, notes: list[str]) -> FileEdit:
    place = f"{section}.{key}"

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        document, inner = _load(text, section)
        if (old := inner.get(key)) == name:
            return Edited(text, [], notes)
        if inner.anchor.value:
            raise ValueError(f"{section} shares its settings with another section, and must be written out")
        receipt.before[place] = json.dumps(old) if key in inner else None
        diff = [f"{'~' if key in inner else '+'} {place} = {name}"]
        replaced = [f"{name} replaces {old} as {place}; uninstall puts it back."] if old else []
        comments = "" if document else _comments(text)
        if key in inner:
            inner[key] = name
        else:  # First, since the last key holds the comments that precede the next section.
            inner.insert(0, key, name)
        document[section] = inner
        return Edited(comments + _dump(document), diff, replaced + notes)

    def remove(text: str, receipt: Receipt) -> Edited:
        document, inner = _load(text, section)
        if inner.get(key) != name:
            return Edited(text, [])
        # A key that holds a comment is emptied, since the comment would go with it.
        if (before := receipt.before.get(place)) is not None or key in inner.ca.items:
            inner[key] = YAML().load(before or "''")
            return Edited(_dump(document), [f"~ {place} = {json.dumps(inner[key])}"])
        del inner[key]
        if not inner and section not in document.ca.items:
            del document[section]
        return Edited(_dump(document) if document else _comments(text), [f"- {place}"])

    return FileEdit(file, add, remove)


def _comments(text: str) -> str:
    """ruamel.yaml keeps none of a file that has no keys."""
    return "".join(f"{line}\n" for line in text.splitlines() if line.lstrip().startswith("#"))


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    return yaml


def _load(text: str, section: str) -> tuple[Any, Any]:
    try:
        document = _yaml().load(text.replace("\r\n", "\n")) or CommentedMap()
    except (YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not isinstance(document, dict) or not isinstance(inner := document.get(section) or CommentedMap(), CommentedMap):
        raise ValueError(f"the file and its {section} must each be a mapping")
    return document, inner


def _dump(document: Any) -> str:
    _yaml().dump(document, text := io.StringIO())
    return text.getvalue()
