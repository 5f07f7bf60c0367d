"""Whether a model's sentence rests on what was said. It may reword freely, but not bring in a name or a number."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from memsvc.text.periods.world import language_data
from memsvc.text.terms import STOP_WORDS, UNSPACED

_LEAST_SHARE = 0.3  # Where a script has no capitals, little but this shows that a sentence is made up.
_STEM = 4  # letters
_CASED = ("en", "de", "fr", "es", "pt", "it", "nl", "sv", "ru")
_LANGUAGES = (*_CASED, "tr", "id", "vi", "zh", "ja", "ko", "ar", "he", "hi", "th")
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"

_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963])"
_WORD = re.compile(rf"{_LETTER}+")
_CHARACTER = re.compile(f"(?![\u3041-\u309f的了是在和])[{UNSPACED}]")  # less particles and endings
# A note adds these to say who spoke and what kind of thing was said.
_FRAMING = re.compile(
    r"\b(?:(?:user|assistant|prefer|decid|decision|chose|agreed|want|need|todo|task|lesson|root cause|(?:be)?nutzer"
    r"|anwender|assistent|asistente|utilis?at(?:eu|o)r|utilizador|utilisatrice|usu[aá]ri|utent|gebruiker|användar"
    r"|użytkowni|kullanıcı|pengguna|người dùng|пользовател|користувач|ассистент|χρήστ)\w{0,5})\b"
    "|用[户戶]|使用者|助手|偏好|决定|待办|需要|要求|希望|ユーザー?|アシスタント|사용자.?|المستخدم|המשתמש|उपयोगकर्ता|ผู้ใช้",
    re.IGNORECASE,
)
# The first word of a sentence has a capital anyway, so it is a name only if it acts like one.
_ACTS = re.compile(r"['’]s\b| (?:is|was|has|had|will|ist|hat|est|es|è|é|lives|works|[a-z]+(?:s|ed) (?:the|an?))\b")
_COMMON_WORD = re.compile(r".*(?:[^s]s|ing|ed|ion|ment|ly|ity|[ae]nce|one|body)|.{1,2}|ell[ae]|sie|est[aeo]")
# German gives every noun a capital. A common one has an article, or one of these endings.
_GERMAN = re.compile(r"\b(?:der|das|dem|und|ist|eine[mnrs]?|nutzer\w*|benutzer\w*|für|nicht|wird|sind)\b", re.I)
_ARTICLE = re.compile(
    r"\b(?i:d(?:e[mnrs]|ie|as)|(?:[ks]?ein|ihr|jed)(?:e[mnrs]?)?|[ai]m|zu[mr]|als) (?:[a-zäöüß]+e[mnrs]? )?$"
)
_GERMAN_NOUN = re.compile(r".{3,}(?:ung|heit|keit|schaft|ion|tät|nis|ie|ort|tag)(?:e?n|e)?")
# Without capitals, a name shows by what leads to it, by a family name, or by katakana.
_CASELESS_NAME = re.compile(
    r"(?:叫做?|名为|名字是|姓|住在|位于|来自|搬到|就职于|出生[于在])([\u4e00-\u9fff]{1,2})"
    r"|在([\u4e00-\u9fff]{2})\w{0,4}(?:工作|上班|上学)"
    r"|([王李刘陈杨赵吴朱郭徐郑宋韩冯邓曹彭蔡潘袁]"
    r"|(?<![\d一二两三几每这那主紧])张|小[^\W时组孩心学说于型的])"
    r"|([\u30a1-\u30fc]{2,})|([\u4e00-\u9fff]{2})(?:さん|に住|在住)"
    r"|(?:이름은 ([가-힣]{2}))|([가-힣]{2})에 (?:산|살|거주)"
    r"|(?:اسمه?ا?|[يت]دعى|ששמ[וה]|בשם|नाम) (\S+)"
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[,.' ](?=\d{3}(?!\d))")
_SCALES = {"k": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "w": 1e4, "m": 1e6, "million": 1e6, "mio": 1e6, "亿": 1e8}
_SCALED = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_SCALES)})(?![a-z])")
_OTHER_WORDS = {1: "once|an?", 2: "twice|both|couple|俩", 12: "dozen|noon|midnight", 30: "half|halb|media|demie|半"}
_CLOCK = re.compile(r"(?<![\d.:])([01]?\d|2[0-3])(?:[:.h]([0-5]\d)(?!\d)| ?(?:[ap]\.?m\b|uhr|h\b|[点時]))", re.I)
_ISO_DATE = re.compile(r"\b\d{4}-(\d\d)-\d\d\b")


@dataclass(frozen=True)
class _Source:
    text: str  # folded
    words: frozenset[str]
    numbers: frozenset[float]
    calendar: frozenset[str]  # the months and weekdays that it names, in English
    has_open_date: bool  # it says "tomorrow" or the like, and not which day that is


def is_grounded(text: str, source_text: str, least_share: float = _LEAST_SHARE) -> bool:
    """Every name and number of `text` is in `source_text` in some form, and so are some of its other words."""
    source, text = _read(source_text), unicodedata.normalize("NFKC", text)
    if source.has_open_date:
        text = _dates().sub(" ", text)
    return (
        all(_has_number(source, number) for number in _numbers(_without_known_times(text, source)))
        and all(_has_word(source, name) for name in _names(text))
        and supported_share(text, source_text) >= least_share
    )


def supported_share(text: str, source_text: str) -> float:
    """The share of the text's words, or of its characters where there are no spaces, that the source holds."""
    source, text = _read(source_text), _FRAMING.sub(" ", unicodedata.normalize("NFKC", text))
    words = [word for word in _WORD.findall(text) if word.lower() not in STOP_WORDS]
    held = [_has_word(source, word) for word in words if len(word) >= _STEM or _folded(word) in source.words]
    held += [_folded(character) in source.text for character in _CHARACTER.findall(text)]
    held += [True for _ in _NUMBER.findall(text)]  # These have a check of their own.
    return sum(held) / max(len(held), 1)


