"""Memory for AI agents. The names in `__all__` are the public Python interface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.connection import connect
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
    from memsvc.memory import Memory
    from memsvc.models.embedder import Embedder
    from memsvc.results.context import Bootstrap, Compacted, Context, Omission
    from memsvc.results.reading import (
        DateRange,
        Excerpt,
        FileProblem,
        Hit,
        HitEntry,
        ReindexResult,
        SearchResult,
        Status,
    )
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
        NotePrompt,
        Origin,
        Promotion,
        Redone,
        Reference,
        Remembered,
        Remnant,
        Review,
        ReviewItem,
        SavedNote,
        Story,
    )
    from memsvc.tools.calling import call_tool, tool_schemas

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
    "HitEntry",
    "InputError",
    "Lock",
    "LockList",
    "Memory",
    "MemsvcError",
    "ModelError",
    "Move",
    "NotFoundError",
    "NotePrompt",
    "Omission",
    "Origin",
    "Promotion",
    "Redone",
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
    "call_tool",
    "connect",
    "tool_schemas",
]
# Imported on first use, the lightest first: a hook must not pay for NumPy and SQLite.
_HOMES = (
    *("errors", "results.reading", "results.writing", "results.tasks", "results.context"),
    *("client", "connection", "models.embedder", "memory", "tools.calling"),
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"memsvc.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'memsvc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
