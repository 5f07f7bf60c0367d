"""A new home for a real Gemini CLI or Hermes Agent, with a canned model on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from canned_model import keys_for
from huggingface_hub.constants import HF_HUB_CACHE

SUMMARY = "<state_snapshot>They talked about SUMMARISED things.</state_snapshot>"


def calling(*calls):
    """A line of a prompt, on which the model calls these tools one after the other."""
    return f"\nCALL {json.dumps(calls)}"


def _next_call(messages):
    """`messages` are pairs of a text and whether it is a tool's result."""
    done = 0
    for text, is_result in reversed(messages):
        if is_result:
            done += 1
        elif text:
            calls = json.loads(found[1]) if (found := re.search(r"^CALL (\[.*\])", text, re.M)) else []
            return calls[done] if done < len(calls) else None
    return None


def _notes(prompt):
    """Notes what the user calls something, reworded so that a test can tell it from a note of the rules."""
    found = re.findall(r'^\{"turn": (\d+),.*?"Our ([a-z ]+) is called ([\w-]+)', prompt, re.M)
    notes = [
        {"text": f"The {what} is called {name}.", "type": "fact", "turns": [int(turn)]} for turn, what, name in found
    ]
    return json.dumps({"notes": notes})


class _Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "contents" in request:
            reply, is_stream = self._gemini(request), "stream" in self.path
        elif "messages" in request:
            reply, is_stream = self._openai(request), request.get("stream")
        else:
            return self.send_error(404)
        if not keys_for(request):
            self.server.requests.append(request)
        body = (f"data: {json.dumps(reply)}\n\n" if is_stream else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    def _gemini(self, request):
        users = [content["parts"] for content in request["contents"] if content.get("role") == "user"]
        texts = [("\n".join(part.get("text", "") for part in parts), "functionResponse" in parts[0]) for parts in users]
        if "stream" not in self.path:
            part = {"text": SUMMARY}
        elif call := _next_call(texts):
            part = {"functionCall": {"name": call[0], "args": call[1]}}
        else:
            part = {"text": "Okay."}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 50_000}, "totalTokens": 100}

    def _openai(self, request):
        asked = [message for message in request["messages"] if message["role"] in ("user", "tool")]
        message = {"role": "assistant", "content": "Okay."}
        if "You write notes" in request["messages"][0]["content"]:
            message["content"] = keys_for(request) or _notes(asked[0]["content"])
        if call := request.get("tools") and _next_call([(str(m["content"]), m["role"] == "tool") for m in asked]):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            calls = [{"index": 0, "id": f"call_{len(self.server.requests)}", "type": "function", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        choice = {"index": 0, "message": message, "delta": message, "finish_reason": "tool_calls" if call else "stop"}
        return {"id": "reply", "model": "canned", "choices": [choice]}


class CannedHost:
    def __init__(self, home):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through scripts/test-gemini-hermes"
        self._model = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
        self.requests = self._model.requests = []
        threading.Thread(target=self._model.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._model.server_port}"
        self.home, self.workspace, self.project = home, home / "my notes", home / "shop"
        self.project.mkdir()
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.environment |= {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
        self.memsvc("init", self.workspace)
        (self.workspace / "MEMORY.md").write_text("- The office wifi is called BLUEHERON.\n")
        (self.workspace / "memory" / "pets.md").write_text("- The vet sees the cat Biscuit on Thursdays.\n")

    def run(self, *command, cwd=None, **variables):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 150}
        environment = self.environment | variables
        done = subprocess.run(list(map(str, command)), cwd=cwd or self.project, env=environment, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def memsvc(self, *arguments):
        return self.run(sys.executable, "-m", "memsvc", *arguments)

    def set_up(self, program):
        """Runs `memsvc setup`, which finds no host but this one."""
        (folder := self.home / "bin").mkdir()
        (folder / program.stem).symlink_to(program)
        command = (sys.executable, "-m", "memsvc", "setup", "--yes", "--workspace", self.workspace)
        return self.run(*command, PATH=str(folder))

    def saved(self, folder):
        return "".join(file.read_text() for file in (self.workspace / folder).rglob("*.*") if file.is_file())

    def turns(self):
        """The journal without its records of saved notes."""
        return "\n".join(line for line in self.saved("journal").splitlines() if '"role":' in line)

    def wait_for(self, words, folder):
        deadline = time.monotonic() + 90
        while words not in self.saved(folder):
            assert time.monotonic() < deadline, f"{words} did not reach {folder}: {self.saved(folder)}"
            time.sleep(0.2)

    def close(self):
        self._model.shutdown()
        self._model.server_close()
        for process in psutil.process_iter(["cmdline"]):  # the server that a hook started
            if str(self.workspace) in (process.info["cmdline"] or ()):
                process.kill()


def named(variable):
    """A fresh copy that the script names. No test looks for a host on PATH."""
    return Path(os.environ[variable]) if variable in os.environ else None
