"""What a conversation has been given since its last compaction. It is kept as checksums of sentences, in no words."""

import re
import zlib
from collections.abc import Iterable
from contextlib import suppress

from memsvc.errors import StorageError
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import Author, Record, new_id
from memsvc.text.budget import sentences


class Held:
    """Without a session it holds nothing. If its records are lost, a line is only given once more."""

    def __init__(self, files: Files, author: Author) -> None:
        self._table, self._author = files.state["given"], author
        own = (
            [one for one in self._table.all().values() if one.get("session") == author.session]
            if author.session
            else []
        )
        own = own[max((number for number, one in enumerate(own) if one.get("is_start")), default=0) :]
        missed = {one["missed"] for one in own if "missed" in one}
        self._marks = {mark for one in own if one.get("prompt") not in missed for mark in one.get("marks", ())}
        self.compacted: float = own[-1].get("compacted", 0) if own else 0  # in seconds since 1970, or 0 for never

    def has(self, note: str, sentence: str) -> bool:
        """`note` is an entry's id, since the same words may be said of two subjects. A turn has none."""
        return _mark(note, sentence) in self._marks

    def add(self, offered: Iterable[tuple[str, str]], text: str, prompt: str = "") -> None:
        """Records those sentences that found room in `text`. `offered` has the id and the words of each note."""
        given = bare(text)
        marks = {_mark(note, part) for note, words in offered for part in sentences(words) if bare(part) in given}
        if marks := marks - self._marks:
            self._write({"marks": sorted(marks), "prompt": _mark("", prompt)})

    def miss(self, prompt: str) -> None:
        """The answer to this prompt never arrived, though the server may yet count it as given."""
        self._write({"missed": _mark("", prompt)})

    def start_over(self, *, is_compacted: bool) -> None:
        self._marks, self.compacted = set(), self._author.time.timestamp() if is_compacted else self.compacted
        self._write({"is_start": True})

    def _write(self, record: Record) -> None:
        if self._author.session:
            with suppress(StorageError, OSError):  # A read-only workspace still gives memory.
                self._table.add({new_id(): {"session": self._author.session, "compacted": self.compacted} | record})


def bare(text: str) -> str:
    """Its letters and digits, which quoting and indenting leave alone."""
    return re.sub(r"\W+", "", text)


def _mark(note: str, sentence: str) -> int:
    return zlib.crc32(f"{note} {bare(sentence)}".encode())