@lru_cache(maxsize=4)
def _read(source_text: str) -> _Source:
    text = _folded(source_text)
    words = frozenset(_WORD.findall(text))
    numbers = {float(part) for number in _NUMBER.findall(text) for part in re.split("[.,]", number)} | _numbers(text)
    numbers |= {float(number) * _SCALES[scale] for number, scale in _SCALED.findall(text)}
    months = _MONTHS.split()
    calendar = {name for word in words for name in _calendar().get(word, ())}
    numbers |= {months.index(name) + 1 for name in calendar if name in months}
    calendar |= {name for month in _ISO_DATE.findall(text) for name in months[int(month) - 1 : int(month)]}
    is_open = not _ISO_DATE.search(text) and bool(_relative_days().search(text))
    return _Source(text, words, frozenset(numbers), frozenset(calendar), is_open)


def _folded(text: str) -> str:
    """In lower case, and without Latin accents."""
    text = re.sub("[\u0300-\u036f\u200b\xad]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", text)


def _names(text: str) -> list[str]:
    is_german, is_among_characters = _GERMAN.search(text), len(_CHARACTER.findall(text)) > len(_WORD.findall(text))
    text = _FRAMING.sub("_", text)
    names = [name for groups in _CASELESS_NAME.findall(text) for name in groups if name]
    for match in _WORD.finditer(text):
        word, before = match[0], text[max(match.start() - 40, 0) : match.start()]
        if word[1:] != word[1:].lower() or is_among_characters:
            is_name = True
        elif not word[0].isupper() or word.lower() in STOP_WORDS:
            is_name = False
        elif re.search(r"(?:^|[.!?:;] )\W*$", before):
            is_name = bool(_ACTS.match(text, match.end())) and not _COMMON_WORD.fullmatch(word.lower())
        else:
            # Few German nouns end in a full vowel, and many brands do.
            is_noun = (_ARTICLE.search(before) and word[-1] not in "aiouy") or _GERMAN_NOUN.fullmatch(word)
            is_name = not (is_german and is_noun)
        names += [word] * is_name
    return names


def _has_word(source: _Source, written: str) -> bool:
    """As it is, with another ending, or as a part of a compound."""
    word = _folded(written)
    if word in source.words or not source.calendar.isdisjoint(_calendar().get(word, ())):
        return True
    if not _WORD.fullmatch(word):
        return all(character in source.text for character in word)
    if len(word) >= _STEM and word in source.text:
        return True
    is_product = written[1:] != written[1:].lower()  # JavaScript is no compound of Java.
    return any(_are_forms(word, other) for other in source.words if not is_product or len(word) - len(other) < _STEM)


def _are_forms(word: str, other: str) -> bool:
    if word[0] != other[0]:
        return len(other) >= 3 and len(word) >= len(other) + _STEM and word.endswith(other) and other not in STOP_WORDS
    shorter, longer = sorted((word, other), key=len)
    if longer.startswith(shorter):
        return shorter not in STOP_WORDS and (len(shorter) >= _STEM or longer == f"{shorter}s" or shorter == word[:-1])
    # Maria is not Mario, but a Russian name changes its last letter with its case.
    stem = max(len(shorter) - 2, len(longer) - 3, _STEM + 1 if word.isascii() else 3)
    return word[:stem] == other[:stem]


