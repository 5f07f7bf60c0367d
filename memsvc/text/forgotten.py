"""The placeholder that stands where words were forgotten, and the clauses that it may take the place of."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

FORGOTTEN = "[forgotten]"

Span = tuple[int, int]

_LINE_END = re.compile(r"\n")
_JSON_LINE_END = re.compile(r"\n|(?<!\\)\\++n")
_MARKS = re.compile(r"[\s>]*+(?:(?:[-*+]|\d{1,3}[.)]|#{1,6}) ++(?:\[[ xX-]\] )?|[•●▪◦] ?|\d{1,3}、 ?)?")
_CJK = "[\u3041-\u30ff\u3400-\u9fff]"
_BREAK = re.compile(
    rf"""(?P<stop>(?<![.!?])(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)(?<!\bProf)(?<!\be\.g)(?<!\bi\.e)
          (?!(?<=\b[^\W\d]\.[^\W\d])\.\s[a-zß-ÿа-я]) [.!?]++["'”’»)\]*_]*+(?=\s|{_CJK}) | [。！？।؟]++[”’」』）]*+)
      | [,،](?=\s\**[^\W\d]\w*(?:\ \w+)?\**:\**\s) | (?<=[\u3041-\u309f])、
      | (?P<comma>[,،](?=\s)(?<!{_CJK},)|、)
      | [，；] | [;؛](?=\s) | (?<={_CJK})[,;] | [,;](?={_CJK}) | \s[|·](?=\s) | \[forgotten\]""",
    re.VERBOSE,
)
# With fewer words on either side, a comma sets off a name or an item, and not a clause.
_CLAUSE_WORDS = 3
# Three or more short items after a label, which is no speaker. Each is a fact of its own.
_WORD = r"[^\s,،;:]+"
_LIST = re.compile(
    rf"(?<!user)(?<!assistant):\** +(?:{_WORD}(?: {_WORD})?[,،] ){{2,}}"
    rf"{_WORD}(?: {_WORD}){{0,2}}(?=\s*$|;|(?<=\.) | [|·])"
    r"|(?<!用户)(?<!助手)：\**(?:\w{1,8}、){2,}",
    re.IGNORECASE,
)


def is_all_forgotten(text: str) -> bool:
    return FORGOTTEN in text and not any(map(str.isalnum, text.replace(FORGOTTEN, "")))


def clauses(text: str) -> Iterator[Span]:
    """Each sentence or clause of each line, less the marks of lists and quotations. A table's row is one clause."""
    ends = (_JSON_LINE_END if '"' in text else _LINE_END).finditer(text)
    for (_, start), (stop, _) in pairwise([(0, 0), *(end.span() for end in ends), (len(text), 0)]):
        start = marks.end() if (marks := _MARKS.match(text, start, stop)) else start
        for first, last in [(start, stop)] if text.startswith("|", start) else _divided(text, start, stop):
            if any(map(str.isalnum, part := text[first:last])):
                yield last - len(part.lstrip()), first + len(part.rstrip())


def _divided(text: str, start: int, stop: int) -> Iterator[Span]:
    breaks = list(_BREAK.finditer(text, start, stop))
    edges = [start, *(one.end() for one in breaks), stop]
    words = [len(text[first:last].split()) for first, last in pairwise(edges)]
    listed = {at for found in _LIST.finditer(text, start, stop) for at in range(*found.span())}
    for number, one in enumerate(breaks):
        if not one["comma"] or one.start() in listed or min(words[number : number + 2]) >= _CLAUSE_WORDS:
            yield start, one.end() if one["stop"] else one.start()
            start = one.end()
    yield start, stop


def blotted(text: str, spans: Iterable[Span]) -> str:
    """With the placeholder for each span."""
    pieces, done = [], 0
    for start, stop in sorted(spans):
        pieces += [text[done:start], FORGOTTEN] if start >= done else []
        done = max(done, stop)
    return "".join(pieces) + text[done:]
