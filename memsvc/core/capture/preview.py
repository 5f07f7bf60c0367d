"""The turns of spooled jobs as the journal will keep them, for a reader that cannot wait for their flush."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from memsvc.core.capture.turn_records import Redactor, turn_ids, turn_record
from memsvc.core.masking import with_answers_masked
from memsvc.core.transcripts.folders import captured
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.off_the_record import OffTheRecord
from memsvc.core.transcripts.reading import read_transcript
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import Author, Record


def preview(files: Files, author: Author, jobs: list[Record]) -> list[Record]:
    """Of one transcript's job, or of one conversation's jobs with messages. Tool traffic is left out."""
    last = jobs[-1]
    author = replace(author, agent=last.get("agent"), host=last.get("host"), project=last.get("project"))
    if file := last.get("transcript"):
        turns = turns_of(captured(files.settings, read_transcript(Path(file)), last.get("folder")))
    else:
        turns = turns_of([message for job in jobs for message in job.get("messages") or ()])
    private, redactor = OffTheRecord.of(turns), Redactor(files.settings, files.ledger.history())
    ids = turn_ids(turns, author.session or "", ())
    records = []
    for key, turn in zip(ids, with_answers_masked(private.blanked(turns)), strict=True):
        if not turn.role.startswith("tool_"):
            said = replace(author, time=files.settings.local(turn.time or datetime.fromisoformat(last["time"])))
            records.append(turn_record(key, redactor.turn(key, turn, author), said))
    if private.points_back and records and not file:
        records[0]["takes_back"] = True  # the journal's last exchange
    return records
