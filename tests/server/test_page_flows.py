"""The owner's page with a language model, beside other writers, and with a token that may only read."""

import json
from datetime import date

import pytest
from browser import Tab, chromium, tab  # noqa: F401
from playwright.sync_api import expect
from support import WordEmbedder

from memsvc import ModelError, NotFoundError
from memsvc.server.access import ManyWorkspaces
from memsvc.server.app import app_for
from memsvc.server.pool import Pool
from memsvc.server.tokens import Tokens
from memsvc.store.workspace.layout import OVERFLOW

# ruff: noqa: F811 - imported fixtures are named again as arguments

LOG = "memory/2026-01-05.md"
PORTO, LISBON = "The vendor's office is in Porto.", "The vendor's office is in Lisbon."
PHONE = {"width": 360, "height": 640}


class Model:
    is_down = False

    def __call__(self, prompt):
        lines = [json.loads(line) for line in prompt.split("\n") if line.startswith(('{"pair"', '{"id"'))]
        if self.is_down:
            raise ModelError("out of quota")
        if "New turns:" in prompt or not lines:
            return '{"notes": []}'
        if "pair" in lines[0]:
            return json.dumps(
                {one["pair"]: "conflict" if str(one).count("Invoices") > 1 else "neither" for one in lines}
            )
        notes = [note["id"] for note in lines[0].get("notes", ())]
        return json.dumps({"changes": [{"beliefs": [lines[0]["id"]], "notes": notes, "text": "Backups go to Bergen."}]})


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def memory(workspace, open_memory, model):
    workspace.write("memsvc.toml", "memory_budget = 1000\n")
    return open_memory(llm=model)


def id_of(memory, query):
    return memory.search(query, passages=False, min_score=0, count_recalls=False).results[0].id


def test_health_shows_a_failing_model_until_it_works_again(tab, workspace, memory, model):
    workspace.write(LOG, "- Otters nest here.\n")
    model.is_down = True
    memory.flush("chat", [{"role": "user", "content": "I keep bees on the roof."}])
    memory.reindex()
    page = tab.open("health")

    def fact(name):
        return page.locator(f"dt:text-is('{name}') + dd")

    expect(tab.main.locator(".tag")).to_have_text(["language model failing"])
    for name in ("Waiting", "Failing"):
        expect(fact(name)).to_contain_text("Notes from conversations: 1")
    expect(fact("Spent today")).to_contain_text("1 call, about")
    expect(fact("Waiting for their notes")).to_have_text("1 turn")
    expect(fact("Search keys")).to_contain_text("0 of 1 passage")
    tab.shows("out of quota")
    for _ in range(2):
        memory.take_notes()
    expect(fact("Set aside")).to_contain_text("Notes from conversations: 1")
    model.is_down = False
    tab.press("Try again now")
    expect(tab.main.locator(".tag")).to_have_text(["up to date"])
    expect(fact("Set aside")).to_have_text("Nothing")
    expect(tab.main).not_to_contain_text("quota")


def test_health_tells_used_up_calls_from_a_failing_model(tab, memory):
    memory.flush("chat", [{"role": "user", "content": "I keep bees on the roof."}], defer=True)
    for _ in range(memory._store.settings.llm_daily_calls):
        memory.note_prompt()
    with pytest.raises(ModelError, match="used up"):
        memory.note_prompt()
    tab.open("health")
    expect(tab.main.locator(".tag")).to_have_text(["today’s calls used up"])
    expect(tab.main).not_to_contain_text("Try again now")


def test_a_proposal_is_accepted_and_a_judged_conflict_names_both_sides(tab, workspace, memory):
    workspace.write("MEMORY.md", "- Backups go to Oslo.\n\n## Mail\n- Invoices go out by post.\n")
    workspace.write(LOG, "- Moved the backups from Oslo to Bergen.\n")
    memory.remember("Invoices go out by email only.", durable=True, source="user", agent="scout")
    memory.dream(apply=True)
    memory.take_notes()
    page = tab.open("review")
    expect(page.locator("del, ins")).to_have_text(["-- Backups go to Oslo.", "+- Backups go to Bergen."])
    expect(tab.card("Bergen").locator(".destination a")).to_have_text("MEMORY.md")
    today = date.today()
    told, written = (page.locator(".pair > div", has_text=word) for word in ("email", "by post"))
    for shown in ("user", f"{today.day} {today:%b}", "by scout"):
        expect(told).to_contain_text(shown)
    expect(written).to_contain_text("by you")
    tab.shows("language model’s judgement")
    tab.press("Accept")
    expect(page.locator(".written")).to_contain_text("Saved in MEMORY.md")
    tab.press("Keep this one", told)
    tab.shows("Nothing needs you")
    assert [word in workspace.read("MEMORY.md") for word in ("Bergen", "Oslo", "email", "post")] == [1, 0, 1, 0]


