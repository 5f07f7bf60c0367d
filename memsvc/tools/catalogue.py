"""The tools by name. Each starts with memory_, by which a flush knows to pass over its traffic."""

from memsvc.tools import notes, work
from memsvc.tools.tool import Tool

TOOLS: dict[str, type[Tool]] = {
    "memory_search": notes.Search,
    "memory_get": notes.Get,
    "memory_remember": notes.Remember,
    "memory_forget": notes.Forget,
    "memory_bootstrap": work.Bootstrap,
    "memory_snapshot": work.Snapshot,
    "memory_task_new": work.TaskNew,
    "memory_task_show": work.TaskShow,
    "memory_task_update": work.TaskUpdate,
}
