"""The owner's page, view by view."""

from dataclasses import replace

import pytest
from browser import chromium, tab  # noqa: F401
from playwright.sync_api import expect
from support import finds

from memsvc.api.results import SearchResult

# ruff: noqa: F811 - imported fixtures are named again as arguments

LOG = "memory/2026-01-05.md"
CLAIM = "The vendor's office is in Lisbon."


def card(tab, text):
    return tab.main.locator("li.card", has_text=text)


def test_search_as_you_type_marks_filters_and_scores_without_counting_recalls(tab, workspace, memory):
    workspace.write(LOG, "- The backup policy covers photos.\n- 小王对花生过敏。\n")
    workspace.write("memory/2026-03-02.md", "## Decisions\n- The backup policy moves to tape.\n")
    page = tab.open("search")
    box = page.get_by_role("searchbox")
    box.press_sequentially("backups policies")
    expect(card(tab, "photos").locator("mark")).to_have_text(["backup", "policy"])
    expect(card(tab, "tape").locator(".bar").first).to_be_visible()
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Type").select_option("decision")
    expect(tab.main.locator(".words")).to_have_text(["The backup policy moves to tape."])
    page.get_by_label("Type").select_option("")
    page.locator("[name=until]").fill("2026-02-01")
    expect(tab.main.locator(".words", has_text="backup")).to_have_text(["The backup policy covers photos."])
    box.fill("谁花生过敏")
    expect(page.locator("mark")).to_have_text(["花生过敏"])
    for query in ("backup in January 2026", "2026年1月 backup"):
        box.fill("")
        tab.shows("Search what your agent knows")
        box.fill(query)
        expect(page.locator(".dates")).to_have_text("1 Jan 2026 to 31 Jan 2026")
    assert memory.dream().candidates == []
    memory.search("backup policy photos")
    assert memory.dream().candidates


def test_the_keyboard_searches_opens_a_hit_at_its_lines_and_comes_back(tab, workspace):
    filler = "".join(f"- Crate {number} was counted.\n" for number in range(300))
    workspace.write(LOG, f"{filler}- Otters nest\n  under the pier.\n{filler}")
    page = tab.open("health")
    tab.shows("Workspace")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("otters pier\n")
    tab.tab_to(page.get_by_role("link", name=f"{LOG}:301–302"))
    page.keyboard.press("Enter")
    expect(page.locator(".chosen")).to_have_text(["301- Otters nest", "302  under the pier."])
    expect(page.locator(".chosen").first).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("otters pier")


INCIDENT = [
    "- Cause: the kiln thermostat stuck at noon.",
    "- Fix: swapped the kiln relay for a spare.",
    "- Check: the kiln held its heat overnight.",
]


def line(tab, text):
    return tab.main.locator(".passage > li", has_text=text)


def test_a_passage_is_shown_in_order_and_one_line_of_it_is_corrected_or_forgotten(tab, workspace):
    workspace.write(LOG, "\n".join(["## Kiln failure", *INCIDENT, ""]))
    page = tab.open("search?q=kiln+relay+spare")
    expect(page.locator(".passage .words")).to_have_text([text[2:] for text in INCIDENT])
    expect(page.locator(".best .words")).to_have_text([INCIDENT[1][2:]])
    tab.tab_to(page.get_by_role("link", name="Story of line 4"))
    page.keyboard.press("Enter")
    tab.press("Forget…")
    tab.press("Forget for good")
    tab.shows("Its words are no longer kept")
    assert workspace.read(LOG).splitlines() == ["## Kiln failure", *INCIDENT[:2]]
    page.go_back()
    line(tab, "Cause").get_by_role("link").click()
    tab.press("Correct…")
    page.get_by_label("What is true instead").fill("The kiln fuse blew at noon.")
    tab.press("Save correction")
    expect(page.locator(".lead")).to_contain_text("fuse")
    tab.open("search?q=kiln&weak=on")
    tab.shows("fuse", "spare")
    expect(tab.main).not_to_contain_text("thermostat")


