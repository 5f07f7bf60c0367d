"""What an edit takes back, and whether another text repeats it. It goes by the words alone, so it needs no model."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from memsvc.store.workspace.provenance import is_label
from memsvc.text.budget import sentences
from memsvc.text.phrases import without_speaker
from memsvc.text.terms import STOP_WORDS, UNSPACED, index_terms, is_unspaced

_LETTERS = rf"[^\W_{UNSPACED}]+"
_TOKEN = re.compile(rf"[{UNSPACED}]|{_LETTERS}(?:(?:[-./@_]|(?<=\d)[:,](?=\d)){_LETTERS})*[+#]*|[^\w\s|`~]")
_CONTRACTION = re.compile(r"(?:\bca|\bwo)?n['’]t\b|\bcannot\b|(?<=\w)(['’](?:s|d|m|ll|re|ve)\b)", re.IGNORECASE)
_WRAP = re.compile(r"\n(?=[a-z\d])")
_NUMBERING = re.compile(r"^\W*(?:\w+ )?\d[\d:./-]*\W*[:：\]-] ?(?!\d)")  # "Note 3:", "[09:30]"
# What a line itself marks as over, and the header that a table's row has before its subject.
_UNSAID = re.compile(
    r"~~[^~]{1,300}~~|[(（](?:was\b|formerly|previously|原来|原为|之前|以前)[^()（）]{0,300}[)）]"
    r"|\A[^:;\n]{1,120}: (?=[^;\n]{1,120}; [^:;\n]{1,120}: )",
    re.IGNORECASE,
)
_NEGATIONS = frozenset(("not", "no", "never", "without", "不", "没", "别", "无"))
_VERBS = frozenset(("is", "are", "was", "were", "has", "have", "must", "should", "will", "can", "是", "在"))
_SPEAKERS = frozenset(("i", "we", "我"))
# Search passes over these words, but they may be all that an edit changes.
_IGNORED = (STOP_WORDS | {"们"}) - {"before", "after", "above", "below", "under", "over", "off"}
_NOT = "!"
_REPEATED_SHARE = 0.7
_COMPARED_SENTENCES = 200


@dataclass(frozen=True)
class _Sentence:
    terms: tuple[str, ...]  # in order; a denied one starts with _NOT
    spellings: tuple[str, ...]  # one for each term
    values: frozenset[str]  # figures, names and symbols
    subject: frozenset[str]
    stands_alone: bool  # "Runs on port 81" does not, and takes its subject from its heading


@dataclass(frozen=True)
class Claim:
    """A sentence that an edit has changed."""

    terms: frozenset[str]
    required: frozenset[str]  # its subject and its old value
    topic: frozenset[str]  # the heading, for a sentence with no subject of its own
    gained: frozenset[str]  # what the new wording says instead
    new_values: frozenset[str]

    def is_repeated_in(self, context: str, body: str) -> bool:
        said = [part for part in _sentences(without_speaker(body)) if not self.required.isdisjoint(part.terms)]
        if not said:
            return False
        everything = terms_of(body)
        if self.new_values & everything or 2 * len(self.gained & everything) > len(self.gained):
            return False
        heading = terms_of(context)
        return any(self._is_said_by(part, heading) for part in said)

    def _is_said_by(self, sentence: _Sentence, heading: frozenset[str]) -> bool:
        terms = heading.union(sentence.terms)
        return (
            self.required <= terms
            and len(self.terms & terms) >= _REPEATED_SHARE * len(self.terms)
            and 2 * len(self.topic & terms) >= len(self.topic)
            and all(term in self.terms for term in sentence.terms if term.startswith(_NOT))
        )


def plain(text: str) -> str:
    """A text less its case, spacing, punctuation and Markdown."""
    return " ".join(token for token in _tokens(text) if _is_word(token)).casefold()


@lru_cache(maxsize=4096)
def terms_of(text: str) -> frozenset[str]:
    return frozenset(term for sentence in _sentences(text, questions=True) for term in sentence.terms)


def shared(first: str, second: str) -> float:
    """The share of two texts' terms that both hold, denied or not."""
    one, other = ({term.removeprefix(_NOT) for term in terms_of(text)} for text in (first, second))
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def have_one_label(first: str, second: str) -> bool:
    """As "Editor: vim" and "Editor: Helix" do. Of a table's row, the label is the first cell."""
    one, other = (re.match(r"[^;\n]{1,80}(?=; [^:;]+: )|[^:：\n]{1,40}(?=: |：)", text) for text in (first, second))
    return bool(one and other and plain(one[0]) == plain(other[0]) and not is_label(re.sub(r"(?i)^note$", "", one[0])))


