"""A conversation in one shape, whichever host it came from."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["user", "assistant", "tool_call", "tool_result", "external"]

# Whatever memsvc puts into a prompt stands between these, so that a flush never saves it again.
INJECTED_OPEN, INJECTED_CLOSE = "<memsvc-memory>", "</memsvc-memory>"
SUMMARY_OPEN, SUMMARY_CLOSE = "<memsvc-summary>", "</memsvc-summary>"


@dataclass(frozen=True)
class Turn:
    role: Role  # "external" is neither the user nor the agent: a paste, another speaker, a schedule
    text: str
    id: str | None = None  # the host's, if it gives one
    time: datetime | None = None
    name: str | None = None  # of the tool, or of the speaker
    # The role that the host gave, where that was not the speaker's. Ids are made from it, so they stay as they were.
    sent_as: Role | None = field(default=None, compare=False)
    folder: str | None = None  # in which it was said
    branch: str | None = None  # of git
    project: str | None = None  # if it is not that of the whole conversation
    outcome: str | None = None  # "failed" or "rejected", of a tool call and of its result
    sender: str | None = None  # the channel's id of a speaker in a chat room
    is_undone: bool = False  # by the host's rewind
    private: frozenset[str] = frozenset()  # the reach of the request for privacy that took its words