def test_a_passage_keeps_the_subheadings_and_table_headers_between_its_lines(tab, workspace):
    table = "| Part | Cost |\n|---|---|\n| Relay | 12 |"
    workspace.write(LOG, f"## Kiln failure\n- The kiln went cold.\n\n### Fix\n- A new relay.\n\n{table}\n")
    page = tab.open("search?q=kiln+relay")
    shown = ["The kiln went cold.", "Fix", "A new relay.", "| Part | Cost | |---|---|", "| Relay | 12 |"]
    expect(page.locator(".passage .words")).to_have_text(shown)
    expect(page.get_by_role("link", name="Story")).to_have_count(3)


def test_each_line_of_a_passage_from_several_sources_names_its_own(tab, workspace):
    told = f"{INCIDENT[1]} <!-- m:0123456789 fact user -->"
    quoted = f"{INCIDENT[2]} <!-- m:abcdef0123 fact external -->"
    workspace.write(LOG, "\n".join(["## Kiln failure", INCIDENT[0], told, quoted, ""]))
    tab.open("search?q=kiln+relay&weak=on")
    expect(tab.main.locator(".passage .tag")).to_have_text(["agent", "user"])
    expect(card(tab, "overnight").locator(".tag").first).to_have_text("external")


@pytest.mark.parametrize("rest", ["", "- The Atlas service restarts every night.\n"], ids=["alone", "in a passage"])
def test_an_outdated_line_leads_to_the_one_that_replaced_it(tab, workspace, memory, rest):
    old = "- The Atlas service runs on port 81.\n"
    workspace.write(LOG, f"## Atlas service\n{old}{rest}")
    workspace.write("MEMORY.md", old)
    memory.search("Atlas")
    workspace.write("MEMORY.md", old.replace("81", "92"))
    page = tab.open("search?q=Atlas+service+port&weak=on")
    expect(page.locator(".outdated .words")).to_have_text(["The Atlas service runs on port 81."])
    expect(page.locator(".passage")).to_have_count(1 if rest else 0)
    page.get_by_role("link", name="See what replaced it").click()
    expect(page.locator(".lead")).to_contain_text("port 92")


def test_an_unsure_reply_says_so_and_any_parts_of_a_score_are_shown(tab, workspace, memory, monkeypatch):
    workspace.write(LOG, "- Otters nest here.\n")
    found = memory.search("otters")
    hit = replace(found.results[0], explain={f"new_signal_{size}": size * (-1) ** size for size in range(35)})
    monkeypatch.setattr(type(memory), "search", lambda _, query, **__: SearchResult([hit], [], [], query == "voles"))
    page = tab.open("search?q=voles")
    tab.shows("may well not answer")
    names = [f"new signal {size}" for size in range(34, 0, -1)]
    expect(page.locator("dt:visible")).to_have_text(names[:5])
    page.get_by_text("29 smaller parts").click()
    expect(page.locator("dt:visible")).to_have_text(names)
    page.get_by_role("searchbox").fill("otters")
    expect(page.locator("mark")).to_have_text(["Otters"])
    expect(tab.main).not_to_contain_text("may well not answer")


def test_a_question_that_is_only_a_day_lists_its_notes_without_scores(tab, workspace):
    workspace.write(LOG, "\n".join(["## Kiln failure", *INCIDENT, ""]))
    page = tab.open("search?q=2026-01-05")
    expect(page.locator(".words")).to_have_text([text[2:] for text in INCIDENT])
    expect(page.locator(".score, .best")).to_have_count(0)


def test_a_long_file_is_read_on_from_the_top_of_its_next_lines(tab, workspace):
    workspace.write(LOG, "".join(f"- Crate {number} was counted.\n" for number in range(1, 900)))
    page = tab.open(f"file?path={LOG}")
    page.get_by_role("link", name="Later lines").click()
    expect(page.get_by_text("Crate 401 was")).to_be_in_viewport()


