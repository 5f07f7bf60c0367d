"""Without a model: keeps what the user asked to keep or stated as lasting, in their own adjacent words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsvc.admit.quality import quality_problem
from memsvc.capture import cues
from memsvc.capture.prose import own_lines, split_sentences, unquoted
from memsvc.capture.turns import Statement, Turn
from memsvc.results.reading import EntryType
from memsvc.text.terms import content_terms

_LONGEST_WORDS = 350
_LONGEST_TYPED = 1500  # A longer turn is mostly a brief or a pasted document, whose rules end with its task.
_TYPED_LINES = 3
_NOTES_WATCHED = 200  # Older ones are no longer taken back, which keeps the work linear.
_CUE_TERMS = content_terms("always never prefer decided use want need remind now please 我们 以后 决定 不要 可以")
_NAME = re.compile(
    r"(?!(?i:decision|remember|rule)|记住|决定)(?:([A-Z][a-z]+(?: [A-Z][a-z]+)?): +|([\u4e00-\u9fff]{2,3})：)"
)
_NOT_THE_USER = {"System", "Assistant", "助手"}
_FIRST_OR_SECOND_PERSON = re.compile(r"(?i)\b(?:i|me|my|we|us|our|let's|your?)\b|[我咱你]")
_HAN, _LATIN_WORD = re.compile("[\u3400-\u9fff]"), re.compile("[A-Za-z]+")


@dataclass(frozen=True)
class _Note:
    statement: Statement
    terms: set[str]


def extract(turns: Sequence[Turn]) -> list[Statement]:
    """The user's lasting statements, less those that they take back later."""
    notes: list[_Note] = []
    previous = -1  # The user's latest turn that said anything before this sentence.
    for index, turn in enumerate(turns):
        if turn.role != "user":
            continue
        name, lines = _speech(turn)
        is_brief = sum(map(len, lines)) > _LONGEST_TYPED or any(map(cues.ROLE_PLAY.search, turn.text.splitlines()))
        for number, said in enumerate(map(split_sentences, lines)):
            # Nothing marks most pastes, but people seldom type more than a few lines.
            may_be_pasted = len(lines) > _TYPED_LINES and number > 0
            for position, sentence in enumerate(said):
                notes[-_NOTES_WATCHED:] = _still_meant(notes[-_NOTES_WATCHED:], sentence, index, previous)
                previous = index
                if found := _lasting(said, position, only_if_asked=is_brief or may_be_pasted):
                    words, kind = found
                    if not _is_within(words, notes[-1:], index):
                        statement = Statement(_attributed(words, kind, name), kind, index)
                        notes.append(_Note(statement, content_terms(words) - _CUE_TERMS))
    return [note.statement for note in notes]


def _is_within(words: str, notes: Sequence[_Note], turn: int) -> bool:
    return any(note.statement.turn == turn and words in note.statement.text for note in notes)


def _speech(turn: Turn) -> tuple[str, list[str]]:
    """The prefix that names the speaker, if any, and their lines. A later line with a name is someone else's."""
    name = " ".join((turn.name or "").split())[:40]
    prefix, lines = f"{name}: " if name else "", []
    for number, line in enumerate(own_lines(turn.text)):
        named = _NAME.match(line) if _without_opener(line) == line else None
        if not named:
            lines.append(line)
        elif (who := named[1] or named[2]) in _NOT_THE_USER:
            break
        elif number == 0 and name in ("", who):
            prefix = named[0]
            lines.append(line[named.end() :])
    return prefix, lines


def _still_meant(notes: list[_Note], sentence: str, turn: int, previous: int) -> list[_Note]:
    text = unquoted(sentence).strip()[:_LONGEST_TYPED]
    retracts = any(map(cues.RETRACTS.match, _clauses(text))) or cues.RETRACTS.match(text)
    if retracts and notes and notes[-1].statement.turn == previous:
        notes = notes[:-1]
    if not (retracts or cues.LIFTS.search(text)):
        return notes
    terms = content_terms(sentence)
    return [note for note in notes if len(note.terms & terms) < _words_to_refer(note, turn, previous)]


def _words_to_refer(note: _Note, turn: int, previous: int) -> float:
    """Straight after a statement, one shared word is enough to refer to it."""
    return 1 if note.statement.turn == previous != turn else max(2, len(note.terms) / 5)


