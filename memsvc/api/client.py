"""The operations, over HTTP."""

import dataclasses
import re
import threading
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, Self
from urllib.parse import quote

from memsvc.api.checks import checked_name
from memsvc.api.declaration import Operation
from memsvc.api.operations import Operations
from memsvc.api.transport import Transport

_PLACEHOLDER = re.compile(r"\{(\w+)[^}]*\}")


class Client(Operations):
    """Talks to `memsvc serve`. It returns the same values and raises the same errors as Memory."""

    def __init__(self, url: str = "http://127.0.0.1:8765", *, token: str | None = None, timeout: float = 120) -> None:
        super().__init__(self._request)
        self._transport = Transport(url, token, timeout)

    def close(self) -> None:
        """A client holds no connection between calls; this lets it stand in for a Memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, operation: Operation, given: dict[str, Any]) -> Any:
        if progress := given.pop("progress", None):
            return self._with_progress(lambda: self._request(operation, given), progress)
        method, path = (
            operation.route if operation.is_write(given) else operation.read_route or operation.route
        ).split()
        path = _PLACEHOLDER.sub(lambda name: quote(checked_name(name[1], given.pop(name[1])), safe=""), path)
        fields = {operation.arguments[name].json_name: value for name, value in given.items()}
        reply = self._transport.send(method, path, fields, is_slow=operation.is_slow)
        return _built(operation.signature.return_annotation, reply)

    def _with_progress(self, request: Callable[[], Any], progress: Callable[[str, int, int], None]) -> Any:
        from concurrent.futures import Future, wait

        reply: Future[Any] = Future()

        def ask() -> None:
            try:
                reply.set_result(request())
            except Exception as error:
                reply.set_exception(error)

        # A daemon thread, so that Ctrl-C ends the caller while the server carries on.
        threading.Thread(target=ask, daemon=True).start()
        while not wait([reply], 0.5).done:
            status = self.status()
            progress("Embedding", status.entries - status.pending_vectors, status.entries)
        return reply.result()


def _built(kind: Any, value: Any) -> Any:
    """A result from its JSON."""
    if value is None:
        return None
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _built(hint, value[name]) for name, hint in _hints(kind).items() if name in value})
    if typing.get_origin(kind) is list:
        return [_built(typing.get_args(kind)[0], item) for item in value]
    if isinstance(kind, types.UnionType):
        return _built(typing.get_args(kind)[0], value)
    return value


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)
