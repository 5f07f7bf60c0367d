"""Reading and writing settings files, and the receipts by which an install is undone."""

import codecs
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsvc.config import user_config_path
from memsvc.errors import ConfigError, StorageError
from memsvc.store.workspace.atomic import put_file, rewrite_file

_VERSION = 1
_OWN_MARK = "# Written by `memsvc install`, which replaces any edit."


@contextmanager
def explaining_errors(file: Path) -> Iterator[None]:
    """Turns a failure into an error that names the file and the fix."""
    try:
        yield
    except UnicodeError as error:
        raise ConfigError(f"{file}: the file or a path is not UTF-8 ({error}); convert it and try again") from error
    except ValueError as error:
        raise ConfigError(f"{file} cannot be edited: {error}; correct it and try again") from error
    except OSError as error:
        raise StorageError(f"{file} cannot be edited: {error}; check its permissions and the disk") from error


def read_text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""


def missing_parts(file: Path) -> list[str]:
    return [str(path) for path in (file, *file.parents) if not path.exists()]


def rewrite_text(file: Path, edit: Callable[[str], str]) -> None:
    def edit_bytes(old: bytes) -> bytes:
        mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        text = edit(old.decode("utf-8-sig"))
        has_only_crlf = old.count(b"\r\n") == old.count(b"\n") > 0
        return mark + (re.sub(r"\r?\n", "\r\n", text) if has_only_crlf else text).encode()

    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # The host will keep its tokens here.
        file.touch(0o600)
    if not rewrite_file(file, edit_bytes):
        raise StorageError(f"{file} keeps changing; close the program that writes it and try again")


def delete_if_empty(file: Path, created: list[str]) -> None:
    """Deletes the file and the folders above it, as far as the install made them and they hold nothing."""
    if str(file) in created and file.exists() and not file.stat().st_size:
        file.unlink()
        if file.suffix == ".py":  # The host has compiled it.
            shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
    for folder in file.parents:
        if str(folder) in created:
            with suppress(OSError):
                folder.rmdir()


@dataclass
class Receipt:
    """What an install found in one file, so that an uninstall can put it back."""

    file: str
    version: int = _VERSION
    # The file and the folders above it that the install made, innermost first.
    created: list[str] = field(default_factory=list)
    # By place, the text of a switch or a name; None where there was nothing. Never other values.
    before: dict[str, str | None] = field(default_factory=dict)
    # Places that the user had filled, and that therefore stay.
    theirs: list[str] = field(default_factory=list)

    def save(self) -> None:
        path = receipt_path(Path(self.file))
        path.parent.mkdir(parents=True, exist_ok=True)
        put_file(path, json.dumps(asdict(self), indent=2).encode() + b"\n")


def receipt_path(file: Path) -> Path:
    digest = hashlib.sha256(bytes(file)).hexdigest()[:12]
    return user_config_path().parent / "installs" / f"{file.stem.lstrip('.')}-{digest}.json"


def load_receipt(file: Path) -> Receipt:
    """An empty one if there is none."""
    path = receipt_path(file)
    try:
        stored = dict(json.loads(path.read_bytes()))
        stored.pop("blank", None)  # Up to version 0.2, the text of a file that was only white space.
        receipt = Receipt(**stored)
        if receipt.version != _VERSION:
            raise ValueError(f"it has version {receipt.version}")
        if not all(map(isinstance, (receipt.created, receipt.before, receipt.theirs), (list, dict, list))):
            raise ValueError("a field has the wrong type")
    except FileNotFoundError:
        return Receipt(str(file))
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(f"the install receipt {path} cannot be read ({error}); delete it and try again") from error
    return receipt


@dataclass(frozen=True)
class Edited:
    """A file's new text, the changes as lines to show, and notes for the user."""

    text: str
    diff: list[str]
    notes: list[str] = field(default_factory=list)


# Both raise ValueError, naming the place, for a file that they cannot edit.
Add = Callable[[str, Receipt, Path], Edited]
Remove = Callable[[str, Receipt], Edited]


@dataclass(frozen=True)
class FileEdit:
    """One settings file, with the functions that add memsvc to its text and remove it."""

    file: Path
    add: Add
    remove: Remove

    def resolved(self) -> "FileEdit":
        """Settings are often links into a dotfiles repository, and must stay links."""
        return FileEdit(Path(os.path.realpath(self.file)), self.add, self.remove)


def own_file_edit(file: Path, what: str, body: Callable[[Path], str]) -> FileEdit:
    """A file that is memsvc's alone. `body` gives its text for a workspace, in a language with # for comments."""

    def add(text: str, receipt: Receipt, workspace: Path) -> Edited:
        if text.strip() and not text.startswith(_OWN_MARK):
            raise ValueError("it was written by hand and must be removed or renamed first")
        wanted = f"{_OWN_MARK}\n{body(workspace)}"
        return Edited(wanted, [f"{'~' if text else '+'} {what}"] * (wanted != text))

    def remove(text: str, receipt: Receipt) -> Edited:
        return Edited("", [f"- {what}"]) if text.startswith(_OWN_MARK) else Edited(text, [])

    return FileEdit(file, add, remove)
