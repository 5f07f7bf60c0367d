"""A summary without a model: the parts of the turns that are most worth their tokens, and what is left open."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memsvc.core.context.points import (
    GAP,
    HEADING,
    NEXT,
    QUESTION_MARKS,
    QUESTIONS,
    REPLY,
    USER,
    Point,
    note_terms,
    one_line,
)
from memsvc.core.transcripts.turns import Turn
from memsvc.text.budget import count_tokens, ends_of, sentences, split_to_fit
from memsvc.text.terms import content_terms

# A short turn of the user's stays whole, since its last sentence may take back its first.
_PIECE_TOKENS = {USER: 90, REPLY: 60}
_TURN_CHARS = 6000
_CITATION_TOKENS = 7
_LINE_TOKENS = 20  # Charged to each piece when ranking, or "second one" would outrank every full statement.
_REPLY_WEIGHT = 0.5
_REPORT_WEIGHT = 1.5
_QUESTION_WEIGHT = 0.5
_DOCUMENT_WEIGHT = 0.2
_OLDEST_WEIGHT = 0.8
_REFUTING_TURNS = 2  # The next exchange repeats a guess's words even to refute it.
_BLOCK = re.compile(r"^```.*?(?:^```|\Z)|^#{1,6} [^\n]*|(?:^(?!```)[^\n]*\S[^\n]*\n?)+", re.MULTILINE | re.DOTALL)
_DISPUTES = re.compile(
    r"\W*(?:(?:no|nope|nah|wrong)[.,!]|(?:that|this)(?:['’]s| is) (?:not it|wrong)|still\b|不对|不是|错了|还是不)",
    re.IGNORECASE,
)

_GOAL_TOKENS = 120
_STEP_CHARS = 300
_ACKNOWLEDGEMENT_TERMS = 3
# The future tense. A short reply may as well say that the work is done.
_ANNOUNCES = re.compile(
    r"\bI(?:['’]ll| will(?! not)|['’]m going to)\b|\blet me (?!know)|\bnext step\b|^next[,:]"
    r"|^(?:starting|working on|on it|will do)\b|下一步|接下来|我来|我先|这就|马上|正在",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Piece:
    turn: int
    text: str
    terms: frozenset[str]
    weight: float


def excerpts(spoken: Sequence[Point], known: Sequence[Point], budget: int) -> list[Point]:
    """Oldest first. What `known` says is not repeated, and a gap within a turn is marked."""
    standing = (index for index in range(len(spoken)) if not _is_disputed(index, spoken))
    pieces = [piece for index in standing for piece in _pieces(index, spoken[index])]
    values = _values(pieces, spoken)
    said = {note_terms(point.text) for point in known}
    chosen: set[int] = set()
    cited: set[int] = set()
    for index in sorted(range(len(pieces)), key=lambda index: (-values[index], -index)):
        piece = pieces[index]
        cost = count_tokens(f"{piece.text} {GAP} ") + _CITATION_TOKENS * (piece.turn not in cited)
        if cost <= budget and len(piece.terms) > 1 and piece.terms not in said:
            budget -= cost
            chosen.add(index)
            cited.add(piece.turn)
            said.add(piece.terms)
    found = []
    for turn, indices in groupby(range(len(pieces)), lambda index: pieces[index].turn):
        if turn in cited:
            texts = (pieces[index].text if index in chosen else GAP for index in indices)
            found.append(replace(spoken[turn], text=" ".join(text for text, _ in groupby(texts))))
    return found


def _is_disputed(index: int, spoken: Sequence[Point]) -> bool:
    """Whether this is a reply that the user's next words reject. A "no" to its question rejects nothing."""
    reply = spoken[index]
    answers = (point.text for point in spoken[index + 1 : index + 2] if point.part == USER and not point.is_carried)
    return reply.part == REPLY and not reply.text.endswith(QUESTION_MARKS) and any(map(_DISPUTES.match, answers))


