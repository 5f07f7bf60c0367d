"""A language model for the proofs. It notes each turn that has a mark word for word, and writes keys for the marks."""

import json
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ITEM = re.compile(r'^\{"(?:turn|passage|pair)".*', re.MULTILINE)


def key_word(mark: str) -> str:
    """A word of this mark's key that no note holds."""
    return "qa" + "".join("bcdfghjklm"[int(digit)] for digit in mark if digit.isdigit())


@dataclass
class ScriptedModel:
    mark: re.Pattern[str]
    replaces: dict[str, str] = field(default_factory=dict)  # by a turn's mark, the id of the note that it replaces
    calls: Counter[str] = field(default_factory=Counter)

    def __call__(self, prompt: str) -> str:
        lines = list(map(json.loads, _ITEM.findall(prompt.rpartition("New turns:\n")[2])))
        if "New turns:\n" in prompt:
            self.calls["notes"] += 1
            notes = [self._note(turn, mark) for turn in lines for mark in self.mark.findall(turn["text"])]
            return json.dumps({"notes": notes, "exchanges": {turn["turn"]: self._keys(turn["text"]) for turn in lines}})
        if passages := {line["passage"]: self._keys(line["text"]) for line in lines if "passage" in line}:
            self.calls["keys"] += 1
            return json.dumps(passages)
        self.calls["verdicts"] += 1
        return json.dumps({line["pair"]: "changed" if "old" in line else "neither" for line in lines})

    def _note(self, turn: dict[str, str], mark: str) -> dict[str, object]:
        note = {"text": turn["text"], "type": "decision", "turns": [turn["turn"]], "keys": self._keys(mark)}
        return note | {"replaces": self.replaces.get(mark)}

    def _keys(self, text: str) -> list[str]:
        """They hold the mark too, so that a forget must reach them."""
        questions = [f"Is the zugzwang {key_word(mark)} in {mark}?" for mark in self.mark.findall(text)]
        return ["value", *(questions or ["What else is there?"])]


@contextmanager
def as_endpoint(model: ScriptedModel) -> Iterator[str]:
    """Serves it on loopback in OpenAI's shape, and gives the value for `llm_endpoint`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"choices": [{"message": {"content": model(request["messages"][0]["content"])}}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