def test_a_card_names_the_file_that_will_change(tab, workspace, memory):
    workspace.write("MEMORY.md", f"- {PORTO}\n- {'Clay dries slowly. ' * 50}\n")
    workspace.write(LOG, "- Ines owns the payroll system.\n- The depot closes at nine.\n")
    memory.search("Ines payroll")
    memory.remember(LISBON, source="tool", supersedes=id_of(memory, "vendor office"))
    page = tab.open("review")
    expect(tab.card("Lisbon").locator(".related")).to_contain_text("Porto")
    for word, press, path in (("Ines", "Promote", OVERFLOW), ("Lisbon", "Accept", "MEMORY.md")):
        expect(tab.card(word).locator(".destination a")).to_have_text(path)
        tab.press(press, tab.card(word))
        expect(page.locator(".written .place")).to_have_text(path)
        assert word in workspace.read(path)


def test_the_beliefs_that_would_give_way_are_named(workspace, memory):
    workspace.write("MEMORY.md", f"- {'Clay dries slowly. ' * 46}\n")
    memory.remember("The courier calls on Mondays.", durable=True)
    waiting = memory.remember("The depot closes at nine.", durable=True, source="tool")
    detail = memory.owner.details(ids=[waiting.id, "unknown"]).details[waiting.id]
    assert (detail.destination, detail.moved) == ("MEMORY.md", ["The courier calls on Mondays."])
    memory.accept(waiting.id)
    assert "courier" in workspace.read(detail.moved_to)


def test_a_filter_alone_lists_its_entries_newest_first(tab, workspace):
    workspace.write(LOG, "## Decisions\n" + "".join(f"- Crate {number} stays.\n" for number in range(51)))
    workspace.write("memory/2026-03-02.md", "- Otters nest here.\n\n## Decisions\n- Backups move to tape.\n")
    page = tab.open("search")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Type").select_option("decision")
    tab.shows("52 entries, newest first")
    tab.press("Show more")
    crates = [f"Crate {number} stays." for number in range(50, -1, -1)]
    expect(page.locator(".words")).to_have_text(["Backups move to tape.", *crates])
    page.get_by_label("Source").select_option("external")
    tab.shows("No entry fits")


def test_a_row_is_shown_and_corrected_under_its_column_headers(tab, workspace, memory):
    table = "| Part | Cost | Seller |\n|---|---|---|\n| **Relay** | 12 | Ames \\| Sons |\n"
    workspace.write("MEMORY.md", table)
    page = tab.open(f"entry?id={id_of(memory, 'relay')}")
    expect(page.locator(".cells > *")).to_have_text(["Part", "Relay", "Cost", "12", "Seller", "Ames | Sons"])
    tab.press("Correct…")
    page.get_by_label("Cost").fill("15")
    tab.press("Save correction")
    expect(page.locator(".cells")).to_contain_text("15")
    assert workspace.read("MEMORY.md") == table.replace("12", "15")


def test_the_story_of_a_log_line_tells_of_its_pin_and_its_copy(tab, workspace, memory):
    workspace.write(LOG, "- Ines owns the payroll system.\n")
    page = tab.open(f"entry?id={id_of(memory, 'payroll')}")
    for press, told in (("Pin", "Its copy is pinned"), ("Unpin", "is not pinned")):
        tab.press(press)
        expect(page.locator(".lead .related")).to_contain_text(told)
        expect(page.locator(".lead .place")).to_contain_text([LOG, "MEMORY.md"])
        assert ("importance: 10" in workspace.read("MEMORY.md")) == (press == "Pin")
    expect(page.locator(".history b")).to_have_text(["Promoted", "Pinned", "Unpinned"])


