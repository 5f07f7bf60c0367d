"""`.memsvc/`, which holds only what can be made again."""

from pathlib import Path


def make_cache_folder(folder: Path) -> None:
    """It holds copies of the notes, so it is private to the user and kept out of git."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
