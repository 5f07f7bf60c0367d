"""Setting one name in a section of a YAML file, and putting it back, without changing the layout or comments."""

import re
from pathlib import Path
from typing import Any

import yaml

from memsvc.hosts.install.files import Edited, FileEdit, Receipt


def yaml_edit(file: Path, section: str, key: str, name: str, notes: list[str]) -> FileEdit:
    place = f"{section}.{key}"

    def value_in(text: str) -> Any:
        return _values(text, section)[section].get(key)

    def confirmed(text: str, edited: str, value: Any) -> str:
        wanted = _values(text, section)
        wanted[section] |= {key: value}
        try:
            found = _values(edited, section)
        except ValueError:
            found = {section: {}}
        if found | {section: {key: None} | found[section]} != wanted:
            raise ValueError(f"{section} must be written as a plain block, with one setting on each line")
        return edited

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        if (old := value_in(text)) == name:
            return Edited(text, [], notes)
        header, node = _entry(yaml.compose(text), section)
        value = _entry(node, key)[1]
        receipt.theirs = [section] if header else []
        receipt.before[place] = text[value.start_mark.index : value.end_mark.index] if value else None
        edited = _with_value(text, value, name) if value else _with_entry(text, header, node, section, f"{key}: {name}")
        replaced = [f"{name} replaces {old} as {place}; uninstall puts it back."] if old else []
        return Edited(confirmed(text, edited, name), [f"{'~' if value else '+'} {place} = {name}"], replaced + notes)

    def remove(text: str, receipt: Receipt) -> Edited:
        if value_in(text) != name:
            return Edited(text, [])
        header, node = _entry(yaml.compose(text), section)
        label, value = _entry(node, key)
        if value is None:
            raise ValueError(f"{place} is merged in from elsewhere and must be removed there")
        if (before := receipt.before.get(place)) is not None:
            edited = confirmed(text, _with_value(text, value, before), yaml.safe_load(before))
            return Edited(edited, [f"~ {place} = {before}"])
        start = header if len(node.value) == 1 and section not in receipt.theirs else label
        edited = _without(text, start.start_mark.index, (node if node.flow_style and start is header else value))
        return Edited(confirmed(text, edited, None), [f"- {place}"])

    return FileEdit(file, add, remove)


def _values(text: str, section: str) -> dict[Any, Any]:
    try:
        values = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not isinstance(values, dict) or not isinstance(inner := values.get(section) or {}, dict):
        raise ValueError(f"the file and its {section} must each be a mapping")
    return values | {section: inner}


def _entry(node: Any, key: str) -> tuple[Any, Any]:
    """The nodes of a key and its value. Of a repeated key the last one counts."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), (None, None))


def _with_value(text: str, node: Any, source: str) -> str:
    head, tail = text[: node.start_mark.index], text[node.end_mark.index :]
    if not source:
        return head.removesuffix(" ") + tail
    return head + " " * head.endswith(":") + source + tail


def _with_entry(text: str, header: Any, node: Any, section: str, entry: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if header is None:
        block = f"{section}:{newline}  {entry}"
        return text + newline + block if text and not text.endswith("\n") else text + block + newline
    is_mapping = isinstance(node, yaml.MappingNode)
    if is_mapping and node.flow_style:
        at = node.start_mark.index + 1
        return text[:at] + entry + ", " * bool(node.value) + text[at:]
    indent = node.value[0][0].start_mark.column if is_mapping else header.start_mark.column + 2
    at = header.end_mark.index + len(re.split(r"[\r\n]", text[header.end_mark.index :], maxsplit=1)[0])
    return f"{text[:at]}{newline}{' ' * indent}{entry}{text[at:]}"


def _without(text: str, start: int, last: Any) -> str:
    head, tail = text[:start], text[last.end_mark.index :]
    if head.rstrip(" ")[-1:] not in ("", "\n"):  # within braces
        return head + re.sub(r"\A, ?", "", tail)
    if line_end := re.match(r"[ \t]*\r?\n", tail):
        return head.rstrip(" ") + tail[line_end.end() :]
    return head + tail if tail else re.sub(r"(?:\r?\n)? *\Z", "", head, count=1)
