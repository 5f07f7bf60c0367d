"""Reading through JSON's escapes, however often a text has been encoded."""

import re

_ESCAPE = re.compile(
    r"(?<!\\)\\++(?:u([dD][89abAB][\da-fA-F]{2})\\++u([dD][c-fC-F][\da-fA-F]{2})|u([\da-fA-F]{4})|([nrtf\"/]))"
)
_PLAIN = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def offsets(text: str) -> list[int]:
    """Where each character of `unescaped(text)` starts in `text`, and where the last one ends."""
    starts: list[int] = []
    done = 0
    for escape in _ESCAPE.finditer(text):
        starts += range(done, escape.start() + 1)
        done = escape.end()
    return [*starts, *range(done, len(text) + 1)]


def _character(escape: re.Match[str]) -> str:
    high, low, code, letter = escape.groups()
    if high:
        return bytes.fromhex(high + low).decode("utf-16-be")
    return chr(int(code, 16)) if code else _PLAIN.get(letter, letter)
