"""The whole thought that a log entry is a part of, as one line in the log's own words."""

import re
from collections import Counter
from dataclasses import dataclass

from memsvc.api.results import SOURCES
from memsvc.core.notes.gate import Candidate
from memsvc.core.notes.quality import quality_problem
from memsvc.core.search.selection import ROUTINE
from memsvc.store.index.passages import has_subject
from memsvc.store.index.reader import Located, Reading
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_checkbox
from memsvc.text.budget import count_tokens
from memsvc.text.dates import leading_date
from memsvc.text.periods.finding import find_periods
from memsvc.text.phrases import topic_in
from memsvc.text.terms import content_terms

_LONGEST_TOKENS = 160
_STATUS_TOKENS = 12
_SHORT_ACCOUNT = 3  # lines
_ONE_WORD = re.compile(r"[^\s\u2e80-\U0010ffff]+|\S{1,3}")
_PASTED_TURN = re.compile(r"(?:user|assistant|system|tool): ")
_LABEL = re.compile(r"([^:：\n]{1,40})(?:: |：|:?\n)")
_BOLD_LABEL = re.compile(r"\W*\*\*[^*\n]+(?:[:：]\*\*|\*\*[:：])")
# The labels and subheadings of an account: those of the parts that last, and of those that pass.
_LASTING = re.compile(
    r"(?:the |root )*(?:problem|issue|symptom|cause|fix|solution|resolution|workaround|decision|reason|why|lesson)s?"
    "|问题|现象|症状|(?:根本)?原因|根因|修复|解决(?:方案|办法)?|处理|决定|结论|教训",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"(?:current )?(?:status|progress|verification|verified|checks?|open|next(?: steps?)?|follow-?ups?|to-?do)"
    r"|heartbeat\b.*|(?:当前)?状态|进度|进展|验证|后续|下一步|待办|心跳.*",
    re.IGNORECASE,
)
_ALL_IS_WELL = re.compile(
    r"^\W*[✅✔🟢]|\b(?:looks?|seems?|is|are|all|still|now|back(?: to)?) (?:\w+ )?"
    r"(?:healthy|fine|good|ok|okay|green|normal|stable|up|running)(?: now| again| so far)?(?:\W*$|,)"
    r"|(?:正常|没问题|无异常|已恢复)了?\W*$",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"(?:it|its|they|their|he|his|she|her|this|that|these|those|same)\b|[它他她这那]", re.IGNORECASE
)


@dataclass(frozen=True)
class Thought:
    anchor: Located  # the entry that it was found by
    parts: list[Located]  # those that are copied, in their order
    ids: frozenset[str]  # of the parts, and of the entries beside them that are left out
    flaw: str | None  # why the anchor is never promoted unasked

    @property
    def text(self) -> str:
        """With the subject and the day that it needs once it leaves its log."""
        entry, said, under = self.anchor.entry, [], ""
        for part in (found.entry for found in self.parts):
            title = _title(part)
            is_new_part = title != under and (under or _LASTING.fullmatch(title))
            said.append(f"{title}: {_one_line(part)}" if is_new_part else _one_line(part))
            under = title
        text = "".join(line + (" " if line.endswith(tuple(".!?:。！？：")) else "; ") for line in said[:-1]) + said[-1]
        is_dated = len(said) > 1 or (entry.day and find_periods(text, entry.day, looks_back=False))
        subjects = _subjects(self.parts[0].entry)
        if subject := " / ".join(title for title in subjects if not content_terms(title) <= content_terms(said[0])):
            text = f"{subject}: {text}"
        return f"{text} (noted {entry.day})" if entry.day and is_dated and not leading_date(entry.body) else text

    @property
    def doubt(self) -> str | None:
        """Why a copy of its words would not do."""
        first = self.parts[0].entry
        if _POINTS_BACK.match(first.body) and not _subjects(first):
            return "it does not say what it is about"
        if len(self.parts) > 1 and count_tokens(self.text) > _LONGEST_TOKENS:
            return "it is too long to copy whole"
        return None

    @property
    def candidate(self) -> Candidate:
        """The anchor is its only origin, since correcting one origin retires them all."""
        entry = self.anchor.entry
        source = max((part.entry.source for part in self.parts), key=SOURCES.index)
        kind = "fact" if entry.type == "log" else entry.type
        return Candidate(
            self.text, kind, source, durable=True, origins=(entry.id,), automatic=True, project=entry.project
        )


def alone(found: Located, flaw: str | None = None) -> Thought:
    return Thought(found, [found], frozenset([found.entry.id]), flaw)


