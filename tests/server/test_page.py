"""The owner's page, view by view."""

from dataclasses import replace
from itertools import combinations

import pytest
from browser import chromium, tab  # noqa: F401
from playwright.sync_api import expect
from support import WordEmbedder, eventually, finds

from memsvc.api.results import Reference, Review, SearchResult
from memsvc.errors import ModelError
from memsvc.store.workspace.annotations import without_annotations

# ruff: noqa: F811 - imported fixtures are named again as arguments

LOG = "memory/2026-01-05.md"
CLAIM = "The vendor's office is in Lisbon."
GOODS = ["oak", "elm", "ash", "tin", "wax", "ink", "tea", "rye", "jam", "fig", "nut", "cod"]


def test_search_as_you_type_marks_filters_and_scores_without_counting_recalls(tab, workspace, memory):
    workspace.write(LOG, "- The backup policy covers photos.\n- 小王对花生过敏。\n")
    workspace.write("memory/2026-03-02.md", "## Decisions\n- The backup policy moves to tape.\n")
    page = tab.open("search")
    box = page.get_by_role("searchbox")
    box.press_sequentially("backups policies")
    expect(tab.card("photos").locator("mark")).to_have_text(["backup", "policy"])
    tab.card("tape").get_by_text("Score").click()
    expect(tab.card("tape").locator(".bar").first).to_be_visible()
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
        tab.shows("2 entries, newest first")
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
    expect(tab.card("overnight").locator(".tag").first).to_have_text("external")


@pytest.mark.parametrize("rest", ["", "- The Atlas service restarts every night.\n"], ids=["alone", "in a passage"])
def test_a_changed_line_leads_to_the_one_that_replaced_it(tab, workspace, memory, rest):
    old = "- The Atlas service runs on port 81.\n"
    workspace.write(LOG, f"## Atlas service\n{old}{rest}")
    workspace.write("MEMORY.md", old)
    memory.search("Atlas")
    workspace.write("MEMORY.md", old.replace("81", "92"))
    page = tab.open("search?q=Atlas+service+port&weak=on")
    expect(tab.card("runs on port 81")).to_contain_text("MEMORY.md changed this")
    expect(page.locator(".outdated")).to_have_count(0)
    expect(page.locator(".passage")).to_have_count(1 if rest else 0)
    memory.save_notes(memory.note_prompt().id, '{"1": "changed"}')
    page.reload()
    expect(page.locator(".outdated .words")).to_have_text(["The Atlas service runs on port 81."])
    page.get_by_role("link", name="See what replaced it").click()
    expect(page.locator(".lead")).to_contain_text("port 92")


def test_an_unsure_reply_says_so_and_any_parts_of_a_score_are_shown(tab, workspace, memory, monkeypatch):
    workspace.write(LOG, "- Otters nest here.\n")
    found = memory.search("otters")
    hit = replace(found.results[0], explain={f"new_signal_{size}": size * (-1) ** size for size in range(35)})
    monkeypatch.setitem(memory._handler_of, "search", lambda query, **_: SearchResult([hit], [], [], query == "voles"))
    page = tab.open("search?q=voles")
    tab.shows("may well not answer")
    names = [f"new signal {size}" for size in range(34, 0, -1)]
    expect(page.locator("dt:visible")).to_have_count(0)
    page.locator(".score summary").click()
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


def test_a_correction_replaces_an_entry_and_keeps_its_words_in_the_story(tab, workspace, memory):
    old = memory.remember("The vendor's office is in Porto.", durable=True)
    page = tab.open(f"entry?id={old.id}")
    tab.press("Correct…")
    page.get_by_label("What is true instead").fill(CLAIM)
    tab.press("Save correction")
    expect(page.locator(".lead")).to_contain_text(CLAIM)
    expect(page.locator(".history")).to_contain_text("Porto")
    assert memory.search("vendor office").results[0].source == "owner"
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
    expect(tab.card(CLAIM).locator(".related")).to_have_count(1)
    expect(tab.card(CLAIM)).to_contain_text("Porto")
    for text, name in (("仓库", "Reject"), (CLAIM, "Accept")):
        tab.tab_to(tab.card(text).get_by_role("button", name=name))
        page.keyboard.press("Enter")
        expect(tab.card(text)).to_have_count(0)
    tab.shows("Nothing needs you")
    assert [word in workspace.read("MEMORY.md") for word in ("Lisbon", "Porto", "仓库")] == [True, False, False]


