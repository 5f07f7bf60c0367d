"""JSON over HTTP, on the standard library alone so that a command starts quickly."""

import json
import re
import socket
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import date
from typing import Any
from urllib.parse import urlencode, urlsplit

from memsvc import errors
from memsvc.errors import InputError, ServerError

ERROR_STATUS: dict[type[errors.MemsvcError], int] = {
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ForbiddenError: 403,
    errors.ConfigError: 503,
    errors.ModelError: 503,
    errors.StorageError: 503,
}
_LONGEST_BUSY_SECONDS = 30
_SMALL_BYTES = 16_000  # A server that refuses an HTTP/1.0 request closes at once, so it must have come whole.


class Transport:
    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        try:
            self._url = urlsplit(url)
            is_valid = self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError("url", "must look like http://127.0.0.1:8765")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("token", "must be printable ASCII")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._timeout = timeout

    def send(self, method: str, route: str, fields: dict[str, Any] | None = None, *, is_slow: bool = False) -> Any:
        """Fields go in the query string of a GET, and in the body of anything else. None is left out."""
        given = {name: value for name, value in (fields or {}).items() if value is not None}
        target, body = self._url.path.rstrip("/") + route, None
        if method != "GET":
            body = json.dumps(given, default=_plain).encode()
        elif given:
            target += f"?{urlencode(given, errors='replace')}"
        deadline = time.monotonic() + min(self._timeout or _LONGEST_BUSY_SECONDS, _LONGEST_BUSY_SECONDS)
        while True:
            status, retry_after, answer = self._exchange(method, target, body, None if is_slow else self._timeout)
            if status != 429 or not retry_after.isdecimal():
                break
            from random import random

            # A refused write has done nothing. Those refused together should not all come back together.
            if time.monotonic() + (pause := float(retry_after) + random()) > deadline:
                break
            time.sleep(pause)
        if status >= 400:
            raise error_from(status, answer if isinstance(answer, dict) else {})
        return answer

    def _exchange(self, method: str, target: str, body: bytes | None, timeout: float | None) -> tuple[int, str, Any]:
        """The status, the header Retry-After, and the answer."""
        is_local = (self._url.scheme, self._url.hostname) == ("http", "127.0.0.1") and len(body or b"") < _SMALL_BYTES
        try:
            status, retry_after, data = (self._local if is_local else self._any)(method, target, body, timeout)
            return status, retry_after, json.loads(data)
        except (OSError, ValueError) as error:
            where = self._url.geturl()
            raise ServerError(f"no answer from memsvc at {where} ({error}); start it with `memsvc serve`") from error

    def _local(self, method: str, target: str, body: bytes | None, timeout: float | None) -> tuple[int, str, bytes]:
        """Importing http.client takes longer than a search. In HTTP/1.0 the reply is simply all that comes back."""
        headers = self._headers | {"Host": self._url.netloc, "Content-Length": str(len(body or b""))}
        lines = [f"{method} {target} HTTP/1.0", *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
        with socket.socket() as connection, connection.makefile("rb") as reply:
            connection.settimeout(timeout)
            connection.connect(("127.0.0.1", self._url.port or 80))
            connection.sendall("\r\n".join(lines).encode("ascii") + (body or b""))
            head, _, data = reply.read().partition(b"\r\n\r\n")
        if not head.startswith(b"HTTP/"):
            raise ValueError("the reply is empty, or not HTTP")
        retry_after = re.search(rb"(?im)^retry-after: *(\d+)", head)
        return int(head[9:12]), retry_after[1].decode() if retry_after else "", data

    def _any(self, method: str, target: str, body: bytes | None, timeout: float | None) -> tuple[int, str, bytes]:
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        try:
            with closing(kind(self._url.netloc, timeout=timeout)) as connection:
                connection.request(method, target, body, self._headers)
                reply = connection.getresponse()
                return reply.status, reply.getheader("Retry-After", ""), reply.read()
        except HTTPException as error:
            raise ValueError(error) from error


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    # No field takes an object, so the server refuses anything else and names the field.
    return list(value) if isinstance(value, Iterable) else {"unsupported": type(value).__name__}


def error_reply(error: errors.MemsvcError) -> tuple[int, dict[str, Any]]:
    kind = next((kind for kind in ERROR_STATUS if isinstance(error, kind)), errors.StorageError)
    field = error.field if isinstance(error, errors.InputError) else None
    return ERROR_STATUS[kind], {"error": kind.__name__, "detail": str(error), "field": field}


def error_from(status: int, body: dict[str, Any]) -> errors.MemsvcError:
    detail = str(body.get("detail") or f"the server answered {status}")
    if field := body.get("field"):
        return errors.InputError(field, detail.removeprefix(f"{field}: "))
    return next((kind for kind in ERROR_STATUS if kind.__name__ == body.get("error")), errors.ServerError)(detail)
