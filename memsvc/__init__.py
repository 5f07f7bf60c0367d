"""Memory for AI agents. The names in `__all__` are the public Python interface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memsvc.api.client import Client
    from memsvc.api.results import (
        Archived,
        Bootstrap,
        Change,
        Checked,
        Checkpoint,
        Compacted,
        Concern,
        Context,
        Conversation,
        Conversations,
        DateRange,
        Decision,
        Dream,
        Excerpt,
        FileChange,
        FileProblem,
        Finding,
        Flushed,
        Forgotten,
        Hit,
        HitEntry,
        KeysCost,
        Lock,
        LockList,
        Move,
        NotePrompt,
        Omission,
        Origin,
        Pointer,
        Projects,
        Promotion,
        Redone,
        Reference,
        ReindexResult,
        Remembered,
        Remnant,
        Restored,
        Review,
        ReviewItem,
        SavedNote,
        SearchResult,
        Snapshot,
        Status,
        Step,
        Story,
        Task,
        TaskList,
        TaskSummary,
        Todo,
        Todos,
    )
    from memsvc.core.connection import connect
    from memsvc.core.memory import Memory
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
    from memsvc.hosts.tools import call_tool, tool_schemas
    from memsvc.models.embedder import Embedder

__version__ = "0.3.0"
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
    "Conversation",
    "Conversations",
    "DateRange",
    "Decision",
    "Dream",
    "Embedder",
    "Excerpt",
    "FileChange",
    "FileProblem",
    "Finding",
    "Flushed",
    "ForbiddenError",
    "Forgotten",
    "Hit",
    "HitEntry",
    "InputError",
    "KeysCost",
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
    "Pointer",
    "Projects",
    "Promotion",
    "Redone",
    "Reference",
    "ReindexResult",
    "Remembered",
    "Remnant",
    "Restored",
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
    "Todo",
    "Todos",
    "call_tool",
    "connect",
    "tool_schemas",
]
# Imported on first use, the lightest first: a hook must not pay for NumPy and SQLite.
_HOMES = ("errors", "api.results", "api.client", "core.connection", "models.embedder", "core.memory", "hosts.tools")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"memsvc.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'memsvc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