def test_beliefs_are_saved_in_the_form_of_their_file(tab, workspace, memory):
    file = workspace.write("MEMORY.md", "\ufeff# Memory\r\n- Likes tea\r\n")
    editor = tab.open("beliefs").get_by_role("textbox")
    expect(editor).to_have_value("# Memory\n- Likes tea\n")
    tab.shows("21 of ")
    editor.fill("# Memory\n- Likes tea\n- 喜欢喝咖啡\n")
    tab.shows("29 of ", "Not saved")
    editor.press("Control+s")
    tab.says("Saved")
    assert file.read_bytes() == "\ufeff# Memory\r\n- Likes tea\r\n- 喜欢喝咖啡\r\n".encode()
    assert finds(memory, "咖啡")


def test_a_conflict_loses_neither_version_even_after_a_look_at_another_view(tab, workspace):
    workspace.write("MEMORY.md", "- Likes tea\n- Lives in Porto\n")
    page = tab.open("beliefs")
    page.get_by_role("textbox").fill("- Likes coffee\n- Lives in Porto\n")
    theirs = "- Likes tea\n- Lives in Porto\n- 对花生过敏\n"
    workspace.write("MEMORY.md", theirs)
    tab.open("tasks")
    tab.shows("No tasks yet")
    tab.open("beliefs")
    tab.press("Save")
    expect(page.get_by_role("alert").locator("pre")).to_have_text(["- Likes coffee", "- Likes tea\n- 对花生过敏"])
    assert workspace.read("MEMORY.md") == theirs
    tab.press("Combine both")
    tab.press("Save")
    tab.says("Saved")
    assert workspace.read("MEMORY.md") == "- Likes coffee\n- Lives in Porto\n- 对花生过敏\n"


def test_the_timeline_steps_between_months_and_pages_a_long_day(tab, workspace):
    workspace.write("memory/2025-03-02.md", "- 今天修好了备份。\n")
    workspace.write("memory/2025-01-05.md", "".join(f"- Crate {number} was counted.\n" for number in range(205)))
    page = tab.open("timeline")
    tab.shows("March 2025", "今天修好了备份")
    page.get_by_role("link", name="Earlier month").click()
    expect(page.locator("a.day")).to_have_text(["5"])
    expect(page.locator("li.card")).to_have_count(200)
    tab.press("Show more")
    expect(page.locator("li.card")).to_have_count(205)
    expect(card(tab, "Crate 200 ").locator("a.place")).to_be_focused()


def test_a_correction_replaces_an_entry_and_keeps_its_words_in_the_story(tab, workspace, memory):
    old = memory.remember("The vendor's office is in Porto.", durable=True)
    page = tab.open(f"entry?id={old.id}")
    tab.press("Correct…")
    page.get_by_label("What is true instead").fill(CLAIM)
    tab.press("Save correction")
    expect(page.locator(".lead")).to_contain_text(CLAIM)
    expect(page.locator(".history")).to_contain_text("Porto")
    assert CLAIM in workspace.read("MEMORY.md")
    assert not finds(memory, "Porto")


def test_forgetting_shows_what_will_go_and_waits_to_be_confirmed(tab, workspace, memory):
    workspace.write(LOG, "- 小王对花生过敏，不能吃坚果。\n- Otters nest here.\n")
    belief = memory.owner.promote(memory.search("花生过敏").results[0].id)
    page = tab.open(f"entry?id={belief.id}")
    tab.shows("From the log", "Promoted")
    tab.press("Forget…")
    for path in ("MEMORY.md", LOG):
        expect(page.locator(".warning li", has_text=path)).to_contain_text("花生")
    tab.press("Cancel")
    expect(page.get_by_role("button", name="Forget…")).to_be_focused()
    assert finds(memory, "花生")
    tab.press("Forget…")
    tab.press("Forget for good")
    tab.shows("Its words are no longer kept")
    assert workspace.read(LOG) == "- Otters nest here.\n"
    assert "花生" not in workspace.read("MEMORY.md")