def are_parallel(first: str, second: str) -> bool:
    """Whether they differ in both subject and value, as "Ada likes tea" and "Bo likes coffee" do."""
    one, other = ([term for part in _sentences(text) for term in part.terms] for text in (first, second))
    steps = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    kinds = [step[0] for step in steps]
    if kinds[:3] != ["replace", "equal", "replace"] or _length(one[steps[1][1] : steps[1][2]]) < 1:
        return False
    if abs(_length(one[: steps[0][2]]) - _length(other[: steps[0][4]])) >= 1:  # One subject, put in other words.
        return False
    return set(one[: steps[0][2]]).isdisjoint(other) and set(other[: steps[0][4]]).isdisjoint(one)


def without_common_subject(first: str, second: str) -> tuple[str, str]:
    """Any two facts about Ada are alike to a model, so it is shown what is said of her."""
    for one, other in zip(_TOKEN.finditer(first), _TOKEN.finditer(second), strict=False):
        if one[0] != other[0]:
            break
        if _length(list(terms_of(first[: one.end()]))) >= 1:
            rest = first[one.end() :].strip(), second[other.end() :].strip()
            return rest if all(map(terms_of, rest)) else (first, second)
    return first, second


def changes_meaning(old: str, new: str, beside: str) -> bool:
    """Not if words were only added, dropped, respelled, or moved to the lines `beside` the new one."""
    return bool(_lost(old, new, beside) and terms_of(new) - terms_of(old)) or _swaps_words(old, new)


def claims_of(context: str, old: str, new: str, beside: str) -> tuple[Claim, ...]:
    """The sentences of `old` whose value has changed, and not just their wording."""
    lost, gained = _lost(old, new, beside), terms_of(new) - terms_of(old)
    new_values = gained & {value for sentence in _sentences(new) for value in sentence.values}
    heading = next((title for title in reversed(context.split(" > ")) if not is_label(title)), "")
    parts, claims = _sentences(old), []
    for sentence in parts:
        if value := _old_value(sentence, lost, gained):
            own = parts[0].subject if sentence is not parts[0] else frozenset()
            topic = frozenset() if sentence.stands_alone else own or terms_of(heading)
            claims.append(Claim(frozenset(sentence.terms), value | sentence.subject, topic, gained, new_values))
    return tuple(claims)


def _old_value(sentence: _Sentence, lost: frozenset[str], gained: frozenset[str]) -> frozenset[str]:
    gone = [term for term in sentence.terms if term in lost]
    denials = {term for term in gone if term.startswith(_NOT) or _NOT + term in gained}
    if value := sentence.values.intersection(gone) | denials:
        return value
    # Failing those, it is at one end of the sentence. A word that changes in the middle is most often a synonym.
    ending = sentence.terms[-1:]
    if not any(map(_is_figure, sentence.terms)):
        is_opening = gone == list(sentence.terms[: len(gone)]) and _length(gone) <= 1
        ending = tuple(gone) if is_opening else (*sentence.terms[2:][-2:], *ending)
    return lost.intersection(ending)


def _lost(old: str, new: str, beside: str) -> frozenset[str]:
    kept, before = terms_of(new) | terms_of(beside), terms_of(old)
    fresh = [word for term, word in _spelled(new) if term not in before]
    return frozenset(
        term for term, word in _spelled(old) if term not in kept and not any(_is_typo(word, one) for one in fresh)
    )


