"""Takes what is worth keeping from a conversation, by rule and in the speakers' own words."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from memsvc.admit.quality import quality_problem
from memsvc.capture.classifying import (
    asserted_part,
    is_diagnosis,
    is_plain,
    kind_of_assistant_sentence,
    kind_of_user_sentence,
)
from memsvc.capture.cues import Cues
from memsvc.capture.prose import LONGEST_STATEMENT, joined, language_of, own_sentences, unquoted
from memsvc.capture.retractions import as_meant, correction_at, doubted
from memsvc.capture.speakers import attributed, named_speaker
from memsvc.capture.turns import Statement, Turn
from memsvc.results.reading import EntryType
from memsvc.text.terms import content_terms

_TURNS_OF_CONTEXT = 6
_TURNS_TO_DIAGNOSE = 5
_TASKS_WATCHED = 100  # Older ones stay open, which keeps the work linear.
_TASK_WORDS = content_terms("remind need forget 提醒我")
_LONGEST_JOIN = LONGEST_STATEMENT - 45  # Leaves room for the speaker's name.


@dataclass(frozen=True)
class _Sentence:
    said: str
    asserted: str  # Empty for a question or a supposition.
    cues: Cues

    @property
    def dangles(self) -> bool:
        return bool(self.cues.dangling.match(unquoted(self.asserted)))

    @property
    def has_substance(self) -> bool:
        return len(content_terms(self.asserted)) >= 2 and quality_problem(self.asserted) is None


@dataclass(frozen=True)
class _Speech:
    index: int
    turn: Turn
    name: str
    sentences: list[_Sentence]

    @property
    def wording(self) -> tuple[list[str], list[str]]:
        return [one.said for one in self.sentences], [one.asserted for one in self.sentences]


def extract(turns: Sequence[Turn]) -> list[Statement]:
    """Facts, preferences, decisions, causes and lessons, and the tasks that are still open at the end."""
    found: list[Statement] = []
    open_tasks: deque[tuple[Statement, set[str]]] = deque(maxlen=_TASKS_WATCHED)
    closed: set[Statement] = set()
    earlier: deque[_Speech] = deque(maxlen=_TURNS_OF_CONTEXT)
    unexplained_until = -1  # Trouble waits for its diagnosis until this turn of speech.
    spoken = 0
    for index, turn in enumerate(turns):
        if turn.role not in ("user", "assistant"):
            continue
        speech = _speech(index, turn)
        closed.update(_finished_tasks(speech, open_tasks))
        statements = list(_statements(speech, earlier))
        if earlier and not any(statement.type == "decision" for statement in statements):
            statements += _accepted_proposal(earlier[-1], speech)
        spoken += 1
        if turn.role == "user":
            statements += _answer(earlier[-1], speech, statements) if earlier else []
            if any(sentence.cues.complaint.search(unquoted(sentence.said)) for sentence in speech.sentences):
                unexplained_until = spoken + _TURNS_TO_DIAGNOSE
        elif not statements and spoken <= unexplained_until:
            statements += _diagnosis(speech, earlier, looked=turns[index - 1].role == "tool_result")
        statements = as_meant(statements, *speech.wording)
        if not statements and found and (correction := _late_correction(found[-1], speech, earlier)) is not None:
            wrong = found.pop()
            statements = [replace(wrong, text=joined(wrong.text, correction), turn=index)] if correction else []
        if any(statement.type == "finding" for statement in statements):
            unexplained_until = -1
        open_tasks.extend((task, _task_terms(task.text)) for task in statements if task.type == "task")
        found += statements
        earlier.append(speech)
    return [statement for statement in found if statement not in closed and len(statement.text) <= LONGEST_STATEMENT]


def _speech(index: int, turn: Turn) -> _Speech:
    name, text = named_speaker(turn)
    said = list(own_sentences(text))
    not_meant = doubted(said) if turn.role == "user" else set()
    sentences = [
        _Sentence(text, "" if position in not_meant else asserted_part(text, cues), cues)
        for position, (text, cues) in enumerate(zip(said, map(language_of, said), strict=True))
    ]
    return _Speech(index, turn, name, sentences)


def _late_correction(last: Statement, speech: _Speech, earlier: Sequence[_Speech]) -> str | None:
    """A turn may open by taking back the sentence with which the speaker's turn before it ended."""
    before = next((one for one in reversed(earlier) if (one.turn.role, one.name) == ("user", speech.name)), None)
    if speech.turn.role != "user" or not speech.sentences or before is None or before.index != last.turn:
        return None
    ending = before.sentences[-1].asserted
    return correction_at(0, *speech.wording) if ending and last.text.endswith(ending) else None


