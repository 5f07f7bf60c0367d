"""Choosing the back end."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from memsvc.config import Settings
from memsvc.errors import ConfigError
from memsvc.index.protocol import Index
from memsvc.index.sqlite import SqliteIndex

_FILE = "index.db"


def index_for(settings: Settings) -> Index:
    if settings.index_url is None:
        return SqliteIndex(settings.cache_dir / _FILE)
    try:
        from memsvc.index.postgres import PostgresIndex
    except ImportError as error:
        raise ConfigError("index_url needs PostgreSQL's driver; install memsvc with the extra [postgres]") from error
    return PostgresIndex(settings.index_url, settings.root)


@contextmanager
def scratch_index(settings: Settings) -> Iterator[Index]:
    """A copy of the SQLite index, as far as it can be read, in a private folder that goes with the block."""
    with TemporaryDirectory(prefix="memsvc-") as folder:
        for name in (_FILE, f"{_FILE}-wal"):
            with suppress(OSError):
                shutil.copyfile(settings.cache_dir / name, Path(folder, name))
        with closing(SqliteIndex(Path(folder, _FILE))) as index:
            yield index
