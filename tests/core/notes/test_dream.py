"""`dream`: what is promoted, what never is, and what becomes of it in MEMORY.md."""

import json
import shutil
import threading

import pytest
from fastapi.testclient import TestClient
from support import eventually, finds, snippets

from memsvc.core.evaluation import evaluate
from memsvc.server.app import create_app
from memsvc.store.workspace import atomic

LOG = "memory/2026-01-05.md"
OVERFLOW = "memory/beliefs.md"
EUR = "We bill in EUR."


def recall(memory, *queries, times=3):
    for query in queries * times:
        assert memory.search(query).results


def beliefs(workspace, path="MEMORY.md"):
    return [line[2:].partition(" <!--")[0] for line in workspace.read(path).splitlines() if line.startswith("- ")]


def promote(memory, query):
    recall(memory, query)
    (promoted,) = memory.dream(apply=True).promoted
    return promoted


@pytest.mark.parametrize("heading", ["## 09:00", "## Atlas"])
def test_code_to_dos_and_pasted_turns_are_not_promoted_and_a_fact_lands_once(workspace, memory, heading):
    junk = "```sh\nmake -j8\n```\n\n- [ ] Renew the passport soon\n\n"
    junk += "assistant: the llama logs look fine to me\n\n## Leftovers\n"
    workspace.write(LOG, f"{heading}\n- {EUR}\n\n{junk}")
    for _ in range(3):
        for query in ("bill EUR", "make -j8", "passport", "llama", "Leftovers") * 3:
            memory.search(query)
        memory.dream(apply=True)
    (belief,) = beliefs(workspace)
    assert belief.removeprefix("Atlas: ") == EUR
    assert all(item.reason and not item.eligible for item in memory.dream().candidates)


@pytest.mark.parametrize(
    ("note", "query", "belief"),
    [
        ("## Otto\n- Allergic to nuts", "nuts", "Otto: Allergic to nuts"),
        ("- Release rules:\n  - tag it\n  - wait a bit", "release", "Release rules: tag it; wait a bit"),
        (
            "## 09:00\n- Swept the yard\n- Leases need a witness\n- Fed the cat\n- Sold a van",
            "witness",
            "Leases need a witness",
        ),
        ("- The lease ends tomorrow.", "lease", "The lease ends tomorrow. (noted 2026-01-05)"),
        ("## 小王\n- 对花生过敏，不能吃坚果。", "花生过敏", "小王: 对花生过敏，不能吃坚果。"),
    ],
)
def test_a_promoted_entry_is_whole_and_can_be_understood_alone(workspace, memory, note, query, belief):
    workspace.write(LOG, note)
    promote(memory, query)
    assert beliefs(workspace) == [belief]


