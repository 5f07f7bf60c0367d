"""The sentences that a speaker says in their own voice: no code, quotations, tables or pasted text."""

import re
from collections.abc import Iterator

from memsvc.text.budget import sentences

_FENCE = re.compile(r"`{3,}|~{3,}|\"\"\"")
_TAG = re.compile(r"<([A-Za-z][\w-]*)[^<>]*>")
_NOT_PROSE = re.compile(r"[>|#${\[]|//|\d{4}-\d\d-\d\d[T ]\d\d:|(?:INFO|WARN|WARNING|ERROR|DEBUG)\b")
_BULLET = re.compile(r"(?:[-*+•] |\d{1,2}(?:[.)] |、))(?:\[ \] )?")
# What follows such words was written by someone else.
_PASTES = re.compile(
    r"\b(?:translate|proofread|summari[sz]e|rewrite|review|wrote|says|said|sent|e-?mail|message|draft|text|article|log"
    r"|output|prompt|here(?:'s| is))\b[^:.]{0,60}:(?: |$)|^-{3,}"
    r"|(?:翻译|翻成|润色|改写|总结|写道|[他她]说|发来|邮件|原文|日志|草稿|如下)[^：。]{0,12}：",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"\"[^\"]{0,2000}\"|“[^“”]{0,2000}”|「[^「」]{0,2000}」|`[^`]{1,200}`|(?<!\w)'[^\n]{1,200}?'(?!\w)"
)
_ABBREVIATION = re.compile(r"\b(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e|approx|[A-Z])\. $")
_NO_APOSTROPHE = re.compile(r"\b((?:do|does|ca)n(?=t\b)|i(?=m\b)|(?:i|we)(?=ve\b))", re.IGNORECASE)
_HIDE_STOPS = str.maketrans(dict.fromkeys(".!?。！？；", "_"))


def unquoted(sentence: str) -> str:
    """What the rules read, since cues inside a quotation are not the speaker's."""
    return _NO_APOSTROPHE.sub(r"\1'", _QUOTATION.sub("X_", sentence.replace("’", "'")))


def prose_lines(text: str) -> Iterator[str]:
    closing, closed_tags = "", set(re.findall(r"</([\w-]+)", text))
    for raw in text.splitlines():
        line = " ".join(raw.replace("**", "").split())
        if closing:
            closing = "" if closing in line else closing
        elif opening := _FENCE.search(line) or _enclosing_tag(line, closed_tags):
            yield line[: opening.start()]
            closing = f"</{opening[1]}" if opening.lastindex else opening[0]
            closing = "" if closing in line[opening.end() :] else closing
        elif bullet := _BULLET.match(line):
            yield line[bullet.end() :]
        elif line and not _NOT_PROSE.match(line) and not raw.startswith(("    ", "\t")):
            yield line


def _enclosing_tag(line: str, closed_tags: set[str]) -> re.Match[str] | None:
    tag = _TAG.search(line)
    return tag if tag and tag[1] in closed_tags else None


def own_lines(text: str) -> Iterator[str]:
    """Nothing marks where pasted text ends, so the rest of the turn goes with it."""
    for line in prose_lines(text):
        if paste := _PASTES.search(line):
            yield from split_sentences(line[: paste.end()])[:-1]
            return
        if line.count('"') % 2 or line.count("“") != line.count("”"):
            return
        yield line


def split_sentences(line: str) -> list[str]:
    """Parts that join back into `line`. No quotation is cut."""
    parts, start, end = [], 0, 0
    for part in sentences(_QUOTATION.sub(lambda quotation: quotation[0].translate(_HIDE_STOPS), line)):
        end += len(part)
        if end == len(line) or not _ABBREVIATION.search(part[-9:]):
            parts.append(line[start:end])
            start = end
    return parts
