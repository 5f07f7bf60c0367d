"""An entry's type and source, where no annotation gives them, and the subject that its file's name gives it."""

import re
from pathlib import PurePosixPath

from memsvc.api.results import TYPES, EntryType, Source
from memsvc.store.workspace.layout import BELIEF_FILES, ROOT_TASK_FILES, TASKS
from memsvc.text.dates import name_without_timestamps

_TYPE_WORDS: dict[EntryType, re.Pattern[str]] = {
    "preference": re.compile(r"\bpreferences?\b|\b(?:dis)?likes\b|偏好|喜好|习惯", re.IGNORECASE),
    "decision": re.compile(r"\bdecisions?\b|\bdecided\b|决定|决策", re.IGNORECASE),
    "finding": re.compile(r"\bfindings?\b|\broot cause\b|发现|根因", re.IGNORECASE),
    "learning": re.compile(r"\blearn(?:ings?|ed)\b|\blessons\b|\btakeaways?\b|教训|经验|心得", re.IGNORECASE),
    "task": re.compile(r"\bto-?dos?\b|\btasks\b|\bnext steps\b|\baction items\b|待办|任务", re.IGNORECASE),
    "fact": re.compile(r"\bfacts\b|事实", re.IGNORECASE),
}
_CLAUDE_TYPES: dict[str, EntryType] = {"user": "fact", "feedback": "preference", "project": "fact", "reference": "fact"}
_LABEL_WORDS = re.compile(
    r"\b(?:memory|notes|log|daily|summary|misc|heartbeat|key|open|important|and)\b|笔记|日志|记录|今日|重要|事项|[\W_]",
    re.IGNORECASE,
)
_FILE_LABELS = re.compile(
    r"\b(?:user|beliefs|memories|note|logs|journal|diary|sessions?|readme|index|untitled|plan|progress|utf8"
    r"|\d+|(?-i:[a-z]))\b",
    re.IGNORECASE,
)
_HASH = re.compile(
    r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{6,}|\d{10,})(?![^\W_])",
    re.IGNORECASE,
)
# The hyphen of a code such as ZQ-4471 stays.
_NAME_GAP = re.compile(r"(?:[\s_]|(?<![A-Z])-|-(?!\d)|\(\s*\d?\))+")
_CHECKBOX = re.compile(r"\s*(?:[-*+]|\d+[.)]) \[[ xX-]\]")
_OPENCLAW_SECTION = re.compile(r"Promoted From Short-Term Memory|Consolidated Memory \(")


def is_owners(path: str) -> bool:
    return path in BELIEF_FILES or path.startswith("contracts/")


def file_type(path: str, declared: str | None) -> EntryType:
    """From the front matter's `type`, else the file's name, else its place."""
    if known := next((name for name in TYPES if name == declared), _CLAUDE_TYPES.get(declared or "")):
        return known
    by_place: EntryType = "fact" if is_owners(path) else "task" if _is_a_tasks(path) else "log"
    return named_type(path.rpartition("/")[2].replace("_", " ")) or by_place


def _is_a_tasks(path: str) -> bool:
    return path in ROOT_TASK_FILES or path.startswith(f"{TASKS}/")


def named_type(title: str) -> EntryType | None:
    return next((name for name, words in _TYPE_WORDS.items() if words.search(title)), None)


def is_label(title: str) -> bool:
    """Whether a heading only says what kind of note follows, and not what it is about."""
    for words in (*_TYPE_WORDS.values(), _LABEL_WORDS):
        title = words.sub("", title)
    return not title


def subjects_in(context: str) -> set[str]:
    return {title for title in context.casefold().split(" > ") if title and not is_label(title)}


def file_subject(path: str) -> str:
    """The words of a file's name, less dates, times and hashes. Empty if the rest is only a label such as "notes"."""
    name = name_without_timestamps(_HASH.sub(" ", PurePosixPath(path).stem))
    words = _NAME_GAP.sub(" ", name).strip(" .,-–—")
    return "" if is_label(_FILE_LABELS.sub("", words)) else words


def is_checkbox(text: str) -> bool:
    return _CHECKBOX.match(text) is not None


def source_of(path: str, heading: str, claimed: Source | None) -> Source:
    """Only an unannotated line in one of the owner's files is the owner's; an annotation cannot claim that."""
    if claimed is not None:
        return "agent" if claimed == "owner" else claimed
    return "owner" if is_owners(path) and not _OPENCLAW_SECTION.search(heading) else "agent"