def test_recalls_through_every_front_end_count_and_survive_inserted_lines(workspace, memory):
    workspace.write(LOG, f"- {EUR}\n")
    assert workspace.run("search", "bill EUR").returncode == 0
    with TestClient(create_app(memory), base_url="http://127.0.0.1:8765") as api:
        call = {"name": "memory_search", "arguments": {"query": "bill EUR"}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert EUR in api.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"}).text
        assert memory.dream(apply=True).promoted == []
        api.post("/search", json={"query": "bill EUR"})
        workspace.write(LOG, f"- The badge is teal.\n- Ines owns payroll.\n- Otters nest here.\n- {EUR}\n")
        (promoted,) = eventually(lambda: api.post("/dream", json={"apply": True}).json()["promoted"])
    assert (promoted["recalls"], promoted["line"]) == (3, 4)
    assert beliefs(workspace) == [EUR]


def test_a_hand_edit_between_a_promotions_read_and_write_survives(workspace, memory, monkeypatch):
    workspace.write("MEMORY.md", "- The badge is teal.\n")
    workspace.write(LOG, f"- {EUR}\n")
    replace, edits = atomic._replace, ["- Ines owns payroll.\n- The badge is teal.\n"]

    def after_a_hand_edit(file, *contents):
        if file.name == "MEMORY.md" and edits:
            workspace.write("MEMORY.md", edits.pop())
        return replace(file, *contents)

    monkeypatch.setattr(atomic, "_replace", after_a_hand_edit)
    promote(memory, "bill EUR")
    assert beliefs(workspace) == ["Ines owns payroll.", "The badge is teal.", EUR]


def test_eval_and_automatic_searches_do_not_count(workspace, memory):
    workspace.write(LOG, f"- {EUR}\n")
    case = json.dumps({"query": "bill EUR", "evidence": [{"path": LOG, "line": 1}]})
    assert evaluate(memory, workspace.write("questions.jsonl", case)).misses == []
    assert memory.search("bill EUR", count_recalls=False).results
    memory.search("bill EUR")
    assert [item.recalls for item in memory.dream().candidates] == [1]


def test_the_preview_ranks_by_days_and_questions_with_reasons_and_writes_nothing(workspace, memory):
    workspace.write(LOG, "- The badge is teal.\n\n## 10:00\n- Ines owns payroll.\n")
    recall(memory, "badge")
    for day, query in enumerate(("Ines", "payroll", "who owns payroll"), start=1):
        memory.search(query, now=f"2026-02-0{day}")
    assert [(item.text, item.eligible, item.reason) for item in memory.dream().candidates] == [
        ("Ines owns payroll.", True, "recalled 3 times, on 3 days, for 3 questions"),
        ("The badge is teal.", True, "recalled 3 times, on 1 day, for 1 question"),
    ]
    assert not (workspace.root / "MEMORY.md").exists()


@pytest.mark.slow
def test_entries_that_cannot_be_promoted_do_not_crowd_out_one_that_can(workspace, memory):
    workspace.write(LOG, "".join(f"- [ ] Close ticket ZQ-{n}\n" for n in range(100, 155)))
    workspace.write("memory/2026-01-06.md", f"- {EUR}\n")
    recall(memory, *(f"ZQ-{n}" for n in range(100, 155)), times=5)
    assert promote(memory, "bill EUR").text == EUR


def test_text_from_a_tool_waits_for_the_owner(workspace, memory):
    memory.remember("The vendor ships from Rotterdam.", source="tool")
    recall(memory, "vendor", "Rotterdam")
    assert memory.dream(apply=True).promoted == []
    assert not (workspace.root / "MEMORY.md").exists()
    assert [item.text for item in memory.review().items] == ["The vendor ships from Rotterdam."]


def test_an_outdated_entry_is_not_promoted(workspace, memory):
    workspace.write(LOG, "- Backups run at 02:00.\n")
    recall(memory, "backups")
    workspace.write("memory/2026-02-05.md", "- Backups run at 03:00.\n")
    result = memory.dream(apply=True)
    assert result.promoted == []
    assert "memory/2026-02-05.md, line 1, is newer" in result.candidates[0].reason


def test_older_promotions_make_room_and_the_reply_names_them(workspace, open_memory):
    owners = "# Memory\n\n## Facts\n\n*   My  own line,   oddly spaced.\n"
    workspace.write("MEMORY.md", owners)
    workspace.write("memsvc.toml", "memory_budget = 140")
    workspace.write(LOG, f"- {EUR}\n\n## 10:00\n- Never deploy on Friday.\n")
    memory = open_memory()
    first, second = promote(memory, "bill EUR"), promote(memory, "deploy Friday")
    assert f"{EUR!r} ({first.new_id}) moved to {OVERFLOW}" in second.reason
    assert workspace.read("MEMORY.md").startswith(owners)
    assert len(workspace.read("MEMORY.md")) <= 140
    assert (beliefs(workspace), beliefs(workspace, OVERFLOW)) == ([second.text], [EUR])
    assert second.text.startswith("Never deploy on Friday.")
    assert finds(memory, "EUR")
    assert memory.dream(apply=True).promoted == []


@pytest.mark.parametrize("edit", [("in EUR", "in CHF"), ("## Facts", "## Acme")], ids=["reworded", "given a subject"])
def test_the_owners_lines_never_move_and_the_reply_says_what_was_left_out(workspace, open_memory, edit):
    workspace.write("memsvc.toml", "memory_budget = 125")
    workspace.write(LOG, f"- {EUR}\n\n## 10:00\n- Never deploy on Friday.\n")
    memory = open_memory()
    promote(memory, "bill EUR")
    owners = workspace.read("MEMORY.md").replace(*edit)
    workspace.write("MEMORY.md", owners)
    promoted = promote(memory, "deploy Friday")
    assert (promoted.new_path, workspace.read("MEMORY.md")) == (OVERFLOW, owners)
    assert "left out" in promoted.reason


def test_recalls_in_one_workspace_promote_nothing_in_another(workspace, memory, open_memory, tmp_path):
    workspace.write(LOG, f"- {EUR}\n")
    shutil.copytree(workspace.root / "memory", tmp_path / "other/memory")
    other = open_memory(root=tmp_path / "other")
    memory.remember("The pin word is maple.")
    recall(memory, "maple", "bill EUR")
    result = other.dream(apply=True)
    assert result.promoted == result.candidates == []
    assert len(memory.dream(apply=True).promoted) == 2
    assert not (tmp_path / "other/MEMORY.md").exists()
    assert not finds(other, "maple")


@pytest.mark.parametrize("is_clone", [False, True], ids=["in place", "fresh clone"])
@pytest.mark.parametrize("is_deleted", [False, True], ids=["edited", "deleted"])
def test_the_owners_change_to_a_promoted_line_retires_its_origins(workspace, open_memory, is_deleted, is_clone):
    memory = open_memory()
    memory.flush("first", [{"role": "user", "content": "Remember that we bill in EUR."}])
    promote(memory, "bill EUR")
    workspace.write("MEMORY.md", "# Memory\n" if is_deleted else workspace.read("MEMORY.md").replace("EUR", "CHF"))
    owners = workspace.read("MEMORY.md")
    if is_clone:
        memory.close()
        for folder in (".memsvc", "journal"):
            shutil.rmtree(workspace.root / folder)
        memory = open_memory()
    for _ in range(3):
        found = memory.search("bill EUR", min_score=0, paths=["MEMORY.md", "memory"])
    assert not any("EUR" in snippet for snippet in snippets(found))
    assert [hit.source for hit in found.results] == ([] if is_deleted else ["owner"])
    memory.dream(apply=True)
    assert workspace.read("MEMORY.md") == owners


def test_the_schedule_promotes_only_when_the_owner_asks_for_it(workspace, open_memory):
    def is_scheduled():
        return any(thread.name == "memsvc-dream" for thread in threading.enumerate())

    workspace.write(LOG, f"- {EUR}\n")
    memory = open_memory()
    recall(memory, "bill EUR")
    memory.watch()
    assert not is_scheduled()
    memory.close()
    workspace.write("memsvc.toml", "dream_every_hours = 0.00002")
    memory = open_memory()
    memory.watch()
    eventually((workspace.root / ".memsvc/schedule.jsonl").exists)
    assert beliefs(workspace) == [EUR]
    memory.close()
    eventually(lambda: not is_scheduled())


@pytest.mark.parametrize(
    ("note", "query", "belief"),
    [
        (
            "## Server outage\n- Paged at six\n- Cause: the disk was full\n- Fix: rotate logs",
            "server outage",
            "Server outage: Paged at six; Cause: the disk was full; Fix: rotate logs",
        ),
        (
            "## Mail outage\n### Cause\nThe key expired.\n### Fix\nWe renewed it.",
            "mail outage",
            "Mail outage: Cause: The key expired. Fix: We renewed it.",
        ),
        (
            "## Slow server\n- Swap was full\n- Added more RAM\n- [x] Tell Ines\n\n```\nfree -m\n```",
            "slow server",
            "Slow server: Swap was full; Added more RAM",
        ),
        (
            "## 网关超时\n- 原因：连接池太小\n- 修复：上限改为 50",
            "网关超时",
            "网关超时: 原因：连接池太小; 修复：上限改为 50",
        ),
    ],
)
def test_an_account_is_promoted_once_with_its_subject_cause_and_fix(workspace, memory, note, query, belief):
    workspace.write(LOG, note)
    promote(memory, query)
    assert beliefs(workspace) == [f"{belief} (noted 2026-01-05)"]
    workspace.write("MEMORY.md", "# Memory\n")
    for _ in range(3):
        memory.search(query)
    assert memory.dream(apply=True).promoted == []


@pytest.mark.parametrize(
    ("notes", "query", "reason"),
    [
        ([f"- Swept {n} stale sockets" for n in range(5)], "stale sockets", "routine"),
        (["- The fee is due on the first.\n- Correction: make that mid-month."], "fee due", "is newer"),
        (["## Fee\n- It is due on the first.\n- Correction: make that mid-month."], "fee due", "is newer"),
        (["- **Formatter**: Black, as always", "- **Formatter**: Ruff"], "Black", "is newer"),
    ],
)
def test_what_will_not_last_stays_in_its_log_with_a_reason(workspace, memory, notes, query, reason):
    for day, note in enumerate(notes, 1):
        workspace.write(f"memory/2026-01-0{day}.md", note)
    recall(memory, query)
    result = memory.dream(apply=True)
    assert result.promoted == []
    assert reason in result.candidates[0].reason


def test_declined_words_are_passed_over_under_another_id(workspace, memory):
    workspace.write(LOG, f"- {EUR}\n")
    recall(memory, "bill EUR")
    memory.owner.decline(memory.dream().candidates[0].id)
    workspace.write(LOG, f"## Billing\n- {EUR}\n")
    recall(memory, "bill EUR")
    assert memory.dream().candidates == []


@pytest.mark.parametrize("waits", [False, True])
def test_the_owners_click_promotes_external_text_and_leaves_it_in_no_list(workspace, memory, waits):
    saved = memory.remember("The vendor ships from Rotterdam.", source="external")
    recall(memory, "vendor")
    memory.dream(apply=waits)
    assert memory.owner.promote(saved.id).status == "saved"
    assert " external -->" in workspace.read("MEMORY.md")
    assert memory.review().items == memory.dream().candidates == []


def test_other_scheduled_work_does_not_put_off_a_promotion(workspace, open_memory, monkeypatch):
    monkeypatch.setattr("memsvc.core.notes.dream._LONGEST_NAP_SECONDS", 0.01)
    workspace.write("memsvc.toml", "dream_every_hours = 24")
    schedule = (memory := open_memory())._store.state["schedule"]
    schedule.add({"keys": {}})
    memory.watch()
    eventually(lambda: schedule.all().keys() == {"keys", "dream"})