def _pieces(turn: int, point: Point) -> Iterator[_Piece]:
    """Code, tables and quotations become gaps: out of place, they would pass for the speaker's own words."""
    parts: list[tuple[str, float]] = []
    weight = 1.0 if point.part == USER else _REPLY_WEIGHT
    for block in _BLOCK.findall(ends_of(point.text, _TURN_CHARS)):
        if HEADING.match(block):
            # Under a heading, a reply reports a result, while a user's turn is a template or was pasted.
            weight = _DOCUMENT_WEIGHT if point.part == USER else weight if parts else _REPORT_WEIGHT
        elif block.startswith(("```", ">", "|")):
            parts.append((GAP, 0))
        else:
            own = _DOCUMENT_WEIGHT if parts and block.startswith(('"', "“")) else weight
            parts += [(one_line(part), own) for part in split_to_fit(block, _PIECE_TOKENS[point.part])]
    for position, (text, weight) in enumerate(parts):
        # People say what they mean at either end of a long turn, and paste in the middle.
        depth = math.sqrt(1 + min(position, 2 * (len(parts) - 1 - position) + 1))
        asking = _QUESTION_WEIGHT if text.endswith(QUESTION_MARKS) else 1
        yield _Piece(turn, text, frozenset(content_terms(text)), weight * asking / depth)


def _values(pieces: Sequence[_Piece], spoken: Sequence[Point]) -> list[float]:
    """Rare words for each token. An older reply counts by the words that come up again, as a wrong guess's do not."""
    turns_of: dict[str, list[int]] = {}
    for piece in pieces:
        for term in piece.terms:
            turns_of.setdefault(term, []).append(piece.turn)
    values = []
    for piece in pieces:
        age = 1 - (piece.turn + 1) / len(spoken)
        worth = 0.0
        for term in sorted(piece.terms):
            turns = turns_of[term]
            if spoken[piece.turn].part == USER:
                worth += 1 / math.sqrt(len(turns))
            elif turns[-1] > piece.turn + _REFUTING_TURNS:
                worth += 1 if turns[0] == piece.turn else 1 / math.sqrt(len(turns))
            else:
                worth += (1 - age) ** 2 / math.sqrt(len(turns))
        values.append(piece.weight * _OLDEST_WEIGHT**age * worth / (count_tokens(piece.text) + _LINE_TOKENS))
    return values


def opening_request(spoken: Sequence[Point]) -> str | None:
    """None if it is long, has headings or opens with a tag or a command, as a prompt template does."""
    text = next((point.text for point in spoken if _is_request(point) and not point.is_carried), "")
    is_plain = count_tokens(text) <= _GOAL_TOKENS and not HEADING.search(text) and text[:1] not in "<[/"
    return one_line(text) if text and is_plain else None


def open_step(spoken: Sequence[Point], turns: Sequence[Turn], ids: Sequence[str]) -> list[Point]:
    """Only the last request and its reply can give one, so later work expires every earlier step."""
    request = next((point for point in reversed(spoken) if _is_request(point)), None)
    if request is None or request.is_carried or request.evidence not in ids:
        return []
    asked = ends_of(one_line(request.text), _STEP_CHARS)
    after = [turn for turn in turns[ids.index(request.evidence) + 1 :] if turn.role not in ("external", "user")]
    if not after:
        return [Point(NEXT, f"Answer the user's last message: {asked}", request.evidence)]
    under_way = [Point(NEXT, f"Go on with the user's last request: {asked}", request.evidence)]
    if after[-1].role.startswith("tool_"):
        return under_way
    reply = next((point for point in reversed(spoken) if point.part == REPLY), None)
    if reply is None or spoken.index(reply) < spoken.index(request):
        return []
    said = [one.strip() for one in sentences(reply.text) if one.strip()]
    announced = [one for one in said if _ANNOUNCES.search(one) and not one.startswith(">")]
    is_acknowledged = announced and len(content_terms(reply.text)) <= _ACKNOWLEDGEMENT_TERMS
    if len(after) == 1 and (is_acknowledged or all(one.endswith(QUESTION_MARKS) for one in said)):
        return under_way
    return [Point(NEXT, ends_of(" ".join(announced), _STEP_CHARS), reply.evidence)] if announced else []


def unanswered(spoken: Sequence[Point], turns: Sequence[Turn]) -> list[Point]:
    """What the assistant asked last, if nobody has spoken since."""
    if not (spoken and turns and spoken[-1].part == REPLY and turns[-1].role == "assistant"):
        return []
    asked = (one.strip() for one in sentences(spoken[-1].text))
    return [Point(QUESTIONS, one, spoken[-1].evidence) for one in asked if one.endswith(QUESTION_MARKS)]


def _is_request(point: Point) -> bool:
    """As "thanks" and "go on" are not."""
    return point.part == USER and len(content_terms(point.text)) > 1
