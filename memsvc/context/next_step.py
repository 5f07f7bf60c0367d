"""What a conversation set out to do and what it leaves open, as far as its shape tells without a model."""

import re
from collections.abc import Sequence

from memsvc.capture.turns import Turn
from memsvc.context.points import HEADING, NEXT, QUESTION_MARKS, QUESTIONS, REPLY, USER, Point, one_line
from memsvc.text.budget import count_tokens, ends_of, sentences
from memsvc.text.terms import content_terms

_GOAL_TOKENS = 120
_STEP_CHARS = 300
_ACKNOWLEDGEMENT_TERMS = 3
# The future tense. A short reply may as well say that the work is done.
_ANNOUNCES = re.compile(
    r"\bI(?:['’]ll| will(?! not)|['’]m going to)\b|\blet me (?!know)|\bnext step\b|^next[,:]"
    r"|^(?:starting|working on|on it|will do)\b|下一步|接下来|我来|我先|这就|马上|正在",
    re.IGNORECASE,
)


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
