"""Inline images and other encoded data, which mean nothing to a reader or a model."""

import hashlib
import re

_SHORTEST = 200  # characters; the longest common hash has 128
_HASH_WIDTHS = (56, 64, 96, 128)
_MOST_LISTED_HASHES = 20
_DIGIT = "[A-Za-z0-9+/_-]"  # of base64, in either alphabet
_LINE = rf"{_DIGIT}{{56,}}+"
_BREAK = r"(?:[ \t\r]*+\n[ \t>]*+|(?:\\r)?\\n)"  # Also in a quotation or a JSON string.
# A short last line must not be an ordinary word.
_LAST_LINE = rf"""(?:{_DIGIT}++(?=[=)"'])|(?=[A-Za-z]*+[\d+/]|{_DIGIT}{{20}}){_DIGIT}{{2,}}+(?=\r?\n|\\[rn]|\Z))"""
_MORE_LINES = rf"(?:(?:{_BREAK}{_LINE})++(?:{_BREAK}{_LAST_LINE})?)?={{0,2}}"
_BLOB = re.compile(
    rf"""(?<!{_DIGIT})(?:
        (?P<kept>https?://[^\s"'<>)]++|eyJ[\w-]++\.[\w.-]++)  # a URL, a JWT
      | data:(?P<media>[a-z]++)/[\w.+-]++(?:;[\w-]++=[\w-]++|;utf-?8)*+
        (?:;base64,(?:(?:{_DIGIT}|%[23][BDF]){{16,}}+|(?={_BREAK}{_LINE})){_MORE_LINES}|,[^\s")]{{100,}}+)
      | {_LINE}{_MORE_LINES}
    )""",
    re.ASCII | re.VERBOSE,
)
_HEX = re.compile("[0-9a-fA-F]+")


def without_blobs(text: str) -> str:
    """The same number of lines, with a placeholder such as `[image 3fa9c1]` for each blob."""
    return _BLOB.sub(_placeholder, text)


def _placeholder(match: re.Match[str]) -> str:
    if match["kept"]:
        return match[0]
    lines = re.split(_BREAK, match[0])
    if not match["media"] and not _is_encoded(lines):
        return match[0]
    # Without the hash, two entries that differ only in their image would count as repeats and be forgotten together.
    digest = hashlib.blake2b("".join(lines).encode("utf-8", "replace"), digest_size=3).hexdigest()
    return f"[{'image' if match['media'] == 'image' else 'data'} {digest}]" + "\n" * match[0].count("\n")


def _is_encoded(lines: list[str]) -> bool:
    data = "".join(lines)
    if len(data) < _SHORTEST or len(set(data)) < 10:
        return False
    if _HEX.fullmatch(data):
        return len(lines) > _MOST_LISTED_HASHES or len(lines[0]) not in _HASH_WIDTHS
    # Paths and long names have a separator every few letters; base64 has one in 32.
    return sum(map(data.count, "/_-")) < len(data) / 14
