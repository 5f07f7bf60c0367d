"""Whether two texts are the same, whatever their case, spacing, emphasis and final stop."""

import re
import unicodedata
from functools import lru_cache

from memsvc.text.terms import UNSPACED

_SPELLINGS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "`": ""})
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s,;:!.。{UNSPACED}]+(?:(?:\.|(?<=\d)[,:](?=\d))[^\s,;:!.。{UNSPACED}]+)*|\S")
_CASE_MATTERS = re.compile(r"\d*(?:[KMGT]b(?:ps)?|m[WA]h?)|.*[/_].*")  # Megabits are not megabytes; paths are exact.


@lru_cache(maxsize=20_000)
def wording(text: str) -> str:
    """Equal for two texts that are the same. Every word, sign and symbol counts."""
    return " ".join(word if _CASE_MATTERS.fullmatch(word) else word.casefold() for word in words_and_signs(text))


def words_and_signs(text: str) -> list[str]:
    """In their own case. In a script without spaces, each character is one."""
    plain = unicodedata.normalize("NFKC", text).translate(_SPELLINGS).replace("**", "").rstrip(" \t\r\n.!。")
    return _TOKEN.findall(plain)
