"""state/locks/NAME.jsonl: work that must happen once."""

import socket
from dataclasses import replace
from datetime import datetime, timedelta

from memsvc.api.results import Lock, LockList, LockState
from memsvc.core.tasks.storable import file_stem, storable_line
from memsvc.errors import InputError, NotFoundError
from memsvc.store.workspace.files import Files
from memsvc.store.workspace.records import Author, Record, read_records, to_line

_FOLDER = "state/locks"
_ENDS: tuple[LockState, ...] = ("done", "failed")
# The kernel's idea of when a process began moves with the clock.
_SAME_START_SECONDS = 5


class Locks:
    def __init__(self, files: Files) -> None:
        self._files = files

    def acquire(
        self, name: str, retry: bool, expires_in: int, pid: int | None, host: str | None, author: Author
    ) -> Lock:
        expires = author.time + timedelta(seconds=expires_in)
        host = host or socket.gethostname()
        began = _began(pid) if pid and host == socket.gethostname() else None
        free = ("failed", "interrupted") if retry else ("failed",)
        with self._files.writer.locked():
            if (held := self._read(_path(name))) and (lock := _lock(held)).state not in free:
                return lock
            holder = {
                "pid": pid or None,
                "host": host,
                "began": began,
                "expires": expires.isoformat(timespec="seconds"),
            }
            record = author.record("lock", name=name, state="running", **holder)
            return replace(self._write(name, record, author), acquired=True)

    def finish(self, name: str, failed: bool, result: str | None, run: str | None, author: Author) -> Lock:
        ending = {
            "state": "failed" if failed else "done",
            "ended": author.time.isoformat(timespec="seconds"),
            "text": storable_line(self._files.settings, "result", result) if result else None,
        }
        with self._files.writer.locked():
            held = self._existing(name)
            if run is not None and held["id"] != run:
                raise InputError("run", f"{name} has been taken over by another run; leave it to that one")
            return _lock(held) if held.get("state") == "done" else self._write(name, held | ending, author)

    def release(self, name: str, run: str | None, author: Author) -> Lock:
        with self._files.writer.locked():
            lock = _lock(self._existing(name))
            if run is not None and lock.run != run:
                raise InputError("run", f"{name} has been taken by another run since; look at it again first")
            self._files.writer.remove(_path(name))
            self._files.journal.add([author.record("lock", name=name, state="released")])
        return replace(lock, state="released")

    def all(self) -> LockList:
        paths = (f"{_FOLDER}/{file.name}" for file in self._files.layout.absolute(_FOLDER).glob("*.jsonl"))
        locks = [_lock(record) for path in paths if (record := self._read(path))]
        return LockList(sorted(locks, key=lambda lock: (lock.started, lock.name)))

    def _existing(self, name: str) -> Record:
        if (record := self._read(_path(name))) is None:
            raise NotFoundError(f"name: there is no lock {name}; `memsvc locks` lists them")
        return record

    def _read(self, path: str) -> Record | None:
        if not any(map(str.strip, lines := self._files.lines_of(path))):
            return None
        # A file that cannot be understood may stand for work that was begun.
        damaged = {"id": "", "time": "", "name": path.rpartition("/")[2].removesuffix(".jsonl")}
        # A merge may leave a line from each machine. Work that either has done stays done.
        records = read_records(path, lines)
        return max(records, key=lambda record: (record.get("state") == "done", record["time"]), default=damaged)

    def _write(self, name: str, record: Record, author: Author) -> Lock:
        self._files.writer.rewrite(_path(name), lambda _: [to_line(record)])
        self._files.journal.add([author.record("lock", name=name, state=record["state"], text=record.get("text"))])
        return _lock(record)


def _path(name: str) -> str:
    return f"{_FOLDER}/{file_stem(name)}.jsonl"


def _lock(record: Record) -> Lock:
    state = next((end for end in _ENDS if end == record.get("state")), None)
    process = f"process {record['pid']} on {record.get('host')}" if record.get("pid") else None
    texts = {key: value for key, value in record.items() if isinstance(value, str)}
    return Lock(
        name=str(record.get("name")),
        state=state or ("running" if _is_live(record) else "interrupted"),
        owner=texts.get("agent") or process,
        run=record["id"],
        started=record["time"],
        ended=texts.get("ended"),
        expires=texts.get("expires"),
        result=texts.get("text"),
    )


def _is_live(record: Record) -> bool:
    try:
        if datetime.fromisoformat(record["expires"]).timestamp() < datetime.now().timestamp():
            return False
        if record.get("began") is None or record["host"] != socket.gethostname():
            return True
        began = _began(record["pid"])
        return began is not None and bool(abs(began - record["began"]) < _SAME_START_SECONDS)
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _began(pid: int) -> float | None:
    """When a living process started. Its number alone may have been given to another."""
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
    except psutil.Error:
        return None


def progress_of(lock: Lock) -> str:
    return f"{lock.state}, begun {lock.started}" + (f" by {lock.owner}" if lock.owner else "")
