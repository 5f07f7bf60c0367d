"""Text to keyword terms: stems, CJK characters and bigrams, and identifiers whole and in parts."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

_ENGLISH = """
a about above after again against all also am an and any are aren as at be because been before being below between
both but by can could couldn did didn do does doesn doing don down during each few for from further had hadn has hasn
have haven having he her here hers herself him himself his how i if in into is isn it its itself just many me might
more most much must my myself no nor not of off on once only or other our ours ourselves out over own same shall she
should shouldn so some such than that the their theirs them themselves then there these they this those through to too
under until up us very was wasn we were weren what when where which while who whom whose why will with would wouldn you
your yours yourself yourselves
"""
_CHINESE = """
什么 怎么 怎样 如何 哪里 哪儿 哪个 哪些 哪天 哪一 为什 为何 多少 是否 是什 是哪 是谁 是多 是怎 有哪 有什 有没 没有
了什 了哪 了吗 了几 的是 在哪 我们 你们 他们 她们 我的 你的 他的 她的 我在 我是 我有 这个 那个 这些 那些 一个 一下
请问 时候 么时 可以 以及 还是 或者 关于 的 了 吗 呢 是 在 和 我 你
"""
_RUSSIAN = "а в во где для до за и из к как какая какие какой когда кто ли мы на не о от по почему с у что это я"

STOP_WORDS = frozenset(f"{_ENGLISH} {_CHINESE} {_RUSSIAN}".split())

# Every ASCII character besides letters and digits that a term can hold.
JOINERS = "_-./:@+#"
_LONGEST_TERM = 128
# Thai, Hangul, kana and Han: scripts in which a space does not end a word.
UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"([{UNSPACED}]+)|({_LETTER}+(?:[-./:@]{{1,3}}{_LETTER}+)*(?:\+\+|#(?!\w))?)")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LATIN = re.compile("[A-Za-z]")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|t|d|m|ll|re|ve)\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SEPARATORS = [re.compile(f"[{marks}]+") for marks in ("/:@", "/:@.", "/:@.-", "/:@._+#-")]
_VERSION = re.compile(r"[vV]\d")
_IDENTIFIER = re.compile(
    r"""[^\W_]_+[^\W_]                 # max_pool_size
      | \d\.\d+\.\d | ^v\d+\.\d        # 2.1.7, v1.2
      | ^[A-Za-z]+-?\d{3}              # ZQ-4471, E1101
      | ^(?=.*\d)(?=.*[a-f])[\da-f]{7,}$  # a commit hash
      | ^[A-Za-z](?:\+\+|\#)$          # C++, F#
      | [a-z][A-Z][a-z]+[A-Z]          # NullPointerException
      | [A-Za-z]{2}\.[A-Za-z]{2}       # settings.json""",
    re.VERBOSE,
)
_UNDECOMPOSED = str.maketrans({"đ": "d", "ø": "o", "ł": "l", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"})
_ALEFS = str.maketrans("أإآٱ", "اااا")
# Hebrew and Arabic vowel marks, and tatweel. Most writers leave them out.
_VOWEL_MARKS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed]"
)
_stemmers = threading.local()


def index_terms(text: str) -> tuple[list[str], int]:
    """The terms of a note, and its length for BM25: the number of its words that carry meaning."""
    terms: list[str] = []
    length = 0
    for run, word in _words(text):
        if run:
            terms += run
            terms += _bigrams(run)
            length += len(run)
        else:
            terms += _word_terms(word)
            length += word.lower() not in STOP_WORDS
    return terms, length


def all_terms(text: str) -> set[str]:
    """The distinct terms of `index_terms`, sooner."""
    return set().union(*[[*run, *_bigrams(run)] if run else _word_terms(word) for run, word in _words(text)])


def query_terms(text: str) -> list[str]:
    """The distinct terms of a question. Stop words count only in capitals, or when nothing else is left."""
    meaningful: list[str] = []
    stopped: list[str] = []
    for run, word in _words(text):
        if run:
            for term in _bigrams(run) or [run]:
                (stopped if term in STOP_WORDS else meaningful).append(term)
        elif word.lower() in STOP_WORDS and not (word.isupper() and len(word) > 1):
            stopped += _word_terms(word)
        else:
            meaningful += _word_terms(word)
    return list(dict.fromkeys(meaningful or stopped))


def content_terms(text: str) -> set[str]:
    """The distinct terms of the words that carry meaning."""
    terms: set[str] = set()
    for run, word in _words(text):
        if run:
            terms.update(term for term in _bigrams(run) or [run] if term not in STOP_WORDS)
        elif word.lower() not in STOP_WORDS:
            terms.update(_word_terms(word))
    return terms


def identifiers(text: str) -> list[str]:
    """The terms of a question that are meant to the letter: codes, versions, keys and file names."""
    words = [word for _, word in _words(text)]
    exact = [word for word in words if _IDENTIFIER.search(word) or (len(words) == 1 and word and not word.isalpha())]
    return list(dict.fromkeys(terms[0] for word in exact if (terms := _word_terms(word))))


def is_unspaced(text: str) -> bool:
    """Whether the text holds a script that is written without spaces."""
    return _IS_UNSPACED.search(text) is not None


def script_of(text: str) -> int:
    """0 for Latin, 1 for CJK, 2 for Cyrillic. Texts in different scripts share few terms, whatever they mean."""
    if text.isascii():
        return 0
    sizes = [_LATIN.subn("", text)[1] / 8, _IS_UNSPACED.subn("", text)[1], _CYRILLIC.subn("", text)[1] / 3]
    return sizes.index(max(sizes))


def _words(text: str) -> list[tuple[str, str]]:
    if not text.isascii():
        text = _VOWEL_MARKS.sub("", unicodedata.normalize("NFKC", text))
    return _WORD.findall(_CLITIC.sub("", text))


def _bigrams(run: str) -> list[str]:
    return [run[position : position + 2] for position in range(len(run) - 1)]


@lru_cache(maxsize=30_000)
def _word_terms(word: str) -> tuple[str, ...]:
    """The whole word first, then ever smaller parts, so `cfg.max_size` is found by `max_size` and by `size`."""
    word = word.strip("_")
    if word.isalpha() and not _HUMP.search(word):
        return (_stem(word),)
    forms = [word]
    for separators in _SEPARATORS:
        forms += separators.split(word)
    forms = list(dict.fromkeys(forms))
    forms += [form[1:] for form in forms if _VERSION.match(form)]
    forms += [part for form in forms if form.isalpha() for part in _HUMP.split(form)]
    terms = (_stem(form) if form.isalpha() else _fold(form)[:_LONGEST_TERM] for form in forms if form)
    return tuple(dict.fromkeys(terms))


def _fold(word: str) -> str:
    word = word.casefold()
    if word.isascii():
        return word
    letters = (unicodedata.normalize("NFD", char)[0] if _is_latin_or_greek(char) else char for char in word)
    return "".join(letters).translate(_UNDECOMPOSED).translate(_ALEFS)


def _is_latin_or_greek(char: str) -> bool:
    return char < "\u0400" or "\u1e00" <= char <= "\u1fff"


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    word = _fold(word)[:_LONGEST_TERM]
    language = "russian" if "а" <= word[0] <= "я" else "english"
    # A stemmer holds state, so each thread has its own.
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_stemmers, language).stemWord(word))
