"""The rest of a change that spans several files, so that the next write can finish it.

A belief's links cannot go to the ledger before its line is written, since a missing line retires its origins. Nor can
they just follow, since a second try would find the line to be a duplicate. The plan holds ids and hashes, no text.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from memsvc.store.index.reader import Reader
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.journal import words_record
from memsvc.store.workspace.layout import BELIEF_FILES, OVERFLOW
from memsvc.store.workspace.records import Author, Record


@contextmanager
def write_ahead(
    files: Files, entry_id: str, records: Sequence[Record], beliefs: Collection[str], author: Author
) -> Iterator[None]:
    """If the block is cut short with `entry_id` on file, `finish` removes these beliefs and adds these records."""
    plan = author.record("unfinished", entry=entry_id, records=list(records), beliefs=sorted(beliefs))
    files.state["unfinished"].replace({plan["id"]: plan})
    yield
    files.state["unfinished"].replace({})


def finish(files: Files, reader: Reader) -> bool:
    """Whether a change had been cut short. Call it under the write lock, with the index current."""
    if (table := files.state["unfinished"]).stamp() is None:
        return False
    for plan in table.checked():
        for found in reader.with_ids([str(plan.get("entry"))])[:1]:
            beliefs = set(plan.get("beliefs", ()))
            for path in {old.path for old in reader.with_ids(beliefs)} & {*BELIEF_FILES, OVERFLOW}:
                files.writer.rewrite(path, partial(files.without, path, ids=beliefs))
            known = {record["id"] for record in files.ledger.history().records}
            missing = [record for record in plan.get("records", ()) if record["id"] not in known]
            missing = [record | {"path": found.path} if "hash" in record else record for record in missing]
            files.ledger.add(*missing)
            files.journal.add([words_record(record, found.entry.body) for record in missing if "hash" in record])
    table.replace({})
    return True
