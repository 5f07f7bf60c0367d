"""JSON over HTTP, on the standard library alone so that a command starts quickly."""

import http.client
import json
import time
from collections.abc import Iterable
from datetime import date
from random import random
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
            reply, answer = self._exchange(method, target, body, is_slow)
            # A refused write has done nothing. Those refused together should not all come back together.
            asked = reply.getheader("Retry-After", "") if reply.status == 429 else ""
            if not asked.isdecimal() or time.monotonic() + (pause := float(asked) + random()) > deadline:
                break
            time.sleep(pause)
        if reply.status >= 400:
            raise error_from(reply.status, answer if isinstance(answer, dict) else {})
        return answer

    def _exchange(
        self, method: str, target: str, body: bytes | None, is_slow: bool
    ) -> tuple[http.client.HTTPResponse, Any]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(self._url.netloc, timeout=None if is_slow else self._timeout)
            try:
                connection.request(method, target, body, self._headers)
                reply = connection.getresponse()
                return reply, json.loads(reply.read())
            finally:
                connection.close()
        except (OSError, http.client.HTTPException, ValueError) as error:
            where = self._url.geturl()
            raise ServerError(f"no answer from memsvc at {where} ({error}); start it with `memsvc serve`") from error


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
