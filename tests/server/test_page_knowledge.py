"""The views that say what an agent knows: activity, conversations and the preview."""

import pytest
from browser import Tab, chromium, tab  # noqa: F401
from playwright.sync_api import expect
from support import WordEmbedder, finds

from memsvc import NotFoundError
from memsvc.config import load_settings
from memsvc.hosts.events import HostEvent
from memsvc.hosts.known import HOSTS
from memsvc.server.access import ManyWorkspaces
from memsvc.server.app import app_for
from memsvc.server.pool import Pool
from memsvc.server.tokens import Tokens

# ruff: noqa: F811 - imported fixtures are named again as arguments

LOG = "memory/2026-01-05.md"
KEPT = "Remember that the kiln is fired on Tuesdays."


def talk(memory, session, project, day, *texts):
    roles = ("user", "assistant")
    said = [{"role": roles[n % 2], "content": text, "time": f"{day}T10:0{n}:00"} for n, text in enumerate(texts)]
    memory.flush(session, said, agent="codex", project=project)


def undo(memory, event):
    memory.owner.undo(event.kind, event.id, event.text, before=event.before)


def test_undoing_an_addition_takes_out_the_note_and_leaves_the_conversation(tab, workspace, memory):
    talk(memory, "chat", "pottery", "2026-01-05", KEPT, "Noted.")
    page = tab.open("activity")
    tab.shows("Monday, 5 January 2026")
    expect(tab.card("kiln")).to_contain_text("by codex")
    page.on("dialog", lambda dialog: dialog.accept())
    tab.press("Undo")
    expect(tab.card("Undone")).to_be_visible()
    assert "kiln" not in workspace.read(LOG)
    assert memory.conversations().items[0].first_request == KEPT


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_correction_shows_both_wordings_and_is_undone(tab, workspace, memory, by_hand):
    workspace.write("MEMORY.md", first := "# Memory\n- The shed key is under the mat.\n")
    old = memory.search("shed key").results[0].id
    if by_hand:
        workspace.write("MEMORY.md", first.replace("mat", "blue pot"))
    else:
        memory.remember("The shed key is under the blue pot.", supersedes=old, agent="codex")
    page = tab.open("activity")
    expect(page.locator("li.card")).to_have_count(1)
    tab.shows("by you" if by_hand else "by codex")
    expect(page.locator("del, ins")).to_contain_text(["the mat", "the blue pot"])
    tab.press("Undo")
    tab.says("The earlier wording is back")
    assert workspace.read("MEMORY.md") == first


def test_each_correction_of_a_chain_has_its_own_words_and_only_the_last_can_be_undone(memory):
    key = memory.remember("The rent is 400 euros.", durable=True).id
    for rent in (450, 500):
        key = memory.remember(f"The rent is {rent} euros.", supersedes=key).id
    events = memory.owner.activity().items
    assert [(one.before and one.before[12:15], one.text[12:15], one.may_undo) for one in events] == [
        ("450", "500", True),
        ("400", "450", False),
        (None, "400", False),
    ]
    memory.forget(id=key)
    assert [(one.kind, one.text, one.may_undo) for one in memory.owner.activity().items] == [("forgotten", None, False)]


@pytest.mark.parametrize(
    ("text", "may_undo"),
    [
        ("- [ ] Buy red paint for the shed\n", True),
        ("```\ndoor = red\nroof = tin\n```\n", True),
        ("- The door is red <!-- importance: 10 -->\n", True),
        ("- Shed\n  - The door is red\n  - The roof is tin\n", False),
        ("| Part | Colour |\n|---|---|\n| Door | red |\n", False),
        ("- The red shed's password is hunter2Xk9!\n", False),
    ],
)
def test_an_undo_is_offered_only_if_it_gives_the_old_text_back(workspace, memory, text, may_undo):
    for version in (text, text.replace("red", "blue")):
        workspace.write("MEMORY.md", version)
        events = memory.owner.activity().items
    assert [one.may_undo for one in events] == [may_undo]
    if may_undo:
        undo(memory, events[0])
        assert workspace.read("MEMORY.md") == text


def test_a_line_added_by_hand_is_listed_and_not_undone_from_a_stale_tab(workspace, memory):
    workspace.write("MEMORY.md", "- Likes tea\n")
    saved = memory.remember("The rent is 400 euros.", durable=True)
    workspace.write("MEMORY.md", "- Lives in Porto\n" + workspace.read("MEMORY.md"))
    events = {one.text: one for one in memory.owner.activity().items}
    assert events["Lives in Porto"].agent == "owner"
    workspace.write("MEMORY.md", edited := workspace.read("MEMORY.md").replace("400", "450"))
    with pytest.raises(NotFoundError):
        undo(memory, events["The rent is 400 euros."])
    assert workspace.read("MEMORY.md") == edited
    own = {one.kind: one.may_undo for one in memory.owner.activity().items if one.id == saved.id}
    assert own == {"added": False, "corrected": True}


def test_undoing_a_promotion_or_a_settled_conflict_leaves_the_log_line_current(workspace, memory):
    workspace.write(LOG, "- Ines owns the payroll system.\n- Otto waters the ferns.\n")
    ines, otto = (one.id for one in memory.owner.activity().items)
    memory.owner.promote(ines)
    undo(memory, memory.owner.activity().items[0])
    assert "Ines" not in workspace.read("MEMORY.md")
    memory.owner.settle(ines, otto)
    assert not finds(memory, "ferns")
    undo(memory, next(one for one in memory.owner.activity().items if one.kind == "retired"))
    assert finds(memory, "payroll")
    assert finds(memory, "ferns")


