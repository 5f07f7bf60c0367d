"""A model that speaks Anthropic's Messages and OpenAI's Responses on loopback, and keeps each request.

It makes the tool calls that a test has queued, writes a note of each user turn when memsvc asks for notes, and
otherwise says "Okay."
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NOTE_PROMPT = "You keep an assistant's long-term memory."


def strings(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def keys_for(request):
    """The reply, if memsvc asks for search keys, as it does in the background at any time."""
    numbers = re.findall(r'^\{"passage": (\d+)', "\n".join(strings(request)), re.M)
    return json.dumps({number: ["lasting", "What was noted?"] for number in numbers}) if numbers else None


class CannedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.note_requests = [], []
        self.headers = []  # of each request, with its path
        self.calls = []  # each a tool's name and its input
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply(self, request):
        """A text, or a call."""
        text = "\n".join(strings(request))
        if keys := keys_for(request):
            return keys
        if NOTE_PROMPT in text:
            self.note_requests.append(request)
            turns = map(json.loads, re.findall(r'^\{"turn".*', text.partition("New turns:")[2], re.M))
            said = [turn for turn in turns if turn["role"] == "user" and " is called " in turn["text"]]
            notes = [
                {"text": f"{turn['text'][:-1]}, the user says.", "type": "fact", "turns": [turn["turn"]]}
                | {"everywhere": turn["text"].startswith("My ")}
                for turn in said
            ]
            return json.dumps({"notes": notes})
        self.requests.append(request)
        self.may_answer.wait(60)
        return self.calls.pop(0) if self.calls else "Okay."


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(f"{self.path} {self.headers}")
        if "count_tokens" in self.path:
            kind, body = "application/json", '{"input_tokens": 100}'
        else:
            events = (_messages if "/messages" in self.path else _responses)(self.server.reply(request), uuid.uuid4())
            kind, body = "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def _messages(reply, key):
    usage = {"input_tokens": 100, "output_tokens": 5}
    if isinstance(reply, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{key.hex}", "name": reply[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}, "tool_use"
    message = {"id": f"msg_{key.hex}", "type": "message", "role": "assistant", "model": "canned", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(reply, key):
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply[1], str):
        item = {"type": "custom_tool_call", "call_id": key.hex, "name": reply[0], "input": reply[1]}
    else:
        space, _, name = reply[0].rpartition(".")
        item = {"type": "function_call", "call_id": key.hex, "name": name, "arguments": json.dumps(reply[1])}
        item |= {"namespace": space} if space else {}
    response = {"id": f"resp_{key.hex}", "usage": {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]
