"""Without a model: keeps what the user asked to keep or stated as lasting, in their own adjacent words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsvc.api.results import EntryType
from memsvc.core.capture import cues
from memsvc.core.capture.turns import Statement, Turn
from memsvc.core.notes.quality import quality_problem
from memsvc.text.budget import sentences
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

_FENCE = re.compile(r"`{3,}|~{3,}|\"\"\"")
_TAG = re.compile(r"<([A-Za-z][\w-]*)[^<>]*>")
_NOT_PROSE = re.compile(r"[>|#${\[]|//|\d{4}-\d\d-\d\d[T ]\d\d:|(?:INFO|WARN|WARNING|ERROR|DEBUG)\b")
_BULLET = re.compile(r"(?:[-*+•] |\d{1,2}(?:[.)] |、))(?:\[ \] )?")
# What follows such words was written by someone else.
_PASTES = re.compile(
    r"\b(?:translate|proofread|summari[sz]e|rewrite|review|wrote|says|said|sent|e-?mail|message|draft|text|article|log"
    r"|output|prompt|here(?:'s| is))\b[^:.]{0,60}:(?: |$)|^-{3,}"
    r"|(?:翻译|翻成|润色|改写|总结|写道|[他她]说|发来|邮件|原文|日志|草稿|如下)[^：。]{0,12}：",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"\"[^\"]{0,2000}\"|“[^“”]{0,2000}”|「[^「」]{0,2000}」|`[^`]{1,200}`|(?<!\w)'[^\n]{1,200}?'(?!\w)"
)
_ABBREVIATION = re.compile(r"\b(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e|approx|[A-Z])\. $")
_NO_APOSTROPHE = re.compile(r"\b((?:do|does|ca)n(?=t\b)|i(?=m\b)|(?:i|we)(?=ve\b))", re.IGNORECASE)
_HIDE_STOPS = str.maketrans(dict.fromkeys(".!?。！？；", "_"))

_POLITENESS = content_terms("oh ok okay actually wait sorry please thanks though 对了 谢谢 请 哦")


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


def unquoted(sentence: str) -> str:
    """What the rules read, since cues inside a quotation are not the speaker's."""
    return _NO_APOSTROPHE.sub(r"\1'", _QUOTATION.sub("X_", sentence.replace("’", "'")))


def prose_lines(text: str) -> Iterator[str]:
    closing, closed_tags = "", set(re.findall(r"</([\w-]+)", text))
    for raw in text.splitlines():
        line = " ".join(raw.replace("**", "").split())
        if closing:
            closing = "" if closing in line else closing
        elif opening := _FENCE.search(line) or _enclosing_tag(line, closed_tags):
            yield line[: opening.start()]
            closing = f"</{opening[1]}" if opening.lastindex else opening[0]
            closing = "" if closing in line[opening.end() :] else closing
        elif bullet := _BULLET.match(line):
            yield line[bullet.end() :]
        elif line and not _NOT_PROSE.match(line) and not raw.startswith(("    ", "\t")):
            yield line


def _enclosing_tag(line: str, closed_tags: set[str]) -> re.Match[str] | None:
    tag = _TAG.search(line)
    return tag if tag and tag[1] in closed_tags else None


def own_lines(text: str) -> Iterator[str]:
    """Nothing marks where pasted text ends, so the rest of the turn goes with it."""
    for line in prose_lines(text):
        if paste := _PASTES.search(line):
            yield from split_sentences(line[: paste.end()])[:-1]
            return
        if line.count('"') % 2 or line.count("“") != line.count("”"):
            return
        yield line


def split_sentences(line: str) -> list[str]:
    """Parts that join back into `line`. No quotation is cut."""
    parts, start, end = [], 0, 0
    for part in sentences(_QUOTATION.sub(lambda quotation: quotation[0].translate(_HIDE_STOPS), line)):
        end += len(part)
        if end == len(line) or not _ABBREVIATION.search(part[-9:]):
            parts.append(line[start:end])
            start = end
    return parts


def on_the_record(turns: Sequence[Turn], first: int = 0) -> list[Turn]:
    """Such a turn keeps its place and loses its words, and so do the replies to it, which repeat them.

    Only those from `first` on are given. No exchange before that one's has a say in them.
    """
    opening = next((n for n in range(first, 0, -1) if turns[n].role == "user" and turns[n].text.strip()), 0)
    turns, first = turns[opening:], first - opening
    starts = [index for index, turn in enumerate(turns) if turn.role == "user" and turn.text.strip()]
    hidden: set[int] = set()
    for before, start, end in zip([0, *starts], starts, [*starts[1:], len(turns)], strict=False):
        said = [unquoted(one).strip() for line in prose_lines(turns[start].text) for one in split_sentences(line)]
        if requests := [one for one in said if cues.OFF_THE_RECORD.search(one) and not one.endswith(("?", "？"))]:
            hidden.update(range(before if _points_back(requests, turns[start].text) else start, end))
    return [
        replace(turn, text="") if index in hidden and turn.role != "external" else turn
        for index, turn in enumerate(turns[first:], first)
    ]


def _points_back(requests: Sequence[str], text: str) -> bool:
    """A request that comes with nothing else to hide can only mean the turn before."""
    rest = content_terms(cues.OFF_THE_RECORD.sub(" ", text.replace("’", "'").strip())) - _POLITENESS
    return not rest or any(map(cues.TURN_BEFORE.search, requests))