def test_candidates_are_promoted_or_left_in_the_log(tab, workspace, memory):
    workspace.write(LOG, "- We bill in EUR.\n- Ines owns the payroll system.\n")
    for query in ("bill EUR", "Ines payroll"):
        memory.search(query)
    tab.open("review")
    tab.press("Promote", tab.card("EUR"))
    expect(tab.card("EUR")).to_have_count(0)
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
    expect(tab.card("MySQL")).to_have_count(0)
    tab.press("Keep both", tab.card("Redis"))
    expect(tab.card("Redis")).to_have_count(0)
    tab.press("Keep this one", tab.main.locator(".pair > div").last)
    tab.shows("Nothing needs you")
    assert workspace.read("MEMORY.md") == f"- The database is MySQL.\n{both}- Ines owns payroll.\n"


def test_a_task_shows_its_work_and_a_lock_can_be_released(tab, workspace, memory):
    workspace.write(LOG, "- [ ] Order more clay\n- [x] Sweep the yard\n")
    memory.tasks.new("move", steps=["Copy the rows", "切换流量"], goal="Move the database")
    memory.tasks.done("move", 1, "All 40 tables arrived")
    memory.tasks.done("move", 1, "Two views were missing")
    memory.tasks.decide("move", "Use logical replication", "no downtime", alternatives=["a dump"])
    memory.tasks.checkpoint("move", "Counts agree", "compared them")
    memory.locks.acquire("nightly")
    page = tab.open("tasks")
    tab.shows("1 of 2 steps", "Next: 切换流量", "nightly", "Order more clay")
    expect(tab.main).not_to_contain_text("Sweep")
    page.once("dialog", lambda dialog: dialog.accept())
    tab.press("Release")
    expect(tab.card("nightly")).to_have_count(0)
    assert memory.locks.all().locks == []
    page.get_by_role("link", name="move").click()
    expect(page.locator(".steps .words")).to_have_text(["All 40 tables arrived", "Two views were missing"])
    tab.shows("Reason: no downtime", "Instead of: a dump", "How: compared them")


def test_health_names_the_model_and_skipped_files(tab, workspace, memory):
    workspace.write(LOG, "- Otters nest here.\n")
    workspace.write("memory/photo.md", b"\x89PNG\0\0\0\x01\x02" * 20)
    memory.reindex()
    tab.open("health")
    tab.shows("1 entry in", "100% searchable", "words", "No conversation so far", "Skipped files", "memory/photo.md")


def test_an_empty_workspace_has_advice_in_every_view_and_fits_a_phone(tab):
    tab.page.set_viewport_size({"width": 360, "height": 700})
    tab.expected.append("404")
    advice = {
        "search": "memsvc install claude-code --workspace",
        "search?q=otters": "Nothing relevant",
        "beliefs": "0 of ",
        "activity": "Nothing has changed yet",
        "conversations": "No conversations",
        "preview": "Every belief",
        "review": "Nothing needs you",
        "tasks": "No tasks yet",
        "health": "0 entries",
        "entry?id=0123456789": "not in the memory now",
    }
    for view, text in advice.items():
        tab.open(view)
        tab.shows(text)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_health_says_when_the_server_is_gone_or_silent_and_recovers(tab, workspace, memory):
    tab.expected.append("ERR_CONNECTION_REFUSED")
    workspace.write(LOG, "- Otters nest here.\n")
    memory.reindex()
    page, held = tab.page, []
    page.clock.install()
    tab.open("health")

    def comes_to_show(text):
        eventually(lambda: page.clock.run_for(1000) or text in tab.main.inner_text())

    for trouble in (lambda route: route.abort("connectionrefused"), lambda route: held.append(route)):
        comes_to_show("up to date")
        expect(tab.main).not_to_contain_text("Stopped")
        page.route("**/status?", trouble)
        comes_to_show("Stopped")
        tab.shows("These figures are old", "1 entry in")
        expect(tab.main.locator(".tag")).to_have_text(["old"])
        while held:
            held.pop().continue_()
        page.unroute("**/status?")
    comes_to_show("up to date")


