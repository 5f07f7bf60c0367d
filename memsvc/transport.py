"""JSON over HTTP, on the standard library alone so that a command starts quickly."""

import http.client
import json
from collections.abc import Iterable
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from memsvc.arguments import checked_name
from memsvc.errors import InputError, ServerError
from memsvc.wire import error_from, from_json

_T = TypeVar("_T")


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

    def call(
        self, result: type[_T], method: str, route: str, fields: dict[str, Any] | None = None, *, patient: bool = False
    ) -> _T:
        """`fields` may be a method's `locals()`."""
        return from_json(result, self.send(method, route, (fields or {}) | {"self": None}, patient=patient))

    def send(self, method: str, route: str, fields: dict[str, Any] | None = None, *, patient: bool = False) -> Any:
        """Fields go in the query string of a GET, and in the body of anything else. None is left out."""
        given = {name: value for name, value in (fields or {}).items() if value is not None}
        target, body = self._url.path.rstrip("/") + route, None
        if method != "GET":
            body = json.dumps(given, default=_plain).encode()
        elif given:
            target += f"?{urlencode(given, errors='replace')}"
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(self._url.netloc, timeout=None if patient else self._timeout)
            try:
                connection.request(method, target, body, self._headers)
                reply = connection.getresponse()
                answer = json.loads(reply.read())
            finally:
                connection.close()
        except (OSError, http.client.HTTPException, ValueError) as error:
            where = self._url.geturl()
            raise ServerError(f"no answer from memsvc at {where} ({error}); start it with `memsvc serve`") from error
        if reply.status >= 400:
            raise error_from(reply.status, answer if isinstance(answer, dict) else {})
        return answer


def segment(field: str, value: str) -> str:
    return quote(checked_name(field, value), safe="")


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    # No field takes an object, so the server refuses anything else and names the field.
    return list(value) if isinstance(value, Iterable) else {"unsupported": type(value).__name__}
