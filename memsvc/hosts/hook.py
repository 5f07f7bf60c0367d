"""`memsvc hook` as a process. It always exits with 0, and soon: any other end would hurt the host's session."""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from memsvc.config import LLM_CHILD, find_workspace, load_settings, make_cache_folder
from memsvc.errors import ConfigError, InputError
from memsvc.hosts.known import DEFAULT_HOST, HOSTS
from memsvc.text.budget import has_more_values
from memsvc.text.encoding import decode

if TYPE_CHECKING:
    from memsvc.config import Settings

_LONGEST_SECONDS = 5
_MAX_EVENT_BYTES = 64 * 1024 * 1024
_MAX_EVENT_VALUES = 4_000_000


def run_hook(arguments: list[str]) -> NoReturn:
    if os.environ.get(LLM_CHILD):  # The host is writing our notes, which is no conversation to remember.
        os._exit(0)
    call = _Call()
    try:
        worker = threading.Thread(target=call.answer, args=(arguments,), daemon=True)
        worker.start()
        worker.join(_LONGEST_SECONDS)
        if worker.is_alive():
            call.report(f"no end after {_LONGEST_SECONDS} s; the host may not have closed stdin")
    finally:
        os._exit(0)


class _Call:
    def __init__(self) -> None:
        self._settings: Settings | None = None
        self._topic = "hook"
        self._conversation: str | None = None
        self._is_answered = False

    def answer(self, arguments: list[str]) -> None:
        problem = None
        try:
            options, unknown = _options(arguments)
            self._settings = _settings(options.get("--workspace"))
            event = _event()
            self._topic = f"hook {event['hook_event_name'][:40]}"
            from memsvc.hosts.events import HostEvent

            named = options.get("--host", DEFAULT_HOST)
            host = HOSTS.get(named) or HOSTS[DEFAULT_HOST]._replace(name="unknown")
            agent = options.get("--agent", os.environ.get("MEMSVC_AGENT")) or host.name
            handling = HostEvent(self._settings, host, agent, event, "--no-server" not in options)
            self._conversation = handling.flushed_conversation
            text, self._is_answered = handling.answer(), True
            if text:
                output = {"hookEventName": event["hook_event_name"], "additionalContext": text}
                print(json.dumps({"hookSpecificOutput": output}), flush=True)
            handling.conclude()
            if event.get("session_id") != "memsvc-install":
                with suppress(OSError):
                    make_cache_folder(self._settings.cache_dir)
                    self._settings.hook_mark(host.name).touch()
            if unknown or named not in HOSTS:
                problem = f"unknown arguments ({' '.join(unknown) or named}); run `memsvc install` again"
        except Exception as error:
            problem = str(error) or type(error).__name__
        self.report(problem)

    def report(self, problem: str | None) -> None:
        with suppress(Exception):
            if problem:
                print(f"memsvc {self._topic}: {problem}", file=sys.stderr, flush=True)
            if self._settings and (problem or (self._settings.root / "state/local/alerts.jsonl").exists()):
                from memsvc.store.workspace.alerts import Alerts
                from memsvc.store.workspace.files import open_files

                alerts = Alerts(open_files(self._settings))
                alerts.set("hook", "hook", None)
                # That a conversation was not saved stays true when another one is.
                is_lost = bool(self._conversation) and not self._is_answered
                alerts.set(self._topic, self._topic, None if is_lost else problem)
                if self._conversation:
                    subject = f"{self._topic} of {self._conversation}"
                    alerts.set(f"conversation {self._conversation}", subject, problem if is_lost else None)


def _options(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """By their long names, and the words that are unknown. argparse would take a tenth of the hook's time."""
    options, unknown, words = {}, [], arguments[::-1]
    while words:
        name, is_joined, value = (word := words.pop()).partition("=")
        if name in ("--workspace", "-w", "--host", "--agent"):
            if not is_joined and words and not words[-1].startswith("-"):
                value = words.pop()
            options["--workspace" if name == "-w" else name] = value
        elif word == "--no-server":
            options[word] = ""
        elif word != "hook":
            unknown.append(word)
    return options, unknown


def _settings(workspace: str | None) -> "Settings":
    # Never the current folder: a cloned repository must not receive transcripts, or pose as the owner.
    if not (workspace or os.environ.get("MEMSVC_WORKSPACE")):
        raise ConfigError("no workspace is named; run `memsvc install`, or pass --workspace")
    return load_settings(find_workspace(workspace))


def _event() -> dict[str, Any]:
    if len(data := sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)) > _MAX_EVENT_BYTES:
        raise InputError("stdin", f"is larger than {_MAX_EVENT_BYTES >> 20} MiB; send less")
    try:
        is_crowded = has_more_values(text := decode(data).text, _MAX_EVENT_VALUES)
        event = None if is_crowded else json.loads(text)
    except RecursionError:
        raise InputError("stdin", "is nested too deeply; pass such data as text") from None
    except ValueError:
        is_crowded, event = False, None
    if is_crowded:
        raise InputError("stdin", f"holds more than {_MAX_EVENT_VALUES:,} JSON values; send less")
    if isinstance(event, dict) and isinstance(event.get("hook_event_name"), str):
        return event
    raise InputError("stdin", "must be the host's event, as JSON with hook_event_name")
