"""Whether two statements say the same, or cannot both hold.

Losing a memory is worse than keeping a near repeat, so sameness needs proof in the words themselves.
"""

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

_LONGEST_COMPARED = 80  # Words. Beyond that a text is no single claim, and only its own order counts.


@dataclass(frozen=True)
class NormalForm:
    tokens: tuple[str, ...]  # With the markers for the speaker and the copula.
    words: tuple[str, ...]  # Without them.
    spellings: frozenset[str]
    names: frozenset[str]  # Capitalised, so to be matched letter for letter.


@lru_cache(maxsize=20_000)
def normal_form(text: str) -> NormalForm:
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
    return NormalForm(
        tuple(tokens),
        tuple(token for token in tokens if token not in (SELF, MY, IS)),
        frozenset(word.casefold() for word in found),
        frozenset(word.casefold() for word in found[1:] if _looks_like_a_name(word)),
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


def _looks_like_a_name(word: str) -> bool:
    folded = word.casefold()
    return word.istitle() and folded not in _FILLERS and folded not in _ROLES and not folded.endswith(("day", "days"))


_OPENS_A_PHRASE = stems(
    "in on at for from to with by during before after since until when if because every each last next"
)
_MOVES_ALONE = stems("today yesterday tomorrow always usually often sometimes daily weekly")
_OPPOSITES = {
    stem(word): stem(opposite)
    for word, opposite in re.findall(
        r"(\w+)/(\w+)",
        "off/on disabled/enabled false/true forbidden/allowed optional/required closed/open private/public "
        "after/before avoid/use without/with 关/开 后/前",
    )
}
_EMPHASIS = stems("always must should anymore ever 要 总")
_CALENDAR = stems(
    "monday tuesday wednesday thursday friday saturday sunday january february march april june july august september "
    "october november december noon midnight 周 点 月"
)
_ATTRIBUTES = stems(
    "name alias nickname favorite favourite default timezone zone address email phone birthday port version editor "
    "shell database db host region owner lead manager boss deadline budget limit timeout currency language branch url "
    "title role employer theme color colour model provider codename framework status office wife husband partner"
)
_ATTRIBUTES_ZH = re.compile(
    "名字|别名|默认|时区|地址|邮箱|电话|生日|端口|版本|编辑器|数据库|负责人|经理|老板|日期|预算|时间|代号|最like"
)
_ONE_OF_MANY = stems("friend colleague hobby son daughter sister brother kid cat dog")
# Relations that hold one value at a time, over the words of `normal_form`.
_RELATIONS = {
    "home": rf"liv in|{IS} (?:liv|bas|locat) in|(?<={SELF} )(?:hav )?(?:mov|relocat) to|住 在|搬 [到去](?: 了)?",
    "employer": rf"(?:{IS} )?work (?:at|for)|就 职 于",
    "name": rf"{IS} (?:call|nam)|叫",
    "is": rf"(?:(?:{IS}|hav|got) )?(?:mov|chang|reschedul|set|bump|rais|push)(?: from \S+)? to|{IS}|=|改 [到为成]",
    "host": rf"(?:{IS} )?(?:run|listen|host) (?:on|in|at)|(?:运 行|部 署|跑) 在",
    "currency": r"(?:bill|invoic|charg) in",
    "tool": rf"(?:{IS} )?use|chos|(?:switch|migrat)(?: from \S+)? to|(?:改 )?用",
    "amount": r"cost|tak|expir|start|begin|end|clos|open|last|hav|run|在|保 留",
}
_RELATION = re.compile(" (?:" + "|".join(f"(?P<{name}>{rule})" for name, rule in _RELATIONS.items()) + ") ")
_PURPOSE = re.compile(r" (?:for|as|做|作 为) ")
_REASON = re.compile(r" (?:becaus|sinc|因 为) .*")


@dataclass(frozen=True)
class _Claim:
    topic: tuple[str, ...]  # The relation, its subject and what it is for.
    value: tuple[str, ...]
    is_exclusive: bool  # Otherwise only another number or day conflicts with it.


def says_the_same(a: str, b: str) -> bool:
    first, second = normal_form(a), normal_form(b)
    if not first.words:
        return a.strip() == b.strip()
    return (
        _in_equal_order(first.words, second.words)
        and first.names <= second.spellings
        and second.names <= first.spellings
    )


def seems_to_contradict(a: str, b: str) -> bool:
    first, second = normal_form(a).words, normal_form(b).words
    if max(len(first), len(second)) > _LONGEST_COMPARED or _in_equal_order(first, second):
        return False
    (one, one_denies), (other, other_denies) = _polarity(a), _polarity(b)
    if one and _in_equal_order(one, other):
        return one_denies != other_denies
    return _swaps_a_ranking(first, second) or _values_differ(_claim(a), _claim(b))


def _in_equal_order(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    if a == b:
        return True
    if len(a) != len(b) or len(a) > _LONGEST_COMPARED or set(a) != set(b):
        return False
    shared = next(position for position in range(len(a)) if a[position] != b[position])
    for start in {0, shared}:
        for cut in range(start + 1, len(a)):
            left, right = a[start:cut], a[cut:]
            if right + left == b[start:] and _may_change_places(left, right, is_whole=not start):
                return True
    return any(word in _MOVES_ALONE and _less(a, word) == _less(b, word) for word in {a[0], a[-1], b[0], b[-1]})


def _may_change_places(left: tuple[str, ...], right: tuple[str, ...], *, is_whole: bool) -> bool:
    """Only a phrase that brings its own preposition keeps its role wherever it stands."""
    phrases = [len(part) > 1 and part[0] in _OPENS_A_PHRASE for part in (left, right)]
    return any(phrases) if is_whole else all(phrases)


def _less(words: tuple[str, ...], word: str) -> tuple[str, ...]:
    # With two clauses, the word could have moved from one to the other.
    return words if {"and", "but", NOT} & set(words) else tuple(other for other in words if other != word)


@lru_cache(maxsize=20_000)
def _polarity(text: str) -> tuple[tuple[str, ...], bool]:
    """The words as if they were affirmed, and whether they are denied."""
    words = _REASON.sub("", " ".join(normal_form(text).words)).split()
    denials = sum(word == NOT or word in _OPPOSITES for word in words)
    return tuple(
        _OPPOSITES.get(word, word) for word in words if word != NOT and word not in _EMPHASIS
    ), denials % 2 == 1


def _swaps_a_ranking(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    return len(a) == len(b) and any(
        link in a and sorted(a) == sorted(b) and set(a[a.index(link) :]) != set(b[b.index(link) :])
        for link in ("over", "than", "比")
    )


@lru_cache(maxsize=20_000)
def _claim(text: str) -> _Claim | None:
    said = normal_form(text)
    line = _REASON.sub("", f" {' '.join(said.tokens)}")
    if NOT in said.tokens or not (relation := _RELATION.search(line)):
        return None
    kind = relation.lastgroup or ""
    before = line[: relation.start()].split()
    subject = [word for word in before if word not in (SELF, MY, "'s")]
    value, *purpose = _PURPOSE.split(line[relation.end() :], maxsplit=1)
    if kind == "is":
        names_attribute = _ATTRIBUTES.intersection(subject) or _ATTRIBUTES_ZH.search("".join(subject))
        # "Default branch is main" gives a value; "the database is slow" only describes.
        describes = re.search(r"(?:^| )(?:slow|fast|down|up|big|small|broken|good|great|bad|busy|too|on|in)\b", value)
        is_exclusive = bool(names_attribute) and not describes and not _ONE_OF_MANY.intersection(subject[-1:])
    else:
        is_exclusive = kind != "amount" and (kind != "tool" or bool(purpose or subject))
    return _Claim((kind, *subject, "|", *purpose), tuple(value.split()), is_exclusive)


def _values_differ(a: _Claim | None, b: _Claim | None) -> bool:
    if a is None or b is None or a.topic != b.topic:
        return False
    one, other = (set(claim.value) - {"at", "on", "in"} for claim in (a, b))
    if one <= other or other <= one:  # One only says more.
        return False
    is_figure = [word in _CALENDAR or any(map(str.isdigit, word)) for word in one ^ other]
    return (a.is_exclusive and b.is_exclusive) or all(is_figure)
