"""A summary without a model: it quotes the turns that say most for their tokens, and names what is left open."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from memsvc.core.context.packing import Item
from memsvc.core.context.summary_points import NEXT, QUESTIONS, REPLY, USER, Point, one_line
from memsvc.core.transcripts.turns import Turn
from memsvc.text.budget import GAP, count_tokens, ends_of, even_share, excerpt, sentences
from memsvc.text.phrases import without_speaker
from memsvc.text.terms import content_terms
from memsvc.text.wording import wording

# A short turn of the user's stays whole, since its last sentence may take back its first.
_LEAST_TOKENS = {USER: 90, REPLY: 60}
_TURN_CHARS, _STEP_CHARS = 6000, 300
_GOAL_TOKENS = 120
_LINE_TOKENS = 20  # Charged to each turn when ranking, or "second one" would outrank every full statement.
_WEIGHTS = {USER: 1, REPLY: 0.8}
_REFUTING_TURNS = 2  # The next exchange repeats the words of a guess even to refute it.
_ACKNOWLEDGEMENT_TERMS = 3
_QUESTION_MARKS = ("?", "？")
# The future tense. A short reply may as well say that the work is done.
_ANNOUNCES = re.compile(
    r"\bI(?:['’]ll| will(?! not)|['’]m going to)\b|\blet me (?!know)|\bnext step\b|^next[,:]"
    r"|^(?:starting|working on|on it|will do)\b|下一步|接下来|我来|我先|这就|马上|正在",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^#{1,6} \S.*", re.MULTILINE)
# Out of their place, code, quotations and tables would pass for the speaker's own words.
_NOT_PROSE = re.compile(r"^```.*?(?:^```|\Z)|(?:^[>|][^\n]*\n?)+", re.MULTILINE | re.DOTALL)


def excerpts(spoken: Sequence[Point], known: Sequence[Point], budget: int) -> list[Item]:
    """The most wanted first, to be shown newest first. What `known` or a later turn says is not repeated."""
    prose = [_NOT_PROSE.sub(f"{GAP}\n", _HEADING.sub("", ends_of(point.text, _TURN_CHARS))) for point in spoken]
    holders: dict[str, list[int]] = defaultdict(list)
    for turn, text in enumerate(prose):
        for term in content_terms(text):
            holders[term].append(turn)

    def worth(turn: int, text: str) -> float:
        """Rare words for each token. An older reply counts by those that come up again, as a wrong guess's do not."""
        total = 0.0
        for turns in filter(None, map(holders.get, sorted(content_terms(text)))):
            is_lasting = spoken[turn].part == USER or turns[-1] > turn + _REFUTING_TURNS
            total += (1 if is_lasting else ((turn + 1) / len(spoken)) ** 2) / len(turns) ** 0.5
        return total * _WEIGHTS[spoken[turn].part] / (count_tokens(text) + _LINE_TOKENS)

    share = even_share(list(map(count_tokens, prose)), budget)
    said, ranked = {wording(without_speaker(point.text)) for point in known}, []
    for turn, point in reversed(list(enumerate(spoken))):
        text, least = prose[turn].strip(), _LEAST_TOKENS[point.part]
        if share is not None and count_tokens(text) > max(share, least):
            opening, _, rest = text.partition("\n\n")
            # Where room is short, the first paragraph stands for the turn: details and pasted text come after it.
            text = f"{opening} {GAP}" if rest and share < least // 2 else text
            text = excerpt(text, max(share, least), partial(worth, turn))
        if len(content_terms(text)) > 1 and wording(text) not in said:
            said.add(wording(text))
            ranked.append((worth(turn, text), Item(replace(point, text=text).line, -turn)))
    return [item for _, item in sorted(ranked, key=lambda pair: -pair[0])]


def opening_request(spoken: Sequence[Point]) -> str | None:
    """None if it is long, has headings or opens with a tag or a command, as a prompt template does."""
    text = next((point.text for point in spoken if _is_request(point) and not point.is_carried), "")
    is_plain = count_tokens(text) <= _GOAL_TOKENS and not _HEADING.search(text) and text[:1] not in "<[/"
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
    reply = next((point for point in spoken[: spoken.index(request) : -1] if point.part == REPLY), Point(REPLY, ""))
    said = [one for one in map(str.strip, sentences(reply.text)) if one and not one.startswith(">")]
    announced = " ".join(filter(_ANNOUNCES.search, said))
    is_acknowledged = announced and len(content_terms(reply.text)) <= _ACKNOWLEDGEMENT_TERMS
    asks_back = said and said == _questions(reply.text)
    if after[-1].role.startswith("tool_") or (len(after) == 1 and (is_acknowledged or asks_back)):
        return [Point(NEXT, f"Go on with the user's last request: {asked}", request.evidence)]
    return [Point(NEXT, ends_of(announced, _STEP_CHARS), reply.evidence)] if announced else []


def unanswered(spoken: Sequence[Point], turns: Sequence[Turn]) -> list[Point]:
    """What the assistant asked last, if nobody has spoken since."""
    if not (spoken and turns and spoken[-1].part == REPLY and turns[-1].role == "assistant"):
        return []
    return [Point(QUESTIONS, one, spoken[-1].evidence) for one in _questions(spoken[-1].text)]


def _questions(text: str) -> list[str]:
    return [one for one in map(str.strip, sentences(text)) if one.endswith(_QUESTION_MARKS)]


def _is_request(point: Point) -> bool:
    """A turn of one word, such as "thanks", is none."""
    return point.part == USER and len(content_terms(point.text)) > 1
