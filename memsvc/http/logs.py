"""The server's log: a JSON object on each line, with no text from any note."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path

from memsvc.errors import ConfigError, StorageError

# Their messages name files and settings. Any other may quote what was being worked on.
_QUOTABLE = (StorageError, ConfigError, OSError)


def log_as_json(*, requests: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("memsvc.requests").setLevel(logging.INFO if requests else logging.WARNING)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Only a message's fixed words are kept, and those of libraries only from the server's own."""
        is_known = record.name.partition(".")[0] in ("memsvc", "uvicorn")
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": str(record.msg).replace("%s", "…").removesuffix(": …").strip() if is_known else "",
            **getattr(record, "fields", {}),
        }
        raised = record.exc_info[1] if record.exc_info else None
        given = (value for value in (record.args or ()) if isinstance(value, BaseException))
        if error := raised or next(given, None):
            line["error"] = type(error).__name__ + (f": {error}" if isinstance(error, _QUOTABLE) else "")
        if raised:
            line["at"] = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(raised.__traceback__)]
        return json.dumps(line, ensure_ascii=False)
