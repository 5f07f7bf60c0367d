"""A file in a host's folder that is memsvc's alone."""

from collections.abc import Callable
from pathlib import Path

from memsvc.hosts.install.files import Edited, FileEdit, Receipt

_MARK = "# Written by `memsvc install`, which replaces any edit."


def own_file_edit(file: Path, what: str, body: Callable[[Path], str]) -> FileEdit:
    """`body` gives the text for a workspace, in a language whose comments start with #."""

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        if text.strip() and not text.startswith(_MARK):
            raise ValueError("it was written by hand and must be removed or renamed first")
        wanted = f"{_MARK}\n{body(workspace)}"
        return Edited(wanted, [f"{'~' if text else '+'} {what}"] * (wanted != text))

    def remove(text: str, receipt: Receipt) -> Edited:
        return Edited("", [f"- {what}"]) if text.startswith(_MARK) else Edited(text, [])

    return FileEdit(file, add, remove)
