"""Which kind of memory one sentence is, if any."""

import re

from memsvc.capture.cues import Cues
from memsvc.capture.prose import unquoted
from memsvc.results.reading import EntryType
from memsvc.text.terms import content_terms, is_unspaced

# Without an article or an identifier, an English explanation is about the world at large.
_PARTICULAR = re.compile(r"(?i)\b(?:the|your|our)\b|[_`\d]|[^\x00-\x7f]")


def asserted_part(sentence: str, cues: Cues) -> str:
    """The sentence less its empty opening, and less a question or a doubt at either end."""
    sentence = without_opener(sentence, cues)
    breaks = list(cues.clause_break.finditer(sentence))
    starts, ends = [0, *(gap.end() for gap in breaks)], [*(gap.start() for gap in breaks), len(sentence)]
    is_question = sentence.rstrip("!！").endswith(("?", "？"))
    for start, end, previous_end in zip(starts, ends, [0, *ends], strict=False):
        if start and not is_question and (retraction := cues.retraction.match(sentence, start)):
            return sentence if content_terms(sentence[retraction.end() :]) else ""
        clause = without_opener(unquoted(sentence[start:end]), cues)
        asks = cues.question.match(clause) or (is_question and end == len(sentence))
        if asks and not start and not is_question and breaks and cues.speaker.search(sentence, end):
            return sentence[starts[1] :] if not cues.question.match(sentence, starts[1]) else ""
        if not start and breaks and not is_question and _is_mere_doubt(clause, cues):
            rest = sentence[starts[1] :]
            # What follows a guess is part of the guess, unless it turns to the speaker or to work.
            if cues.evasion.match(clause) and cues.speaker.match(rest) and not cues.unreal.search(rest):
                return rest
            if cues.task.search(rest) and not cues.unreal.search(rest):
                return sentence
        # "If" after a statement only limits it.
        if asks or (cues.unreal.search(clause) and not (start and clause.lower().startswith(("if ", "如果")))):
            return sentence[:previous_end]
    return sentence


def _is_mere_doubt(clause: str, cues: Cues) -> bool:
    """A supposition opens its clause and governs the rest of the sentence; a doubt does not."""
    return bool(cues.unreal.search(clause) and (cues.evasion.match(clause) or not cues.unreal.match(clause)))


def without_opener(text: str, cues: Cues) -> str:
    opener = cues.opener.match(text)
    return text[opener.end() :] if opener else text


def kind_of_user_sentence(sentence: str, cues: Cues) -> EntryType | None:
    text = unquoted(sentence)
    clauses = [without_opener(clause, cues) for clause in cues.clause_break.split(text)]
    if cues.learning.search(text):
        return "learning"
    if cues.decision.search(text):
        return "decision"
    if cues.finding.search(text) and not cues.request.match(text):
        return "finding"
    if cues.preference.search(text) or any(map(cues.preference.match, clauses)):
        return "preference"
    if cues.task.search(text):
        return "task"
    if any(map(cues.prohibition.search, clauses)) and not cues.passing.search(text):
        return "preference"
    has_reason = _length(clauses[-1]) >= 2 and not cues.request.match(clauses[-1])
    if has_reason and any(map(cues.intent.match, clauses[:-1])) and not cues.passing.search(text):
        return "decision"
    if any(_is_fact(clause, cues) for clause in clauses):
        return "fact"
    return "fact" if is_plain(text, cues) and cues.particular.search(text) and _length(text) >= 3 else None


def is_plain(text: str, cues: Cues) -> bool:
    """Whether the text only tells something: it neither orders, complains, nor speaks of this moment."""
    return not (cues.request.match(text) or cues.passing.search(text) or cues.trouble.search(text))


def is_diagnosis(sentence: str, cues: Cues, *, announced: bool) -> bool:
    """Whether a sentence without a cue word tells how trouble came about, given that someone is waiting to hear."""
    text = unquoted(sentence)
    if cues.not_for_notes.search(text) or cues.report.search(text) or _length(text) < 5:
        return False
    return announced or bool(cues.mechanism.search(text) or cues.trouble.search(text))


def _length(text: str) -> int:
    """In words; Chinese yields about two terms for each."""
    return len(content_terms(text)) // (2 if is_unspaced(text) else 1)


def kind_of_assistant_sentence(sentence: str, cues: Cues, *, after_complaint: bool) -> EntryType | None:
    """An assistant says a great deal that is true of the world and not of this user, so it needs a plain cue."""
    text = unquoted(sentence)
    if cues.learning.search(text) and not re.match(r"(?i)I(?:'ll| will)\b|我会", text):
        return "learning"
    if cues.own_decision.search(text):
        return "decision"
    if cues.left_to_do.search(text):
        return "task"
    if cues.not_for_notes.search(text):
        return None
    if cues.finding.search(text):
        return "finding"
    is_about_trouble = cues.trouble.search(text) or (after_complaint and cues.reason.search(text))
    is_particular = after_complaint or _PARTICULAR.search(text)
    if is_about_trouble and is_particular and cues.explanation.search(text) and not cues.done.match(text):
        return "finding"
    return "fact" if cues.setup.search(text) else None


def _is_fact(clause: str, cues: Cues) -> bool:
    if cues.biography.search(clause):
        return True
    if cues.request.match(clause) or cues.dangling.match(clause) or cues.passing.search(clause):
        return False
    return bool(cues.state.match(clause)) and len(content_terms(clause)) >= (2 - bool(cues.speaker.match(clause)))
