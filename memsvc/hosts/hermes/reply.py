"""`hermes memsvc`: one reply from Hermes's model. No agent is made, so there are no tools, hooks or session."""

import sys
from typing import Any

_SECONDS = 120
_TAKE_AN_EFFORT = ("openrouter", "nous", "openai-codex")  # Others may refuse the request.


def add_command(parser: Any, system_prompt: str) -> None:
    def reply(arguments: object) -> None:
        prompt = sys.stdin.buffer.read().decode(errors="replace")
        messages = [{"role": "system", "content": system_prompt}, {"role": "user", "content": prompt}]
        sys.stdout.buffer.write(_completed(messages).encode(errors="replace"))
        sys.stdout.flush()

    parser.description = "Give the model's reply to the prompt on stdin. memsvc runs this to have its notes written."
    parser.set_defaults(func=reply)


def _completed(messages: list[dict[str, str]]) -> str:
    """By the client of the main provider alone. Hermes's call for plugins would go on to others when that one fails."""
    from agent.auxiliary_client import resolve_provider_client
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    runtime, named = resolve_runtime_provider(), load_config().get("model")
    provider, client = runtime["provider"], None
    if provider != "auto":
        client, model = resolve_provider_client(
            provider,
            named.get("default") if isinstance(named, dict) else named,
            explicit_base_url=runtime.get("base_url"),
            explicit_api_key=runtime.get("api_key"),
            api_mode=runtime.get("api_mode"),
        )
    if client is None:
        sys.exit(f"Hermes has no client for its provider {provider}; run `hermes model`")
    effort = {"extra_body": {"reasoning": {"effort": "low"}}} if provider in _TAKE_AN_EFFORT else {}
    answer = client.chat.completions.create(model=model, messages=messages, timeout=_SECONDS, **effort)
    return str(answer.choices[0].message.content or "")
