"""Choosing the back end."""

from memsvc.config import Settings
from memsvc.errors import ConfigError
from memsvc.index.protocol import Index
from memsvc.index.sqlite import SqliteIndex


def index_for(settings: Settings) -> Index:
    if settings.index_url is None:
        return SqliteIndex(settings.cache_dir / "index.db")
    try:
        from memsvc.index.postgres import PostgresIndex
    except ImportError as error:
        raise ConfigError("index_url needs PostgreSQL's driver; install memsvc with the extra [postgres]") from error
    return PostgresIndex(settings.index_url, settings.root)
