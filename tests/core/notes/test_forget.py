"""`forget`: a fact goes from every copy, stays gone, and what remains is named."""

import json
import shutil
import subprocess
import threading

import pytest
from support import FaultyEmbedder, finds, settled, snippets

from memsvc import InputError, NotFoundError

ENGLISH = ("Remember that my alias is bluejay. I prefer tea over coffee.", "OK, bluejay it is.", "bluejay", "tea")
CHINESE = ("记住我比较喜欢蓝松鸦。我对花生过敏。", "好的，蓝松鸦。", "蓝松鸦", "花生")
LOG = "memory/2026-01-05.md"


def conversation(said, reply, *_):
    turns = enumerate([("user", said), ("assistant", reply)])
    return [{"role": role, "content": text, "id": f"0000000{n}-0000-4000-8000-0"} for n, (role, text) in turns]


def files(workspace):
    found = (file for file in workspace.root.rglob("*") if file.is_file())
    return {file.relative_to(workspace.root).as_posix(): file.read_bytes() for file in found}


def holders(workspace, word):
    spellings = (word.encode(), json.dumps(word)[1:-1].encode())
    return {path for path, data in files(workspace).items() if any(one in data.lower() for one in spellings)}


def flush_and_promote(memory, case):
    note = next(note for note in memory.flush("first", conversation(*case)).saved if case[2] in note.text)
    for _ in range(3):
        memory.search(case[2])
    return next(item for item in memory.dream(apply=True).promoted if item.id == note.id)


class AnnouncingEmbedder(FaultyEmbedder):
    def __init__(self):
        super().__init__()
        self.stuck = threading.Event()

    def embed_documents(self, texts):
        if not self.running.is_set() and any("bluejay" in text for text in texts):
            self.stuck.set()
        return super().embed_documents(texts)


def test_a_fact_forgotten_while_it_is_being_embedded_leaves_no_copy(workspace, open_memory):
    embedder = AnnouncingEmbedder()
    memory = open_memory(embedder)
    flush_and_promote(memory, ENGLISH)
    memory.watch()
    settled(memory)
    embedder.running.clear()
    try:
        memory.remember("The bluejay account is on the staging server.")
        assert embedder.stuck.wait(20)
        assert {"MEMORY.md", ".memsvc/index.db-wal"} <= holders(workspace, "bluejay")
        assert memory.forget(text="BlueJay").remaining == []
        assert holders(workspace, "bluejay") == set()
    finally:
        embedder.running.set()
    assert memory.flush("first", conversation(*ENGLISH)).saved == []
    settled(memory)
    assert holders(workspace, "bluejay") == set()
    memory.reindex(force=True)
    assert not finds(memory, "bluejay")
    assert finds(memory, "tea")
    assert holders(workspace, "bluejay") == set()


@pytest.mark.parametrize("case", [ENGLISH, CHINESE], ids=["english", "chinese"])
@pytest.mark.parametrize("by", ["text", "copy", "origin"])
def test_every_copy_goes_and_no_flush_brings_it_back(workspace, memory, case, by):
    *_, word, other = case
    promoted = flush_and_promote(memory, case)
    wanted = {"text": {"text": word}, "copy": {"id": promoted.new_id}, "origin": {"id": promoted.id}}[by]
    planned = memory.forget(**wanted, dry_run=True)
    assert {place.text.count(word) for place in planned.similar} == (set() if by == "text" else {1})  # the reply
    only = [f"{place.path}:{place.line}" for place in (*planned.removed, *planned.similar)]
    assert memory.forget(**wanted, only=only).remaining == []
    assert holders(workspace, word) == set()
    assert memory.why(promoted.new_id).state == "forgotten"
    assert any(path.startswith("journal/") for path in holders(workspace, other))
    shutil.rmtree(workspace.root / "journal")
    for session in ("first", "resumed"):
        memory.flush(session, conversation(*case))
    assert holders(workspace, word) == set()
    assert finds(memory, other)


def test_the_marker_holds_no_text_and_differs_between_workspaces(workspace, open_memory, tmp_path):
    markers = []
    for root in (workspace.root, tmp_path / "other"):
        root.mkdir(exist_ok=True)
        open_memory(root=root).forget(text="secret bluejay")
        ledger = (root / "state/ledger.jsonl").read_text()
        assert "secret" not in ledger
        assert "bluejay" not in ledger
        markers.append(json.loads(ledger)["phrases"])
    assert markers[0] != markers[1]


def test_a_fact_said_again_later_is_kept(memory):
    memory.forget(text="bluejay")
    said = {"role": "user", "content": "Remember that my alias is bluejay."}
    assert not memory.flush("old", [said | {"time": "2020-01-01T10:00:00Z"}]).saved
    assert memory.flush("new", [said | {"time": "2099-01-01T10:00:00Z"}]).saved


def test_a_dry_run_changes_nothing_and_foretells_the_real_run(workspace, memory):
    flush_and_promote(memory, ENGLISH)
    workspace.write("contracts/names.md", "- Call me bluejay.\n")

    def kept():
        return {path: data for path, data in files(workspace).items() if not path.startswith(".memsvc")}

    before = kept()
    preview = memory.forget(text="bluejay", dry_run=True)
    assert kept() == before
    done = memory.forget(text="bluejay")
    assert preview.removed == done.removed != []
    assert preview.remaining == done.remaining != []


