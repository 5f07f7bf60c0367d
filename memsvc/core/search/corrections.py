"""What a reader is told about an entry whose words have been replaced elsewhere, or whose note is deprecated."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.ledger import History
from memsvc.store.workspace.replacement import Edit
from memsvc.store.workspace.vaults import deprecation
from memsvc.text.budget import ends_of
from memsvc.text.secrets import mask_secrets

_QUOTED_CHARS = 160


@dataclass(frozen=True)
class Remark:
    """It says what happened. Only a language model's verdict makes an entry outdated."""

    successor: str | None
    text: str
    is_outdated: bool = False


def remark_on_repeat(entry: Entry, edits: Sequence[Edit], history: History) -> Remark | None:
    """For a log line or a turn that repeats a replaced statement, or that one was made from."""
    for edit in edits:
        is_linked = entry.id in history.ancestors(edit.old.id)
        if edit.verdict != "same" and (is_linked or (edit.is_standing and edit.is_repeated_by(entry))):
            old = "this" if edit.is_quoted_by(entry) else "a note from this" if is_linked else _quoted(edit.old.body)
            text = f"{edit.new.path} changed {old} on {edit.day} to {_quoted(edit.new.body)}"
            return Remark(edit.new.id, "outdated: " * edit.outdates(entry) + text, edit.outdates(entry))
    return None


def remark_on_origin(record: dict[str, str], path: str, successor: Entry) -> Remark:
    """From the ledger's record alone, as in a clone that has not seen the old words."""
    return Remark(
        successor.id, f"{path} replaced a note from this on {record['time'][:10]} by {_quoted(successor.body)}"
    )


def remark_on_status(opening: Sequence[Entry]) -> Remark | None:
    """From the first entries of a file, which hold its front matter."""
    for entry in opening:
        if word := deprecation(entry.snippet):
            return Remark(None, f"this note is {word}: its front matter says {_quoted(entry.snippet)}")
    return None


def _quoted(text: str) -> str:
    return f'"{ends_of(" ".join(mask_secrets(text).split()), _QUOTED_CHARS)}"'