def _statements(speech: _Speech, earlier: Sequence[_Speech]) -> Iterator[Statement]:
    is_user = speech.turn.role == "user"
    complaint = _latest(earlier, "trouble")
    sentences = speech.sentences
    position = 0
    while position < len(sentences):
        first, sentence = position, sentences[position]
        position += 1
        text, cues = sentence.asserted, sentence.cues
        if is_user:
            kind = kind_of_user_sentence(_as_if_named(sentence), cues)
            if kind is None and position < len(sentences) and _is_reasoned_intent(sentence, sentences[position]):
                kind = "decision"
        else:
            kind = kind_of_assistant_sentence(text, cues, after_complaint=bool(complaint))
        if kind is None:
            continue
        context = ""
        if sentence.dangles and first and sentences[first - 1].has_substance and not sentences[first - 1].dangles:
            text = joined(sentences[first - 1].asserted, text)
        elif (
            sentence.dangles and is_user and cues.third_person.match(text) and (who := _person(speech, first, earlier))
        ):
            text = joined(who, text)
        elif sentence.dangles and kind == "finding" and complaint:
            context = language_of(complaint).user + complaint
        elif sentence.dangles and is_user and (rest := _clauses_that_stand_alone(sentence, kind)):
            text = rest
        elif sentence.dangles:
            continue
        while position < len(sentences) and _continues(kind, text, sentences[position]):
            text = joined(text, sentences[position].asserted)
            position += 1
        if len(content_terms(text)) >= (1 if is_user else 3) and quality_problem(text) is None:
            always = bool(context) or (is_user and kind in ("preference", "task"))
            text = attributed(text, speech.turn, speech.name, always=always)
            yield Statement(joined(context, text) if context else text, kind, speech.index)


def _is_reasoned_intent(sentence: _Sentence, following: _Sentence) -> bool:
    text, cues = unquoted(sentence.asserted), sentence.cues
    why = unquoted(following.asserted)
    intends = cues.intent.match(text) and not cues.passing.search(text)
    return bool(intends and following.has_substance and not following.cues.request.match(why))


def _answer(asking: _Speech, reply: _Speech, kept: Sequence[Statement]) -> list[Statement]:
    """A terse answer means nothing without its question, so the note holds both."""
    questions = [sentence for sentence in asking.sentences[-3:] if sentence.said.endswith(("?", "？"))]
    if asking.turn.role != "assistant" or not questions or not reply.sentences:
        return []
    answer = reply.sentences[0]
    text, cues = unquoted(answer.asserted), answer.cues
    if not content_terms(text) or any(answer.asserted in statement.text for statement in kept):
        return []
    if not is_plain(text, cues) or cues.evasion.match(text) or quality_problem(text) not in (None, "a fragment"):
        return []
    if not any(question.cues.asks_for_fact.match(unquoted(question.said)) for question in questions):
        return []
    asked = attributed(" ".join(question.said for question in questions), asking.turn, asking.name, always=True)
    who = reply.name or language_of(asked).user
    return [Statement(joined(asked, attributed(answer.asserted, reply.turn, who)), "fact", reply.index)]


def _diagnosis(speech: _Speech, earlier: Sequence[_Speech], *, looked: bool) -> list[Statement]:
    """A cause comes early in the reply; what comes later is the remedy."""
    announced = False
    for position, sentence in enumerate(speech.sentences[:3]):
        text, cues = sentence.asserted, sentence.cues
        announced = announced or bool(cues.announcement.match(sentence.said))
        if not is_diagnosis(text, cues, announced=announced or (looked and bool(cues.clause_break.search(text)))):
            continue
        complaint = _latest(earlier, "trouble") if sentence.dangles else ""
        if quality_problem(text) or (sentence.dangles and not complaint):
            continue
        for following in speech.sentences[position + 1 : position + 2]:
            if _continues("finding", text, following) or (
                is_diagnosis(following.asserted, following.cues, announced=False)
                and len(text) + len(following.asserted) <= _LONGEST_JOIN
            ):
                text = joined(text, following.asserted)
        text = attributed(text, speech.turn, speech.name, always=bool(complaint))
        text = joined(language_of(complaint).user + complaint, text) if complaint else text
        return [Statement(text, "finding", speech.index)]
    return []


