"""The workspace's language model, whichever kind it is, asked one prompt at a time."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from memsvc.config import Settings, make_cache_folder
from memsvc.errors import ModelError
from memsvc.text.secrets import mask_secrets

Complete = Callable[[str], str]

NOTES = "notes"  # the job that may have a model of its own
SUMMARY = "summary"
KEYS, EXCHANGE_KEYS = "keys", "exchange_keys"
READ_CONVERSATIONS = (NOTES, SUMMARY, EXCHANGE_KEYS)
_HOSTS_CHILD = (sys.executable, "-P", "-m", "memsvc.hosts.child")
_BATCH_TOKENS = 12_000
_ENDPOINT_BATCH_TOKENS = 2000  # With the instructions and the reply, this fits local servers' default of 4,096.
_QUOTED_CHARS = 160
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class LanguageModel:
    """Sends a prompt to the caller's function, a command or an endpoint. It is false if there is none.

    Where the user has set none of these, each installed host's model gets that host's conversations and no others.
    """

    def __init__(self, settings: Settings, own: Complete | None, closed: threading.Event) -> None:
        self._settings = settings
        self._for_notes = self._for_others = own
        self.batch_tokens = _BATCH_TOKENS
        # The cap guards a host's quota. Whoever brings an endpoint or a function has chosen what it may spend.
        self.daily_calls: int | None = None
        self._of_hosts: dict[str | None, Complete] = {}
        if own is None and (settings.llm_command or settings.host_models):
            from memsvc.models.command import run_command

            run = partial(run_command, seconds=settings.llm_seconds, closed=closed)
            if settings.llm_command:
                self._for_notes = self._for_others = partial(run, settings.llm_command[0], settings.llm_command)
            self._of_hosts = {host: partial(run, host, [*_HOSTS_CHILD, host]) for host in settings.host_models}
            self.daily_calls = settings.llm_daily_calls
        elif own is None and (settings.flush_model or settings.llm_model):
            from memsvc.models.hosted.endpoint import ChatModel

            self._for_notes, self._for_others = (
                ChatModel(settings.llm_endpoint or "", name, settings.llm_api_key, settings.llm_seconds)
                if name
                else None
                for name in (settings.flush_model or settings.llm_model, settings.llm_model)
            )
            self.batch_tokens = _ENDPOINT_BATCH_TOKENS

    def __bool__(self) -> bool:
        return bool(self._of_hosts) or self.does(NOTES)

    def does(self, job: str, host: str | None = None) -> bool:
        """`host` is that of the conversation, for a job that reads one."""
        return self._for(job, host) is not None

    def host_for(self, job: str, host: str | None) -> str | None:
        """Whose model it takes. Every host is given the shared notes anyway, so the first does the jobs about them."""
        return host if self._of_hosts and job in READ_CONVERSATIONS else next(iter(self._of_hosts), None)

    def __call__(self, prompt: str, job: str = NOTES, host: str | None = None) -> str:
        complete = self._for(job, host)
        assert complete
        with self._exclusive():
            try:
                return str(complete(prompt))
            except ModelError:
                raise
            except Exception as error:  # The function may be the caller's own.
                raise ModelError(f"the language model failed: {error!r}") from error

    def _for(self, job: str, host: str | None) -> Complete | None:
        if self._of_hosts:
            return self._of_hosts.get(self.host_for(job, host))
        return self._for_notes if job == NOTES else self._for_others

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            make_cache_folder(self._settings.cache_dir)
            with FileLock(self._settings.cache_dir / "llm.lock", timeout=2 * self._settings.llm_seconds):
                yield
        except OSError as error:  # A lock that times out is one too.
            raise ModelError(f"the language model cannot be asked now: {error}") from error


def json_in(reply: str) -> Any:
    """The JSON that a reply holds. Models think aloud first, and wrap it in a fence or in a polite sentence."""
    reply = reply.rpartition("</think>")[2].strip()
    inside = reply[reply.find("{") : reply.rfind("}") + 1]
    for text in (reply.removeprefix("```json").strip("`"), inside):
        with suppress(ValueError, RecursionError):
            whole = json.dumps(json.loads(text, strict=False), ensure_ascii=False)
            return json.loads(_HALF_CHARACTER.sub("", whole))  # Half an emoji can be written to no file.
    raise unexpected(reply)


def objects_in(reply: str, key: str) -> list[dict[str, Any]]:
    """Those of the list under `key`. One bad member loses no other, but a list of nothing else is no answer."""
    listed = parsed.get(key) if isinstance(parsed := json_in(reply), dict) else parsed
    objects = [one for one in listed if isinstance(one, dict) and "text" in one] if isinstance(listed, list) else []
    if not objects and listed != []:
        raise unexpected(reply)
    return objects


def unexpected(reply: str) -> ModelError:
    start = " ".join(mask_secrets(_HALF_CHARACTER.sub("", reply[: 20 * _QUOTED_CHARS])).split())[:_QUOTED_CHARS]
    said = f"it said {start!r}" if not start.startswith(("{", "[", "`")) else "its JSON is cut or of another shape"
    return ModelError(f"the language model did not answer as asked ({said}); check the model and its quota")
