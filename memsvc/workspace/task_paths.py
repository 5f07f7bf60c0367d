"""Where a task's files are."""

import glob
import re

from memsvc.arguments import checked_name
from memsvc.errors import InputError
from memsvc.text.encoding import composed
from memsvc.workspace.layout import ROOT_TASK_FILES, TASKS

ROOT_TASK = "root"  # its PLAN.md and TODO.md are at the top of the workspace
ARCHIVE = f"{TASKS}/archive"
_NAME = re.compile(r"\w(?:[\w .+-]{0,58}[\w+-])?")
_RESERVED = re.compile(r"archive|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)


def is_task_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _RESERVED.fullmatch(name)


def checked_task_name(field: str, name: str) -> str:
    if not is_task_name(name := composed(checked_name(field, name))):
        raise InputError(
            field, "must be up to 60 letters, digits, spaces, dots or dashes, as in db-move, and not `archive`"
        )
    return name


def task_file(name: str, file: str, *, closed: bool = False) -> str:
    if closed:
        return f"{ARCHIVE}/{name}/{file}"
    return file if name == ROOT_TASK and file in ROOT_TASK_FILES else f"{TASKS}/{name}/{file}"


def task_patterns(name: str) -> list[str]:
    """Search filters for a task, open or closed."""
    own = [f"{TASKS}/{name}", f"{ARCHIVE}/{name}", f"{ARCHIVE}/{glob.escape(name)}+[0-9]*/*"]
    return [*own, *ROOT_TASK_FILES] if name == ROOT_TASK else own
