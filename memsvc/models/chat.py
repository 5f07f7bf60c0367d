"""Asks a language model behind an OpenAI-compatible endpoint, with secrets masked."""

from functools import cached_property

from memsvc.errors import ModelError
from memsvc.models.hosted_account import base_url, key_for
from memsvc.models.hosted_http import HostedHttp, RetryPolicy
from memsvc.models.providers import PROVIDERS
from memsvc.text.secrets import mask_secrets

_ROUTE = "/chat/completions"


class ChatModel:
    def __init__(self, endpoint: str, model: str, api_key: str | None, seconds: float) -> None:
        self._endpoint = endpoint
        self._model = model
        self._api_key = api_key
        self._retries = RetryPolicy(attempts=1, timeout=seconds, longest_pause=0)  # The flush tries again later.

    def __call__(self, prompt: str) -> str:
        """The model's whole answer. Any failure is a ModelError."""
        messages = [{"role": "user", "content": _outgoing(prompt)}]
        reply = self._http.post({"model": self._model, "messages": messages}, self._retries)
        try:
            choice = reply["choices"][0]
            answer, ending = choice["message"]["content"], choice.get("finish_reason")
        except (LookupError, TypeError, AttributeError):
            answer = ending = None
        if ending in ("length", "content_filter"):
            raise ModelError(f"{self._model} stopped before the end of its answer ({ending}). Check its limits.")
        if not isinstance(answer, str) or not answer.strip():
            raise ModelError(f"{self._model} returned no text. Check the endpoint and the model.")
        return answer

    @cached_property
    def _http(self) -> HostedHttp:
        if not self._endpoint.strip():  # It would mean OpenAI, which nobody asked for.
            raise ModelError("The language model has no endpoint. Set one, such as http://localhost:11434/v1.")
        provider = PROVIDERS["openai"]
        url = base_url(provider, self._endpoint).removesuffix(_ROUTE)
        key = key_for(provider, url, self._api_key)
        return HostedHttp(url + _ROUTE, provider.key_header(key) if key else {}, key)


def _outgoing(text: str) -> str:
    return mask_secrets(text.encode(errors="replace").decode())  # Servers refuse half a surrogate pair.