def test_health_says_that_a_model_has_failed(tab, workspace, memory, monkeypatch):
    def fail(*_):
        raise ModelError("the model cannot be loaded")

    monkeypatch.setattr(WordEmbedder, "vector", fail)
    workspace.write(LOG, "- Otters nest here.\n")
    memory.reindex()
    tab.open("health")
    tab.shows("cannot be loaded")
    expect(tab.main.locator(".tag")).to_have_text(["model failed", "failed"])


def test_a_second_click_does_not_decide_the_item_that_moved_under_the_pointer(tab, memory):
    for text in (CLAIM, "The courier calls on Mondays.", "The depot closes at ten."):
        memory.remember(text, source="tool", durable=True)
    tab.page.clock.install(time=0)
    page = tab.open("review")
    box = page.get_by_role("button", name="Accept").first.bounding_box()
    page.clock.pause_at(3600)
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    expect(page.locator("li.card")).to_have_count(2)
    page.clock.run_for(300)
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.clock.resume()
    tab.press("Reject", page.locator("li.card").last)
    expect(page.locator("li.card")).to_have_count(1)
    assert sum(url.endswith("/accept") for url in tab.requests) == 1


def test_a_lock_that_was_taken_since_it_was_shown_is_not_released(tab, workspace, memory):
    tab.expected += ["400", "422"]
    memory.locks.acquire("nightly")
    path = "state/locks/nightly.jsonl"
    workspace.write(path, workspace.read(path).replace('"expires":"2', '"expires":"1'))
    page = tab.open("tasks")
    tab.shows("interrupted")
    taken = memory.locks.acquire("nightly", retry=True)
    page.once("dialog", lambda dialog: dialog.accept())
    tab.press("Release")
    tab.says("has been taken by another run")
    tab.shows("running")
    assert [lock.run for lock in memory.locks.all().locks] == [taken.run]


def test_review_shows_who_sent_a_statement_what_it_contradicts_and_a_proposed_change(tab, memory, monkeypatch):
    old = memory.remember("The vendor's office is in Porto.", durable=True)
    memory.remember(CLAIM, source="tool", durable=True, agent="scout")
    (item,) = memory.review().items
    belief = Reference(old.id, "MEMORY.md", 3, "- The vendor's office is in Porto.")
    change = "--- MEMORY.md\n+++ MEMORY.md\n@@ -1,2 +1,2 @@\n # Memory\n-- Likes tea\n+- Likes green tea\n"
    items = [replace(item, session="call-7", conflicts=[belief]), replace(item, text="Update a line", diff=change)]
    monkeypatch.setitem(memory._handler_of, "review", lambda: Review(items))
    page = tab.open("review")
    expect(tab.card(CLAIM).locator(".related")).to_contain_text("Porto")
    expect(tab.card(CLAIM)).to_contain_text("Sent by scout in the conversation call-7")
    expect(page.locator("del, ins")).to_have_text(["-- Likes tea", "+- Likes green tea"])


def test_a_correction_keeps_each_shape_and_the_old_line_leads_to_the_new(tab, workspace, memory):
    table = "| Part | Cost |\n|---|---|\n| Relay | 12 |"
    note = f"## Kiln\n- [ ] Order clay from Porto\n\n{table}\n\n```\n- fire --cone 6\n```\n"
    workspace.write("MEMORY.md", note)
    workspace.write(LOG, "- The studio opens at nine. The landlord is called Ines.\n")
    for query, old, new in (("clay", "Porto", "Braga"), ("relay", "12", "15"), ("cone", "6", "8")):
        page = tab.open(f"entry?id={memory.search(query, passages=False, min_score=0).results[0].id}")
        expect(page.locator(".lead")).to_contain_text(query, ignore_case=True)
        tab.press("Correct…")
        box = page.get_by_role("textbox").last
        box.fill(box.input_value().replace(old, new))
        tab.press("Save correction")
        expect(page.locator(".history")).to_contain_text("it replaced")
        note = note.replace(old, new)
    assert [without_annotations(line) for line in workspace.read("MEMORY.md").splitlines()] == note.splitlines()
    old = memory.search("studio opens").results[0].id
    tab.open(f"entry?id={old}")
    tab.shows("studio")
    tab.press("Correct…")
    page.get_by_role("textbox").fill("The studio opens at ten.")
    tab.press("Save correction")
    expect(page.get_by_role("alert")).to_contain_text("also said 'The landlord is called Ines")
    tab.open(f"entry?id={old}")
    page.get_by_role("link", name="See what replaced it").click()
    expect(page.locator(".lead")).to_contain_text("opens at ten")
    new = memory.search("studio opens").results[0].id
    workspace.write("memory/2026-01-06.md", f"- It opens at nine. <!-- outdated: replaced by {new} -->\n")
    tab.open("file?path=memory/2026-01-06.md")
    expect(page.locator("s")).to_have_text("- It opens at nine.")
    page.get_by_role("link", name="See what replaced it").click()
    expect(page.locator(".lead")).to_contain_text("opens at ten")


