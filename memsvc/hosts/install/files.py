"""Reading and writing settings files, and the receipts by which an install is undone."""

import codecs
import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsvc.config import user_config_path
from memsvc.errors import ConfigError, StorageError
from memsvc.store.workspace.atomic import put_file, rewrite_file

_VERSION = 1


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
        return mark + edit(old.decode("utf-8-sig")).encode()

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
    # The file's text, if it was only white space.
    blank: str | None = None
    # By place, the text of a switch, a name or an empty container; None where there was nothing. Never other values.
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
        receipt = Receipt(**json.loads(path.read_bytes()))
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