def thought_of(store: Store, now: Reading, found: Located) -> Thought:
    """An account's cause and fix, or else the lasting lines of the entry's passage."""
    table = now.table
    position = table.position(found.path, found.entry.start_line)
    places = range(*table.passage_bounds[table.passage[position] : table.passage[position] + 2])
    passage = now.located(places)
    flaws = {
        one.entry.id: _flaw(store, one.entry, bool(table.recurrences[place] > ROUTINE))
        for place, one in zip(places, passage, strict=True)
    }
    if flaw := flaws.get(found.entry.id):
        return alone(found, flaw)
    if table.corrects[position] and position == places.start:
        return alone(found, "it is a remark on the line before it, and cannot be understood alone")
    current = [one for one in passage if not one.is_retired]
    parts = [one for one in current if not flaws[one.entry.id]]
    labelled = [one for one in current if _is_labelled(one.entry, _LASTING)]
    if len(labelled) > 1:
        parts = [one for one in parts if one in labelled or one == found or _BOLD_LABEL.match(one.entry.snippet)]
    elif _has_own_subject(found.entry) or (not labelled and _are_unrelated([one.entry for one in parts])):
        return alone(found)
    else:
        parts = [one for one in parts if not _has_own_subject(one.entry)]
    if found not in parts:
        return alone(found)
    # Code in the middle of an account, or under "Fix", is a part of it.
    inside = current[current.index(parts[0]) : current.index(parts[-1])]
    parts = [one for one in current if one in parts or (one.entry.is_code and one in (*inside, *labelled))]
    return Thought(found, parts, frozenset(one.entry.id for one in passage), None)


def _are_unrelated(entries: list[Entry]) -> bool:
    """Under a heading such as "Ops", or as full sentences, lines that share few words are each a thought."""
    if len(entries) <= _SHORT_ACCOUNT:
        return False
    title = _title(entries[0])
    terms = [{term for term in content_terms(text) if len(term) > 1} for text in (title, *(e.body for e in entries))]
    counts = Counter(term for own in terms for term in own)
    linked = sum(any(counts[term] > 1 for term in own) for own in terms[1:])
    sentences = sum(entry.body.endswith((".", "。")) for entry in entries)
    return 2 * linked <= len(entries) and (bool(_ONE_WORD.fullmatch(title)) or 2 * sentences > len(entries))


def _flaw(store: Store, entry: Entry, is_routine: bool) -> str | None:
    if entry.type == "task" or is_checkbox(entry.snippet):
        return "a task is not a lasting belief"
    if entry.is_code or entry.snippet.startswith("#") or not entry.importance:
        return "code, headings and metadata are not promoted"
    if _PASTED_TURN.match(entry.body):
        return "a pasted conversation is not promoted"
    if topic_in(f"{entry.context} {entry.body}", store.settings.always_remember):
        return None
    if is_routine:
        return "a routine line, which the logs repeat"
    is_well = count_tokens(entry.body) <= _STATUS_TOKENS and _ALL_IS_WELL.search(entry.body)
    if _is_labelled(entry, _PASSING) or (
        is_well and entry.type in ("log", "finding") and not _LASTING.match(entry.body)
    ):
        return "a passing status"
    # Without its subject, since "Atlas: git push" reads as a sentence.
    return quality_problem(_one_line(entry))


def _is_labelled(entry: Entry, labels: re.Pattern[str]) -> bool:
    own = _LABEL.match(entry.body)
    return bool(labels.fullmatch(_title(entry)) or (own and labels.fullmatch(own[1])))


def _has_own_subject(entry: Entry) -> bool:
    """A row, or an item such as `**Otto:** allergic to nuts`, is one of a list of things."""
    is_named = _BOLD_LABEL.match(entry.snippet) and not _is_labelled(entry, _LASTING)
    return bool(is_named or entry.snippet.startswith("|"))


def _title(entry: Entry) -> str:
    return entry.context.rpartition(" > ")[2].rstrip(":：")


def _subjects(entry: Entry) -> list[str]:
    """The nearest two headings that say what it is about."""
    titles = (title.rstrip(":：") for title in entry.context.split(" > "))
    return [title for title in titles if has_subject(title) and not _LASTING.fullmatch(title)][-2:]


def _one_line(entry: Entry) -> str:
    if entry.is_code:
        return ", ".join(f"`{line.strip()}`" for line in entry.body.split("\n") if line.strip())
    first, *children = entry.body.split("\n")
    is_list = any(line.lstrip().startswith(("- ", "* ", "+ ")) for line in entry.snippet.split("\n")[1:])
    return f"{first.rstrip(':：')}: {'; '.join(children)}" if is_list else " ".join((first, *children))
