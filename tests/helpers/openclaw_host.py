"""The real OpenClaw gateway, offline on loopback, and the canned model that it talks to."""

import json
import os
import socket
import subprocess
import threading
import urllib.error
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from canned_model import keys_for
from support import eventually

TOKEN = "a-token-for-this-test-only"
OFF = "NO_AUTO_UPDATE DISABLE_BONJOUR NO_RESPAWN SKIP_CHANNELS SKIP_CRON SKIP_CANVAS_HOST SKIP_GMAIL_WATCHER"
REPLY = "Understood."
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class CannedModel(ThreadingHTTPServer):
    """Never repeats what it is told, so a fact in a later prompt can only have come from memory."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.requests = []
        self.note_requests = []
        self.notes = {}  # By a word, the note to give for a turn that has it.
        self.calls = []  # The tool calls to make next: name and arguments.
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_for_notes = "You write notes for a memory service" in json.dumps(request["messages"])
        if not (keys := keys_for(request)):
            (self.server.note_requests if is_for_notes else self.server.requests).append(request)
        delta, reason = {"content": REPLY}, "stop"
        if is_for_notes:
            delta = {"content": keys or json.dumps({"notes": self._notes(request["messages"][-1]["content"])})}
        elif self.server.calls:
            name, arguments = self.server.calls.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": reason}):
            self.wfile.write(f"data: {json.dumps({'id': 'c', 'choices': [{'index': 0, **choice}]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def _notes(self, content):
        prompt = content if isinstance(content, str) else content[0]["text"]
        turns = [json.loads(line) for line in prompt.rpartition("New turns:")[2].splitlines() if line.startswith("{")]
        return [
            {"text": text, "type": "fact", "turns": [turn["turn"]]}
            for turn in turns
            for word, text in self.server.notes.items()
            if word in turn["text"]
        ]

    def log_message(self, *arguments):
        pass


class Gateway:
    def __init__(self, program, home, workspace, model):
        self.program, self.home, self.model = program, home, model
        self.process = None
        self.config = home / "openclaw.json"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.environment = {f"OPENCLAW_{name}": "1" for name in OFF.split()} | {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            "OPENCLAW_STATE_DIR": str(home / "state"),
            "OPENCLAW_CONFIG_PATH": str(self.config),
            "DO_NOT_TRACK": "1",
        }
        home.mkdir()
        self.config.write_text(json.dumps(self._settings(workspace), indent=2))

    def _settings(self, workspace):
        canned = {
            "baseUrl": f"http://127.0.0.1:{self.model.server_port}/v1",
            "apiKey": "none",
            "api": "openai-completions",
            "models": [{"id": "canned", "name": "canned", "contextWindow": 200_000, "maxTokens": 4096}],
        }
        return {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "browser": {"enabled": False},
            "cron": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(self.home / "openclaw.log")},
            "models": {"catalogRefresh": {"enabled": False}, "providers": {"local": canned}},
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": self.port,
                "auth": {"mode": "token", "token": TOKEN},
                "controlUi": {"enabled": False},
                "http": {"endpoints": {"chatCompletions": {"enabled": True}}},
            },
            "agents": {
                "defaults": {
                    "workspace": str(workspace),
                    "model": {"primary": "local/canned"},
                    "skipBootstrap": True,
                    "heartbeat": {"every": "0m"},
                    "compaction": {"mode": "default", "keepRecentTokens": 1},
                },
                "ownership": "explicit",
                "entries": {"main": {"workspace": str(workspace)}, "guest": {"workspace": str(self.home / "guest")}},
            },
            "tools": {"toolSearch": False},
            "plugins": {"allow": ["memsvc"]},
        }

    def start(self):
        with (self.home / "gateway.log").open("wb") as log:
            command = [self.program, "gateway", "run"]
            self.process = subprocess.Popen(
                command, cwd=self.home, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(lambda: self.process.poll() is not None or self._is_ready(), 240)
        assert self.process.poll() is None, self.output()

    def output(self):
        return (self.home / "gateway.log").read_text("utf-8")

    def _is_ready(self):
        try:
            return self._http("/readyz") is not None
        except OSError:
            return False

    def _http(self, path, body=None, headers=None):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", **(headers or {})}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", data, headers)
        try:
            with LOOPBACK.open(request, timeout=180) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            with error:
                raise OSError(f"{path}: {error.code} {error.read().decode()}") from None

    def call(self, method, **parameters):
        command = [self.program, "gateway", "call", method, "--json", "--timeout", "120000"]
        command += ["--params", json.dumps(parameters)]
        done = subprocess.run(command, cwd=self.home, env=self.environment, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def send(self, session, text):
        """Starts a turn the way a chat does, and waits for it to reach the model."""
        self.call("chat.send", sessionKey=session, message=text, idempotencyKey=uuid.uuid4().hex)
        eventually(lambda: text in json.dumps(self.model.requests), 120)

    def say(self, session, text):
        """Takes one turn, and gives the messages that the model last received."""
        body = {"model": f"openclaw/{session.split(':')[1]}", "messages": [{"role": "user", "content": text}]}
        reply = self._http("/v1/chat/completions", body, {"x-openclaw-session-key": session})
        assert reply["choices"][0]["message"]["content"] == REPLY
        return self.model.requests[-1]["messages"]

    def tool(self, session, name, **arguments):
        result = self._http("/tools/invoke", {"tool": name, "args": arguments, "sessionKey": session})["result"]
        assert json.loads(result["content"][0]["text"]) == result["details"]
        return result["details"]