def _spelled(text: str) -> list[tuple[str, str]]:
    return [pair for part in _sentences(text) for pair in zip(part.terms, part.spellings, strict=True)]


def _swaps_words(old: str, new: str) -> bool:
    """As from "tea over coffee" to "coffee over tea"."""
    one, other = plain(old).split(), plain(new).split()
    differing = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    return len(one) == len(other) and len(differing) == 2 and differing[0] == differing[1][::-1]


def _is_typo(word: str, mended: str) -> bool:
    if word == mended or not (word.isalpha() and mended.isalpha()):
        return False
    at = next((n for n, pair in enumerate(zip(word, mended, strict=False)) if pair[0] != pair[1]), None)
    one, other = (text[min(len(word), len(mended)) if at is None else at :] for text in (word, mended))
    is_one_letter = one[1:] in (other[1:], other) or one == other[1:]
    return (is_one_letter and max(len(word), len(mended)) > 4) or (len(one) > 1 and one[1::-1] + one[2:] == other)


@lru_cache(maxsize=1024)
def _sentences(text: str, questions: bool = False) -> tuple[_Sentence, ...]:
    parts = sentences(_WRAP.sub(" ", _UNSAID.sub("", text)))[:_COMPARED_SENTENCES]
    stated = (part for part in parts if questions or not part.rstrip().endswith(("?", "？")))
    return tuple(found for part in stated if (found := _sentence(_NUMBERING.sub("", part))).terms)


def _sentence(text: str) -> _Sentence:
    tokens = _tokens(text)
    last = max((place for place, token in enumerate(tokens) if _is_word(token)), default=0)
    terms: list[str] = []
    spellings, values = [], set()
    opening, ended_by, sign = 0, None, ""  # how many terms come before the first function word, and that word
    for place, token in enumerate(tokens):
        word = token.casefold()
        is_state = place == last and word in ("on", "up", "down", "in", "out")
        if word in _NEGATIONS:
            sign = _NOT
        elif _is_word(token) and (word not in _IGNORED or is_state):
            if not (sign and word in ("longer", "再")):
                terms.append(sign + next(iter(index_terms(word)[0]), word))
                spellings.append(word)
                if _is_figure(word) or not word[0].isalnum() or (place and token[0].isupper()):
                    values.add(terms[-1])
                sign = ""
            continue
        if terms and ended_by is None:
            opening, ended_by = len(terms), word
        if word in ",;，；":
            sign = ""
    subject = _subject(terms, opening, ended_by)
    is_spoken = bool(tokens) and tokens[0].casefold() in _SPEAKERS
    has_subject = _length(subject) > 1 if ended_by == ":" else bool(subject) and _length(terms) >= 3
    subject = [] if is_spoken else subject or terms[:1]
    return _Sentence(
        tuple(terms),
        tuple(spellings),
        frozenset(values),
        frozenset(subject),
        is_spoken or has_subject or _length(terms) >= 5,
    )


def _subject(terms: list[str], opening: int, ended_by: str | None) -> list[str]:
    """The words before the verb or the colon, as far as function words tell."""
    if ended_by in _VERBS or ended_by == ":":
        return terms[:opening]
    if terms and is_unspaced(terms[0]):
        return terms[:2]
    return terms[:1] if ended_by is None or not ended_by.isalpha() else terms[: min(opening - 1, 2)]


def _tokens(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    return _TOKEN.findall(_CONTRACTION.sub(lambda found: "" if found[1] else " not", text))


def _is_word(token: str) -> bool:
    return token[0].isalnum() or unicodedata.category(token[0]) in ("Sc", "Sm", "So")


def _is_figure(word: str) -> bool:
    return any(char.isnumeric() for char in word)


def _length(terms: Sequence[str]) -> float:
    """In words, of which a Chinese one has about two characters."""
    return sum(0.5 if is_unspaced(term) else 1 for term in terms)
