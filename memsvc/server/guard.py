"""Who may call the server, and how much they may send."""

import json
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsvc.api.address import is_loopback
from memsvc.api.declaration import BODY_BYTES, OPERATIONS
from memsvc.api.transport import error_reply
from memsvc.errors import ForbiddenError, InputError, MemsvcError
from memsvc.server.access import Workspaces
from memsvc.server.page import is_page
from memsvc.server.replies import json_reply, problem_reply
from memsvc.text.budget import has_more_values

_MAX_VALUES = 4_000_000
_WITHOUT_TOKEN = frozenset({"/health"})
_BODY_BYTES = {operation.route.split()[1]: operation.body_bytes for operation in OPERATIONS}
# Any other route but a GET is refused to a read-only token before its body is read.
_MAY_ONLY_READ = {
    "POST /mcp",
    *(operation.route for operation in OPERATIONS if operation.writes is not True and not operation.read_route),
}


class Guard:
    """A web page can reach loopback too, by a cross-site request or by pointing its own name at 127.0.0.1."""

    def __init__(self, app: ASGIApp, workspaces: Workspaces, public: bool) -> None:
        self._app = app
        self._workspaces = workspaces
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif refusal := self._refusal(scope, Headers(scope=scope)):
            await refusal(scope, receive, send)
        elif (body := await _bounded_body(receive, _most_bytes(scope["path"]))) is None:
            await _too_large(scope["path"])(scope, receive, send)
        elif len(body) > _MAX_VALUES and has_more_values(
            body.decode(json.detect_encoding(body), "replace"), _MAX_VALUES
        ):
            await _too_much(f"holds more than {_MAX_VALUES:,} JSON values")(scope, receive, send)
        else:
            await self._app(scope, replaying(body, receive), send)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        path, host = scope["path"], headers.get("host", "")
        if not self._public and not is_loopback(_hostname(host)):
            return _forbidden(403, "Host", "is not a loopback name; call http://127.0.0.1 or http://localhost")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}") or _is_embedded(path, headers):
            return _forbidden(403, "Origin", "is another site; call memsvc from a program, not from a web page")
        if path not in _WITHOUT_TOKEN and not is_page(path) and (refusal := self._authorize(scope, headers)):
            return refusal
        length = headers.get("content-length", "")
        return _too_large(path) if length.isdecimal() and int(length) > _most_bytes(path) else None

    def _authorize(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        try:
            if (access := self._workspaces.authorize(given.strip() if scheme.lower() == "bearer" else "")) is None:
                return _forbidden(
                    401, "Authorization", "must be `Bearer TOKEN`, with a token of this server (MEMSVC_TOKEN)"
                )
            scope["access"] = access
            if scope["method"] != "GET" and f"{scope['method']} {scope['path']}" not in _MAY_ONLY_READ:
                access.caller.require_write()
        except MemsvcError as error:
            status, body = error_reply(error)
            return json_reply(body, status)
        return None


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a body that has been read once more."""
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _is_embedded(path: str, headers: Headers) -> bool:
    """Another site's image or script sends no Origin. A link from there may still open the page."""
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page(path)


def _most_bytes(path: str) -> int:
    return _BODY_BYTES.get(path, BODY_BYTES)


def _hostname(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


async def _bounded_body(receive: Receive, most: int) -> bytes | None:
    body = bytearray()
    while len(body) <= most:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return bytes(body) if len(body) <= most else None


def _forbidden(status: int, header: str, problem: str) -> Response:
    reply = problem_reply(status, ForbiddenError, f"the {header} header {problem}")
    reply.headers.update({"WWW-Authenticate": "Bearer"} if status == 401 else {})
    return reply


def _too_large(path: str) -> Response:
    return _too_much(f"is larger than {_most_bytes(path) >> 20} MiB")


def _too_much(problem: str) -> Response:
    return problem_reply(413, InputError, f"body: {problem}; send less", "body")
