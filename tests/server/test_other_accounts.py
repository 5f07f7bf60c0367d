"""Without a token, the server answers only the account that runs it."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from support import eventually

from memsvc.server.peer_user import account_of_socket, is_held_by_own_process

NOBODY = 65534
pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can become another")


def as_account(account, port, request):
    """A shell that has sent a request, and keeps its connection until the server closes it."""
    script = 'exec 3<>"/dev/tcp/127.0.0.1/$0"; printf %s "$1" >&3; cat <&3'
    return subprocess.Popen(["bash", "-c", script, str(port), request], user=account, cwd="/", stdout=subprocess.PIPE)


def status_of(server, account, route, token=""):
    head = f"{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\r\n"
    return int(as_account(account, urlsplit(server.url).port, head).communicate(timeout=60)[0].split()[1])


def test_another_account_needs_a_token(start_server):
    server = start_server()
    for route in ("GET /status", "GET /health", "GET /", "POST /reindex", "POST /mcp"):
        assert status_of(server, NOBODY, route) == 403
    assert status_of(server, 0, "GET /status") == 200
    server.stop()
    server = start_server(MEMSVC_TOKEN="k" * 32)
    assert [status_of(server, NOBODY, "GET /status", token) for token in ("", "k" * 32)] == [401, 200]


@contextmanager
def accepted(listener):
    with listener.accept()[0] as connection:
        yield connection.getpeername()[:2], connection.getsockname()[:2]


@pytest.mark.parametrize("account", [0, NOBODY])
def test_both_ways_of_asking_tell_the_account(account):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        as_account(account, listener.getsockname()[1], ""),
        accepted(listener) as ends,
    ):
        assert (account_of_socket(*ends), is_held_by_own_process(*ends)) == (account, account == 0)


def test_a_client_that_hangs_up_at_once_does_not_pass_for_root():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        hang_up = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
        subprocess.run(hang_up, user=NOBODY, cwd="/", check=True)
        with accepted(listener) as ends:
            assert eventually(lambda: account_of_socket(*ends) is None)
            assert not is_held_by_own_process(*ends)
