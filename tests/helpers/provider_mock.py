"""A loopback server that speaks one provider's embedding API and enforces its limits."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import WordEmbedder

# Texts in a request, tokens in a request, tokens in a text. Each byte counts as a token, the worst case.
LIMITS = {
    "openai": (2048, 300_000, 8192),
    "gemini": (100, 204_800, 2048),
    "voyage": (1000, 120_000, 32_000),
    "mistral": (256, 16_384, 8192),
}
FIELDS = {
    "openai": {"model", "input", "encoding_format"},
    "gemini": {"requests"},
    "voyage": {"model", "input", "input_type", "truncation"},
    "mistral": {"model", "input", "encoding_format"},
}


class ProviderMock(ThreadingHTTPServer):
    def __init__(self, provider, key):
        super().__init__(("127.0.0.1", 0), Handler)
        self.provider = provider
        self.key = key
        self.limits = LIMITS[provider]
        self.url = f"http://127.0.0.1:{self.server_port}/{'v1beta' if provider == 'gemini' else 'v1'}"
        self.script = []  # The next replies: status, body and headers.
        self.outage = None  # The reply to everything.
        self.query = ""
        self.tokens_per_minute = None
        self.poison_status = 400
        self.requests = []
        self.paths = []
        self.texts = []
        self.breaches = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, path, headers, body):
        self.requests.append((headers, body))
        self.paths.append(path)
        if self.script or self.outage:
            return self.outage or self.script.pop(0)
        if self.provider == "gemini":
            route = f"/v1beta/{body['requests'][0]['model']}:batchEmbedContents"
            texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
            if headers["x-goog-api-key"] != self.key:
                return 400, {"error": {"message": "API key not valid."}}, {}
        else:
            route, texts = "/v1/embeddings", body["input"]
            if headers["Authorization"] != (self.key and f"Bearer {self.key}"):
                return 401, {"error": {"message": f"Incorrect key: {headers['Authorization']}"}}, {}
        if path != route + self.query:
            return 404, {}, {}
        sizes = [len(text.encode()) for text in texts]
        is_over = any(used > most for used, most in zip((len(sizes), sum(sizes), max(sizes)), self.limits, strict=True))
        if is_over or not all(sizes) or body.keys() - FIELDS[self.provider]:
            self.breaches += 1
            return 400, {"error": {"message": "Past a limit."}}, {}
        if self.tokens_per_minute and sum(sizes) > self.tokens_per_minute:
            return 429, {"detail": "You have reduced rate limits."}, {}
        if any("poison" in text for text in texts):
            return self.poison_status, {"error": {"message": "Invalid input."}}, {}
        self.texts += texts
        vectors = [WordEmbedder().vector(text.rpartition(": ")[2][-80:]).tolist() for text in texts]
        if self.provider == "gemini":
            return 200, {"embeddings": [{"values": vector} for vector in vectors]}, {}
        return 200, {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)][::-1]}, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body, headers = self.server.answer(self.path, self.headers, request)
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(content)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
