"""Turns text into token ids. A large vocabulary stays on disk, since loading it takes a second and 100 MB."""

import heapq
import json
import threading
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import apsw
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

from memsvc.models.local.cache import cached_file
from memsvc.models.local.checkpoint import read_json

TABLES_VERSION = 1  # Raise it with every change to _build_tables, or cached tables stay in use.

_SCHEMA = """
    CREATE TABLE splitter (definition TEXT);
    CREATE TABLE tokens (token TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID;
    CREATE TABLE merges (first TEXT, second TEXT, rank INTEGER, PRIMARY KEY (first, second)) WITHOUT ROWID;
"""
_UNSUPPORTED = ("dropout", "unk_token", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")
_REMEMBERED = 8192
_LONGEST_REMEMBERED = 100


def load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """A function that gives the same ids as the library does for this tokenizer.json, with no padding or limit."""
    tables = cached_file(path, f"tables {TABLES_VERSION}", ".sqlite", lambda: _build_tables(path))
    if tables.stat().st_size:
        return _StoredTokenizer(tables).ids
    whole = Tokenizer.from_file(str(path))
    whole.no_padding()
    whole.no_truncation()
    return lambda text: whole.encode(text).ids


class _StoredTokenizer:
    """Byte-pair encoding. The library cuts the text into words of single bytes, and the tables join those."""

    def __init__(self, tables: Path) -> None:
        self._db = apsw.Connection(f"{tables.as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        self._reading = threading.Lock()
        definition = self._look_up("SELECT definition FROM splitter")
        self._splitter = Tokenizer.from_str(definition)
        settings = json.loads(definition)
        self._prefers_whole_words = settings["model"].get("ignore_merges", False)
        # The splitter numbers the added tokens anew, after its own few.
        self._added = {self._splitter.token_to_id(token["content"]): token["id"] for token in settings["added_tokens"]}
        self._known_bytes = {byte for byte in ByteLevel.alphabet() if self._id(byte) is not None}
        self._remembered_ids = lru_cache(_REMEMBERED)(self._word_ids)
        self._remembered_rank = lru_cache(_REMEMBERED)(self._rank)

    def ids(self, text: str) -> list[int]:
        split = self._splitter.encode(text)
        ids: list[int] = []
        for word, group in groupby(zip(split.word_ids, split.tokens, split.ids, strict=True), lambda row: row[0]):
            _, parts, own_ids = zip(*group, strict=True)
            if word is None:  # The marks around the text.
                ids += own_ids
            elif len(parts) == 1 and own_ids[0] in self._added:
                ids.append(self._added[own_ids[0]])
            else:
                ids += self._remembered_ids(parts) if len(parts) <= _LONGEST_REMEMBERED else self._word_ids(parts)
        return ids

    def _word_ids(self, parts: tuple[str, ...]) -> list[int]:
        if self._prefers_whole_words and (whole := self._id("".join(parts))) is not None:
            return [whole]
        return [self._id(token) for token in self._merged([byte for byte in parts if byte in self._known_bytes])]

    def _merged(self, parts: list[str]) -> list[str]:
        """Joins the neighbours of the lowest rank until none is left. A part that was taken in becomes empty."""
        before, after = list(range(-1, len(parts))), list(range(1, len(parts) + 1))
        queue: list[tuple[int, int, int, str]] = []

        def offer(left: int, right: int) -> None:
            is_pair = left >= 0 and right < len(parts)
            if is_pair and (rank := self._remembered_rank(parts[left], parts[right])) is not None:
                heapq.heappush(queue, (rank, left, right, parts[left] + parts[right]))

        for left, right in enumerate(after):
            offer(left, right)
        while queue:
            _, left, right, joined = heapq.heappop(queue)
            if parts[left] and after[left] == right and parts[left] + parts[right] == joined:
                parts[left], parts[right] = joined, ""
                after[left] = after[right]
                before[after[left]] = left
                offer(before[left], left)
                offer(left, after[left])
        return [part for part in parts if part]

    def _id(self, token: str) -> Any:
        return self._look_up("SELECT id FROM tokens WHERE token = ?", token)

    def _rank(self, first: str, second: str) -> Any:
        return self._look_up("SELECT rank FROM merges WHERE first = ? AND second = ?", first, second)

    def _look_up(self, sql: str, *keys: str) -> Any:
        with self._reading:
            return self._db.execute(sql, keys).get


def _build_tables(path: Path) -> bytes:
    """An SQLite file, or nothing for a kind of tokenizer that only the library can run."""
    definition = read_json(path)
    if not _is_plain_byte_pairs(definition):
        return b""
    model = definition["model"]
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    single_bytes = {byte: number for number, byte in enumerate(sorted(ByteLevel.alphabet()))}
    splitter = definition | {
        "model": model | {"vocab": single_bytes, "merges": []},
        "padding": None,
        "truncation": None,
    }
    with closing(apsw.Connection(":memory:")) as db:
        db.execute(_SCHEMA)
        with db:
            db.execute("INSERT INTO splitter VALUES (?)", (json.dumps(splitter),))
            db.executemany("INSERT INTO tokens VALUES (?, ?)", model["vocab"].items())
            db.executemany("REPLACE INTO merges VALUES (?, ?, ?)", ((*pair, rank) for rank, pair in enumerate(pairs)))
        return db.serialize("main")


def _is_plain_byte_pairs(definition: dict[str, Any]) -> bool:
    model, words = definition["model"], definition.get("pre_tokenizer") or {}
    return (
        model.get("type") == "BPE"
        and not any(model.get(key) for key in _UNSUPPORTED)
        and (words.get("pretokenizers") or [words])[-1].get("type") == "ByteLevel"
    )
