"""The numbers that ranking needs, held in memory and renewed from the index as it changes.

Entries stand in file and line order, so an entry's neighbours are beside it. Each distinct text has a *slot*.
"""

from bisect import bisect_left, insort
from collections import Counter, OrderedDict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memsvc.store.index.key_files import KEY_FILES
from memsvc.store.index.protocol import COLUMNS, TERM_BITS, Floats, IndexView, Ints, Version
from memsvc.store.index.rows import terms_of
from memsvc.store.workspace.layout import BELIEF_FILES, is_journal

Positions = NDArray[np.intp]

_CACHED_POSTINGS = 3_000_000
_FEW_TEXTS = 200
NOTES, TURNS, KEYS = range(3)


@dataclass(frozen=True)
class Keys:
    """A row for each line that search keys were written for, the oldest first, and then one that stands for none."""

    content: Ints
    line: Ints
    slot: Positions
    kind: Ints

    def rows(self, column: Ints, hashes: Ints) -> Positions:
        """The latest row with each hash, or -1."""
        order = np.argsort(column, kind="stable")
        found = order[np.searchsorted(column, hashes, side="right", sorter=order) - 1]
        return np.where((column[found] == hashes) & (hashes != 0), found, -1)


@dataclass(frozen=True)
class Table:
    """One value for each entry, unless noted."""

    paths: list[str]  # for each file
    note_files: int
    file_entries: Positions  # for each file
    file_size: Floats  # for each file: its entries, against the average
    file: Ints
    in_journal: NDArray[np.bool_]
    start_line: Ints
    text_id: Ints
    tokens: Ints
    type: Ints
    source: Ints
    importance: Ints
    day: Ints  # an ordinal; 0 is timeless
    stated: Ints  # as `day`, but a timeless belief has the day that it was written on, where that is known
    days: Ints  # the distinct days, in order
    day_rank: Positions  # into `days`
    mention_first: Ints  # the days that the entry speaks of, or 0
    mention_last: Ints
    mentioning: Positions  # the entries that speak of some day
    echo: Ints  # the percentage of its words that its section has used before it
    asks: Ints  # whether it asks a question near its end
    corrects: Ints  # whether it opens like a correction of the entry before
    has_figure: Ints
    has_steps: Ints  # whether it is a numbered step, or holds code
    role: Ints  # a `Role`
    session: Ints  # the key of a turn's conversation
    line: Ints  # the hash of its words
    content: Ints  # the hash of its passage, or of an exchange's request
    key_slot: Positions  # that of the questions that its passage answers, or -1
    key_class: Ints  # a `KeyClass`
    has_own_keys: NDArray[np.bool_]  # They were written for this very text, and not for an earlier one
    keys: "Keys"
    project: Ints  # the key of its project's name, or 0
    speaker_first: Ints  # keys of the first and last term of its speaker's name, or 0
    speaker_last: Ints
    section: Ints  # numbered through the workspace
    section_starts: Positions  # for each section
    passage: Ints  # numbered through the workspace
    passage_bounds: Positions  # where each passage starts, and where the last one stops
    pattern: Ints  # the same for entries that differ only in their numbers
    recurrences: Floats  # the log of the number of sections, turns or questions that hold its pattern
    term_bits: Ints  # a row of 256 bits, with one set for each of its terms
    in_beliefs: NDArray[np.bool_]
    slot: Positions
    slot_of_text: Ints  # for each text id; -1 where it is gone
    slot_kind: Ints  # for each slot: NOTES, TURNS or KEYS. No text is of two kinds
    slot_length: Floats  # for each slot: its words, against the average of its kind
    slot_entries: Positions  # for each slot: how many entries have its text
    slot_file: Ints  # for each slot: the last file that holds it

    def __len__(self) -> int:
        return len(self.file)

    def place(self, position: int) -> tuple[str, int]:
        return self.paths[self.file[position]], int(self.start_line[position])

    def in_file(self, path: str) -> range:
        number = bisect_left(self.paths, path)
        if self.paths[number : number + 1] != [path]:
            return range(0)
        return range(*np.searchsorted(self.file, np.array([number, number + 1], np.int32)).tolist())

    def is_turn(self, positions: Positions | int) -> NDArray[np.bool_]:
        is_turn: NDArray[np.bool_] = self.speaker_first[positions] > 0
        return is_turn

    def position(self, path: str, line: int) -> int:
        rows = self.in_file(path)
        return rows.start + int(np.searchsorted(self.start_line[rows.start : rows.stop], line))

    def slots_of(self, text_ids: Ints) -> Ints:
        return self.slot_of_text.take(text_ids, mode="clip")


