"""Posts JSON to a provider: retries what may pass, keeps to its rate limit, and keeps the key out of errors."""

import http.client
import json
import random
import re
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from memsvc.errors import ModelError
from memsvc.text.secrets import MASK, mask_secrets

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_HOLD_SECONDS = 900
# Some servers answer a text they cannot take with 500, and firewalls answer with 403.
_MAYBE_THE_TEXT = (400, 403, 413, 422, 500)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini's Retry-After.


@dataclass(frozen=True)
class RetryPolicy:
    attempts: int
    timeout: float
    longest_pause: float


class RejectedError(ModelError):
    """The provider refused a request, perhaps because of a text in it."""


@dataclass(frozen=True)
class _Reply:
    status: int  # 0 when none came, and then the body says why.
    body: str
    wait: float = 0.0

    @property
    def may_pass(self) -> bool:
        if self.status == 429:
            return "insufficient_quota" not in self.body  # An empty account does not fill by waiting.
        return self.status in (0, 408, 409) or (self.status >= 500 and self.status != 501)


class HostedHttp:
    def __init__(self, url: str, headers: Mapping[str, str], key: str) -> None:
        self._url = url
        self._host = urlsplit(url).netloc
        self._headers = {"Content-Type": "application/json", "User-Agent": "memsvc", **headers}
        self._key = key
        self._not_before = 0.0
        # Without the handlers for redirects and errors, every reply comes back as it is.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        if urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"):
            self._opener.add_handler(urllib.request.ProxyHandler())

    def post(self, payload: Mapping[str, Any], retries: RetryPolicy) -> Any:
        # The hold outlives a call, or the next search would break the rate limit again.
        pause = self._not_before - time.monotonic()
        if pause > retries.longest_pause:
            raise ModelError(f"{self._host} asked for a pause that ends in {pause:.0f} s. Try again then.")
        body = json.dumps(payload).encode()
        for attempt in range(retries.attempts):
            time.sleep(max(pause, 0))
            began = time.monotonic()
            reply = self._send(body, retries.timeout)
            if reply.status == 200:
                return self._parsed(reply.body)
            if not reply.may_pass:
                break
            self._not_before = max(self._not_before, time.monotonic() + reply.wait)
            # Rate limits are counted by the minute, so a short pause would not outlast one.
            growth = 6 if reply.status == 429 else 2
            backoff = min(_FIRST_PAUSE_SECONDS * growth**attempt, retries.longest_pause)
            pause = reply.wait or backoff * random.uniform(0.75, 1)
            if pause > retries.longest_pause or time.monotonic() - began >= retries.timeout / 2:
                break
        raise (RejectedError if reply.status in _MAYBE_THE_TEXT else ModelError)(self._explain(reply))

    def _send(self, body: bytes, timeout: float) -> _Reply:
        try:
            with self._opener.open(urllib.request.Request(self._url, body, self._headers), timeout=timeout) as reply:
                text = reply.read().decode(errors="replace")
                return _Reply(reply.status, text, 0 if reply.status == 200 else _asked_wait(reply.headers, text))
        except (OSError, http.client.HTTPException, ValueError) as error:
            return _Reply(0, str(error) or type(error).__name__)  # Not chained, since it may quote the server.

    def _parsed(self, body: str) -> Any:
        try:
            return json.loads(body)
        except ValueError:
            raise ModelError(f"{self._host} did not answer in JSON. Check the endpoint.") from None

    def _explain(self, reply: _Reply) -> str:
        if reply.status == 401:  # Its text tends to quote a part of the key.
            return f"{self._host} refused the API key (HTTP 401). Check the key."
        if 300 <= reply.status < 400:
            return f"{self._host} answered with a redirect, which is not followed. Set the endpoint to its target."
        detail = self._scrubbed(reply.body)
        if not reply.status:
            return f"No answer from {self._host}: {detail}. Check the network and the endpoint."
        fix = "Try again later." if reply.may_pass else "Check the model, the endpoint, the key and the account."
        return f"{self._host} answered HTTP {reply.status}: {detail}. {fix}"

    def _scrubbed(self, text: str) -> str:
        """Drops each word that holds a part of the key, as a server may echo it shortened or escaped."""
        size = min(len(self._key), 6)
        parts = {self._key[start : start + size] for start in range(len(self._key) - size + 1)} if size else set()
        words = re.split(r"""([\s"']+)""", " ".join(text[:4000].split()))
        kept = "".join(MASK if any(part in word for part in parts) else word for word in words)
        return "".join(filter(str.isprintable, mask_secrets(kept)[:300]))


def _asked_wait(headers: Message, body: str) -> float:
    value = str(headers.get("Retry-After", ""))
    if match := _RETRY_DELAY.search(body):
        value = value or match[1]
    try:
        is_seconds = value.strip().replace(".", "", 1).isdigit()
        seconds = float(value) if is_seconds else parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_HOLD_SECONDS)