def _numbers(text: str) -> set[float]:
    """In digits, and the small ones in words. A version such as 2.1.7 counts as its parts."""
    text = _folded(text)
    found = {_number_words()[word] for word in _WORD.findall(text) if word in _number_words()}
    found |= {
        _number_words().get(word, 1) for word in re.findall("[一二两三四五六七八九十]+(?=[个只岁次天年位名台条])", text)
    } - {1}
    text = _SCALED.sub(
        lambda match: f"{float(match[1]) * _SCALES[match[2]]:f}0" if match[2] in "k千万亿" else match[0], text
    )
    for number in _NUMBER.findall(re.sub(r"(?<![\d.])\d{1,3}(?:[,.' ]\d{3})+(?!\d)", _joined, text)):
        parts = re.split("[.,]", number)
        found.update(map(float, [".".join(parts)] if len(parts) == 2 else parts))
    return found


def _joined(number: re.Match[str]) -> str:
    return _THOUSANDS.sub("", number[0])


def _has_number(source: _Source, number: float) -> bool:
    if number in source.numbers:
        return True
    if not number.is_integer() or number > 1e12:
        return False
    text = re.sub(r"-|(?<=hundred) and|(?<=thousand) and", " ", source.text).replace("  ", " ")
    spellings = [*(re.escape(one) for one in _spellings(int(number)) if one in text), _OTHER_WORDS.get(int(number))]
    edge = rf"(?:{_LETTER}|[十百千万])"
    return any(
        re.search(
            rf"(?<!{edge})(?:{one})(?!{edge})" if one.isascii() or _WORD.match(one) else rf"(?:{one})(?![十百千万])",
            text,
        )
        for one in spellings
        if one
    )


def _without_known_times(text: str, source: _Source) -> str:
    """15:00 is known from "3 pm", and the other way round."""

    def unless_known(time: re.Match[str]) -> str:
        hour, minute = int(time[1]), int(time[2] or 0)
        has_hour = any(_has_number(source, float(one)) for one in (hour, (hour + 12) % 24) if one or not hour)
        return " " if has_hour and (not minute or _has_number(source, float(minute))) else time[0]

    return _CLOCK.sub(unless_known, text)


@lru_cache(maxsize=1000)
def _spellings(number: int, languages: tuple[str, ...] = _LANGUAGES) -> frozenset[str]:
    found: set[str] = set()
    for language in languages:
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
            with suppress(ValueError, RbnfError):  # Some languages have no rule for so large a number.
                found.update(_engine(language).format_number(number, purpose).text_by_ruleset.values())
    # "One hundred" is also said as "a hundred", and 三万五千 as 三万五.
    found |= {re.sub("^one (?=hun|thou|mill)|(?<=[万千百].)[千百十]$", "", one) for one in found}
    return frozenset(_folded(one).replace("-", " ") for one in found)


@cache
def _engine(language: str) -> RbnfEngine:
    return RbnfEngine.for_language(language)


@cache
def _number_words() -> dict[str, float]:
    """Those that can hardly be another language's ordinary word."""
    found = {}
    for number in range(2, 13):
        for language in (*_CASED, "zh"):
            for word in _engine(language).format_number(number).text_by_ruleset.values():
                if (len(word) >= _STEM or language in ("en", "zh")) and word not in ("once", "nove", "sept", "sete"):
                    found[_folded(word)] = float(number)
    return found


@cache
def _calendar() -> dict[str, set[str]]:
    """What each word for a month or a weekday may stand for."""
    found: dict[str, set[str]] = {"thurs": {"thursday"}}
    for language in _CASED:
        for name in f"{_MONTHS} {_WEEKDAYS}".split():
            for word in map(_folded, language_data(language)[name]):
                if len(word) >= _STEM or language == "en" or word == "mai":
                    found.setdefault(word, set()).add(name)
    return found


@cache
def _dates() -> re.Pattern[str]:
    month = "|".join(word for language in _CASED for name in _MONTHS.split() for word in language_data(language)[name])
    day, year = r"\d\d?(?:st|nd|rd|th|er|\.)?", r"(?:,? (?:de )?\d{4})?"
    return re.compile(
        rf"\d{{4}}-\d\d-\d\d|\b\d\d?[./]\d\d?[./]\d{{4}}|(?:\d{{4}}[年년] ?)?\d\d?[月월] ?\d\d?[日号일]"
        rf"|\b{day} (?:de |of )?(?:{month})\b{year}|\b(?:{month}) {day}\b{year}",
        re.IGNORECASE,
    )


@cache
def _relative_days() -> re.Pattern[str]:
    phrases = {
        _folded(phrase)
        for data in map(language_data, _LANGUAGES)
        for meaning, forms in data["relative-type"].items()
        if re.search("day|week", meaning)
        for phrase in forms
    }
    return re.compile(rf"(?<!{_LETTER})(?:{'|'.join(map(re.escape, sorted(phrases)))})(?!{_LETTER})")
