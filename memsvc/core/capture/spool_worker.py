"""Working off the spool, or previewing it. A job goes only when its flush has succeeded, or never can."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from memsvc.api.checks import checked_name, checked_project
from memsvc.core.capture.spool import SPOOL, Spool
from memsvc.core.capture.turn_records import Redactor, turn_ids, with_answers_masked
from memsvc.core.transcripts.folders import captured
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.reading import Reading, read_transcript
from memsvc.core.transcripts.recent import Recent
from memsvc.errors import InputError, MemsvcError, NotFoundError
from memsvc.store.workspace.alerts import Alerts
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import Author, Record

_log = logging.getLogger("memsvc")

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 5
# A host may write the last turns a moment after it has called the hook.
_LAG_SECONDS = 2


class SpoolWorker:
    def __init__(self, files: Files, flush: Callable[..., object], has_model: Callable[[str | None], bool]) -> None:
        self._files = files
        self._spool, self._alerts = Spool(files), Alerts(files)
        self._flush = flush
        self._has_model = has_model
        self._flushed: dict[str, object] = {}
        self._recent = Recent[Reading]()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="memsvc-spool", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(10)

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            problem, due = None, []
            try:
                due = self._spool.due()
            except OSError as error:
                problem = str(error)
            for path in due:
                try:
                    if not self._stopping.is_set():
                        self._work_on(path)
                except FileNotFoundError:  # Another process has finished it.
                    continue
                except Exception as error:
                    problem = f"a flush failed and will be tried again: {error}"
                    _log.warning("a spooled flush failed", exc_info=not isinstance(error, MemsvcError))
            if due:
                with suppress(MemsvcError):
                    self._alerts.set(SPOOL, SPOOL, problem)
            pause = _RETRY_SECONDS if problem else _POLL_SECONDS

    def _work_on(self, path: str) -> None:
        posted, job = self._files.layout.stamp(path), self._spool.read(path) or {}
        is_lagging = False
        if not job:
            self._alerts.set(
                path, path, "was damaged, so a conversation was not flushed; use `memsvc flush` on its file"
            )
        if transcript := job.get("transcript"):
            is_lagging = 0 <= time.time() - self._files.layout.absolute(path).stat().st_mtime < _LAG_SECONDS
            if self._flushed.get(path) != (state := (posted, _stamp(Path(transcript)))):
                self._flush_transcript(path, job, Path(transcript))
                self._flushed[path] = state
        elif job.get("messages"):
            self._flush_job(job, "unnamed", job["messages"])
        if not is_lagging and self._files.layout.stamp(path) == posted:
            self._files.writer.remove_unlocked(path)
            self._flushed.pop(path, None)

    def _flush_job(self, job: Record, session: str, messages: Sequence[Mapping[str, Any]]) -> None:
        """A model takes its notes in another thread, so that it holds up no other conversation."""
        project = job.get("project") and checked_project("project", job["project"])
        author = self._files.author(job.get("agent"), job.get("session") or session, project)
        author = replace(author, host=job.get("host") and checked_name("host", job["host"]))
        defer = self._has_model(author.host or author.agent) or bool(job.get("defer"))
        self._flush(messages=messages, author=author, defer=defer)

    def _flush_transcript(self, path: str, job: Record, file: Path) -> None:
        topic = f"transcript {file}"
        try:
            if not self._spool.is_own(path, job):
                raise InputError("transcript", "was spooled in another copy of this workspace; use `memsvc flush`")
            transcript = read_transcript(file, self._recent)
        except (InputError, NotFoundError) as error:
            self._alerts.set(topic, str(file), f"not flushed: {error}")
            return
        if messages := captured(self._files.settings, transcript, job.get("folder")):
            self._flush_job(job, transcript.session, messages)
        self._alerts.set(topic, str(file), "; ".join(transcript.warnings[-3:]))


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        info = file.stat()
    except (OSError, ValueError):
        return None
    return info.st_size, info.st_mtime_ns


def preview(files: Files, author: Author, jobs: list[Record]) -> list[Record]:
    """The turns as the journal will keep them, less tool traffic, for a reader that cannot wait for their flush.

    `jobs` is one transcript's job, or one conversation's jobs with messages.
    """
    last = jobs[-1]
    time = files.settings.local(datetime.fromisoformat(last["time"]))
    author = replace(author, time=time, agent=last.get("agent"), host=last.get("host"), project=last.get("project"))
    if file := last.get("transcript"):
        turns = turns_of(captured(files.settings, read_transcript(Path(file)), last.get("folder")))
    else:
        turns = turns_of([message for job in jobs for message in job.get("messages") or ()])
    private, redactor = OffTheRecord.of(turns), Redactor(files.settings, files.ledger.history())
    kept = zip(turn_ids(turns, author.session or "", ()), with_answers_masked(private.blanked(turns)), strict=True)
    records = [redactor.record(key, turn, author) for key, turn in kept if not turn.role.startswith("tool_")]
    if private.points_back and records and not file:
        records[0]["takes_back"] = True  # the journal's last exchange
    return records
