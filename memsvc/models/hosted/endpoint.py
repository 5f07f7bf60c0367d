"""Sends requests to a hosted model's endpoint, and asks a chat model through one."""

import json
import re
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from tenacity import RetryCallState, Retrying, retry_if_result, wait_exponential_jitter

from memsvc.errors import ModelError
from memsvc.models.hosted.providers import CHAT_ROUTE, PROVIDERS, base_url, destination
from memsvc.text.secrets import MASK, mask_secrets

_CONNECT_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 900
# Some servers answer a text they cannot take with 500, and firewalls answer with 403.
_TEXT_MAY_BE_AT_FAULT = (400, 403, 413, 422, 500)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini's Retry-After.


@dataclass(frozen=True)
class RetryPolicy:
    """How often to try a request, and how many seconds to wait for a reply and between tries."""

    attempts: int
    timeout: float
    longest_pause: float

    def pause(self, state: RetryCallState) -> float:
        reply = _reply_of(state)
        growth = 6 if reply.status == 429 else 2  # Rate limits are counted by the minute.
        backoff = wait_exponential_jitter(multiplier=0.25, exp_base=growth, jitter=0.05, max=self.longest_pause)
        return reply.wait or backoff(state)

    def gives_up(self, state: RetryCallState) -> bool:
        is_slow = _reply_of(state).seconds >= self.timeout / 2
        return is_slow or state.attempt_number >= self.attempts or state.upcoming_sleep > self.longest_pause


class RejectedError(ModelError):
    """The provider refused a request, perhaps because of a text in it."""


class RateLimitError(ModelError):
    """The provider still said "too many" at the last try."""


@dataclass(frozen=True)
class _Reply:
    status: int  # 0 when none came, and then the body says why.
    body: str
    wait: float = 0.0  # what the provider asked for
    seconds: float = 0.0  # how long it took

    @property
    def is_temporary(self) -> bool:
        if self.status == 429:
            return "insufficient_quota" not in self.body  # An empty account does not fill by waiting.
        return self.status in (0, 408, 409) or (self.status >= 500 and self.status != 501)


def _reply_of(state: RetryCallState) -> _Reply:
    assert state.outcome
    return cast(_Reply, state.outcome.result())


