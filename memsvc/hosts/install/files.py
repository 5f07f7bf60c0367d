"""Reading and writing a host's settings files."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memsvc.errors import ConfigError, StorageError
from memsvc.store.workspace.atomic import rewrite_file


@contextmanager
def refusing(file: Path) -> Iterator[None]:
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
    for folder in file.parents:
        if str(folder) in created:
            with suppress(OSError):
                folder.rmdir()
