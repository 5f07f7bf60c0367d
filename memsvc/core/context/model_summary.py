"""A summary that a language model writes: the prompt, and the points of its reply that the turns bear out."""

import json
from collections.abc import Callable, Sequence
from string import Template

from memsvc.core.context.summary_points import (
    CONSTRAINTS,
    DECISIONS,
    FACTS,
    GOAL,
    NEXT,
    QUESTIONS,
    TASKS,
    USER,
    Point,
    one_line,
)
from memsvc.core.jobs.job import instructions
from memsvc.errors import ModelError
from memsvc.models.language_model import json_in, unexpected
from memsvc.text.budget import count_tokens, outer_sentences
from memsvc.text.grounding import is_grounded

_PROMPT_TOKENS = 24_000
_TURN_TOKENS = 800
_OLD_TURN_TOKENS = 150
_POINT_CHARS = 1000
_PARTS = {
    "goal": GOAL,
    "next_step": NEXT,
    "constraints": CONSTRAINTS,
    "decisions": DECISIONS,
    "facts": FACTS,
    "open_tasks": TASKS,
    "open_questions": QUESTIONS,
}


def written_by(model: Callable[[str], str], points: Sequence[Point], budget: int) -> tuple[list[Point], int]:
    """The model's points, and how many more were not borne out. Raises ModelError if none is of use."""
    lines = _lines(points)
    answer = model(Template(instructions("summary")).substitute(budget=budget, turns="\n".join(lines.values())))
    reply = json_in(answer)
    if not isinstance(reply, dict) or not reply.keys() & _PARTS.keys():
        raise unexpected(answer)
    shown = {str(number): points[number - 1] for number in lines}
    evidence = "\n".join(point.text for point in shown.values())
    written, refused = [], 0
    for key, part in _PARTS.items():
        listed = reply.get(key) or []
        for given in listed if isinstance(listed, list) else [listed]:
            text, cited = _text_and_citation(given, shown)
            if text and cited and is_grounded(text, evidence):
                written.append(Point(part, text, cited.evidence))
            else:
                refused += 1
    if not written:
        raise ModelError("The language model gave no point that the conversation bears out. Check the model.")
    return list(dict.fromkeys(written)), refused


def _lines(points: Sequence[Point]) -> dict[int, str]:
    """By turn number: earlier summaries, then the newest turns, and last the user's older ones, cut short."""
    lines: dict[int, str] = {}
    left = _PROMPT_TOKENS
    for number, point in sorted(enumerate(points, 1), key=lambda pair: (not pair[1].is_carried, -pair[0])):
        is_old = left < _PROMPT_TOKENS / 3
        if is_old and point.part != USER and not point.is_carried:
            continue
        most = _OLD_TURN_TOKENS if is_old else _TURN_TOKENS
        text = outer_sentences(point.text, most, most // 2)
        speaker = "user" if point.part == USER else "assistant"
        fields = {"role": speaker} if point.is_spoken else {"section": point.part}
        marks = {"earlier_summary": True} if point.is_carried else {}
        line = json.dumps({"turn": number, **marks, **fields, "text": text}, ensure_ascii=False)
        line = line.replace("</turns", "<\\/turns")
        if (left := left - count_tokens(line)) < 0:
            break
        lines[number] = line
    return dict(sorted(lines.items()))


def _text_and_citation(given: object, shown: dict[str, Point]) -> tuple[str, Point | None]:
    """Of several turns, the one cited last stands for all."""
    if not isinstance(given, dict) or not isinstance(text := given.get("text"), str) or len(text) > _POINT_CHARS:
        return "", None
    numbers = given.get("turns")
    cited = [shown[key] for key in map(str, numbers if isinstance(numbers, list) else [numbers]) if key in shown]
    return one_line(text), cited[-1] if cited else None
