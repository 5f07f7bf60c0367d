"""A passage as a hit: its text in reading order, cut around the match where it is too large."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import accumulate, islice

from memsvc.api.results import SOURCES, Hit, HitEntry, Pointer
from memsvc.core.search.corrections import Remark
from memsvc.store.index.embedding import piece_bounds
from memsvc.store.workspace.entries import Entry, plain_id
from memsvc.store.workspace.journal_entries import Role, role_of, speaker_of
from memsvc.store.workspace.layout import is_journal
from memsvc.text.budget import GAP, count_tokens, cut_to_tokens, even_share, excerpt, short_sentences, start_of, window
from memsvc.text.terms import all_terms

POINTER_TOKENS = 12
_CLEAR_MATCH = 0.3  # A sentence with less of the query's terms gives way to the one that is nearest in meaning.
_SEARCHED_CHARS = 200_000
_REQUEST_TOKENS, _TURN_TOKENS, _SPEAKER_TOKENS = 50, 12, 4

_terms_of = lru_cache(maxsize=4096)(all_terms)  # Searches in one project return to the same long replies.


@dataclass(frozen=True)
class Choice:
    """The entries of one hit, before their text is read."""

    positions: Sequence[int]
    best: int
    score: float
    terms: Mapping[str, float] = field(default_factory=dict)  # the query's terms and their weights, for cutting
    coverage: float = 0  # the share of those terms that it holds
    piece: int = 0  # of the best entry: the one nearest to the query in meaning
    parts: dict[str, float] | None = None
    is_weak: bool = False  # It is worth only a pointer.
    most_tokens: int | None = None
    following: Sequence[int] = ()  # later turns of its conversation, which may undo it


@dataclass(frozen=True)
class Passage:
    path: str
    entries: list[Entry]
    best: int = 0  # which of them matches best
    is_masked: bool = False
    other_paths: Mapping[str, str] = field(default_factory=dict)  # by id, for turns that stand in another file

    @property
    def snippet(self) -> str:
        return "\n".join(entry.gap * bool(number) + entry.snippet for number, entry in enumerate(self.entries))

    def with_speakers(self) -> "Passage":
        """Several turns of the journal need their speakers, which a single one has in its heading."""
        if not is_journal(self.path) or len(self.entries) == 1:
            return self
        turns = [replace(turn, snippet=f"{speaker_of(turn)}: {turn.snippet}") for turn in self.entries]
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
    here = [entry for entry in entries if entry.id not in passage.other_paths]
    return Hit(
        id=best.id,
        path=passage.path,
        start_line=here[0].start_line,
        end_line=here[-1].end_line,
        snippet=passage.snippet,
        heading=entries[0].heading,
        date=best.day.isoformat() if best.day else None,
        type=best.type,
        source=max((entry.source for entry in entries), key=SOURCES.index),
        score=round(score, 4),
        entries=[_hit_entry(one, told, passage) for one, told in zip(entries, said, strict=True)],
        project=best.project,
        conversation=best.session,
    )


def pointer_to(hit: Hit, entry: HitEntry) -> Pointer:
    text = start_of(" ".join(entry.text.removeprefix("- ").split()), POINTER_TOKENS)
    return Pointer(
        entry.id, entry.path or hit.path, entry.start_line, hit.date, text, entry.source, entry.remark, hit.project
    )


def _hit_entry(entry: Entry, remark: Remark | None, passage: Passage) -> HitEntry:
    own = HitEntry(entry.id, entry.start_line, entry.end_line, entry.snippet, entry.source)
    own = replace(own, path=passage.other_paths.get(entry.id))
    return (
        replace(own, replaced_by=remark.successor, remark=remark.text, outdated=remark.is_outdated) if remark else own
    )


def cut_to_fit(passage: Passage, tokens: int, choice: Choice) -> Passage:
    """Whole entries around the best one if they fit, or else a part of that one. It has no gap, so its lines hold."""
    # Masked before it is cut, since a cut could part a secret from the word that gives it away.
    passage = passage.masked()
    entries = passage.entries
    first, stop = window([count_tokens(f"{entry.gap}{entry.snippet}\n") for entry in entries], passage.best, tokens)
    kept = replace(passage, entries=entries[first:stop], best=passage.best - first)
    if count_tokens(kept.snippet) <= tokens:
        return kept
    return replace(passage, entries=[_cut_entry(entries[passage.best], tokens, choice)], best=0)


def cut_turns(passage: Passage, tokens: int, choice: Choice) -> Passage:
    """Every turn stays, each cut to what matches best. Replies get their room before requests."""
    if tokens < _TURN_TOKENS * len(passage.entries):
        passage = replace(passage, entries=[passage.entries[passage.best]], best=0)
    turns, room = passage.entries, tokens - _SPEAKER_TOKENS * len(passage.entries) * (len(passage.entries) > 1)
    sizes, is_request = [count_tokens(turn.snippet) for turn in turns], [role_of(turn) == Role.USER for turn in turns]
    least = min(_REQUEST_TOKENS, room // (3 * sum(is_request) or 1))
    sizes_of = {kind: [size for size, own in zip(sizes, is_request, strict=True) if own == kind] for kind in (0, 1)}
    reply = even_share(sizes_of[False], room - sum(min(size, least) for size in sizes_of[True])) or room
    request = even_share(sizes_of[True], room - sum(min(size, reply) for size in sizes_of[False])) or room
    cut = (
        replace(turn, snippet=excerpt(turn.snippet, request if asks else reply, partial(worth_of, choice.terms)))
        for turn, asks in zip(turns, is_request, strict=True)
    )
    return replace(passage, entries=list(cut))


def worth_of(terms: Mapping[str, float], sentence: str) -> float:
    return sum(map(terms.__getitem__, _terms_of(sentence).intersection(terms))) if terms else 0


def _cut_entry(entry: Entry, tokens: int, choice: Choice) -> Entry:
    text, room = entry.snippet[:_SEARCHED_CHARS], max(tokens - 1, 1)
    parts = short_sentences(text, max(room // 2, 4))
    matches = [worth_of(choice.terms, part) for part in parts]
    best = matches.index(max(matches))
    if matches[best] < _CLEAR_MATCH and (middle := sum(piece_bounds(entry.body, choice.piece)) / 2) != 0.5:
        best = sum(end < middle * len(text) for end in accumulate(map(len, parts[:-1])))
    first, stop = window([count_tokens(part) for part in parts], best, room)
    before, kept = "".join(parts[:first]), "".join(parts[first:stop]).rstrip()
    snippet = cut_to_tokens(GAP * bool(first) + kept + GAP * (stop < len(parts)), tokens)
    start = min(entry.start_line + before.count("\n"), entry.end_line)
    return replace(entry, snippet=snippet, start_line=start, end_line=min(start + snippet.count("\n"), entry.end_line))
