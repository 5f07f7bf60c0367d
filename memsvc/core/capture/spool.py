"""state/spool/: conversations that a hook has left for the server to flush."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsvc.core.transcripts.turns import Turn
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.git import run_git
from memsvc.store.workspace.layout import modified_ns
from memsvc.store.workspace.records import Author, Record, new_id, read_records, to_line

SPOOL = "state/spool"
# A flush in the middle of a conversation would note tasks that its next turn finishes.
QUIET_SECONDS = 600


class Spool:
    def __init__(self, files: Files) -> None:
        self._files = files

    def add(
        self,
        author: Author,
        transcript: Path | None,
        messages: Sequence[Mapping[str, Any]],
        *,
        later: bool,
        defer: bool = False,
        folder: str | None = None,
    ) -> None:
        """A job for `later` replaces the last one of the same conversation. One for now makes those due too.

        With `defer`, the host will take the notes with its own model.
        """
        session = _key(author.session)
        messages, taken_over = self._on_the_record(author, self._masked(session, messages)) if messages else ([], [])
        if transcript or messages:
            name = f"later-{_key(transcript or messages[0])}" if later else f"now-{new_id()}"
            source = {"transcript": transcript and str(transcript), "messages": messages or None, "folder": folder}
            origin = {"root": str(self._files.layout.root), "machine": _machine(transcript)} if transcript else {}
            record = author.record(
                "flush",
                **source,
                **origin,
                home=self._home(),
                defer=defer or None,
                project=author.project,
                host=author.host,
            )
            self._files.writer.put_unlocked(f"{SPOOL}/{session}-{name}.jsonl", to_line(record))
            for path in set(taken_over) - {f"{SPOOL}/{session}-{name}.jsonl"}:
                self._files.writer.remove_unlocked(path)
        elif not later and any(path.startswith(f"{SPOOL}/{session}-") for path in self.paths()):
            self._files.writer.put_unlocked(f"{SPOOL}/{session}-now-{new_id()}.jsonl", to_line(author.record("flush")))

    def _masked(self, session: str, messages: Sequence[Mapping[str, Any]]) -> list[Record]:
        """The question that shows an answer to be a secret may be in the conversation's last job."""
        from memsvc.text.secrets import mask_secrets, masked_answer

        before, masked = "", []
        for path in [path for path in self.paths() if path.startswith(f"{SPOOL}/{session}-")][-1:]:
            with suppress(FileNotFoundError):  # A server has just flushed it.
                before = "".join(str(one["content"]) for one in ((self.read(path) or {}).get("messages") or [])[-1:])
        for message in messages:
            text = mask_secrets(message["content"])
            masked.append({**message, "content": masked_answer(before, text) if message["role"] == "user" else text})
            before = text
        return masked

    def _on_the_record(self, author: Author, messages: Sequence[Mapping[str, Any]]) -> tuple[list[Record], list[str]]:
        """Less what is private. If they point back at earlier jobs, they take those over, whose paths come second."""
        from memsvc.core.transcripts.off_the_record import OffTheRecord
        from memsvc.text.privacy import NEXT, ONWARD, stand_in

        def turns_of(flat: Sequence[Mapping[str, Any]]) -> list[Turn]:
            return [Turn(one["role"], one["content"], sent_as=one.get("sent_as")) for one in flat]

        # A hook sees one exchange at a time, so a request that covers later ones waits for them in a file.
        prefix = f"{SPOOL}/{_key(author.session)}-"
        reach = frozenset(" ".join(self._files.lines_of(pending := f"{prefix}private")).split())
        private, jobs = OffTheRecord.of(turns_of(messages), reach), {}
        if private.points_back:
            for path in self.paths():
                with suppress(FileNotFoundError):  # A server has just flushed it.
                    job = (path.startswith(prefix) and self.read(path)) or {}
                    if job.get("messages") and not job.get("transcript") and job.get("project") == author.project:
                        jobs[path] = job["messages"]
            messages = [*(message for earlier in jobs.values() for message in earlier), *messages]
            private = OffTheRecord.of(turns_of(messages)) if jobs else private
        if private.reach & {NEXT, ONWARD}:
            self._files.writer.put_unlocked(pending, " ".join(sorted(private.reach)))
        elif reach:
            self._files.writer.remove_unlocked(pending)
        kept = [
            {**message, "content": stand_in(private.hidden[index])} if index in private.hidden else dict(message)
            for index, message in enumerate(messages)
            if index not in private.hidden or message["role"] == "user"
        ]
        return kept, list(jobs)

    def paths(self) -> list[str]:
        return [path for _, path in self._by_age()]

    def due(self) -> list[str]:
        """Oldest first."""
        jobs, now = self._by_age(), time.time()
        urged = {path.partition("-")[0] for _, path in jobs if "-now-" in path}
        return [path for posted, path in jobs if path.partition("-")[0] in urged or now - posted >= QUIET_SECONDS]

    def read(self, path: str) -> Record | None:
        lines = self._files.writer.read_back(path).split("\n")
        return next(read_records(path, lines), None)

    def is_own(self, path: str, job: Record) -> bool:
        """A job that came with a clone must not name a file to be read. One that has moved with its workspace may."""
        # The marks below can be guessed, but git never tracks a job of ours.
        if run_git(self._files.layout.root, "--literal-pathspecs", "ls-files", "--", path):
            return False
        if job.get("home") == self._home():
            return True
        if not job.get("machine") or job["machine"] != _machine(Path(job["transcript"])):
            return False
        before = os.path.realpath(f"{job.get('root')}/{path}")
        return not os.path.lexists(before) or before == str(self._files.layout.absolute(path))

    def _home(self) -> str:
        return _key((str(self._files.layout.root), self._files.layout.root.stat().st_ino))

    def _by_age(self) -> list[tuple[float, str]]:
        jobs = []
        for file in self._files.layout.absolute(SPOOL).glob("*.jsonl"):
            if self._files.writer.is_own(path := f"{SPOOL}/{file.name}") and (stamp := self._files.layout.stamp(path)):
                jobs.append((modified_ns(stamp) / 1e9, path))
        return sorted(jobs)


def _machine(transcript: Path) -> str | None:
    """Something that only the machine with this transcript knows."""
    try:
        return _key((str(transcript), transcript.parent.stat().st_ino))
    except (OSError, ValueError):
        return None


def _key(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=6).hexdigest()