class Endpoint:
    """Posts JSON to one URL. It retries temporary failures, keeps to the rate limit and hides the key in errors."""

    def __init__(self, url: str, headers: Mapping[str, str], key: str) -> None:
        self._url = url
        self._host = urlsplit(url).netloc
        self._headers = {"Content-Type": "application/json", "User-Agent": "memsvc", **headers}
        self._key = key
        self._not_before = 0.0

    def post(self, payload: Mapping[str, Any], retries: RetryPolicy) -> Any:
        """The parsed reply. Raises RejectedError if a text may be at fault, and ModelError otherwise."""
        # A pause that the provider asked for outlives a call, or the next search would break the rate limit again.
        pause = self._not_before - time.monotonic()
        if pause > retries.longest_pause:
            raise ModelError(f"{self._host} asked for a pause that ends in {pause:.0f} s. Try again then.")
        time.sleep(max(pause, 0))
        retrying = Retrying(
            retry=retry_if_result(lambda reply: reply.is_temporary),
            wait=retries.pause,
            stop=retries.gives_up,
            sleep=time.sleep,
            retry_error_callback=_reply_of,
        )
        reply = retrying(self._attempt, json.dumps(payload).encode(), retries.timeout)
        if reply.status == 200:
            return self._parsed(reply.body)
        if reply.status == 429 and reply.is_temporary:
            raise RateLimitError(self._explain(reply))
        raise (RejectedError if reply.status in _TEXT_MAY_BE_AT_FAULT else ModelError)(self._explain(reply))

    def _attempt(self, body: bytes, timeout: float) -> _Reply:
        began, reply = time.monotonic(), self._send(body, timeout)
        if reply.is_temporary:
            self._not_before = max(self._not_before, time.monotonic() + reply.wait)
        return replace(reply, seconds=time.monotonic() - began)

    def _send(self, body: bytes, timeout: float) -> _Reply:
        import httpx2

        try:
            reply = httpx2.post(
                self._url,
                content=body,
                headers=self._headers,
                timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
                follow_redirects=False,  # The key and the texts go to this URL alone.
                proxy=_proxy_for(self._url),
                verify=_tls_context(),
                trust_env=False,
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:  # SOCKS is an extra.
            return _Reply(0, str(error) or type(error).__name__)  # Not chained, since it may quote the server.
        text = reply.content.decode(errors="replace")
        return _Reply(reply.status_code, text, 0 if reply.status_code == 200 else _retry_after(reply.headers, text))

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
        detail = self._without_key(reply.body)
        if not reply.status:
            return f"No answer from {self._host}: {detail}. Check the network and the endpoint."
        fix = "Try again later." if reply.is_temporary else "Check the model, the endpoint, the key and the account."
        return f"{self._host} answered HTTP {reply.status}: {detail}. {fix}"

    def _without_key(self, text: str) -> str:
        """Drops each word that holds a part of the key, as a server may echo it shortened or escaped."""
        size = min(len(self._key), 6)
        parts = {self._key[start : start + size] for start in range(len(self._key) - size + 1)} if size else set()
        words = re.split(r"""([\s"']+)""", " ".join(text[:4000].split()))
        kept = "".join(MASK if any(part in word for part in parts) else word for word in words)
        return "".join(filter(str.isprintable, mask_secrets(kept)[:300]))


@cache
def _tls_context() -> ssl.SSLContext:
    """Made once, since it takes tens of milliseconds. It trusts the system's certificates, or SSL_CERT_FILE."""
    import httpx2

    return httpx2.create_ssl_context()


def _proxy_for(url: str) -> str | None:
    """The proxy that is set for this URL. Left to itself, httpx2 would send requests for this machine there too."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _retry_after(headers: Mapping[str, str], body: str) -> float:
    value = headers.get("Retry-After", "")
    if match := _RETRY_DELAY.search(body):
        value = value or match[1]
    try:
        is_seconds = value.strip().replace(".", "", 1).isdigit()
        seconds = float(value) if is_seconds else parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_PAUSE_SECONDS)


class ChatModel:
    """Asks a language model behind an OpenAI-compatible endpoint, with secrets masked."""

    def __init__(self, endpoint: str, model: str, api_key: str | None, seconds: float) -> None:
        self._endpoint = endpoint
        self._model = model
        self._api_key = api_key
        self._retries = RetryPolicy(attempts=1, timeout=seconds, longest_pause=0)  # The flush tries again later.

    def __call__(self, prompt: str) -> str:
        """The model's whole answer. Any failure is a ModelError."""
        messages = [{"role": "user", "content": _safe_to_send(prompt)}]
        reply = self._http.post({"model": self._model, "messages": messages}, self._retries)
        try:
            choice = reply["choices"][0]
            answer, ending = choice["message"]["content"], choice.get("finish_reason")
            if isinstance(answer, list):  # Mistral's reasoning models answer in chunks, and some are their thinking.
                answer = "".join(chunk["text"] for chunk in answer if chunk.get("type", "text") == "text")
        except (LookupError, TypeError, AttributeError):
            answer = ending = None
        if ending in ("length", "content_filter"):
            raise ModelError(f"{self._model} stopped before the end of its answer ({ending}). Check its limits.")
        if not isinstance(answer, str) or not answer.strip():
            raise ModelError(f"{self._model} returned no text. Check the endpoint and the model.")
        return answer

    @cached_property
    def _http(self) -> Endpoint:
        if not self._endpoint.strip():  # It would mean OpenAI, which nobody asked for.
            raise ModelError("The language model has no endpoint. Set one, such as http://localhost:11434/v1.")
        provider = PROVIDERS["openai"]
        return Endpoint(*destination(provider, base_url(provider, self._endpoint), CHAT_ROUTE, self._api_key))


def _safe_to_send(text: str) -> str:
    return mask_secrets(text.encode(errors="replace").decode())  # Servers refuse half a surrogate pair.
