"""Counts that cost no memory. Parsed, a tiny line or JSON value takes many times its bytes."""

import re
from itertools import islice

_JSON_VALUE = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?|[\[{]|[^\s"\[\]{},:]++')


def has_more_lines(text: str, most: int) -> bool:
    ends = text.count("\n")
    if "\r" in text:
        ends += text.count("\r") - text.count("\r\n") - text.count("\r\r\n")
    return ends + (not text.endswith(("\n", "\r"))) > most


def has_more_values(text: str, most: int) -> bool:
    """Of JSON or JSON Lines. A key counts as a value."""
    if len(text) <= most or sum(map(text.count, ",:[{\r\n")) < most:
        return False
    return next(islice(_JSON_VALUE.finditer(text), most, None), None) is not None
