"""Nothing fails silently."""

import json
import shutil

import pytest
from support import eventually, finds

from memsvc import StorageError
from memsvc.config import load_settings
from memsvc.core.capture.spool import Spool
from memsvc.store.workspace.alerts import ALERTS, Alerts
from memsvc.store.workspace.files import open_files
from memsvc.store.workspace.layout import MAX_FILE_BYTES, MAX_FILE_LINES

LEDGER = "state/ledger.jsonl"
FACT = "The lift is serviced every April."


def warnings(memory):
    return "\n".join(f"{problem.path}: {problem.reason}" for problem in memory.status().warnings)


def spool(root, transcript, text=None):
    if text:
        transcript.write_text(json.dumps({"type": "user", "message": {"role": "user", "content": text}}) + "\n")
    files = open_files(load_settings(root))
    Spool(files).add(files.author("claude-code", transcript.stem), transcript, [], later=False)


@pytest.mark.parametrize("way", ["rename", "another disk", "link left behind"])
def test_a_moved_workspace_flushes_what_it_had_spooled(workspace, open_memory, tmp_path, way):
    spool(workspace.root, tmp_path / "talk.jsonl", "I live in Porto.")
    if way == "another disk":
        shutil.copytree(workspace.root, tmp_path / "moved")
        shutil.rmtree(workspace.root)
    else:
        workspace.root.rename(tmp_path / "moved")
    if way == "link left behind":
        workspace.root.symlink_to(tmp_path / "moved")
    memory = open_memory(root=tmp_path / "moved")
    memory.watch()
    eventually(lambda: finds(memory, "Porto"))
    assert not warnings(memory)


def test_an_alert_goes_only_when_its_own_conversation_is_flushed(workspace, memory, tmp_path):
    spool(workspace.root, tmp_path / "lost.jsonl")
    spool(workspace.root, tmp_path / "good.jsonl", "I live in Porto.")
    workspace.write("state/spool/a-now-b.jsonl", '{"v":1,"id":')
    memory.watch()
    eventually(lambda: not memory.status().spooled)
    assert "lost.jsonl: not flushed" in warnings(memory)
    assert "a-now-b.jsonl: was damaged" in warnings(memory)
    spool(workspace.root, tmp_path / "lost.jsonl", "My dog is called Biscuit.")
    eventually(lambda: "lost.jsonl" not in warnings(memory))


def test_a_hooks_failure_outlasts_another_conversations_success(workspace, memory, tmp_path):
    for session, fields in (("one", {}), ("two", {"transcript_path": str(tmp_path / "t.jsonl")})):
        event = json.dumps({"hook_event_name": "PreCompact", "session_id": session, **fields})
        workspace.run("hook", "--workspace", workspace.root, "--no-server", stdin=event)
    assert "of one: transcript_path" in warnings(memory)


def test_an_alert_goes_with_its_line_or_with_its_words(workspace, memory):
    for name in ("Quixotl", "two", "three"):
        Alerts(memory._store).set(name, f"{name}.jsonl", "not flushed")
    workspace.write(ALERTS, "".join(line for line in workspace.read(ALERTS).splitlines(True) if "two" not in line))
    assert not memory.forget(text="Quixotl").remaining
    assert [warning.path for warning in memory.status().warnings] == ["three.jsonl"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-30],
        lambda data: data[:20] + data[40:],
        lambda data: data.replace(b'"retired":[', b'"retired":[1,'),
        lambda data: data.replace(b'"v":1', b'"v":2'),
        lambda data: bytes(range(256)) * 8,
    ],
)
def test_a_damaged_ledger_is_not_ready_until_it_is_restored(workspace, memory, damage):
    memory.remember("The lift is serviced every June.", supersedes=memory.remember(FACT).id)
    memory.reindex()
    whole = (workspace.root / LEDGER).read_bytes()
    workspace.write(LEDGER, damage(whole))
    assert not memory.status().ready
    assert warnings(memory).startswith(LEDGER)
    workspace.write(LEDGER, whole * 2)
    assert memory.status().ready
    assert not warnings(memory)


@pytest.mark.parametrize("name", ["ledger", "review", "unfinished", "locks/send", "local/alerts"])
@pytest.mark.parametrize("is_folder", [False, True])
def test_any_state_file_that_cannot_be_read_is_named(workspace, memory, name, is_folder):
    workspace.write(f"state/{name}.jsonl" + "/x" * is_folder, '{"v":1,"id":"a","ti')
    assert f"state/{name}.jsonl: " in warnings(memory)


@pytest.mark.parametrize(("pattern", "durable"), [("memory", False), ("memory/2*.md", False), ("MEMORY.md", True)])
def test_nothing_is_saved_into_an_excluded_file(workspace, open_memory, pattern, durable):
    workspace.write("memsvc.toml", f'exclude = ["{pattern}"]\n')
    with pytest.raises(StorageError, match="`exclude`"):
        open_memory().remember(FACT, durable=durable)
    assert not list(workspace.root.rglob("*.md"))


def test_turns_wait_while_their_log_is_excluded(workspace, open_memory):
    workspace.write("memsvc.toml", 'exclude = ["memory"]\n')
    with pytest.raises(StorageError, match="`exclude`"):
        (memory := open_memory()).flush("one", [{"role": "user", "content": "Remember that I live in Porto."}])
    assert memory.status().waiting_turns == 1


@pytest.mark.parametrize("kind", ["bytes", "lines", "nearly", "binary"])
def test_a_log_that_is_full_or_skipped_goes_on_in_another_file(workspace, memory, kind):
    log = memory.remember("The van is parked in bay 12.").path
    sizes = {"bytes": b" " * (MAX_FILE_BYTES + 1), "lines": b"\n" * (MAX_FILE_LINES + 1), "binary": bytes(range(256))}
    workspace.write(log, content := sizes.get(kind, b"\n" * (MAX_FILE_LINES - 2)))
    assert memory.remember(FACT).path != log
    [hit] = memory.search("lift serviced").results
    assert str(hit.date) in log
    assert (workspace.root / log).read_bytes() == content


def test_the_last_flush_is_known_however_long_ago(workspace, memory):
    def record(kind, time):
        return json.dumps({"v": 1, "id": time, "kind": kind, "time": time}) + "\n"

    late, early = "2025-01-01T18:00:00+00:00", "2025-01-01T09:00:00+00:00"
    workspace.write("journal/2025-01-01.jsonl", record("flushed", late) + record("flushed", early))
    for day in range(10, 25):
        workspace.write(f"journal/2025-01-{day}.jsonl", record("saved", f"2025-01-{day}T09:00:00+00:00"))
    assert memory.status().last_flush == late