def _person(speech: _Speech, position: int, earlier: Sequence[_Speech]) -> str:
    """The sentence that says who "she" is: in this turn if it can be, else in an earlier one."""
    before = reversed(speech.sentences[max(position - 3, 0) : position])
    return next((one.said for one in before if one.cues.person.search(one.said)), "") or _latest(earlier, "person")


def _as_if_named(sentence: _Sentence) -> str:
    """What is said of "she" may be a fact; whether we can tell who she is comes later."""
    pronoun = sentence.cues.third_person.match(sentence.asserted)
    if not pronoun:
        return sentence.asserted
    rest = sentence.asserted[pronoun.end() :]
    is_contracted = pronoun[0].lower().endswith("hes") or rest.startswith(("'s", "’s"))
    return "Someone is" + rest.removeprefix("'s").removeprefix("’s") if is_contracted else "Someone" + rest


def _clauses_that_stand_alone(sentence: _Sentence, kind: EntryType) -> str:
    """Of "it's a long story, I left Acme in May", the part from "I" on."""
    text, cues = sentence.asserted, sentence.cues
    starts = (gap.end() for gap in cues.clause_break.finditer(text))
    rest = next((text[start:] for start in starts if cues.speaker.match(text, start)), "")
    return rest if not cues.dangling.match(rest) and kind_of_user_sentence(rest, cues) == kind else ""


def _latest(earlier: Sequence[_Speech], subject: Literal["person", "trouble"]) -> str:
    """The user's latest sentence about a person, or about trouble."""
    for speech in reversed(earlier):
        for sentence in speech.sentences[:8] if speech.turn.role == "user" else ():
            if (sentence.cues.person if subject == "person" else sentence.cues.trouble).search(sentence.said):
                return sentence.said
    return ""


def _continues(kind: EntryType, text: str, following: _Sentence) -> bool:
    """Whether the next sentence gives the reason for `text`, or cannot be understood without it."""
    more, cues = unquoted(following.asserted), following.cues
    if not more or len(text) + len(more) > _LONGEST_JOIN or quality_problem(more) not in (None, "a fragment"):
        return False
    if cues.request.match(more) or cues.task.search(more):
        return False
    if cues.reason.match(more) or (following.dangles and following.has_substance):
        return True
    if kind == "decision":
        return not (cues.reason.search(text) or cues.decision.search(more) or cues.preference.search(more))
    # "Found the cause." only announces what follows.
    return kind in ("finding", "learning") and len(content_terms(text)) < (4 if text.isascii() else 8)


def _accepted_proposal(offer: _Speech, reply: _Speech) -> list[Statement]:
    if (offer.turn.role, reply.turn.role) != ("assistant", "user") or not reply.sentences:
        return []
    answer = reply.sentences[0]
    if not answer.cues.acceptance.match(answer.said) or answer.cues.objection.search(answer.said):
        return []
    padded = pairwise([*offer.sentences, None])
    proposals = [(one, after) for one, after in padded if one and one.cues.proposal.search(unquoted(one.said))]
    if len(proposals) != 1:  # With several, "yes" does not say which.
        return []
    [(proposal, following)] = proposals
    text = proposal.said
    if following and _continues("decision", text, following):
        text = joined(text, following.asserted)
    text = joined(
        attributed(text, offer.turn, offer.name, always=True),
        attributed(answer.said, reply.turn, reply.name or proposal.cues.user),
    )
    return [Statement(text, "decision", reply.index if answer.cues.reason.search(answer.said) else offer.index)]


def _task_terms(text: str) -> set[str]:
    cues = language_of(text)
    text = text.removeprefix(cues.user).removeprefix(cues.assistant)
    return content_terms(cues.left_to_do.sub(" ", text)) - _TASK_WORDS


def _finished_tasks(speech: _Speech, open_tasks: Sequence[tuple[Statement, set[str]]]) -> Iterator[Statement]:
    for sentence in speech.sentences if open_tasks else ():
        text, cues = sentence.asserted, sentence.cues
        if cues.done.search(text) and not (cues.task.search(text) or cues.not_done.search(text)):
            terms = content_terms(text)
            for task, wanted in open_tasks:
                if len(terms & wanted) >= max(min(2, len(wanted)), len(wanted) / 2, 1):
                    yield task
