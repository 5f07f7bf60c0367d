"""The workspace's language model, whichever kind it is, asked one prompt at a time and within a daily cap."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from memsvc.config import Settings, make_cache_folder
from memsvc.errors import ModelError
from memsvc.text.secrets import mask_secrets

Complete = Callable[[str], str]

FOLDER_PREFIX = "memsvc-llm-"  # of the empty folder in which `llm_command` runs
_BATCH_TOKENS = 12_000
_ENDPOINT_BATCH_TOKENS = 2000  # With the instructions and the reply, this fits local servers' default of 4,096.
_QUOTED_CHARS = 160
_CALL_LOCK = threading.Lock()  # One call at a time among all of a process's workspaces.


class LanguageModel:
    """Sends a prompt to the caller's function, a command or an endpoint. It is false if none is set."""

    def __init__(self, settings: Settings, own: Complete | None, closed: threading.Event) -> None:
        self._settings = settings
        self._complete = own
        self.batch_tokens = _BATCH_TOKENS
        if own is None and settings.llm_command:
            from memsvc.models.command import run_command

            self._complete = partial(run_command, settings.llm_command, seconds=settings.llm_seconds, closed=closed)
        elif own is None and (name := settings.flush_model or settings.llm_model):
            from memsvc.models.hosted.endpoint import ChatModel

            self._complete = ChatModel(settings.llm_endpoint or "", name, settings.llm_api_key, settings.llm_seconds)
            self.batch_tokens = _ENDPOINT_BATCH_TOKENS
        # The cap guards a host's quota. Whoever brings an endpoint or a function has chosen what it may spend.
        self._is_capped = own is None and bool(settings.llm_command)

    def __bool__(self) -> bool:
        return self._complete is not None

    def __call__(self, prompt: str) -> str:
        assert self._complete
        with self._exclusive():
            if self._is_capped:
                self.count_call()
            try:
                return str(self._complete(prompt))
            except ModelError:
                raise
            except Exception as error:  # The function may be the caller's own.
                raise ModelError(f"the language model failed: {error!r}") from error

    @property
    def daily_calls(self) -> int | None:
        return self._settings.llm_daily_calls if self._is_capped else None

    def count_call(self) -> None:
        """Raises ModelError once today's calls are used up."""
        settings, calls = self._settings, 0
        file, today = settings.cache_dir / "llm-calls", settings.local().date().isoformat()
        with suppress(OSError, ValueError):
            day, count = file.read_text("ascii").split()
            calls = int(count) if day == today else 0
        if calls >= settings.llm_daily_calls:
            raise ModelError(f"today's {calls} calls of the language model are used up; wait, or raise llm_daily_calls")
        make_cache_folder(settings.cache_dir)
        file.write_text(f"{today} {calls + 1}\n", "ascii")

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            make_cache_folder(self._settings.cache_dir)
            with _CALL_LOCK, FileLock(self._settings.cache_dir / "llm.lock", timeout=2 * self._settings.llm_seconds):
                yield
        except OSError as error:  # A lock that times out is one too.
            raise ModelError(f"the language model cannot be asked now: {error}") from error


def json_in(reply: str) -> Any:
    """The JSON that a reply holds. Models think aloud first, and wrap it in a fence or in a polite sentence."""
    reply = reply.rpartition("</think>")[2].strip()
    inside = reply[reply.find("{") : reply.rfind("}") + 1]
    for text in (reply.removeprefix("```json").strip("`"), inside):
        with suppress(ValueError, RecursionError):
            return json.loads(text, strict=False)
    raise unexpected(reply)


def unexpected(reply: str) -> ModelError:
    start = " ".join(mask_secrets(reply[: 20 * _QUOTED_CHARS]).split())[:_QUOTED_CHARS]
    said = f"it said {start!r}" if not start.startswith(("{", "[", "`")) else "its JSON is cut or of another shape"
    return ModelError(f"the language model did not answer as asked ({said}); check the model and its quota")
