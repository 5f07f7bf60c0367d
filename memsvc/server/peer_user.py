"""Every account on a machine can reach loopback, so a server without a token asks the system who has connected."""

import os
import socket
import struct
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from memsvc.errors import ForbiddenError
from memsvc.server.replies import problem_reply

Address = tuple[str, int]
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _LISTENING = 4, 20, 10
_REFUSAL = "this server answers only the account that runs it; to let others in, start it with MEMSVC_TOKEN set"


class OwnAccountOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["client"] and await _is_own(scope["client"], scope["server"])):
            await self._app(scope, receive, send)
        else:
            await problem_reply(403, ForbiddenError, _REFUSAL)(scope, receive, send)


async def _is_own(client: Address, server: Address) -> bool:
    try:
        return account_of_socket(client, server) == os.geteuid()
    except (AttributeError, OSError):  # Only Linux has that call.
        return await run_in_threadpool(is_held_by_own_process, client, server)


def account_of_socket(client: Address, server: Address) -> int | None:
    """As sock_diag(7) gives it. None once the client has closed the socket, since the kernel then names root."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    hosts = (socket.inet_pton(family, host) for host in (client[0], server[0]))
    ends = struct.pack("!HH16s16s", client[1], server[1], *hosts)
    request = struct.pack("=BBxxi36sIq", family, socket.IPPROTO_TCP, -1, ends, 0, -1)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, 1) + request)
        reply = kernel.recv(4096)
    if struct.unpack_from("=4xH", reply)[0] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the kernel does not know this socket")
    state, account, inode = struct.unpack_from("=17xB62xII", reply)
    return int(account) if inode and state != _LISTENING else None


def is_held_by_own_process(client: Address, server: Address) -> bool:
    import psutil

    account = psutil.Process().username()
    for pid in reversed(psutil.pids()):  # A hook or a command has only just started.
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).username() == account and any(
                (one.laddr, one.raddr) == (client, server) for one in process.net_connections("tcp")
            ):
                return True
    return False
