"""Fresh copies of Claude Code and Codex in a new home folder, driven as a user or an editor drives them."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from canned_model import CannedModel, strings
from support import eventually

from memsvc import Client
from memsvc.api.address import running_server
from memsvc.config import Settings

_TOKEN = "a-long-test-token"  # Only in the environment, so a host must pass it on.
_SECONDS = 120


class Machine:
    def __init__(self, home):
        self.home, self.workspace, self.model = home, home / "notes", CannedModel()
        for name in ("bin", ".cache", ".codex", ".claude", "notes/memory"):
            (home / name).mkdir(parents=True)
        (home / ".cache/memsvc").symlink_to(os.environ["MODEL_GRAPHS"])
        for name in ("shop", "blog"):
            (home / name / ".git").mkdir(parents=True)
            (home / name / ".git/config").write_text(f'[remote "origin"]\nurl = https://example.com/acme/{name}\n')
        (home / ".codex/config.toml").write_text(
            'model_provider = "canned"\n\n[model_providers.canned]\nname = "canned"\n'
            f'base_url = "{self.model.url}/v1"\nwire_api = "responses"\nenv_key = "CANNED_KEY"\n'
        )
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "HF_HUB_CACHE": os.environ["HF_HUB_CACHE"],
            "HF_HUB_OFFLINE": "1",
            "MEMSVC_TOKEN": _TOKEN,
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CANNED_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def run(self, *command, project="shop", prompt="", variables=()):
        options = {"input": prompt, "capture_output": True, "text": True, "timeout": _SECONDS}
        done = subprocess.run(command, cwd=self.home / project, env=self.environment | dict(variables), **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def memsvc(self, *arguments):
        """It finds no host but those in bin/."""
        return self.run(sys.executable, "-m", "memsvc", *map(str, arguments), variables={"PATH": f"{self.home}/bin"})

    @contextmanager
    def talking_to(self, *command):
        """A process that reads and writes JSON lines."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(command, cwd=self.home / "shop", env=self.environment, **options) as process:
            watchdog = threading.Timer(_SECONDS, process.kill)
            watchdog.start()
            try:
                yield _Lines(process)
                process.communicate()
            finally:
                watchdog.cancel()
                process.kill()

    @contextmanager
    def holding_the_reply(self, start):
        """Inside, the turn that `start` began is waiting for the model."""
        self.model.requests.clear()
        self.model.may_answer.clear()
        try:
            started = start()
            eventually(lambda: self.model.requests, _SECONDS)
            yield started
        finally:
            self.model.may_answer.set()

    def text_of(self, folder):
        return "".join(file.read_text("utf-8") for file in sorted((self.workspace / folder).glob("2*")))

    def turns(self):
        return [record for record in map(json.loads, self.text_of("journal").splitlines()) if "role" in record]

    def wait_for_note(self, word):
        eventually(lambda: word in self.text_of("memory"), _SECONDS)
        return next(line for line in self.text_of("memory").splitlines() if word in line)

    def status(self):
        url = eventually(lambda: running_server(Settings(self.workspace)), _SECONDS)
        return Client(url, token=_TOKEN).status()


class _Lines:
    def __init__(self, process):
        self._process = process

    def send(self, **message):
        print(json.dumps(message), file=self._process.stdin)

    def until(self, **wanted):
        return next(one for one in map(json.loads, self._process.stdout) if wanted.items() <= one.items())

    def ask(self, method, **params):
        self.send(id=method, method=method, params=params)
        reply = self.until(id=method)
        assert "error" not in reply, reply
        return reply["result"]


class _Host:
    def __init__(self, machine):
        self.machine, self.program = machine, str(machine.home / "bin" / self.command)
        if not Path(self.program).exists():
            Path(self.program).symlink_to(os.environ[f"{self.command.upper()}_BIN"])

    def install(self):
        return self.machine.memsvc("setup", "--yes", "--workspace", self.machine.workspace)

    def say(self, prompt, *flags, calls=(), project="shop"):
        """One conversation. It gives the text of each request that the model got."""
        model = self.machine.model
        model.requests.clear()
        model.calls[:] = calls
        self.machine.run(self.program, *self.one_turn, *flags, prompt, project=project)
        return ["\n".join(strings(request)) for request in model.requests]


class ClaudeCode(_Host):
    name, command, one_turn = "claude-code", "claude", ("-p",)
    without_transcript = "--no-session-persistence"
    fork = ("--continue", "--fork-session")
    subagent = (("Agent", {"description": "Look", "prompt": "Count the herons.", "subagent_type": "general-purpose"}),)

    def tool(self, name, **arguments):
        return f"mcp__memsvc__{name}", arguments

    def interrupt_then_compact(self, first, second, after_compaction):
        """Types `second` while the model works on `first`, compacts, and says one more thing."""
        streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        with self.machine.talking_to(self.program, "-p", *streams) as host:

            def say(text):
                host.send(type="user", message={"role": "user", "content": text})

            self.machine.model.calls[:] = [self.tool("memory_task_show")]
            with self.machine.holding_the_reply(lambda: say(first)):
                say(second)
                host.send(type="control_request", request_id="read", request={"subtype": "mcp_status"})
                host.until(type="control_response")
            host.until(type="result")
            say("/compact")
            host.until(type="result")
            say(after_compaction())
            host.until(type="result")


class Codex(_Host):
    name, command, one_turn = "codex", "codex", ("exec", "--skip-git-repo-check")
    without_transcript = "--ephemeral"
    subagent = (
        ("collaboration.spawn_agent", {"task_name": "look", "message": "Count the herons.", "fork_turns": "none"}),
        ("collaboration.wait_agent", {}),
    )

    @property
    def fork(self):
        newest = max((self.machine.home / ".codex/sessions").rglob("*.jsonl"))
        return "fork", newest.stem[-36:]

    def tool(self, name, **arguments):
        return "exec", f"text(await tools.mcp__memsvc__{name}({json.dumps(arguments)}))"

    def install(self):
        """And trusts the hooks, with the calls that /hooks makes."""
        printed = super().install()
        with self._app_server() as host:
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks(host)}
            host.ask("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])
        return printed

    def trust(self):
        with self._app_server() as host:
            return [hook["trustStatus"] for hook in self._hooks(host)]

    def interrupt_then_compact(self, first, second, after_compaction):
        with self._app_server() as host:
            thread = host.ask("thread/start", cwd=str(self.machine.home / "shop"))["thread"]["id"]

            def say(text, method="turn/start", **more):
                return host.ask(method, threadId=thread, input=[{"type": "text", "text": text}], **more)

            self.machine.model.calls[:] = [self.tool("memory_task_show")]
            with self.machine.holding_the_reply(lambda: say(first)) as started:
                say(second, "turn/steer", expectedTurnId=started["turn"]["id"])
            host.until(method="turn/completed")
            host.ask("thread/compact/start", threadId=thread)
            host.until(method="turn/completed")
            say(after_compaction())
            host.until(method="turn/completed")

    def _hooks(self, host):
        return host.ask("hooks/list", cwds=[str(self.machine.home / "shop")])["data"][0]["hooks"]

    @contextmanager
    def _app_server(self):
        with self.machine.talking_to(self.program, "app-server") as host:
            host.ask("initialize", clientInfo={"name": "memsvc-tests", "version": "1"})
            host.send(method="initialized")
            yield host
