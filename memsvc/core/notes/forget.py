"""Removing a fact for good from every file that memsvc edits, and from the index."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from memsvc.api.results import Forgotten, Reference, Remnant
from memsvc.core.notes.gate import relatives
from memsvc.core.notes.markers import marker_fields
from memsvc.core.notes.scrubbing import Scrubbed, Target, gist_of, scrub_note, scrub_records
from memsvc.core.search.repeats import have_one_subject
from memsvc.errors import InputError, NotFoundError, StorageError
from memsvc.store.store import Store
from memsvc.store.workspace.atomic import DRAFT_SUFFIX
from memsvc.store.workspace.edits import TRACE
from memsvc.store.workspace.layout import BELIEF_FILES, Layout, is_journal
from memsvc.store.workspace.ledger import LEDGER
from memsvc.store.workspace.records import Author
from memsvc.text.encoding import split_lines
from memsvc.text.phrases import units, without_speaker

FORCE_ABOVE = 20
# Shorter wording, such as "Done", is in too many turns that have nothing to do with the entry.
_DISTINCT_TERMS = 2

EDITED = (*BELIEF_FILES, "DREAMS.md", "PLAN.md", "TODO.md", "memory", "tasks", "journal", "state")
NOTE_SUFFIXES = (".md", ".markdown")
_GIT_SECONDS = 20
_BLOCK_BYTES = 8 * 1024 * 1024


def forget(store: Store, id: str | None, text: str | None, dry_run: bool, force: bool, author: Author) -> Forgotten:
    if (id is None) == (text is None):
        raise InputError("id", "give either id or text, and not both")
    entry_id = id
    with store.editing():
        target = _by_id(store, entry_id) if entry_id else _by_text(store, text or "")
        plans = dict(_plans(store, target))
        removed = [place for plan in plans.values() for place in plan.removed]
        erase = partial(store.trace.erase, target.ids | {place.id for place in removed if place.id}, target.is_said_in)
        earlier = [Reference(None, TRACE, 1, line.body) for line in erase(dry_run=True)]
        if dry_run:
            return Forgotten([*removed, *earlier], find_remnants(store, target, plans, dry_run), dry_run)
        if len(removed) > FORCE_ABOVE and not force:
            raise InputError("force", f"is needed to remove {len(removed)} entries; look at them first with a dry run")
        # The marker comes first, so that nothing brings the fact back if this is cut short.
        said = [sentence for plan in plans.values() for sentence in plan.sentences if len(units(sentence)) > 2]
        markers = marker_fields(store.ledger.history(), [*target.phrases, *(said if entry_id else ())])
        ids = sorted(target.ids | {place.id for place in removed if place.id and not is_journal(place.path)})
        store.ledger.add(author.record("forgotten", entries=ids, **markers))
        erase(dry_run=False)
        for path in sorted(plans, key=lambda path: _lateness(path, plans[path], entry_id, target)):
            store.writer.rewrite(path, partial(_scrubbed_lines, store, path, target))
        for path in files_under(store.layout, EDITED, drafts=True):
            if path.endswith(DRAFT_SUFFIX):  # Left by a crash.
                store.writer.remove(path)
        store.journal.add([author.record("forgotten", entries=ids)])
        store.recalls.drop(set(ids))
        store.sync()
        store.indexer.recovering(store.indexer.purge)
        return Forgotten([*removed, *earlier], find_remnants(store, target, {}, dry_run), dry_run)


def _lateness(path: str, plan: Scrubbed, entry_id: str | None, target: Target) -> tuple[bool, bool]:
    """What the caller named goes last, and notes after turns: a second try finds the rest through them."""
    is_named = any(place.id == entry_id if entry_id else target.is_in(place.text) for place in plan.removed)
    return is_named, not path.endswith(".jsonl")


def _by_id(store: Store, entry_id: str) -> Target:
    history = store.ledger.history()
    derived = {key for key in history.written if entry_id in history.origins(key)}
    family = history.family({entry_id} | derived)
    family |= history.family(_repeats(store, family))
    found = store.reader.with_ids(family)
    texts = [other.entry.body for other in found if other.entry.id == entry_id or not is_journal(other.path)]
    texts += [
        record["text"]
        for _, _, record in store.journal.naming(family)
        if record.get("entry") in family and "text" in record
    ]
    if not texts and not any(entry_id in record.get("entries", ()) for record in history.forgotten):
        raise NotFoundError(f"id: no entry has the id {entry_id[:40]}; give one that a search returned")
    bare = dict.fromkeys(without_speaker(text).rstrip(".。") for text in texts)
    texts = [text for text in bare if len(gist_of(text)) >= _DISTINCT_TERMS]
    return Target(texts, family, [gist_of(text) for text in texts], by_id=True)


def _repeats(store: Store, ids: set[str]) -> set[str]:
    """The notes that say the same of the same subject. "Runs on port 81" under another heading is another fact."""
    return {
        other.entry.id
        for note in store.reader.with_ids(ids)
        if not is_journal(note.path)
        for other in relatives(store, note.entry.body)[0]
        if have_one_subject(note.entry, other.entry)
    }


def _by_text(store: Store, text: str) -> Target:
    if not units(text):
        raise InputError("text", "must hold a letter or a digit")
    target = Target([text.strip()])
    # A promoted copy, or the log entry behind one, may have been reworded.
    notes = {place.id for _, plan in _plans(store, target) for place in plan.removed if not is_journal(place.path)}
    family = store.ledger.history().family({note for note in notes if note})
    target.ids = {found.entry.id for found in store.reader.with_ids(family) if not is_journal(found.path)}
    return target


def _plans(store: Store, target: Target) -> Iterator[tuple[str, Scrubbed]]:
    for path in files_under(store.layout, EDITED):
        if path == LEDGER or not path.lower().endswith((*NOTE_SUFFIXES, ".jsonl")):
            continue
        try:
            lines = split_lines(store.layout.read(path).text)
        except (FileNotFoundError, StorageError):  # The scan of the bytes reports it.
            continue
        if (plan := _scrubbed(store, path, target, lines)).removed:
            yield path, plan


def _scrubbed(store: Store, path: str, target: Target, lines: list[str]) -> Scrubbed:
    if path.endswith(".jsonl"):
        return scrub_records(path, lines, target, whole=path == "state/review.jsonl")
    return scrub_note(path, lines, store.entries_of(path, lines), target)


def _scrubbed_lines(store: Store, path: str, target: Target, lines: list[str]) -> list[str]:
    return _scrubbed(store, path, target, lines).lines


def files_under(layout: Layout, tops: Sequence[str], *, drafts: bool = False) -> Iterator[str]:
    """Every regular file, indexed or not. With `drafts`, also those that a crash left beside the top files."""
    for top in tops:
        folder = layout.absolute(top)
        if folder.is_dir() and not folder.is_symlink():
            files = _all_under(folder)
        else:
            files = [folder, *([folder.with_name(f".{folder.name}{DRAFT_SUFFIX}")] if drafts else ())]
        yield from (layout.relative(file) for file in files if file.is_file() and not file.is_symlink())


def _all_under(top: Path) -> list[Path]:
    """os.walk recurses before Python 3.12, and so fails in a deep folder."""
    found = [top]
    for path in found:
        if not path.is_symlink():
            with suppress(OSError):
                found += sorted(path.iterdir())
    return found


def find_remnants(store: Store, target: Target, plans: Mapping[str, Scrubbed], dry_run: bool) -> list[Remnant]:
    """`plans` holds what a dry run would have done to each file."""
    layout = store.layout
    loose = [file.name for file in layout.root.iterdir() if file.suffix.lower() in (".md", ".toml", ".txt", ".bak")]
    paths = dict.fromkeys([*files_under(layout, [*loose, *EDITED, "contracts"]), *layout.scan().stamps])
    remnants = [Remnant(path, None, "it is in the file's name; rename it") for path in paths if target.is_in(path)]
    for path in paths:
        # What the trace holds of a standing line is reported where that line stands.
        if path != LEDGER and not (path == TRACE and (dry_run or store.trace.is_stored)):
            cleaned = {None, *plans[path].changed} if path in plans else set()
            remnants += [remnant for remnant in _in_file(store, path, target) if remnant.line not in cleaned]
    # The index rightly holds what the files say, also where the letters are part of a longer word.
    if not (remnants or plans or any(_in_bytes(layout.absolute(path), target) for path in paths)):
        remnants += [
            Remnant(path, None, "these letters are still in the index, perhaps within another word; it can be deleted")
            for path in files_under(layout, [".memsvc"])
            if _in_bytes(layout.absolute(path), target)
        ]
    return remnants + _in_git(layout.root, target)


def _in_file(store: Store, path: str, target: Target) -> list[Remnant]:
    reason = "memsvc never edits this file; remove it by hand"
    try:
        text = store.layout.read(path).text
    except FileNotFoundError:
        return []
    except StorageError:
        return [Remnant(path, None, reason)] if _in_bytes(store.layout.absolute(path), target) else []
    if path.endswith(".jsonl"):
        places = scrub_records(path, split_lines(text), Target(target.phrases), whole=False).removed
        return [Remnant(path, place.line, reason) for place in places]
    if target.by_id and path.partition("/")[0] in EDITED and path.lower().endswith(NOTE_SUFFIXES):
        reason = "another entry has these words; if it should go too, forget it by its id, or by text"
    lines = [number for number, line in enumerate(split_lines(text), start=1) if target.is_in(line)]
    if not lines and target.is_in(text):  # across lines
        return [Remnant(path, None, reason)]
    return [Remnant(path, line, reason) for line in lines]


def _in_bytes(file: Path, target: Target) -> bool:
    spellings = [
        cased.encode(encoding, "replace").lower()
        for phrase in target.phrases
        for cased in {phrase, phrase.lower(), phrase.title()}  # Bytes fold only ASCII letters.
        for encoding in ("utf-8", "utf-16-le", "gb18030")
    ]
    overlap = max(map(len, spellings), default=0)
    try:
        with file.open("rb") as stream:
            tail = b""
            while block := stream.read(_BLOCK_BYTES):
                window = tail + block.lower()
                if any(spelling in window for spelling in spellings):
                    return True
                tail = window[-overlap:]
    except OSError:
        return False
    return False


def _in_git(root: Path, target: Target) -> list[Remnant]:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return []
    commits: dict[str, None] = {}
    for phrase in target.phrases:
        # The options keep git from running any program that the repository's own config names.
        command = ["git", "log", "--all", "--reflog", "--no-textconv", "--no-ext-diff", "--no-show-signature"]
        command += ["--format=%h", "-i", f"-S{phrase.splitlines()[0]}", "--", "."]
        try:
            found = subprocess.run(command, cwd=root, capture_output=True, timeout=_GIT_SECONDS, check=True, text=True)
        except (OSError, ValueError, subprocess.SubprocessError):
            return [Remnant(".git", None, "git history could not be searched; look with `git log --all -S TEXT`")]
        commits |= dict.fromkeys(found.stdout.split())
    reason = f"it is in git history ({', '.join(list(commits)[:10])}); rewrite that, for instance with git filter-repo"
    return [Remnant(".git", None, reason)] if commits else []