def build_table(paths: list[str], entries: list[int], numbers: Ints) -> Table:
    """`entries` gives how many each of the sorted paths has. `numbers` has a row for each of COLUMNS."""
    is_key_file = np.array([path.startswith(KEY_FILES) for path in paths], bool)
    is_key, sizes = np.repeat(is_key_file, entries), np.array(entries, np.intp)[~is_key_file]
    paths = [path for path in paths if not path.startswith(KEY_FILES)]
    of_keys = dict(zip(COLUMNS, numbers[:, is_key], strict=True))
    numbers = numbers[:, ~is_key] if is_key.any() else numbers
    column = dict(zip(COLUMNS[: -len(TERM_BITS)], numbers, strict=False))
    file = np.repeat(np.arange(len(paths), dtype=np.int32), sizes)
    opens_section = (np.diff(file, prepend=-1) != 0) | (np.diff(column["section"], prepend=-1) != 0)
    # One spare place at the end, where the ids of texts that are gone are clipped to.
    is_live = np.zeros(max(column["text_id"].max(initial=0), of_keys["text_id"].max(initial=0)) + 2, bool)
    is_live[column["text_id"]] = is_live[of_keys["text_id"]] = True
    slot_of_text = np.cumsum(is_live, dtype=np.int32) * is_live - 1
    slot = slot_of_text[column["text_id"]].astype(np.intp)
    slot_length, slot_file, slot_kind = np.zeros((3, np.count_nonzero(is_live)), np.int32)
    slot_length[slot] = column.pop("length")
    np.maximum.at(slot_file, slot, file)
    column["section"] = np.cumsum(opens_section, dtype=np.int32) - 1
    opens_passage = column.pop("opens_passage") > 0
    is_note = np.array([not is_journal(path) for path in paths], bool)
    in_journal = np.repeat(~is_note, sizes)
    key_slots = slot_of_text[of_keys["text_id"]]
    slot_kind[slot[in_journal]], slot_kind[key_slots], slot_length[key_slots] = TURNS, KEYS, of_keys["length"]
    rows = (of_keys["content"], of_keys["line"], key_slots, of_keys["type"])
    keys = Keys(*(np.append(values, np.int32(none)) for values, none in zip(rows, (0, 0, -1, 0), strict=True)))
    own = np.maximum(*(keys.rows(keys.content, column[name]) for name in ("content", "line")))
    key = np.where(own >= 0, own, keys.rows(keys.line, column["line"]))
    day_starts = np.flatnonzero(np.diff(column["day"], prepend=-1))
    days, day_rank = np.unique(column["day"][day_starts], return_inverse=True)
    return Table(
        paths=paths,
        note_files=int(is_note.sum()),
        file_entries=sizes,
        file_size=_against_average(sizes, is_note),
        file=file,
        in_journal=in_journal,
        stated=column["day"],
        term_bits=numbers[-len(TERM_BITS) :].T,
        days=days,
        day_rank=np.repeat(day_rank, np.diff(day_starts, append=len(file))),
        mentioning=np.flatnonzero(column["mention_first"]),
        section_starts=np.flatnonzero(opens_section),
        passage=np.cumsum(opens_passage, dtype=np.int32) - 1,
        passage_bounds=np.append(np.flatnonzero(opens_passage), len(file)),
        recurrences=_recurrences(column["pattern"], np.cumsum(opens_section | in_journal | (column["asks"] > 0))),
        in_beliefs=np.repeat(np.array([path in BELIEF_FILES for path in paths], bool), sizes),
        slot=slot,
        slot_of_text=slot_of_text,
        key_slot=keys.slot[key],
        key_class=keys.kind[key],
        has_own_keys=own >= 0,
        keys=keys,
        slot_kind=slot_kind,
        slot_length=_against_average(slot_length, slot_kind),
        slot_entries=np.bincount(slot, minlength=len(slot_kind)),
        slot_file=slot_file,
        **column,
    )


def _recurrences(pattern: Ints, section: Positions) -> Floats:
    keys = np.sort(pattern.astype(np.int64) << 32 | np.arange(len(pattern)))
    patterns, order = keys >> 32, keys & 0xFFFFFFFF
    is_new = np.diff(patterns, prepend=-1) != 0
    group = np.cumsum(is_new) - 1
    sections = np.bincount(group, is_new | (np.diff(section[order], prepend=-1) != 0))
    recurrences = np.empty(len(pattern), np.float32)
    recurrences[order] = np.log(sections)[group]
    return recurrences