def test_forgetting_by_id_only_reports_repeats_and_other_entries(workspace, memory):
    rest = "## Birch\n- Runs on port 81\n## Cedar\n- Runs on port 81 behind the proxy\n"
    workspace.write(LOG, f"## Atlas\n- Runs on port 81\n{rest}")
    workspace.write("memory/2026-01-06.md", "\n\n## Atlas\n- runs on port 81.\n")
    wanted = memory.search("Atlas port", paths=[LOG]).results[0].id
    assert [place.line for place in memory.forget(id=wanted, dry_run=True).remaining] == [4, 6, 4]
    assert [place.line for place in memory.forget(id=wanted).remaining] == [3, 5, 4]
    assert workspace.read(LOG) == f"## Atlas\n{rest}"
    assert "81" in workspace.read("memory/2026-01-06.md")


def test_text_matches_whole_words_in_any_case_width_or_markup(workspace, memory):
    kept = "- The old herons left.\r\n"
    gone = "- An OLD **Heron** came.\r\n- The old\r\n  heron ate.\r\n- 是ｏｌｄ ｈｅｒｏｎ吗\r\n"
    file = workspace.write(LOG, f"## Old heron\r\n{gone}{kept}")
    assert memory.forget(text="old heron").remaining == []
    assert file.read_bytes() == f"## [forgotten]\r\n{kept}".encode()


def test_letters_within_a_longer_word_are_not_reported(workspace, memory):
    workspace.write(LOG, "- Ann is away.\n- The planning is done.\n")
    result = memory.forget(text="Ann")
    assert ([place.line for place in result.removed], result.remaining) == ([1], [])


def test_the_review_queue_snapshots_and_crash_drafts_are_cleaned(workspace, memory):
    assert memory.remember("The site says the alias is bluejay.", source="tool", durable=True).status == "review"
    workspace.write("state/main.md", "- Next: mail bluejay.\n- Then: lunch.\n")
    workspace.write(".MEMORY.md.memsvc-draft", "- bluejay\n")
    memory.forget(text="bluejay")
    assert holders(workspace, "bluejay") == set()
    assert memory.review().items == []
    assert workspace.read("state/main.md") == "- Then: lunch.\n"


@pytest.mark.parametrize("by", ["text", "id"])
def test_contracts_extra_paths_and_git_history_are_reported_and_left_alone(workspace, open_memory, by):
    line = "# Names\n- My alias is Bluejay.\n"
    workspace.write("memsvc.toml", "extra_paths = ['wiki']")
    memory = open_memory()
    note = memory.flush("first", conversation(*ENGLISH)).saved[0]
    untouched = [workspace.write(path, line) for path in ("contracts/names.md", "wiki/me.md")]
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "memory"], ["commit", "-m", "Notes"]):
        subprocess.run([*git, *arguments], cwd=workspace.root, check=True, capture_output=True)
    remaining = memory.forget(**{by: {"text": "bluejay", "id": note.id}[by]}).remaining
    assert [(place.path, place.line) for place in remaining] == [
        ("contracts/names.md", 2),
        ("wiki/me.md", 2),
        (".git", None),
    ]
    assert "filter-repo" in remaining[-1].reason
    assert [file.read_text() for file in untouched] == [line, line]


def test_more_than_twenty_entries_need_force(workspace, memory):
    text = "".join(f"- Heron number {number} was seen.\n" for number in range(21))
    workspace.write(LOG, text)
    with pytest.raises(InputError, match="21 entries"):
        memory.forget(text="heron")
    assert len(snippets(memory.search("heron", limit=50, min_score=0))) == 21
    assert len(memory.forget(text="heron", force=True).removed) == 21
    assert workspace.read(LOG) == ""


@pytest.mark.parametrize("arguments", [{}, {"id": "a", "text": "b"}, {"text": " "}, {"text": ".*"}])
def test_an_unclear_request_is_refused(memory, arguments):
    with pytest.raises(InputError):
        memory.forget(**arguments)


def test_an_unknown_id_is_an_error_but_a_retry_is_not(memory):
    with pytest.raises(NotFoundError):
        memory.forget(id="0123456789")
    saved = memory.remember("The badge is teal.")
    assert memory.forget(id=saved.id).removed
    assert memory.forget(id=saved.id).removed == []


def test_the_command_says_what_went_and_what_stays(workspace):
    workspace.write(LOG, "- 代号是蓝松鸦。\n")
    workspace.write("contracts/a.md", "- 叫我蓝松鸦。\n")
    output = workspace.run("forget", "--text", "蓝松鸦").stdout
    assert f"Removed: 1\n  {LOG}:1" in output
    assert "Still there: 1\n  contracts/a.md:1" in output


def test_only_the_words_that_go_are_listed_as_removed(memory):
    memory.flush("bluejay", [{"role": "user", "content": "Hello there. Bye for now."}])
    memory.flush("other", [{"role": "user", "content": "Hello there. Was it a bluejay? Bye for now."}])
    removed = memory.forget(text="bluejay").removed
    assert {place.text for place in removed if place.path.startswith("journal/")} == {
        "session: bluejay",
        "Was it a bluejay?",
    }
