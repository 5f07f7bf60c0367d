"""A statement as a row of words, less the differences that do not change what it says."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

SELF, MY, IS, NOT = "<self>", "<my>", "<is>", "<not>"

_SELF_VERB = r"(?:\w+(?:s|ed)|will|can|chose|had|did|never|always|now|really|also|usually|still|went|got)\b"
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(?:[-*+] )?(?:(?:user|用户|decision|preference|fact|note|决定) ?: *)+", ""),
        (r"^(?:please )?(?:remember|note) that |^(?:fyi|btw|by the way)\b|^请?记住", ""),
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'(?:m|re)\b|(?:(?<=\bit)|(?<=he)|(?<=that)|(?<=here))'s\b", " is"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"\buser's\b", "my"),
        (rf"\buser (?={_SELF_VERB})", "we "),  # Not "the user table".
        (r"\b(?:no longer|never)\b", "not"),
        (r"\b(?:dislikes?|hates?)\b", "not like"),
        (r"\b(?:prefers?|preferred|loves?|enjoys?|(?:is|am|are) (?:fond|a (?:big )?fan) of)\b", "like"),
        (
            r"\b(?:chosen?|chooses?|picked|selected|(?:decided|settled) on|opted for|went with|decided to use)\b",
            "chose",
        ),
        (r"\b(?:rather than|instead of)\b", "over"),
        (r"\bresides?\b", "live"),
        (r"\bhas\b", "have"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?:我们?|用户)的", " my "),
        (r"我们?|用户(?![表名数量端组])", " we "),
        (r"讨厌", "不喜欢"),
        (r"喜欢|喜爱|偏好|偏爱|热爱", " like "),
        (r"决定(?:使用|采用|用)|选择了?|选用了?|选了", " chose "),
        (r"居住", "住"),
        (r"使用|采用", "用"),
        (r"不再|不要|从不|绝不|禁止|没有|[不没]", " not "),
        (r"非常|其实|目前|现在|比较(?= like)|(?<![目的])的(?!确)|[很更]|[了啊呀吧呢哦啦](?!\w)", ""),
        (r"是", " is "),
    )
]
_HAN = "\u3041-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W{_HAN}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0e7f])"
_TOKEN = re.compile(
    rf"[{_HAN}]|'s\b|(?:(?<!{_LETTER})(?:[-+−]{{1,2}}|[./~]{{1,3}}))?{_LETTER}+"
    rf"(?:(?:[./@]|://|(?<=\d)[-:,](?=\d)){_LETTER}+)*(?:[+#]+|-(?!\S))?|!=|[^\w\s.,;:!'\"“”‘()\[\]`*。、「」—–…\ufe0f-]"
)
_ROLES = {
    **dict.fromkeys(("i", "we"), SELF),
    **dict.fromkeys(("my", "our"), MY),
    **dict.fromkeys(("is", "am", "are", "was", "were", "be"), IS),
    **dict.fromkeys(("not", "no"), NOT),
}
_FILLER_WORDS = "a an the do does really very just actually basically definitely currently now also please still"
_FILLERS = frozenset(_FILLER_WORDS.split())
# Their past tense says that something is over, and their plural is another word.
_UNSTEMMED = frozenset(("lived", "worked", "owned", "liked", "used", "news", "https", "windows"))


@dataclass(frozen=True)
class Wording:
    tokens: tuple[str, ...]  # With the markers for the speaker and the copula.
    words: tuple[str, ...]  # Without them.
    spellings: frozenset[str]
    names: frozenset[str]  # Capitalised, so to be matched letter for letter.


@lru_cache(maxsize=20_000)
def wording(text: str) -> Wording:
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    found = _TOKEN.findall(text)
    tokens = []
    for position, word in enumerate(found):
        folded = word.casefold()
        is_label = position > 0 and (word == "A" or (folded in ("a", "i") and position == len(found) - 1))
        if is_label or re.fullmatch(r"[\d.]*[KMGT]b(?:ps)?", word):  # Plan A; megabits are not megabytes.
            tokens.append(word.upper() if is_label else word)
        elif folded not in _FILLERS:
            tokens.append(_ROLES.get(folded) or stem(folded))
    return Wording(
        tuple(tokens),
        tuple(token for token in tokens if token not in (SELF, MY, IS)),
        frozenset(word.casefold() for word in found),
        frozenset(word.casefold() for word in found[1:] if _is_name(word)),
    )


def stem(word: str) -> str:
    """Inflections only: the search stemmer would make "my manager is Bo" and "I manage Bo" one statement."""
    if len(word) <= 3 or not word.isalpha() or word in _UNSTEMMED:
        return word
    if word == "using":
        return "use"
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<![sui])s$", "", word)
    if (root := re.sub(r"(?:ing|(?<!e)ed)$", "", word)) != word and len(root) > 2:
        return re.sub(r"([bgmnpt])\1$", r"\1", root)
    return word.removesuffix("e") if len(word) > 3 else word


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def _is_name(word: str) -> bool:
    folded = word.casefold()
    return word.istitle() and folded not in _FILLERS and folded not in _ROLES and not folded.endswith(("day", "days"))
