"""`hermes memsvc`: one reply from Hermes's model. No agent is made, so there are no tools, hooks or session."""

import sys
from typing import Any

_SECONDS = 120


def add_command(parser: Any, system_prompt: str) -> None:
    def reply(arguments: object) -> None:
        from agent.plugin_llm import PluginLlm

        prompt = sys.stdin.buffer.read().decode(errors="replace")
        messages = [{"role": "system", "content": system_prompt}, {"role": "user", "content": prompt}]
        text = PluginLlm(plugin_id="memsvc").complete(messages, timeout=_SECONDS, purpose="memsvc.notes").text
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.flush()

    parser.description = "Give the model's reply to the prompt on stdin. memsvc runs this to have its notes written."
    parser.set_defaults(func=reply)
