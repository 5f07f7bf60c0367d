"""The files of a new workspace."""

from pathlib import Path

from memsvc.config import SETTINGS_FILE
from memsvc.errors import StorageError
from memsvc.store.workspace.merge_setup import ATTRIBUTES, add_merge_driver, add_merge_rules

_FILES = {
    "MEMORY.md": "# Memory\n\n## Preferences\n\n## Facts\n\n## Decisions\n",
    SETTINGS_FILE: '# Every setting is optional.\n# timezone = "Asia/Shanghai"\n# extra_paths = ["notes"]\n',
}


def create_workspace(root: Path) -> list[str]:
    """Add what is missing, change no line of the owner's, and return what was added."""
    created = []
    try:
        if not (root / "memory").exists():
            (root / "memory").mkdir(parents=True)
            created.append("memory/")
        for name, text in _FILES.items():
            if not (root / name).exists():
                with (root / name).open("x", encoding="utf-8") as file:
                    file.write(text)
                created.append(name)
        if add_merge_rules(root):
            created.append(f"merge rules in {ATTRIBUTES}")
        if add_merge_driver(root):
            created.append("the merge driver in git's config")
    except OSError as error:
        raise StorageError(f"cannot make a workspace in {root}: {error.strerror}; choose a writable folder") from error
    return created
