"""What notes, other sites and callers without the token cannot do to the page."""

from browser import chromium, other_site, tab  # noqa: F401
from playwright.sync_api import expect

# ruff: noqa: F811 - imported fixtures are named again as arguments

LOG = "memory/2026-01-05.md"


def test_markup_in_notes_stays_text_in_every_view(tab, workspace, memory, other_site):
    image = f"<img src={other_site.url}/a onerror=window.ran=1>"
    markup = f"{image} </textarea><script>window.ran=1</script> [x](javascript:window.ran=1) ![y]({other_site.url}/b)"
    workspace.write(LOG, f"## {image}\n- Otters like **{image}** {markup}\n")
    workspace.write("MEMORY.md", f"- Beavers like {markup}\n")
    (hit,) = memory.search("otters", paths=[LOG], min_score=0).results
    assert memory.remember(f"The vendor's site shows {markup}", source="tool", durable=True).status == "review"
    memory.tasks.new("site", steps=[markup], goal=markup)
    memory.tasks.done("site", 1, markup)
    workspace.write("memory/<img src=x onerror=window.ran=1>.md", b"\x89PNG\0\0\0\x01\x02" * 20)
    memory.reindex()

    def assert_inert():
        tab.shows("onerror=window.ran=1>")
        expect(tab.main.locator("img, script, a:not([href^='#'])")).to_have_count(0)
        assert tab.page.evaluate("window.ran") is None

    views = ("search?q=otters+img&weak=on", "beliefs", "activity", "tasks", "review", "tasks?name=site")
    for view in (*views, "preview", "health", f"file?path={LOG}", f"entry?id={hit.id}"):
        tab.open(view)
        expect(tab.main).to_have_attribute("data-view", view.partition("?")[0])
        assert_inert()
    for button, text in (("Correct…", "What is true instead"), ("Forget…", "This will be removed")):
        tab.press(button)
        tab.shows(text)
        assert_inert()
    assert other_site.asked == []
    assert [url for url in tab.requests if not url.startswith(f"{tab.url}/")] == []


def test_the_policy_stops_an_image_that_got_into_the_page(tab, other_site):
    tab.expected.append("Content Security Policy")
    load = "src => new Promise(done => Object.assign(new Image(), {onerror: () => done(), src}))"
    tab.open("search").evaluate(load, other_site.url)
    assert other_site.asked == []


def test_another_site_can_neither_write_nor_frame_the_page(tab, workspace, other_site):
    tab.expected += ["403", "CORS", "ERR_FAILED", "frame-ancestors"]
    page = tab.open("search")
    other_site.html = f"""<iframe src="{tab.url}/"></iframe>
        <form method=post enctype=text/plain action="{tab.url}/remember">
        <input name='{{"durable": true, "text": "The vendor office is in Lisbon ' value='"}}'><button>Send</button>"""
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(other_site.url)
    expect(page.frame_locator("iframe").locator("nav")).to_have_count(0)
    send = "([url, options]) => fetch(url, options).then(reply => reply.type, () => 'failed')"
    note = {"method": "POST", "mode": "no-cors", "body": '{"durable": true, "text": "The vendor is in Lisbon."}'}
    edit = {"method": "PUT", "headers": {"Content-Type": "application/json"}, "body": '{"text": "Lisbon", "base": ""}'}
    page.evaluate(send, [f"{tab.url}/remember", note])
    assert page.evaluate(send, [f"{tab.url}/owner/beliefs", edit]) == "failed"
    with page.expect_response(f"{tab.url}/remember") as reply:
        tab.press("Send")
    assert reply.value.status == 403
    assert [file for file in workspace.root.rglob("*.md") if "Lisbon" in file.read_text("utf-8")] == []


def test_the_page_asks_for_the_token_until_it_is_right(tab, workspace):
    workspace.write("MEMORY.md", "- Likes tea\n")
    tab.token = "a-token-for-this-test"
    tab.expected.append("401")
    page = tab.open("review")
    field = page.get_by_role("dialog").get_by_label("Token")
    field.fill("wrong")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    field.fill(tab.token)
    field.press("Enter")
    tab.shows("Nothing needs you")
    tab.open("beliefs").reload()
    expect(page.get_by_role("textbox")).to_have_value("- Likes tea\n")
    assert not any(tab.token in url for url in tab.requests)


def test_a_query_is_never_typed_into_the_token(tab):
    tab.token = "a-token-for-this-test"
    tab.expected.append("401")
    page = tab.open("search")
    field = page.get_by_role("dialog").get_by_label("Token")
    expect(field).to_be_focused()
    expect(page.locator(".query")).to_have_count(0)
    page.keyboard.type(f"{tab.token}\n")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.evaluate("sessionStorage.token = 'revoked'")
    page.keyboard.type("ott")
    expect(field).to_be_visible()
    page.keyboard.type("ers/\n")
    expect(field).to_have_value("")
    field.fill(tab.token)
    field.press("Enter")
    tab.shows("Nothing relevant")
    expect(page.get_by_role("searchbox")).to_be_focused()
