"""What an entry is, and who says it. Apart from the results, which a hook has no time to load."""

from typing import Literal, get_args

EntryType = Literal["preference", "fact", "decision", "finding", "learning", "task", "log"]
Source = Literal["owner", "user", "agent", "tool", "external"]
TYPES: tuple[EntryType, ...] = get_args(EntryType)
SOURCES: tuple[Source, ...] = get_args(Source)
