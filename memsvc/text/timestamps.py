"""Taking dates and clock times out of headings and file names. They say when a note was written, not what about."""

import re
from itertools import chain

from memsvc.text.dates import full_date_matches

# Each date is first masked, character by character, so that one pattern serves all its spellings.
_MASK = "\0"
_DATE = r"(?<![A-Za-z][-_/.=])(?<!\0)\0++(?![-_/.][A-Za-z])"
_ZONE = (
    r"(?-i:Z|UTC|GMT|[ECMP][SD]?T|[CEW]ES?T|ME?S?Z|MSK|[ABHIJKN]ST|[AB]DT|AK[SD]T|A[CEW][SD]T|NZ[SD]T|SAST|WIB"
    r"|(?:SG|HK|IC|PH|PK|BR|WA|EA|TR)T|(?:Africa|America|Asia|Australia|Europe|Pacific)/[\w/]+|[A-Z]{2,4}T(?=[)\]]))"
    r"(?![a-z])|local time|(?:北京|当地)时间"
)
_OFFSET = r"(?:\+\d\d?(?::?\d\d)?|(?<=[CT])[-−]\d\d?(?::?\d\d)?|-\d{4})(?!\d)"
_HALF_DAY = r" ?[ap](?:m\b|\.m\.)"
_CLOCK = (
    r"(?:(?<=\0)T|(?:[上下中]午|[早晚]上|凌晨) ?|[~≈]|(?<![A-Za-z\d:])(?<!\d\.))"
    rf"(?:(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?!:?\d)(?:{_HALF_DAY}| Uhr\b)?|1?\d{_HALF_DAY})"
    rf"(?: ?(?:{_ZONE}))?(?: ?{_OFFSET})?(?: ?\((?:{_ZONE})(?:{_OFFSET})?\))?"
)
_WEEKDAY = (
    r"(?<![a-z])(?<!black )(?<!cyber )(?<!good )(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day(?![a-z'’])"
    r"|(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b\.?(?! [a-z]))|(?:周|週|星期|礼拜)[一二三四五六日天]"
)
_MOMENT = rf"(?:(?:{_WEEKDAY}),? ?)?(?:{_DATE}|{_CLOCK})(?:,? ?(?:{_WEEKDAY})| ?[(（](?:{_WEEKDAY})[)）])?"
_TIMESTAMP = re.compile(
    # "Moved to 14:00" needs its time, and "Notes for 2 March 2026" does not need its "for".
    r"(?P<needed>\b(?:to|by|until|till|since|before|after|between|around|is|was) )?"
    r"(?:\b(?:on|at|for|from|(?:as )?of) )?"
    rf"{_MOMENT}(?: ?(?:[-–—~～→,/@到至]|->|to|until|and|at)? ?{_MOMENT})*+",
    re.IGNORECASE,
)
_SEPARATOR = r"[\s\-–—:：,，|·]"
# What stood around a timestamp, which is one mask by now.
_LEFT_OVER = [
    (re.compile(rf"[(\[（【]{_SEPARATOR}*+\0(?:{_SEPARATOR}|\0)*+[)\]）】]"), _MASK),
    (re.compile(rf"(?<=[(\[（【])\0{_SEPARATOR}*+|(?<!{_SEPARATOR}){_SEPARATOR}*+\0(?=[)\]）】])"), ""),
    (re.compile(r"(?<=[-–—:,|·]) ?\0 ?[-–—:,|·]| ?\0(?=[:：,，])"), ""),
]
_TIME_IN_NAME = r"(?:[01]\d|2[0-3])(?:[-_.:h]?[0-5]\d){1,2}Z?"
_IN_NAME = re.compile(
    rf"(?:(?<![^\W_]){_TIME_IN_NAME}[-_ ])?\0+(?:[-_ T]{_TIME_IN_NAME}(?![^\W_]))?"
    r"|(?<!\d)(?:19|20)\d\d[-_](?:W\d\d?|Q[1-4]|[01]\d)(?!\d)"
)


def without_timestamps(text: str) -> str:
    """Each timestamp goes whole, with its weekday, zone, range and brackets, or it stays."""
    text = " ".join(text.replace(_MASK, " ").split())
    spans = [match.span() for match in _TIMESTAMP.finditer(_masked(text)) if not match["needed"]]
    edges = [0, *chain.from_iterable(spans), len(text)]
    left = _MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    for pattern, replacement in _LEFT_OVER:
        left = pattern.sub(replacement, left)
    return " ".join(left.replace(_MASK, " ").split()).strip(" -–—:：,，|·")


def name_without_timestamps(name: str) -> str:
    """In a file's name, times have no colon and dates are joined to words."""
    return _IN_NAME.sub(" ", _masked(name))


def _masked(text: str) -> str:
    characters = list(text)
    for match in full_date_matches(text):
        characters[match.start() : match.end()] = _MASK * len(match[0])
    return "".join(characters)
