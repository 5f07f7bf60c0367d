"""Whatever happens to the files, one long-lived Memory answers as a new index of a copy does."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import WordEmbedder, Workspace

from memsvc import ForbiddenError, Memory, NotFoundError

# Few words, so that entries often repeat, move between files and contradict each other.
SUBJECTS = ["heron", "otter", "ferry", "网关"]
FACTS = st.builds("The {} is kept at pier {}.".format, st.sampled_from(SUBJECTS), st.integers(1, 3))
BULLETS = FACTS.map("- {}".format)
LINES = BULLETS | FACTS | st.sampled_from(["", "## Decisions", "## 2026-03-05", "## Otto", "  - a child", "```"])
NAMES = st.sampled_from(["2026-03-01.md", "2026-05-30.md", "birds.md", "Birds.markdown"])
FOLDERS = st.sampled_from(["memory", "memory/archive", "memory/2026-04-02", "memory/.trash", "contracts"])
PATHS = st.builds("{}/{}".format, FOLDERS, NAMES) | st.sampled_from(["MEMORY.md", "USER.md"])
PICKS = st.integers(0, 99)
QUERIES = ["heron otter pier 2", "网关 ferry in March 2026"]


def hits(memory, query):
    found = memory.search(query, limit=100, min_score=0, now="2026-06-01", count_recalls=False)
    assert not found.degraded
    return found.results


def without_scores(results):
    return [vars(hit) | {"score": None} for hit in results]


def pick(items, number):
    return items[number % len(items)]


class Changes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.workspace = Workspace(self.folder / "workspace")
        self.memory = Memory(self.workspace.root, embedder=WordEmbedder())

    def teardown(self):
        self.memory.close()
        shutil.rmtree(self.folder)

    def notes(self):
        return sorted(file for file in self.workspace.root.rglob("*") if file.suffix in (".md", ".markdown"))

    def text_of(self, file):
        data = file.read_bytes()
        return data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")

    def ids(self):
        return [hit.id for hit in hits(self.memory, "kept at pier")] or ["absent"]

    @initialize(lines=st.lists(BULLETS, min_size=2, max_size=4))
    def begin(self, lines):
        self.write("MEMORY.md", lines[:1])
        self.write("memory/2026-03-01.md", lines)

    @rule(path=PATHS, lines=st.lists(LINES, max_size=6))
    def write(self, path, lines):
        self.workspace.write(path, "".join(f"{line}\n" for line in lines))

    @precondition(notes)
    @rule(which=PICKS, place=PICKS, cut=st.integers(0, 2), added=st.lists(LINES, max_size=2))
    def edit(self, which, place, cut, added):
        lines = self.text_of(file := pick(self.notes(), which)).splitlines()
        start = place % (len(lines) + 1)
        lines[start : start + cut] = added
        self.write(file, lines)

    @precondition(notes)
    @rule(which=PICKS, line=LINES)
    def append(self, which, line):
        file = pick(self.notes(), which)
        encoding = "utf-16-le" if file.read_bytes().startswith(b"\xff\xfe") else "utf-8"
        with file.open("ab") as stream:
            stream.write(f"{line}\n".encode(encoding))

    @precondition(notes)
    @rule(which=PICKS, path=PATHS)
    def rename_or_move(self, which, path):
        (target := self.workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
        pick(self.notes(), which).replace(target)

    @precondition(notes)
    @rule(which=PICKS)
    def delete(self, which):
        pick(self.notes(), which).unlink()

    @precondition(notes)
    @rule(which=PICKS, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), end=st.sampled_from(["\n", "\r\n"]))
    def encode_anew(self, which, encoding, end):
        file = pick(self.notes(), which)
        file.write_bytes("".join(line + end for line in self.text_of(file).splitlines()).encode(encoding))

    @rule(fact=FACTS, durable=st.booleans())
    def remember(self, fact, durable):
        self.memory.remember(fact, durable=durable)

    @rule(which=PICKS, fact=FACTS)
    def correct(self, which, fact):
        with suppress(ForbiddenError, NotFoundError):  # A contract, or an empty workspace.
            self.memory.remember(fact, supersedes=pick(self.ids(), which))

    @rule(which=PICKS, text=st.none() | st.sampled_from(SUBJECTS))
    def forget(self, which, text):
        with suppress(NotFoundError):
            self.memory.forget(id=None if text else pick(self.ids(), which), text=text, force=True)

    @invariant()
    def search_equals_that_of_a_rebuild(self):
        copy = shutil.copytree(self.workspace.root, self.folder / "copy", ignore=shutil.ignore_patterns(".memsvc"))
        with Memory(copy, embedder=WordEmbedder()) as rebuilt:
            for query in QUERIES:
                ours, theirs = hits(self.memory, query), hits(rebuilt, query)
                assert without_scores(ours) == without_scores(theirs)
                assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], abs=2e-3)
        shutil.rmtree(copy)


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=8, stateful_step_count=20, suppress_health_check=list(HealthCheck))
