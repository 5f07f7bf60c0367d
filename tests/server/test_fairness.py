"""A workspace whose write lock is held, on a real server with other workspaces."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2
import pytest
import uvicorn
from support import WordEmbedder, eventually

from memsvc import Client, StorageError
from memsvc.server.access import ManyWorkspaces
from memsvc.server.app import app_for
from memsvc.server.pool import Pool
from memsvc.server.tokens import Tokens
from memsvc.server.writers import MOST_WRITERS


def fact(number):
    return f"The spare key is in locker kq{number}z."


def test_held_up_writes_are_bounded_and_hold_up_nobody_else(tmp_path):
    tokens = Tokens(tmp_path)
    token = {name: tokens.new(name)[0] for name in ("shop", "depot", "office")}
    with ExitStack() as stack:
        pool = stack.enter_context(closing(Pool(tmp_path, 600, WordEmbedder())))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url, app = f"http://127.0.0.1:{listener.getsockname()[1]}", app_for(ManyWorkspaces(tokens, pool))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        (serving := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(serving.join)
        stack.callback(setattr, server, "should_exit", True)
        callers = stack.enter_context(ThreadPoolExecutor(3 * MOST_WRITERS))
        http = stack.enter_context(httpx2.Client(base_url=url, timeout=120, trust_env=False))
        client = {name: Client(url, token=token[name]) for name in token}

        def post(name, route, body):
            accept = "application/json, text/event-stream"
            return http.post(route, json=body, headers={"Authorization": f"Bearer {token[name]}", "Accept": accept})

        def tool(name, tool, **arguments):
            params = {"name": tool, "arguments": arguments}
            return post(name, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})

        def refusals():
            return sum(float(line.split()[-1]) for line in post_metrics().splitlines() if 'status="429"' in line)

        def post_metrics():
            return http.get("/metrics", headers={"Authorization": f"Bearer {token['office']}"}).text

        with pool.take("shop")._store.writer.locked(), pool.take("depot")._store.writer.locked():
            waiting = [callers.submit(post, "shop", "/remember", {"text": fact(n)}) for n in range(MOST_WRITERS)]
            waiting += [callers.submit(tool, "depot", "memory_remember", text=fact(n)) for n in range(MOST_WRITERS)]
            eventually(lambda: app.state.writers._waiting.total() == len(waiting), 60)
            for refused in (
                post("depot", "/remember", {"text": fact(900)}),
                tool("shop", "memory_remember", text=fact(900)),
            ):
                assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            with pytest.raises(StorageError, match="was not made; try again"):
                Client(url, token=token["shop"], timeout=0.9).remember(fact(900))
            assert client["office"].remember(fact(1)).status == "saved"
            assert client["office"].search("spare key").results
            assert client["shop"].search("spare key").results == []
            assert not tool("depot", "memory_search", query="spare key").json()["result"]["isError"]
            before = refusals()
            patient = callers.submit(client["shop"].remember, fact(901))
            eventually(lambda: refusals() > before)
        assert {one.result().status_code for one in waiting} == {200}
        assert patient.result().status == "saved"
    for name, saved in ("shop", MOST_WRITERS + 1), ("depot", MOST_WRITERS):
        assert "".join(file.read_text() for file in tmp_path.glob(f"{name}/memory/*.md")).count("locker") == saved
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"kq900z" in file.read_bytes()]
