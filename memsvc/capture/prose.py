"""The sentences that a speaker says in their own voice: no code, quotations, tables or headings."""

import re
from collections.abc import Iterator

from memsvc.capture.cues import Cues
from memsvc.capture.cues_en import ENGLISH
from memsvc.capture.cues_zh import CHINESE
from memsvc.text.budget import sentences

LONGEST_STATEMENT = 500
_FENCE = re.compile(r"`{3,}|~{3,}|\"\"\"")
_NOT_PROSE = re.compile(r"[>|#$<{]|\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b")
_BULLET = re.compile(r"(?:[-*+•] |\d{1,2}(?:[.)] |、))(?:\[ \] )?")
# What follows such a line was written by someone else.
_PASTES = re.compile(
    r"\b(?:translate|proofread|summari[sz]e|rewrite|reword|wrote|says|said|e-?mail|message|draft|text|article|log"
    r"|output|error)\b[^:]{0,40}: "
    r"|(?:翻译|翻成|润色|改写|总结|写道|(?<![你便话来])说|邮件|原文|日志|草稿)[^：]{0,12}：",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r"\"[^\"]{0,2000}\"|“[^“”]{0,2000}”|「[^「」]{0,2000}」")
_ABBREVIATION = re.compile(r"\b(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e|approx|[A-Z])\. $")
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_STOPS = ".!?。！？；"
_NO_APOSTROPHE = re.compile(
    r"\b((?:do|does|did|is|are|was|has|have|should|could|would|ca|wo)n(?=t\b)|i(?=m\b)|(?:i|we|they)(?=ve\b)"
    r"|(?:s?he|that|there)(?=s\b)|they(?=re\b))",
    re.IGNORECASE,
)
_HIDE = str.maketrans(_STOPS, "_" * len(_STOPS))


def language_of(text: str) -> Cues:
    return CHINESE if len(_HAN.findall(text)) > len(_LATIN_WORD.findall(text)) else ENGLISH


def unquoted(sentence: str) -> str:
    """What the rules read: cues inside a quotation are not the speaker's."""
    return _NO_APOSTROPHE.sub(r"\1'", _QUOTATION.sub("_", sentence).replace("’", "'"))


def joined(first: str, second: str) -> str:
    if first[-1] in "。！？；":
        return first + second
    if first[-1] in ".!?:":
        return f"{first} {second}"
    return f"{first}. {second}" if first[-1].isascii() else f"{first}。{second}"


def own_sentences(text: str) -> Iterator[str]:
    """A list item comes with the short label above it, which says what the list is."""
    label = ""
    for line in _own_lines(text):
        bullet = _BULLET.match(line)
        if not bullet:
            label = line if line.endswith((":", "：")) and len(line) <= 40 else ""
        if bullet or not label:
            for position, sentence in enumerate(_split(line[bullet.end() :] if bullet else line)):
                if len(sentence) <= LONGEST_STATEMENT:
                    yield f"{label} {sentence}" if label and not position else sentence


def _own_lines(text: str) -> Iterator[str]:
    fence = ""
    for raw in text.splitlines():
        line = " ".join(raw.replace("**", "").split())
        if fence:
            fence = "" if line.startswith(fence) or line.endswith(fence) else fence
        elif opening := _FENCE.search(line):
            yield line[: opening.start()]
            fence = "" if opening[0] in line[opening.end() :] else opening[0]
        elif (paste := _PASTES.search(line + " ")) and not re.search(
            "(?i:cause|lesson|rule|todo|坑|原因|教训)", line[: paste.end()]
        ):
            yield line[: paste.end()].rstrip(": ：")
            if paste.end() >= len(line):
                return
        elif line and not _NOT_PROSE.match(line) and not (raw.startswith(("    ", "\t")) and not _BULLET.match(line)):
            yield line


def _split(line: str) -> Iterator[str]:
    start = end = 0
    for part in sentences(_QUOTATION.sub(lambda quotation: quotation[0].translate(_HIDE), line)):
        end += len(part)
        if end == len(line) or not _ABBREVIATION.search(part[-9:]):
            yield line[start:end].strip()
            start = end