def _against_average(sizes: NDArray[np.integer], kinds: NDArray[np.bool_] | Ints) -> Floats:
    """The average of its own kind."""
    kind = kinds.astype(np.intp)
    averages = np.maximum(np.bincount(kind, sizes), 1) / np.maximum(np.bincount(kind), 1)
    return (sizes / averages[kind]).astype(np.float32)


class Catalog:
    """Use it inside `Index.reading`, which also keeps other threads out."""

    def __init__(self) -> None:
        self._numbers: Ints = np.empty((len(COLUMNS), 0), np.int32)
        self.table = build_table([], [], self._numbers)
        self._version: Version | None = None
        self._file_versions: dict[str, int] = {}
        self._postings: OrderedDict[str, tuple[Ints, Ints]] = OrderedDict()
        self._cached = 0
        self._files: tuple[list[str], list[int]] = [], []  # with those of the keys, and the entries of each
        self._vocabulary: dict[str, list[str]] = {}

    def renew(self, view: IndexView, version: Version) -> None:
        if self._version is None or self._version.instance != version.instance:
            self._file_versions = dict.fromkeys(self._file_versions, -1)
            self._forget_postings()
        elif self._version.files == version.files:
            return
        else:
            self._add_new_postings(view)
        versions = view.file_versions()
        paths, entries, numbers = self._spliced(view, versions)
        self.table = build_table(paths, entries, numbers)
        self._numbers, self._files, self._file_versions, self._version = numbers, (paths, entries), versions, version

    def _spliced(self, view: IndexView, versions: dict[str, int]) -> tuple[list[str], list[int], Ints]:
        """Reads the files that have changed, and copies each run of the others in one piece."""
        old_paths, old_entries = self._files
        starts = np.cumsum([0, *old_entries])
        paths: list[str] = []
        entries, pieces, done = [], [], 0
        for path in sorted({path for path, _ in versions.items() ^ self._file_versions.items()}):
            stop = bisect_left(old_paths, path)
            paths += old_paths[done:stop]
            entries += old_entries[done:stop]
            pieces.append(self._numbers[:, starts[done] : starts[stop]])
            done = stop + (path in self._file_versions)
            if path in versions:
                rows = view.columns(path)
                paths.append(path)
                entries.append(len(rows))
                pieces.append(rows.T)
        entries += old_entries[done:]
        numbers = np.empty((len(COLUMNS), sum(entries)), np.int32)
        np.concatenate([*pieces, self._numbers[:, starts[done] :]], axis=1, out=numbers)
        return paths + old_paths[done:], entries, numbers

    def postings(self, view: IndexView, term: str) -> tuple[Positions, Ints]:
        """The slots of the texts that hold a term, and how often each does."""
        if term in self._postings:
            self._postings.move_to_end(term)
            ids, counts = self._postings[term]
        else:
            ids, counts = view.postings(term)
            if len(ids):
                self._postings[term] = ids, counts
                self._cached += len(ids) + 50
            while self._cached > _CACHED_POSTINGS:
                self._forget(next(iter(self._postings)))
        slots = self.table.slots_of(ids)
        is_live = slots >= 0
        return slots[is_live].astype(np.intp), counts[is_live]

    def terms_starting(self, view: IndexView, letter: str) -> list[str]:
        """The words that start with a letter. Some may have left the index since they were cached."""
        if letter not in self._vocabulary:
            self._vocabulary[letter] = [term for term in view.terms_starting(letter) if term.isalpha()]
        return self._vocabulary[letter]

    def _add_new_postings(self, view: IndexView) -> None:
        is_cached = bool(self._postings or self._vocabulary)
        added = view.texts_after(len(self.table.slot_of_text) - 2, _FEW_TEXTS + 1) if is_cached else []
        if len(added) > _FEW_TEXTS:
            self._forget_postings()
            return
        # A new text has a higher id than any before it, so its postings go at the end.
        for text in added:
            for term, count in Counter(terms_of(text.context, text.body)[0]).items():
                if term in self._postings and (ids := self._postings[term][0])[-1] < text.id:
                    counts = self._postings[term][1]
                    self._postings[term] = np.append(ids, np.int32(text.id)), np.append(counts, np.int32(count))
                    self._cached += 1
                if term.isalpha() and term[0] in self._vocabulary and term not in self._vocabulary[term[0]]:
                    insort(self._vocabulary[term[0]], term)

    def _forget(self, term: str) -> None:
        self._cached -= len(self._postings.pop(term)[0]) + 50

    def _forget_postings(self) -> None:
        self._postings.clear()
        self._vocabulary.clear()
        self._cached = 0
