"""Reading a workspace's entries as the indexer does, with no ranking in between."""

from memsvc.config import load_settings
from memsvc.store.workspace.entries import parse_note
from memsvc.store.workspace.layout import Layout

LOG = "memory/2026-03-02.md"


def entries_of(workspace, content, path=LOG):
    workspace.write(path, content)
    settings = load_settings(workspace.root)
    return parse_note(path, Layout(settings).read(path).text, settings).entries


def texts_of(workspace, content, path=LOG):
    return [entry.snippet for entry in entries_of(workspace, content, path)]


def paths_with(memory, word):
    return {hit.path for hit in memory.search(word, limit=50, min_score=0).results if word in hit.snippet}


def reasons(problems):
    return {problem.path: problem.reason for problem in problems}
