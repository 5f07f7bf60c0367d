"""The program that git runs to merge a note. Each clone's config names this module; see `merge_setup`."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from memsvc.config import SETTINGS_FILE, load_settings
from memsvc.errors import MemsvcError
from memsvc.store.workspace.atomic import put_file
from memsvc.store.workspace.entry_merge import changed, merge_entries
from memsvc.store.workspace.merge_setup import DRIVER_CONFLICT
from memsvc.text.encoding import decode, split_lines


def merge_files(files: list[bytes], fallback: str | None = None) -> tuple[bytes, int]:
    """From the ancestor, ours and theirs. Encoding and line ends are merged too: a side that changed them wins."""
    encodings = _encodings(files, fallback)
    texts = [
        data[len(mark) :].decode(name, "surrogateescape") for data, (name, mark) in zip(files, encodings, strict=True)
    ]
    lines, conflicts = merge_entries(*map(split_lines, texts))
    ends = [match[0] if (match := re.search(r"\r?\n|\r", text)) else None for text in texts]
    end = changed(*ends) or ends[1] or ends[2] or "\n"
    text, (name, mark) = "".join(line + end for line in lines), changed(*encodings)
    try:
        return mark + text.encode(name, "surrogateescape"), conflicts
    except UnicodeEncodeError:  # The other side has letters that this encoding lacks.
        return text.encode("utf-8"), conflicts


def _encodings(files: list[bytes], fallback: str | None) -> list[tuple[str, bytes]]:
    """Each with its byte-order mark. A guess may be wrong, so it is used only to give the same bytes back."""
    found = [((one := decode(data, fallback)).encoding, one.mark) for data in files]
    if fallback or not (guess := next((name for name, _ in found if not name.startswith("utf")), None)):
        return found
    for data, (name, _) in zip(files, found, strict=True):
        is_unicode = name.startswith("utf") and not (name == "utf-8" and data.isascii())
        if is_unicode or data.decode(guess).encode(guess) != data:
            raise ValueError(f"a version is not UTF-8 and only guessed to be {guess}; set fallback_encoding")
    return [(guess, b"")] * len(files)


def _fallback_encoding(note: Path) -> str | None:
    with suppress(MemsvcError, StopIteration):  # The settings may be in the middle of this merge.
        root = next(folder for folder in note.resolve().parents if (folder / SETTINGS_FILE).exists())
        return load_settings(root).fallback_encoding
    return None


def main(base: Path, ours: Path, theirs: Path, note: Path) -> int:
    """Git's own merge by lines follows any status but 0 and `DRIVER_CONFLICT`."""
    try:
        merged, conflicts = merge_files([file.read_bytes() for file in (base, ours, theirs)], _fallback_encoding(note))
        put_file(ours, merged)
    except (ValueError, OSError) as error:
        print(f"memsvc: {note} is merged by lines, not by entries: {error}", file=sys.stderr)
        return 1
    return DRIVER_CONFLICT if conflicts else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