def test_activity_has_the_logs_of_others_in_pages_and_back_returns_to_the_place(tab, workspace):
    workspace.write("memory/2025-03-02.md", "- 今天修好了备份。\n")
    workspace.write("memory/2025-01-05.md", "".join(f"- Crate {number} was counted.\n" for number in range(105)))
    page = tab.open("activity")
    tab.shows("2 March 2025", "今天修好了备份")
    page.get_by_label("Up to").fill("2025-02-01")
    expect(tab.main).not_to_contain_text("March")
    tab.press("Show more")
    expect(page.locator("li.card")).to_have_count(105)
    tab.card("Crate 104 ").locator("a.place").click()
    tab.shows("105 lines")
    page.go_back()
    expect(tab.card("Crate 104 ").locator("a.place")).to_be_focused()


def test_conversations_are_browsed_read_and_forgotten_with_their_notes(tab, workspace, memory):
    talk(memory, "chat", "pottery", "2026-01-05", KEPT, "<img src=x onerror=window.ran=1> 记下了。")
    talk(memory, "other", "garden", "2026-01-07", "Why are the ferns brown?", "Too much sun.")
    page = tab.open("conversations")
    expect(page.locator("li.card")).to_contain_text(["ferns", "kiln"])
    page.get_by_label("Project").select_option("pottery")
    expect(page.locator("li.card")).to_have_count(1)
    page.get_by_role("link", name=KEPT).click()
    expect(page.locator(".said")).to_contain_text([KEPT, "<img src=x"])
    expect(tab.card("Added")).to_contain_text("kiln")
    tab.press("Forget…")
    tab.shows("This will be removed from")
    assert finds(memory, "kiln")
    tab.press("Forget for good")
    tab.shows("This conversation is forgotten")
    assert [one.id for one in memory.conversations().items] == ["other"]
    assert not finds(memory, "kiln")


def test_a_journal_hit_opens_its_conversation(tab, memory):
    call = {"id": "c1", "type": "function", "function": {"name": "shell", "arguments": '{"command": "ls kiln"}'}}
    messages = [
        {"role": "user", "content": "Why is the kiln cold?"},
        {"role": "assistant", "content": "窑的继电器坏了。", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "relay.log"},
    ]
    memory.flush("chat", messages)
    page = tab.open("search?q=why+is+the+kiln+cold&weak=on")
    tab.card("Why is the kiln").get_by_role("link", name="Conversation at").first.click()
    expect(page.locator(".conversation .said")).to_contain_text(["Why is", "窑的继电器坏了", "ls kiln"])
    expect(page.locator(".conversation .best")).to_contain_text("Why is")


def test_the_preview_is_what_the_hook_gives_and_leaves_no_mark(tab, workspace, memory):
    beliefs = [f"- Crate {number} holds the spare parts of machine {number * 7}." for number in range(300)]
    workspace.write("MEMORY.md", "# Memory\n## Crates\n" + "\n".join(beliefs) + "\n")
    workspace.write(LOG, "- Ines owns the payroll system.\n")
    page = tab.open("preview?agent=claude-code")
    page.get_by_label("Try a prompt").fill("Who owns the payroll system?")
    tab.press("Show")
    expect(page.locator(".given")).to_contain_text(["Ines owns the payroll", "Saved memory"])
    event = {"hook_event_name": "SessionStart", "source": "startup"}
    given = HostEvent(load_settings(memory.workspace), HOSTS["claude-code"], "claude-code", event, False).answer()
    assert page.locator(".given").last.text_content() == given
    left_out = [line[2:] for line in beliefs if line not in given]
    assert 0 < len(left_out) < len(beliefs)
    expect(page.locator(".related .words")).to_have_text(left_out)
    assert memory._store.recalls.tallies() == memory._store.state["given"].all() == {}


def test_a_read_only_token_sees_no_control_that_writes(chromium, tmp_path):
    tokens, pool = Tokens(tmp_path), Pool(tmp_path, 600, WordEmbedder())
    token = tokens.new("ada", read_only=True)[0]
    memory = pool.take("ada")
    talk(memory, "chat", "pottery", "2026-01-05", KEPT, "Noted.")
    key = memory.remember("The rent is 400 euros.", durable=True).id
    memory.remember("The vendor's office is in Lisbon.", source="tool", durable=True)
    memory.locks.acquire("deploy")
    seen = Tab(chromium, memory, app=app_for(ManyWorkspaces(tokens, pool)))
    try:
        seen.open("search").get_by_label("Token").last.fill(token)
        seen.press("Open")
        views = {"activity": "rent", "conversations?id=chat": "Noted", f"entry?id={key}": "History"}
        for view, text in (views | {"review": "Lisbon", "tasks": "deploy", "beliefs": "characters"}).items():
            seen.open(view)
            seen.shows(text)
            expect(seen.main.get_by_role("button")).to_have_count(0)
        expect(seen.main.get_by_role("textbox")).not_to_be_editable()
        seen.open("preview?agent=codex&prompt=rent")
        seen.shows("With this prompt", "400 euros")
    finally:
        seen.close()
        pool.give_back("ada")
        pool.close()
