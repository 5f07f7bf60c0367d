"""Bytes to text, for files as people really save them."""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

_UNICODE = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
# Among all the encodings that chardet knows, a short note is too often taken for a rare one.
_LEGACY = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp1251", "cp1252")
_FIX = "save it as UTF-8, or set fallback_encoding"
_ODD_SPACE = re.compile("[\xa0\u2007\u202f\u3000]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_NULS = re.compile("\0+")


class UndecodableError(ValueError):
    """The bytes are not text in any encoding that was tried."""


class Decoded(NamedTuple):
    text: str
    encoding: str
    mark: bytes = b""
    warning: str | None = None


def decode(data: bytes, fallback: str | None = None) -> Decoded:
    """Decode a file. If the encoding had to be guessed, a warning names the guess."""
    for encoding in _UNICODE:
        if data.startswith(mark := "\ufeff".encode(encoding)):
            return _decode_known(data[len(mark) :], encoding, mark)
    if _is_utf8(data):
        return _decode_known(data, "utf-8", b"")
    has_nuls = b"\0" in data
    name = fallback if fallback and not has_nuls else _guess(data)
    with suppress(UnicodeDecodeError):
        if name and not (has_nuls and _CONTROL.search(data.decode(name))):
            warning = None if name == fallback else f"not UTF-8, read as {name}; if that is wrong, {_FIX}"
            return Decoded(data.decode(name), name, warning=warning)
    if has_nuls:
        raise UndecodableError("holds NUL bytes, so it is binary or damaged; save it as UTF-8 text")
    raise UndecodableError(f"neither UTF-8 nor {name or 'a known encoding'}; {_FIX}")


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them. str.splitlines would also break at form feeds and U+2028."""
    lines = re.split(r"(?<!\r)\r*+\n|\r", text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def composed(name: str) -> str:
    """A Mac may store "é" as two characters, where a keyboard gives one."""
    return unicodedata.normalize("NFC", name)


def with_plain_spaces(line: str) -> str:
    """Text pasted from a web page or a word processor has spaces that Markdown does not know."""
    return _ODD_SPACE.sub(" ", line)


def without_surrogates(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _guess(data: bytes) -> str | None:
    if b"\0" in data:  # UTF-16 has one beside each ASCII letter. chardet often takes the wrong byte order.
        even, odd = data[::2].count(0), data[1::2].count(0)
        return None if max(even, odd) < len(data) / 40 else "utf-16-be" if even > odd else "utf-16-le"
    import chardet

    # ASCII lines say nothing of the encoding, and many of them would outvote a few Chinese ones.
    sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    return chardet.detect(sample, include_encodings=_LEGACY, compat_names=False)["encoding"]


def _is_utf8(data: bytes) -> bool:
    """Also with the torn character or the run of NULs that a crash leaves, for which chardet misreads a whole file."""
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    if "\0" in text:
        spaced, runs = _NULS.subn(" ", text)
        return not (broken or _CONTROL.search(spaced)) and len(spaced) >= 4 * (runs + 1)
    return not broken or len(text) - len(text.encode("ascii", "ignore")) >= 5 * broken


def _decode_known(data: bytes, encoding: str, mark: bytes) -> Decoded:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        warning = f"line {line} has bytes that are not {encoding}, shown as \ufffd; retype them"
        return Decoded(data.decode(encoding, "replace"), encoding, mark, warning)
    if "\0" not in text:
        return Decoded(text, encoding, mark)
    line = text.partition("\0")[0].count("\n") + 1
    warning = f"line {line} has NUL bytes, read as a space; check it for damage"
    return Decoded(_NULS.sub(" ", text), encoding, mark, warning)
