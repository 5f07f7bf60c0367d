"""Fixtures that show the owner's page in headless Chromium, from a real server."""

import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from support import eventually

from memsvc.server.app import create_app

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
_PATIENCE_MS = 20_000


@pytest.fixture(scope="module")
def chromium():
    """For one module at most, since Playwright holds the thread's event loop while it is open."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("the page's tests need chromium or google-chrome on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


class Tab:
    """A page and its server. `errors` has what the console or a script complained of, violations of policy too."""

    def __init__(self, chromium, memory, app=None):
        self._memory, self._app = memory, app
        self.token = None
        self.errors, self.expected, self.requests = [], [], []
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._thread = None
        self.page = chromium.new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("console", self._note_error)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.main = self.page.locator("main")

    def _note_error(self, message):
        # Some time after it shows a reply that names no icon, such as JSON, the browser asks for this one by itself.
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            self.errors.append(message.text)

    def open(self, view):
        if self._thread is None:
            app = self._app or create_app(self._memory, token=self.token)
            self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="off"))
            self._thread = threading.Thread(target=self._server.run, args=([self._socket],))
            self._thread.start()
            eventually(lambda: self._server.started)
        self.page.goto(f"{self.url}/#{view}")
        return self.page

    def card(self, text):
        return self.main.locator("li.card", has_text=text)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def shows(self, *texts):
        for text in texts:
            expect(self.main).to_contain_text(text)

    def says(self, text):
        expect(self.page.locator("#toast")).to_contain_text(text)

    def tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(25):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail("the keyboard does not reach it")

    def close(self):
        self.page.context.close()
        if self._thread:
            self._server.should_exit = True
            self._thread.join()
        self._socket.close()


@pytest.fixture
def tab(chromium, memory):
    opened = Tab(chromium, memory)
    yield opened
    opened.close()
    assert [error for error in opened.errors if not any(part in error for part in opened.expected)] == []


@pytest.fixture
def other_site():
    """A second origin on loopback, which serves its `html` and lists the paths that were asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(site.html.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.asked, site.html, site.url = [], "", f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        yield site
        site.shutdown()
