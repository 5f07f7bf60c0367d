"""Promotion: log entries that keep being recalled become beliefs."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from memsvc.api.results import Dream, EntryType, Promotion, Remembered, Source
from memsvc.config import Settings
from memsvc.core.notes.gate import Candidate, is_belief, is_newer, judge, relatives
from memsvc.core.notes.quality import quality_problem
from memsvc.core.notes.remember import submit
from memsvc.store.index.reader import Located
from memsvc.store.recalls import Tally
from memsvc.store.store import Store
from memsvc.store.workspace.entries import Entry
from memsvc.store.workspace.provenance import is_label
from memsvc.store.workspace.records import Author
from memsvc.text.dates import leading_date
from memsvc.text.periods.finding import find_periods
from memsvc.text.phrases import topic_in
from memsvc.text.terms import content_terms

LEAST_RECALLS = 3
LEAST_SCORE = 0.4
_MOST_PROMOTIONS = 10
_MOST_CANDIDATES = 50
_PASTED_TURN = re.compile(r"(?:user|assistant|system|tool): ")
_TYPE_WORTH: dict[EntryType, float] = {"log": 0.5, "finding": 0.7, "task": 0}
_SOURCE_WORTH: dict[Source, float] = {"agent": 0.7, "tool": 0.2, "external": 0.2}

_log = logging.getLogger("memsvc")
_LONGEST_NAP_SECONDS = 60


def dream(store: Store, apply: bool, author: Author) -> Dream:
    promoted: list[Promotion] = []
    candidates: list[Promotion] = []
    with store.editing():
        for found, tally in _recalled_logs(store):
            candidate = _candidate(found)
            room = _MOST_PROMOTIONS - len(promoted) - sum(other.eligible and not apply for other in candidates)
            obstacle = _obstacle(store, found, tally, candidate) or (None if room > 0 else "it waits for the next run")
            # Entries that can never be promoted pile up, and must not keep out those that can.
            is_full = len(candidates) >= _MOST_CANDIDATES
            if is_full and obstacle:
                continue
            verdict = judge(store, candidate)
            if verdict.status == "duplicate":
                continue
            entry = found.entry
            preview = Promotion(
                *(entry.id, found.path, entry.start_line, candidate.text, round(_score(entry, tally), 2)),
                *(tally.times, len(tally.days), len(tally.questions)),
                eligible=not obstacle and verdict.status == "saved",
                reason=obstacle or verdict.reason or _merit(tally),
            )
            if apply and not obstacle and (result := submit(store, candidate, author)).status == "saved":
                store.sync()
                reason = "; ".join(filter(None, (preview.reason, result.reason)))
                promoted.append(replace(preview, reason=reason, new_id=result.id, new_path=result.path))
            elif preview.eligible or not is_full:
                candidates.append(preview)
    return Dream(promoted, candidates)


def promote(store: Store, found: Located, author: Author) -> Remembered:
    """At the owner's word, whatever its score."""
    return submit(store, replace(_candidate(found), automatic=False), author)


def decline(store: Store, found: Located, author: Author) -> None:
    record = author.record("declined", entry=found.entry.id)
    store.ledger.add(record)
    store.journal.add([record])


def _recalled_logs(store: Store) -> list[tuple[Located, Tally]]:
    """Best first. An entry is promoted once, so one whose copy the owner removed stays out."""
    tallies = store.recalls.tallies()
    used = {origin for record in store.ledger.history().promotions() for origin in record.get("origins", ())}
    used.update(record.get("entry") for record in store.ledger.history().records if record["kind"] == "declined")
    logs = {
        found.entry.id: found
        for found in store.reader.with_ids(tallies.keys() - used)
        if found.path.startswith("memory/") and not is_belief(found.path) and not found.is_retired
    }
    return sorted(((logs[key], tallies[key]) for key in logs), key=lambda pair: -_score(pair[0].entry, pair[1]))


def _score(entry: Entry, tally: Tally) -> float:
    return (
        0.4 * min(tally.times / 6, 1)
        + 0.2 * min(len(tally.days) / 3, 1)
        + 0.2 * min(len(tally.questions) / 3, 1)
        + 0.1 * _TYPE_WORTH.get(entry.type, 1)
        + 0.1 * _SOURCE_WORTH.get(entry.source, 1)
    )


def _merit(tally: Tally) -> str:
    counts = ((tally.times, "time"), (len(tally.days), "day"), (len(tally.questions), "question"))
    return "recalled {}, on {}, for {}".format(*(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts))


def _obstacle(store: Store, found: Located, tally: Tally, candidate: Candidate) -> str | None:
    entry = found.entry
    if entry.type == "task":
        return "a task is not a lasting belief"
    if entry.is_code or entry.snippet.startswith("#") or not entry.importance:
        return "code, headings and metadata are not promoted"
    if _PASTED_TURN.match(entry.body):
        return "a pasted conversation is not promoted"
    # The gate sees the entry after its subject, and "Atlas: git push" reads as a sentence.
    if not topic_in(candidate.text, store.settings.always_remember) and (problem := quality_problem(_one_line(entry))):
        return problem
    if tally.times < LEAST_RECALLS or _score(entry, tally) < LEAST_SCORE:
        return f"{_merit(tally)}; it needs {LEAST_RECALLS} recalls and a score of {LEAST_SCORE}"
    for rival in relatives(store, candidate.text)[1]:
        if not is_belief(rival.path) and rival.entry.day and is_newer(rival, found):
            return f"{rival.path}, line {rival.entry.start_line}, is newer and seems to contradict it"
    return None


def _candidate(found: Located) -> Candidate:
    """The whole entry on one line, with the subject and the day that it needs once it leaves its log."""
    entry = found.entry
    text = _one_line(entry)
    subject = entry.context.rpartition(" > ")[2].rstrip(":：")
    if subject and not is_label(subject) and not content_terms(subject) <= content_terms(text):
        text = f"{subject}: {text}"
    if entry.day and not leading_date(entry.body) and find_periods(text, entry.day, looks_back=False):
        text = f"{text} (noted {entry.day})"
    kind = "fact" if entry.type == "log" else entry.type
    return Candidate(text, kind, entry.source, durable=True, origins=(entry.id,), automatic=True)


def _one_line(entry: Entry) -> str:
    first, *children = entry.body.split("\n")
    is_list = any(line.lstrip().startswith(("- ", "* ", "+ ")) for line in entry.snippet.split("\n")[1:])
    return f"{first.rstrip(':：')}: {'; '.join(children)}" if is_list else " ".join((first, *children))


def dream_on_schedule(settings: Settings, dream: Callable[[], object], stopping: threading.Event) -> None:
    """The last run's time is kept in a file, so that a server which is often restarted still gets to it."""
    interval = 3600 * (settings.dream_every_hours or 0)
    mark = settings.cache_dir / "dreamed"
    last = 0.0
    with suppress(OSError):
        last = mark.stat().st_mtime
    while not stopping.wait(min(interval, _LONGEST_NAP_SECONDS)):
        if time.time() - last >= interval:
            last = time.time()
            try:
                dream()
                mark.touch()
            except Exception:
                _log.exception("the scheduled promotion failed, and will be tried at its next time")
