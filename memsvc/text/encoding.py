"""Bytes to text, for files as people really save them."""

import codecs
import re
import unicodedata
from typing import NamedTuple

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_FIX = "save it as UTF-8, or set fallback_encoding"
_ODD_SPACE = re.compile("[\xa0\u2007\u202f\u3000]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_UTF16 = ("utf-16-le", "utf-16-be")
# Among all the encodings that chardet knows, a short note is too often taken for a rare one.
_LEGACY = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp1251", "cp1252")


class UndecodableError(ValueError):
    """The bytes are not text in any encoding that was tried."""


class Decoded(NamedTuple):
    text: str
    encoding: str
    mark: bytes = b""
    warning: str | None = None


def decode(data: bytes, fallback: str | None = None) -> Decoded:
    """Decode a file. If the encoding had to be guessed, a warning names the guess."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return _decode_known(data[len(mark) :], encoding, mark)
    if b"\0" in data:
        return _decode_stray_nuls(data) or _decode_unmarked_utf16(data)
    if _is_mostly_utf8(data):
        return _decode_known(data, "utf-8", b"")
    if fallback:
        if (text := _attempt(data, fallback)) is None:
            raise UndecodableError(f"neither UTF-8 nor {fallback}; save it as UTF-8")
        return Decoded(text, fallback)
    return _decode_legacy(data)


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


def _decode_known(data: bytes, encoding: str, mark: bytes) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        warning = f"line {line} has bytes that are not {encoding}, shown as \ufffd; retype them"
        return Decoded(data.decode(encoding, "replace"), encoding, mark, warning)


def _decode_stray_nuls(data: bytes) -> Decoded | None:
    """UTF-8 with a few runs of NULs, as a crash or pasted output leaves. UTF-16 has one beside each ASCII letter."""
    parts = re.split(rb"\0+", data)
    text = _attempt(b" ".join(parts), "utf-8")
    if text is None or _CONTROL.search(text) or len(text) < 4 * len(parts):
        return None
    line = parts[0].count(b"\n") + 1
    return Decoded(text, "utf-8", warning=f"line {line} has NUL bytes, read as a space; check it for damage")


def _decode_unmarked_utf16(data: bytes) -> Decoded:
    """Not left to chardet, which fails on some plain UTF-16 files."""
    readings = [_guessed(text, name, "save it as UTF-8") for name in _UTF16 if (text := _attempt(data, name))]
    # In the right byte order the spaces, line ends and Markdown marks are ASCII.
    best = max(readings, key=lambda reading: _ascii_count(reading.text), default=None)
    if best is None or _CONTROL.search(best.text) or _ascii_count(best.text) < len(best.text) / 20:
        raise UndecodableError("holds NUL bytes, so it is binary or damaged; save it as UTF-8 text")
    return best


def _decode_legacy(data: bytes) -> Decoded:
    import chardet

    # ASCII lines say nothing of the encoding, and many of them would outvote a few Chinese ones.
    sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    name = chardet.detect(sample, include_encodings=_LEGACY, compat_names=False)["encoding"]
    if name is None or (text := _attempt(data, name)) is None:
        raise UndecodableError(f"not UTF-8, and its encoding cannot be told; {_FIX}")
    return _guessed(text, name, _FIX)


def _guessed(text: str, encoding: str, fix: str) -> Decoded:
    return Decoded(text, encoding, warning=f"not UTF-8, read as {encoding}; if that is wrong, {fix}")


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _ascii_count(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def _is_mostly_utf8(data: bytes) -> bool:
    if _attempt(data, "utf-8") is not None:
        return True
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    return len(text) - _ascii_count(text) - broken >= 4 * broken


def without_surrogates(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
