"""`memsvc import`: past conversations into the journal, and then their notes.

It works on groups of conversations, since each write has whole files read and indexed again.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path

from memsvc.api.results import FileProblem, Flushed, SavedNote
from memsvc.config import LLM_FOLDER_PREFIX
from memsvc.core.capture.note_prompt import TurnBatch, next_batch, note_prompt
from memsvc.core.capture.note_saving import rules_reply, save_notes
from memsvc.core.capture.note_taking import NoteTaker
from memsvc.core.capture.turn_records import Redactor, noted_turns, turn_ids, with_answers_masked
from memsvc.core.transcripts.folders import captured
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.reading import Transcript
from memsvc.core.transcripts.sources import Source
from memsvc.core.transcripts.turns import Turn
from memsvc.errors import InputError, MemsvcError
from memsvc.models.language_model import NOTES, LanguageModel
from memsvc.store.index.sync import Progress
from memsvc.store.store import Store
from memsvc.store.workspace.conversations import spans
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import IMPORTED, RULES
from memsvc.store.workspace.records import Author, Record, key_of
from memsvc.text.budget import count_tokens
from memsvc.text.forgotten import FORGOTTEN

_GROUP_TURNS = 4000
_SECOND = timedelta(seconds=1)  # The journal keeps no fractions.


class _FinishedFiles:
    """The files that an import has read to the end. Losing this list costs only time."""

    def __init__(self, files: Files) -> None:
        self._table = files.state["imports"]
        self._keys = set(self._table.all() if files.journal.paths() else ())

    def __contains__(self, source: Source) -> bool:
        return key_of(source.path, source.stamp) in self._keys

    def add(self, sources: Iterable[Source]) -> None:
        # Without a journal nothing that the table names is stored any more.
        write = self._table.add if self._keys else self._table.replace
        if keys := {key_of(source.path, source.stamp) for source in sources}:
            write({key: {} for key in keys})
            self._keys |= keys


@dataclass(frozen=True)
class _Conversation:
    author: Author
    turns: list[Turn]
    times: list[datetime]  # a turn without one has that of the turn before it, or else the file's

    @classmethod
    def of(cls, files: Files, source: Source, transcript: Transcript, agent: str | None) -> "_Conversation":
        turns, times = turns_of(transcript.messages), []
        time = next((turn.time for turn in turns if turn.time), source.modified)
        for turn in turns:
            times.append(files.settings.local(time := turn.time or time))
        author = files.author(agent, transcript.session[:200])
        return cls(replace(author, host=transcript.host), turns, times)

    def within(self, first: date, last: date) -> list[int]:
        return [number for number, time in enumerate(self.times) if first <= time.date() <= last]


def _new_records(
    files: Files, conversations: Sequence[_Conversation], first: date, last: date, seen: set[str]
) -> Iterator[list[Record]]:
    """For each conversation, the turns of these days that are neither in the journal nor `seen`. They are then seen."""
    redactor, stored = Redactor(files.settings, files.ledger.history()), files.journal.turns().sessions
    journaled = files.journal.conversations([one.author.session for one in conversations])
    for one in conversations:
        ids = turn_ids(one.turns, one.author.session or "", stored)
        turns = with_answers_masked(OffTheRecord.of(one.turns).blanked(one.turns))
        new = (n for n in one.within(first, last) if ids[n] not in stored and ids[n] not in seen)
        records = [redactor.record(ids[n], turns[n], replace(one.author, time=one.times[n])) for n in new]
        seen.update(record["id"] for record in records)
        own = set(ids)
        hooked = [old for old in journaled[one.author.session] if not old.get(IMPORTED) and old["id"] not in own]
        yield [record | {IMPORTED: True} for record in _not_hooked(records, hooked, one)]


def _not_hooked(records: list[Record], hooked: list[Record], conversation: _Conversation) -> list[Record]:
    """A host that hands its messages to a hook gives them other ids than its transcript does, and Hermes later times.

    So they are matched by their words, the latest first, or by their exchange once words have been forgotten.
    """
    asked = sorted(
        time for time, turn in zip(conversation.times, conversation.turns, strict=True) if turn.role == "user"
    )

    def place(record: Record) -> tuple[int, str | None]:
        return bisect_left(asked, datetime.fromisoformat(record["time"]).astimezone() + _SECOND), record.get("role")

    saved = Counter((old.get("role"), old.get("text")) for old in hooked)
    cut = {place(old) for old in hooked if FORGOTTEN in (old.get("text") or FORGOTTEN)}
    new = []
    for record in reversed(records):
        saved[words := (record["role"], record["text"])] -= 1
        if saved[words] < 0 and not (cut and place(record) in cut):
            new.append(record)
    return new[::-1]


def _write_records(files: Files, records: Sequence[Record]) -> None:
    noted = noted_turns(files.ledger.history())
    files.journal.mark([record["id"] for record in records if record["id"] in noted], RULES, files.author(None))
    files.journal.add(sorted(records, key=lambda record: record["time"][:10]))


@dataclass
class Imported:
    """What an import did, or in a dry run would do."""

    dry_run: bool
    files: int
    unchanged: int = 0  # files that an earlier import has finished
    switched_off: int = 0  # conversations with turns in a folder where capture is off
    conversations: int = 0  # with new turns
    turns: int = 0
    first_day: str | None = None
    last_day: str | None = None
    projects: dict[str, int] = field(default_factory=dict)  # the conversations of each
    problems: list[FileProblem] = field(default_factory=list)
    # What the language model needs for the imported turns that have no notes yet.
    calls: int = 0
    tokens: int = 0
    daily_calls: int | None = None
    notes_by: str | None = None  # model or rules
    saved: list[SavedNote] = field(default_factory=list)
    review: int = 0
    memory_folders: dict[str, str | None] = field(default_factory=dict)  # newly added, with their projects
    degraded: list[str] = field(default_factory=list)


class Importer:
    def __init__(self, store: Store, notes: NoteTaker, model: LanguageModel) -> None:
        self._store = store
        self._notes = notes
        self._model = model

    def journal(
        self,
        sources: Sequence[Source],
        agent: str | None,
        progress: Progress,
        *,
        first: date = date.min,
        last: date = date.max,
        dry_run: bool = False,
    ) -> Imported:
        """Makes the turns of these days searchable by keyword. No model reads them, here or in a server."""
        store, finished = self._store, _FinishedFiles(self._store)
        agent = store.author(agent).agent
        unread = [source for source in sources if source not in finished]
        result = Imported(dry_run, len(sources), len(sources) - len(unread), daily_calls=self._model.daily_calls)
        group: list[_Conversation] = []
        whole: list[Source] = []
        seen: set[str] = set()

        def write() -> None:
            with nullcontext() if dry_run else store.writer.locked():
                found = [records for records in _new_records(store, group, first, last, seen) if records]
                if not dry_run:
                    _write_records(store, [record for records in found for record in records])
                    finished.add(whole)
            if not dry_run:  # Now, so that the newest are found while the rest is read.
                store.indexer.recovering(store.indexer.files.all)
            for records in found:
                self._count(result, records)
            group.clear()
            whole.clear()

        for done, source in enumerate(unread):
            progress("Reading conversations", done, len(unread))
            left_out, is_cut = (result.switched_off, len(result.problems)), False
            for conversation in self._conversations(source, agent, result):
                is_cut = is_cut or len(conversation.within(first, last)) < len(conversation.turns)
                group.append(conversation)
                if sum(len(one.turns) for one in group) >= _GROUP_TURNS:
                    write()
            # What was left out is looked at again next time.
            whole += [source] if not is_cut and left_out == (result.switched_off, len(result.problems)) else []
        write()
        if not dry_run:
            spans(store)  # Fills its cache, which the first start-up text has no time to do.
        for sessions in self._held_groups() if self._model else ():
            is_held = store.journal.turns().is_held
            for records in store.journal.conversations(sessions).values():
                self._estimate(result, records, {record["id"] for record in records if is_held(record["id"])})
        return result

    def take_notes(self, result: Imported, use_model: bool, progress: Progress) -> None:
        """Of every imported turn that has none. The oldest come first, so that a later note can replace an earlier."""
        groups = list(self._held_groups())
        sessions = [session for group in groups for session in group]
        by_rules = set(self._notes.without_model(sessions) if use_model else sessions)
        by_model = [session for session in sessions if session not in by_rules]
        result.notes_by = ("model" if by_model else "rules") if sessions else None
        left = len(sessions)

        def report(left: int) -> None:
            progress("Taking notes", len(sessions) - left, len(sessions))

        for group in filter(None, [*([one for one in group if one in by_rules] for group in groups), by_model]):
            report(left)
            left -= len(group)
            done = self._notes.take_imported(group, report) if group is by_model else self._by_rules(group)
            result.saved += done.saved
            result.review += done.review
            for problem in done.degraded:
                cause = problem.partition(": ")[2]
                result.degraded = [f"some conversations have no notes yet; import again to go on: {cause}"]

    def _conversations(self, source: Source, agent: str | None, result: Imported) -> Iterator[_Conversation]:
        try:
            for transcript in source.transcripts():
                folder = transcript.folder
                # memsvc runs its own model in such a folder. A host may also leave a file in which nothing was said.
                if folder and (not transcript.messages or Path(folder).name.startswith(LLM_FOLDER_PREFIX)):
                    continue
                messages = captured(self._store.settings, transcript, keeps=not result.dry_run)
                result.switched_off += len(messages) < len(transcript.messages)
                if messages or not transcript.messages:
                    transcript = replace(transcript, messages=messages)
                    if transcript.warnings:
                        result.problems.append(FileProblem(str(source.path), "; ".join(transcript.warnings[-3:])))
                    yield _Conversation.of(self._store, source, transcript, agent)
        except (MemsvcError, OSError, OverflowError) as error:
            reason = error.problem if isinstance(error, InputError) else str(error)
            result.problems.append(FileProblem(str(source.path), reason.removeprefix(str(source.path)).lstrip(": ")))

    def _count(self, result: Imported, records: list[Record]) -> None:
        result.conversations += 1
        result.turns += len(records)
        days = [*(record["time"][:10] for record in records), *filter(None, (result.first_day, result.last_day))]
        result.first_day, result.last_day = min(days), max(days)
        if project := records[0].get("project"):
            result.projects[project] = result.projects.get(project, 0) + 1
        if result.dry_run:
            self._estimate(result, records, {record["id"] for record in records})

    def _estimate(self, result: Imported, records: list[Record], ids: set[str]) -> None:
        if not self._model.does(NOTES, records[-1].get("host") or records[-1].get("agent")):
            return
        while batch := next_batch(records, ids.__contains__, self._model.batch_tokens):
            ids.difference_update(batch.turn_ids)
            if batch.has_words:
                result.calls += 1
                result.tokens += count_tokens(note_prompt(batch, []))

    def _held_groups(self) -> Iterator[list[str | None]]:
        """The conversations whose imported turns have no notes, oldest first."""
        turns = self._store.journal.turns()
        held = sorted(filter(turns.is_held, turns.imported), key=turns.imported.__getitem__)
        sizes = Counter(turns.sessions[key] for key in held)
        group: list[str | None] = []
        size = 0
        for session in sizes:
            group.append(session)
            if (size := size + sizes[session]) >= _GROUP_TURNS:
                yield group
                group, size = [], 0
        if group:
            yield group

    def _by_rules(self, sessions: list[str | None]) -> Flushed:
        readings = [(batch, rules_reply(batch)) for batch in self._batches(sessions)]

        def save() -> Flushed:
            with self._store.editing():
                # Meanwhile another import may have finished these turns, or the owner had some words forgotten.
                current = self._batches(sessions)
                return save_notes(self._store, [one for one in readings if one[0] in current], RULES)

        return self._store.indexer.recovering(save)

    def _batches(self, sessions: list[str | None]) -> list[TurnBatch]:
        conversations, turns = self._store.journal.conversations(sessions), self._store.journal.turns()
        return [batch for records in conversations.values() if (batch := next_batch(records, turns.is_held))]