def _lasting(said: Sequence[str], position: int, *, only_if_asked: bool) -> tuple[str, EntryType] | None:
    """The words to keep of one sentence of a line, with the next if that explains it."""
    sentence = _without_opener(said[position].strip())
    before = said[position - 1] if position else ""
    is_in_doubt = cues.UNREAL.match(unquoted(before[:_LONGEST_WORDS])) or (
        _is_question(before) and cues.RETRACTS.match(before)
    )
    if len(sentence) > _LONGEST_WORDS or is_in_doubt:
        return None
    if asked := cues.REMEMBER.match(sentence):
        if _is_question(sentence) and not sentence.lower().startswith(("can", "could")):
            return None
        sentence = sentence[asked.end() :].rstrip("?")
        if not content_terms(sentence):  # "Remember that." follows what it is about.
            sentence = _without_opener(before.strip())
    words = _told_part(sentence)
    kind = _kind(unquoted(words), asked=bool(asked))
    if kind is None or (only_if_asked and not asked):
        return None
    if cues.POINTS_BACK.search(unquoted(words)):
        # "Never do that again" is a rule only together with the sentence before it.
        lead = _without_opener(before.lstrip())
        if not lead or _told_part(lead) != lead or cues.POINTS_BACK.search(unquoted(lead)):
            return None
        whole = lead + said[position].rstrip()
        return (whole, kind) if kind == "preference" and words == sentence and len(whole) <= _LONGEST_WORDS else None
    if words == sentence and position + 1 < len(said) and _explains(said[position + 1].strip(), kind):
        longer = words + said[position][len(said[position].rstrip()) :] + said[position + 1].rstrip()
        words = longer if len(longer) <= _LONGEST_WORDS and longer in "".join(said) else words
    has_substance = len(content_terms(words)) >= (3 if kind == "decision" else 2) and not quality_problem(words)
    return (words, kind) if has_substance and len(words) <= _LONGEST_WORDS else None


def _is_question(sentence: str) -> bool:
    return sentence.rstrip("!！ ").endswith(("?", "？"))


def _told_part(sentence: str) -> str:
    """The sentence up to the clause in which it turns to a question or to the job in hand."""
    if len(sentence) > _LONGEST_WORDS or cues.QUESTION.match(cues.CLAUSE_BREAK.split(sentence)[0]):
        return ""
    is_rule = _kind(unquoted(sentence), asked=False) == "preference"
    for gap in cues.CLAUSE_BREAK.finditer(sentence):
        clause = _without_opener(cues.CLAUSE_BREAK.split(sentence[gap.end() :])[0])
        if cues.QUESTION.match(clause) or (cues.ORDER.match(clause) and not is_rule):
            return sentence[: gap.start()]
    return "" if _is_question(sentence) else sentence


def _kind(text: str, *, asked: bool) -> EntryType | None:
    clauses = list(_clauses(text))
    if text.endswith((":", "：")) or any(map(cues.RETRACTS.match, clauses)):
        return None
    kinds = (kind for kind, cue in cues.KINDS.items() if any(map(cue.match, [text, *clauses])))
    kind = next(kinds, None)
    if kind != "decision" and cues.FROM_NOW_ON.search(text):
        kind = "preference"
    if asked:
        return None if cues.PASSING.search(text) and kind != "task" else kind or "fact"
    # A reason may suppose something, or tell of yesterday, without making the statement any less lasting.
    claim = cues.REASON.split(text)[0]
    if cues.PASSING.search(claim) or cues.UNREAL.search(claim):
        return None
    return None if kind == "fact" and (cues.TROUBLE.search(text) or cues.ORDER.match(text)) else kind


def _explains(sentence: str, kind: EntryType) -> bool:
    """The reason for a rule or a decision usually follows it without a "because"."""
    text = unquoted(sentence)
    if cues.PASSING.search(text) or cues.RETRACTS.match(text) or _told_part(sentence) != sentence:
        return False
    if cues.EXPLAINS.match(text):
        return kind != "fact" or not (cues.UNREAL.search(text) or cues.TROUBLE.search(text))
    is_new = cues.NEW_SUBJECT.match(text) or cues.ORDER.match(text) or _kind(text, asked=False)
    return kind in ("decision", "preference") and not is_new and quality_problem(sentence) is None


def _clauses(text: str) -> Iterator[str]:
    return map(_without_opener, cues.CLAUSE_BREAK.split(text))


def _without_opener(text: str) -> str:
    return cues.OPENER.sub("", text, count=1)


def _attributed(words: str, kind: EntryType, name: str) -> str:
    """Says who spoke, so that "I" still means someone in a note."""
    if name or not (kind in ("preference", "task") or _FIRST_OR_SECOND_PERSON.search(words)):
        return name + words
    return ("用户：" if len(_HAN.findall(words)) > len(_LATIN_WORD.findall(words)) else "User: ") + words