def test_the_keyboard_accepts_and_rejects_what_waits_and_sees_what_it_replaces(tab, workspace, memory):
    old = memory.remember("The vendor's office is in Porto.", durable=True)
    memory.remember(CLAIM, source="tool", durable=True, supersedes=old.id)
    memory.remember("仓库的大门每天晚上十点关闭。", source="tool", durable=True)
    page = tab.open("review")
    expect(card(tab, CLAIM)).to_contain_text("Porto")
    for text, name in (("仓库", "Reject"), (CLAIM, "Accept")):
        tab.tab_to(card(tab, text).get_by_role("button", name=name))
        page.keyboard.press("Enter")
        expect(card(tab, text)).to_have_count(0)
    tab.shows("Nothing needs you")
    assert [word in workspace.read("MEMORY.md") for word in ("Lisbon", "Porto", "仓库")] == [True, False, False]


def test_candidates_are_promoted_or_left_in_the_log(tab, workspace, memory):
    workspace.write(LOG, "- We bill in EUR.\n- Ines owns the payroll system.\n")
    for query in ("bill EUR", "Ines payroll"):
        memory.search(query)
    tab.open("review")
    tab.press("Promote", card(tab, "EUR"))
    expect(card(tab, "EUR")).to_have_count(0)
    tab.press("Leave in the log")
    tab.shows("Nothing needs you")
    assert [word in workspace.read("MEMORY.md") for word in ("EUR", "Ines")] == [True, False]
    assert "Ines" in workspace.read(LOG)


def test_conflicts_and_duplicates_are_settled_or_both_kept(tab, workspace):
    both = "- 我们使用 Redis 做缓存。\n- 我们使用 Memcached 做缓存。\n"
    twice = "- Ines owns payroll.\n" * 2
    workspace.write("MEMORY.md", f"- The database is Postgres.\n- The database is MySQL.\n{both}{twice}")
    tab.open("review")
    tab.press("Keep this one", tab.main.locator(".pair > div", has_text="MySQL"))
    expect(card(tab, "MySQL")).to_have_count(0)
    tab.press("Keep both", card(tab, "Redis"))
    expect(card(tab, "Redis")).to_have_count(0)
    tab.press("Keep this one", tab.main.locator(".pair > div").last)
    tab.shows("Nothing needs you")
    assert workspace.read("MEMORY.md") == f"- The database is MySQL.\n{both}- Ines owns payroll.\n"


def test_a_task_shows_its_work_and_a_lock_can_be_released(tab, memory):
    memory.tasks.new("move", steps=["Copy the rows", "切换流量"], goal="Move the database")
    memory.tasks.done("move", 1, "All 40 tables arrived")
    memory.tasks.decide("move", "Use logical replication", "no downtime", alternatives=["a dump"])
    memory.tasks.checkpoint("move", "Counts agree", "compared them")
    memory.locks.acquire("nightly")
    page = tab.open("tasks")
    tab.shows("1 of 2 steps", "Next: 切换流量", "nightly")
    page.once("dialog", lambda dialog: dialog.accept())
    tab.press("Release")
    expect(card(tab, "nightly")).to_have_count(0)
    assert memory.locks.all().locks == []
    page.get_by_role("link", name="move").click()
    tab.shows("All 40 tables arrived", "Reason: no downtime", "Instead of: a dump", "How: compared them")


def test_health_names_the_model_and_skipped_files(tab, workspace, memory):
    workspace.write(LOG, "- Otters nest here.\n")
    workspace.write("memory/photo.md", b"\x89PNG\0\0\0\x01\x02" * 20)
    memory.reindex()
    tab.open("health")
    tab.shows("1 entry in", "100% searchable", "words", "None yet", "Skipped files", "memory/photo.md")


def test_an_empty_workspace_has_advice_in_every_view_and_fits_a_phone(tab):
    tab.page.set_viewport_size({"width": 360, "height": 700})
    tab.expected.append("404")
    advice = {
        "search": "Search what your agent knows",
        "search?q=otters": "Nothing relevant",
        "beliefs": "0 of ",
        "timeline": "No dated entries yet",
        "review": "Nothing needs you",
        "tasks": "No tasks yet",
        "health": "0 entries",
        "entry?id=0123456789": "no entry has the id",
    }
    for view, text in advice.items():
        tab.open(view)
        tab.shows(text)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, view
