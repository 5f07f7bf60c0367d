"""Text to keyword terms: stems, CJK characters and bigrams, and identifiers whole and in parts."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

from memsvc.text.stopwords import STOP_WORDS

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
    for separators in (r"[/:@]+", r"[/:@.]+", r"[/:@.-]+", r"[/:@._+#-]+"):
        forms += re.split(separators, word)
    forms += [form[1:] for form in forms if re.match(r"[vV]\d", form)]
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


def _stem(word: str) -> str:
    word = _fold(word)[:_LONGEST_TERM]
    language = "russian" if "а" <= word[0] <= "я" else "english"
    # A stemmer holds state, so each thread has its own.
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_stemmers, language).stemWord(word))