def test_a_stale_tab_does_nothing_and_shows_what_stands_now(tab, workspace, memory):
    tab.expected += ["404", "422"]
    workspace.write("MEMORY.md", f"- {PORTO}\n")
    old = id_of(memory, "vendor")
    page = tab.open(f"entry?id={old}")
    tab.press("Correct…")
    page.get_by_role("textbox").fill("It is in Faro.")
    memory.owner.correct(old, LISBON)
    tab.press("Save correction")
    tab.shows("has changed since the page showed it", "You had written: It is in Faro.")
    expect(page.locator(".lead")).to_contain_text("Lisbon")
    workspace.write("MEMORY.md", workspace.read("MEMORY.md").replace("Lisbon", "Braga"))
    tab.press("Pin")
    expect(page.locator(".lead")).to_contain_text("Braga")
    tab.press("Forget…")
    tab.shows("removed from")
    workspace.write(LOG, workspace.read("MEMORY.md"))
    tab.press("Forget for good")
    tab.shows("Nothing was forgotten", LOG)
    assert workspace.read("MEMORY.md") == "- The vendor's office is in Braga.\n"
    waiting = memory.remember("The depot closes at ten.", source="tool", durable=True)
    tab.open("review")
    tab.shows("depot")
    memory.reject(waiting.id)
    tab.press("Accept")
    tab.says("has changed since this page showed it")
    expect(tab.card("depot")).to_have_count(0)


def test_two_tabs_that_keep_opposite_sides_do_not_lose_both(workspace, memory):
    workspace.write(LOG, "- The database is Postgres.\n- The database is MySQL.\n")
    one, other = id_of(memory, "Postgres"), id_of(memory, "MySQL")
    memory.owner.settle(one, other)
    with pytest.raises(NotFoundError):
        memory.owner.settle(other, one)
    assert memory.why(one).state == "current"


def test_a_long_forget_preview_opens_at_its_top_on_a_phone(tab, workspace, memory):
    for day in range(1, 26):
        workspace.write(f"memory/2026-01-{day:02}.md", f"- {PORTO}\n")
    tab.page.set_viewport_size(PHONE)
    page = tab.open(f"entry?id={id_of(memory, 'vendor')}")
    tab.press("Forget…")
    heading = page.locator(".warning h2")
    expect(heading).to_be_in_viewport()
    expect(page.get_by_role("button", name="Forget for good")).not_to_be_in_viewport()
    tab.press("Untick all")
    expect(heading).to_contain_text("0 places")
    page.get_by_role("checkbox", name=LOG).check()
    tab.press("Forget for good")
    tab.says("Forgotten")
    assert ["Porto" in workspace.read(path) for path in (LOG, "memory/2026-01-06.md")] == [False, True]


def test_a_task_follows_its_steps_as_they_are_finished(tab, memory):
    memory.tasks.new("move", steps=["Copy the rows", "Switch over"])
    for step, view, shown in ((1, "tasks", "1 of 2 steps"), (2, "tasks?name=move", "Found 2")):
        tab.open(view)
        tab.shows("Copy the rows")
        memory.tasks.done("move", step, f"Found {step}")
        tab.shows(shown)


def test_a_read_only_token_sees_every_view_and_no_button(chromium, workspace, memory):
    belief = memory.remember(PORTO, durable=True)
    memory.remember("The depot closes at ten.", source="tool", durable=True)
    memory.tasks.new("move", steps=["Copy the rows"])
    memory.close()
    tokens, pool = Tokens(workspace.root.parent), Pool(workspace.root.parent, 600, WordEmbedder())
    token, before = tokens.new(workspace.root.name, read_only=True)[0], workspace.read("MEMORY.md")
    tab = Tab(chromium, memory, app_for(ManyWorkspaces(tokens, pool)))
    try:
        tab.open("search?source=agent").get_by_role("dialog").get_by_role("textbox").fill(token)
        tab.press("Open")
        tab.shows("Porto")
        for view, shown in (
            ("health", "Spent today"),
            ("review", "Accepting it changes MEMORY.md"),
            ("tasks", "0 of 1 steps"),
            (f"entry?id={belief.id}", "Porto"),
        ):
            tab.open(view)
            tab.shows(shown)
            expect(tab.main.get_by_role("button")).to_have_count(0)
    finally:
        tab.close()
        pool.close()
    assert workspace.read("MEMORY.md") == before
