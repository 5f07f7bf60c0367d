"""ROOT/tokens.jsonl: which token opens which workspace. It holds their hashes only."""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from memsvc.api.checks import checked_name
from memsvc.errors import ConfigError, InputError, NotFoundError, StorageError
from memsvc.store.workspace.atomic import put_file, read_bytes
from memsvc.store.workspace.layout import stamp_of
from memsvc.store.workspace.records import Author, Record, read_records, to_line
from memsvc.store.workspace.scaffold import create_workspace
from memsvc.text.encoding import UndecodableError, decode, split_lines

# Lower case, since two names must not be one folder on any file system.
_WORKSPACE = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


@dataclass(frozen=True)
class Grant:
    id: str
    workspace: str
    access: Literal["read", "write"]
    agent: str
    created: str


class Tokens:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise ConfigError(f"the root {root} is not a folder; check the path, or make it")
        self._root = root
        self._file = root / "tokens.jsonl"
        self._known: tuple[str | None, dict[str, Grant]] = (None, {})

    def new(self, workspace: str, *, read_only: bool = False, agent: str | None = None) -> tuple[str, Grant]:
        """The token is random enough that a plain hash protects it. The workspace is made if need be."""
        if not _WORKSPACE.fullmatch(workspace):
            raise InputError("workspace", "must be up to 63 small letters, digits, dashes or underscores, as in ada")
        token = f"memsvc_{secrets.token_urlsafe(32)}"
        author = Author(datetime.now().astimezone(), agent and checked_name("agent", agent))
        record = author.record("token", workspace=workspace, access="read" if read_only else "write", hash=_hash(token))
        create_workspace(self._root / workspace)
        self._change(lambda records: [*records, record])
        return token, _grant(record)

    def revoke(self, token_id: str) -> Grant:
        for grant in self.all():
            if grant.id == token_id:
                self._change(lambda records: [record for record in records if record["id"] != token_id])
                return grant
        raise NotFoundError(f"id: no token has the id {token_id[:12]}; `memsvc token list` gives them")

    def all(self) -> list[Grant]:
        return [_grant(record) for record in self._records()]

    def find(self, token: str) -> Grant | None:
        """From the file as it is now, so that a revoked token stops at once."""
        with self._translated():
            info = self._file.stat() if self._file.exists() else None
        if (stamp := info and f"{info.st_ino}:{stamp_of(info)}") != self._known[0]:
            self._known = stamp, {str(record.get("hash")): _grant(record) for record in self._records()}
        return self._known[1].get(_hash(token))

    def _records(self) -> list[Record]:
        with self._translated():
            records = read_records(self._file.name, split_lines(decode(read_bytes(self._file)).text))
            return [record for record in records if _WORKSPACE.fullmatch(str(record.get("workspace", "")))]

    def _change(self, edit: Callable[[list[Record]], list[Record]]) -> None:
        from filelock import FileLock

        with self._translated(), FileLock(self._file.with_suffix(".lock"), timeout=60):
            put_file(self._file, "".join(f"{to_line(record)}\n" for record in edit(self._records())).encode())

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UndecodableError) as error:
            raise StorageError(f"cannot use {self._file} ({error}); run this as the user who serves it") from error


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


def _grant(record: Record) -> Grant:
    access: Literal["read", "write"] = "write" if record.get("access") == "write" else "read"
    return Grant(
        record["id"], record["workspace"], access, record.get("agent") or f"token-{record['id']}", record["time"]
    )