def test_a_confirmation_names_its_preview_and_the_places_left_ticked(tab, workspace, memory):
    workspace.write(LOG, "- Ines owns the payroll system.\n")
    belief = memory.pin(memory.search("payroll").results[0].id)
    workspace.write("contracts/staff.md", "- Ines owns the payroll system.\n")
    page = tab.open(f"entry?id={belief.id}")
    tab.press("Forget…")
    page.get_by_role("checkbox", name=LOG).uncheck()
    tab.shows("removed from")
    with page.expect_request("**/forget") as request:
        tab.press("Forget for good")
    only = request.value.post_data_json["only"]
    assert (f"MEMORY.md:{belief.line}" in only, f"{LOG}:1" in only) == (True, False)
    expect(page.get_by_role("alert")).to_contain_text("contracts/staff.md:1")
    assert request.value.post_data_json["preview"]
    assert ["Ines" in workspace.read(path) for path in ("MEMORY.md", LOG)] == [False, True]


def test_back_returns_to_the_link_that_was_followed(tab, workspace):
    goods = [" ".join(three) for three in combinations(GOODS, 3)]
    workspace.write(LOG, "".join(f"## Shed {n}\n- A crate holds {goods[n]}.\n\n" for n in range(205)))
    tab.page.set_viewport_size({"width": 900, "height": 400})
    page = tab.open("search?q=crate&weak=on")
    last = page.locator("a.place").last
    last.scroll_into_view_if_needed()
    scroll = page.evaluate("scrollY")
    last.click()
    tab.shows("615 lines")
    page.go_back()
    expect(last).to_be_focused()
    assert page.evaluate("scrollY") == scroll > 0


def test_nothing_is_searched_in_the_middle_of_a_composition(tab, workspace):
    workspace.write(LOG, "- 小王对花生过敏。\n")
    tab.page.clock.install()
    page = tab.open("search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    asked = []
    page.on("request", lambda request: request.url.endswith("/search") and asked.append(request.post_data_json))
    keyboard = page.context.new_cdp_session(page)
    for spelling in ("hua", "hua sheng"):
        keyboard.send("Input.imeSetComposition", {"text": spelling, "selectionStart": 3, "selectionEnd": 3})
        page.locator("form").evaluate("form => form.requestSubmit()")
        page.clock.run_for(1000)
    keyboard.send("Input.insertText", {"text": "花生过敏"})
    expect(page.locator("mark")).to_have_text(["花生过敏"])
    assert [body["query"] for body in asked] == ["花生过敏"]


def test_an_error_names_a_field_as_the_page_does(tab):
    tab.expected += ["400", "422"]
    page = tab.open("search?q=otters&since=2026-03-01&until=2026-01-01")
    expect(page.locator(".notice")).to_have_text("“From” 2026-03-01 is after “To”, 2026-01-01; swap them")


def test_a_candidate_from_an_external_source_is_promoted(tab, workspace, memory):
    memory.remember(CLAIM, source="external")
    memory.search("vendor office Lisbon")
    tab.open("review")
    tab.press("Promote")
    tab.shows("Nothing needs you")
    assert CLAIM in workspace.read("MEMORY.md")
