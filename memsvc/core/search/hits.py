"""A passage as a hit: its text in reading order, cut around the match where it is too large."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from itertools import accumulate, islice

from memsvc.api.results import SOURCES, Hit, HitEntry
from memsvc.core.search.corrections import Remark
from memsvc.store.index.embedding import piece_bounds
from memsvc.store.index.keywords import Keywords
from memsvc.store.index.passages import PASSAGE_TOKENS
from memsvc.store.workspace.entries import Entry, plain_id
from memsvc.store.workspace.layout import is_journal
from memsvc.text.budget import count_tokens, cut_to_tokens, sentences, split_to_fit, window
from memsvc.text.terms import index_terms

_CUT = "…"
_CLEAR_MATCH = 0.3  # A sentence with less of the query's terms gives way to the one that is nearest in meaning.
_SEARCHED_CHARS = 200_000


@dataclass(frozen=True)
class Passage:
    path: str
    entries: list[Entry]
    best: int = 0  # which of them matches best
    is_masked: bool = False

    @property
    def snippet(self) -> str:
        return "\n".join(entry.gap * bool(number) + entry.snippet for number, entry in enumerate(self.entries))

    def with_speakers(self) -> "Passage":
        """Several turns of the journal need their speakers, which a single one has in its heading."""
        if not is_journal(self.path) or len(self.entries) == 1:
            return self
        turns = [replace(turn, snippet=f"{turn.heading.partition(' ')[2]}: {turn.snippet}") for turn in self.entries]
        return replace(self, entries=turns)

    def masked(self) -> "Passage":
        """Masked as one text, since a secret may run across entries. Every line keeps its number."""
        if self.is_masked:
            return self
        lines = iter(self.entries[0].masked(self.snippet).split("\n"))
        entries = []
        for number, entry in enumerate(self.entries):
            gap = "".join(f"{line}\n" for line in islice(lines, entry.gap.count("\n"))) if number else entry.gap
            snippet = "\n".join(islice(lines, entry.snippet.count("\n") + 1))
            entries.append(replace(entry, gap=gap, snippet=snippet))
        return replace(self, entries=entries, is_masked=True)


def hit_of(passage: Passage, score: float = 1, remarks: Mapping[str, Remark] | None = None) -> Hit:
    """`remarks` are by the entries' ids."""
    passage = passage.masked()
    entries = passage.entries
    best, said = entries[passage.best], [(remarks or {}).get(plain_id(entry.id)) for entry in entries]
    return Hit(
        id=best.id,
        path=passage.path,
        start_line=entries[0].start_line,
        end_line=entries[-1].end_line,
        snippet=passage.snippet,
        heading=entries[0].heading,
        date=best.day.isoformat() if best.day else None,
        type=best.type,
        source=max((entry.source for entry in entries), key=SOURCES.index),
        score=round(score, 4),
        entries=[
            HitEntry(one.id, one.start_line, one.end_line, one.snippet, one.source, *(astuple(told) if told else ()))
            for one, told in zip(entries, said, strict=True)
        ],
        project=best.project,
    )


def cut_to_fit(passage: Passage, tokens: int, keywords: Keywords, piece: int) -> Passage:
    """Whole entries around the best one if they fit, or else the part of that one which matches best."""
    # Masked before it is cut, since a cut could part a secret from the word that gives it away.
    passage = passage.masked()
    entries = passage.entries
    first, stop = window([count_tokens(f"{entry.gap}{entry.snippet}\n") for entry in entries], passage.best, tokens)
    kept = replace(passage, entries=entries[first:stop], best=passage.best - first)
    if count_tokens(kept.snippet) <= tokens:
        return kept
    cut = _cut_entry(entries[passage.best], tokens, keywords, piece, is_journal(passage.path))
    return replace(passage, entries=[cut], best=0)


def with_short_turns(passage: Passage, keywords: Keywords, piece: int) -> Passage:
    """In an exchange of the journal, a long turn is cut so that the other stays beside it."""
    if not is_journal(passage.path) or len(passage.entries) == 1:
        return passage
    turns = []
    for number, turn in enumerate(passage.entries):
        most, nearest = (PASSAGE_TOKENS, piece) if number == passage.best else (PASSAGE_TOKENS // 2, None)
        turns.append(_cut_entry(turn, most, keywords, nearest, True) if count_tokens(turn.snippet) > most else turn)
    return replace(passage, entries=turns)


def _cut_entry(entry: Entry, tokens: int, keywords: Keywords, piece: int | None, is_one_line: bool) -> Entry:
    text, room = entry.snippet[:_SEARCHED_CHARS], max(tokens - 1, 1)
    parts = [part for sentence in sentences(text) for part in split_to_fit(sentence, max(room // 2, 4))]
    shares = dict(zip(keywords.postings, keywords.shares.tolist(), strict=True))
    matches = [sum(shares.get(term, 0) for term in set(index_terms(part)[0])) for part in parts]
    best = matches.index(max(matches))
    if (
        piece is not None
        and matches[best] < _CLEAR_MATCH
        and (middle := sum(piece_bounds(entry.body, piece)) / 2) != 0.5
    ):
        best = sum(end < middle * len(text) for end in accumulate(map(len, parts[:-1])))
    first, stop = window([count_tokens(part) for part in parts], best, room)
    before, kept = "".join(parts[:first]), "".join(parts[first:stop]).rstrip()
    snippet = cut_to_tokens(_CUT * bool(first) + kept + _CUT * (stop < len(parts)), tokens)
    if is_one_line:
        return replace(entry, snippet=snippet)
    start = min(entry.start_line + before.count("\n"), entry.end_line)
    return replace(entry, snippet=snippet, start_line=start, end_line=min(start + snippet.count("\n"), entry.end_line))
