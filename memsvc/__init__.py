"""Memory for AI agents. The names in `__all__` are the public Python interface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memsvc.errors import (
    ConfigError,
    ForbiddenError,
    InputError,
    MemsvcError,
    ModelError,
    NotFoundError,
    ServerError,
    StorageError,
)
from memsvc.results.context import Bootstrap, Compacted, Context, Omission
from memsvc.results.reading import DateRange, Excerpt, FileProblem, Hit, ReindexResult, SearchResult, Status
from memsvc.results.tasks import (
    Checkpoint,
    Decision,
    Finding,
    Lock,
    LockList,
    Snapshot,
    Step,
    Task,
    TaskList,
    TaskSummary,
)
from memsvc.results.writing import (
    Archived,
    Change,
    Checked,
    Concern,
    Dream,
    Flushed,
    Forgotten,
    Move,
    Origin,
    Promotion,
    Reference,
    Remembered,
    Remnant,
    Review,
    ReviewItem,
    SavedNote,
    Story,
)

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.connection import connect
    from memsvc.memory import Memory
    from memsvc.models.embedder import Embedder

__version__ = "0.1.0"
__all__ = [
    "Archived",
    "Bootstrap",
    "Change",
    "Checked",
    "Checkpoint",
    "Client",
    "Compacted",
    "Concern",
    "ConfigError",
    "Context",
    "DateRange",
    "Decision",
    "Dream",
    "Embedder",
    "Excerpt",
    "FileProblem",
    "Finding",
    "Flushed",
    "ForbiddenError",
    "Forgotten",
    "Hit",
    "InputError",
    "Lock",
    "LockList",
    "Memory",
    "MemsvcError",
    "ModelError",
    "Move",
    "NotFoundError",
    "Omission",
    "Origin",
    "Promotion",
    "Reference",
    "ReindexResult",
    "Remembered",
    "Remnant",
    "Review",
    "ReviewItem",
    "SavedNote",
    "SearchResult",
    "ServerError",
    "Snapshot",
    "Status",
    "Step",
    "StorageError",
    "Story",
    "Task",
    "TaskList",
    "TaskSummary",
    "connect",
]
# Imported on first use: a command that only talks to the server must not pay for NumPy and SQLite.
_LAZY = {"Client": "client", "connect": "connection", "Memory": "memory", "Embedder": "models.embedder"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'memsvc' has no attribute {name!r}")
    return getattr(import_module(f"memsvc.{_LAZY[name]}"), name)
