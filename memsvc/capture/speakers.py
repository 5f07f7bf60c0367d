"""Says who is speaking, so that "I" still means someone in a note."""

import re

from memsvc.capture.prose import language_of
from memsvc.capture.turns import Turn

_NAMED = re.compile(r"([A-Z][a-z'-]{1,20}(?: [A-Z][a-z'-]{1,20})?): +|([\u4e00-\u9fff]{2,3})：")
_LABEL = re.compile(
    r"(?i)\b(?:note|update|decision|decided|agreed|todo|task|reminder|remember|lesson|learned|rule|fact|preference|fix"
    r"|cause|problem|issue|bug|error|warning|question|answer|context|background|correction|important|also|btw|fyi|ps"
    r"|summary|status|result|plan|next|remaining|pending|takeaway|gotcha|tip|edit|done|ok|okay|yes|no|translate|final"
    r"|verdict|settled|finding|example|output|draft|reason|culprit|goal|deadline|budget|again|actually|found|open)s?\b"
    r"|记|注意|决定|待办|结论|原因|根因|教训|经验|问题|提醒|更新|补充|备注|背景|总结|翻译|另外|对了|规|要求|更正|下一步|剩|还|说"
)


def named_speaker(turn: Turn) -> tuple[str, str]:
    """The prefix that the host or the text itself gives the speaker, if any, and the words after it."""
    text = turn.text.strip()
    if (named := _NAMED.match(text)) and not _LABEL.search(named[0]) and turn.name in (None, named[1] or named[2]):
        return named[0], text[named.end() :]
    name = " ".join((turn.name or "").split())[:40]
    return (f"{name}: " if name else ""), text


def attributed(text: str, turn: Turn, name: str, *, always: bool = False) -> str:
    cues = language_of(text)
    if not (name or always or cues.speaker.search(text)):
        return text
    return (name or (cues.user if turn.role == "user" else cues.assistant)) + text
