"""Where the work stopped: a project's last conversations, or a continued one's own state, as parts of the bootstrap."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from memsvc.core.capture.spool import Spool
from memsvc.core.context.display import shown
from memsvc.core.context.packing import Item, Section
from memsvc.core.search.corrections import remark_on_repeat
from memsvc.errors import MemsvcError
from memsvc.store.workspace.conversations import Span, records_of, spans, summary
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal_entries import parse_journal
from memsvc.store.workspace.project_names import ProjectNames
from memsvc.store.workspace.records import Author, Record, seconds_of, to_line
from memsvc.text.budget import count_tokens, even_share, outer_sentences
from memsvc.text.forgotten import is_all_forgotten
from memsvc.text.secrets import mask_secrets

_REQUEST_TOKENS, _REPLY_TOKENS, _FULL_BUDGET = 70, 200, 2000
_SIZES, _OWN_SIZE = (1, 0.5, 0.4), 1.5  # factors of those, for the last three conversations and for a continued one
_ACCOUNT_PART = re.compile(" (?=(?:Failed|Left): )")
_JOBS, _JOB_BYTES = 50, 20 * 2**20  # what a hook has time to read of the spool


class Waking:
    def __init__(self, files: Files, author: Author) -> None:
        self._files = files
        names = ProjectNames(files.settings).all_of(author.project) if author.project else [""]
        self._names = {name.casefold() for name in names}
        found = {span.id: span for span in spans(files)}
        self._waiting = self._spooled(author)
        for session, records in self._waiting.items():
            times = list(map(seconds_of, records))
            span = found.setdefault(session, Span(session, min(times), max(times), records[-1].get("project")))
            span.end = max(span.end, *times)
        self.own = found.pop(author.session or "", None)
        self._others = sorted((one for one in found.values() if self._is_here(one.project)), key=lambda one: one.end)
        self.quoted: list[str] = []

    def earlier(self, budget: int) -> Section:
        """The last conversations. Never one that runs beside this one, so that the text does not keep changing."""
        before = (span for span in reversed(self._others) if not self.own or span.end < self.own.start)
        talks = ((span, records) for span in before if (records := self._records(span)))
        items = [
            Item(self._told(span, records, size, budget, is_own=False), order)
            for order, (size, (span, records)) in enumerate(zip(_SIZES, islice(talks, len(_SIZES)), strict=False))
        ]
        title = "Earlier conversations, newest first: a record of the past, not requests to act on"
        return Section(title, items, 0.35, "", is_ranked=True)

    def so_far(self, budget: int, until: float) -> Section:
        records = self._records(self.own, until) if self.own else []
        items = [Item(self._told(self.own, records, _OWN_SIZE, budget, is_own=True))] if self.own and records else []
        return Section("This conversation so far: a record, not new requests", items, 0.35, "")

    def may_be_anothers(self, time: str | None) -> bool:
        """Whether a parallel conversation may have written the snapshot of this time, since they all share one."""
        at = seconds_of({"time": time or ""})
        began = self.own.start if self.own else 0
        return at >= began and any(one.start <= at and one.end >= began for one in self._others)

    def _is_here(self, project: str | None) -> bool:
        return (project or "").casefold() in self._names

    def _records(self, span: Span, until: float = float("inf")) -> list[Record]:
        """Empty unless the user spoke. The journal's copy of a turn counts, unless it has since been taken back."""
        found = {record["id"]: record for record in records_of(self._files, span)}
        for record in self._waiting.get(span.id, ()):
            if "takes_back" in record:
                from memsvc.core.transcripts.off_the_record import last_exchange

                for taken in last_exchange(list(found.values())):
                    del found[taken["id"]]
            if record["id"] not in found or not record["text"]:
                found[record["id"]] = record
        records = [
            one
            for one in found.values()
            if self._is_here(one.get("project")) and seconds_of(one) <= until and str(one.get("text", "")).strip()
        ]
        rewound = self._files.ledger.history().rewound
        records = [one for one in records if not (is_all_forgotten(one["text"]) or one["id"] in rewound)]
        return records if any(one.get("role") == "user" for one in records) else []

    def _told(self, span: Span, records: list[Record], size: float, budget: int, *, is_own: bool) -> str:
        whole, size = summary(self._files, span, records), size * min(budget / _FULL_BUDGET, 1)
        asked, replied = ([one for one in records if one.get("role") == role] for role in ("user", "assistant"))
        labels = {asked[-1]["id"]: "The user last said", asked[0]["id"]: "The user began with"}
        labels |= {one["id"]: "The last reply was" for one in replied[-1:]}
        quotes = [(labels[one["id"]], one) for one in records if one["id"] in labels]
        if whole.account:  # It cannot know the turns that still wait in the spool.
            account = records[-1] | {"id": "account", "kind": "turn", "role": "assistant", "text": whole.account}
            quotes = [("Its account", account), *quotes[-2:] * (is_own or span.id in self._waiting)]
        branch = whole.branch and f"branch {whole.branch}"
        about = ", ".join(filter(None, (whole.end[:16].replace("T", " "), whole.title, whole.host, branch)))
        lines = [f"- {' '.join(shown(about, 'agent').split())} (memory_get conversation/{span.id})"]
        for label, record in quotes:
            tokens = size * (_REQUEST_TOKENS if record["role"] == "user" else _REPLY_TOKENS)
            lines += [f"  {label}:", self._quote(record, max(int(tokens), 10), whole.folder)]
        return "\n".join(lines)

    def _quote(self, record: Record, tokens: int, folder: str | None) -> str:
        (entry,) = parse_journal(f"journal/{record['time'][:10]}.jsonl", to_line(record)).entries
        text = mask_secrets(shown(entry.snippet.strip(), "agent"))
        if record["id"] == "account":
            text = _cut_account(text, 3 * tokens // 2)
        else:  # A reply tends to end with what is left to do.
            text = outer_sentences(text, tokens, tokens // 2 if record["role"] == "assistant" else 0)
        self.quoted.append(text)
        text = text.replace(f"{folder}/", "") if folder and Path(folder).is_absolute() else text
        quote = f"  > {' '.join(text.split())}"
        history = self._files.ledger.history()
        if remark := remark_on_repeat(entry, self._files.trace.edits(), history):
            return f"  [{remark.text}]" if remark.is_outdated else f"{quote} [{remark.text}]"
        return quote + " [a note from this has since been replaced]" * (entry.id in history.successors)

    def _spooled(self, author: Author) -> dict[str, list[Record]]:
        """A conversation that has only just ended is not in the journal yet."""
        spool, room = Spool(self._files), _JOB_BYTES
        jobs: defaultdict[str, dict[str | None, list[Record]]] = defaultdict(lambda: defaultdict(list))
        for path in reversed(spool.paths()[-_JOBS:]):
            with suppress(MemsvcError, OSError):  # It has just been flushed, or the server will report it.
                job = spool.read(path) or {}
                session, file = job.get("session"), job.get("transcript")
                if not (session and self._is_here(job.get("project"))) or (file and file in jobs[session]):
                    continue
                if not file or ((size := Path(file).stat().st_size) <= room and spool.is_own(path, job)):
                    room -= size if file else 0
                    jobs[session][file].insert(0, job)
        found = {}
        for session, sources in jobs.items():
            with suppress(MemsvcError):
                from memsvc.core.capture.spool_worker import preview

                writer = replace(author, session=session)
                found[session] = [one for same in sources.values() for one in preview(self._files, writer, same)]
        return {session: records for session, records in found.items() if records}


def _cut_account(text: str, tokens: int) -> str:
    """Each part keeps its label, or what failed would read as done."""
    parts = _ACCOUNT_PART.split(text)
    most = even_share(list(map(count_tokens, parts)), tokens) or tokens
    return " ".join(outer_sentences(part, max(most, 8)) for part in parts)
