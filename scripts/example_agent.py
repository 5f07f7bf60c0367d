"""An agent loop with memory, for any OpenAI-compatible server. Stop it at any time; it goes on when you start it again.

python scripts/example_agent.py WORKSPACE http://localhost:11434/v1 MODEL
"""

import json
import os
import sys
import uuid
from urllib.request import Request, urlopen

from memsvc import call_tool, connect, tool_schemas

AGENT = "example"
WINDOW = int(os.environ.get("MODEL_WINDOW", 32_000))


def complete(endpoint, model, messages):
    body = json.dumps({"model": model, "messages": messages, "tools": tool_schemas()}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('MODEL_API_KEY', 'none')}"}
    with urlopen(Request(f"{endpoint}/chat/completions", body, headers)) as reply:
        return json.load(reply)["choices"][0]["message"]


def main(workspace, endpoint, model):
    session, messages = str(uuid.uuid4()), []
    with connect(workspace) as memory:
        booted = memory.bootstrap(agent=AGENT).text  # Boot, which is also how it resumes.
        try:
            for line in filter(str.strip, sys.stdin):
                messages.append({"role": "user", "content": line.strip()})
                turn = memory.context(line, messages=messages, max_tokens=WINDOW // 2, window=WINDOW, agent=AGENT)
                prompt = [{"role": "system", "content": f"{booted}\n{turn.text}"}, *turn.messages]  # Recall.
                added = [complete(endpoint, model, prompt)]
                while calls := added[-1].get("tool_calls"):
                    for call in calls:
                        result = call_tool(memory, call["function"]["name"], call["function"]["arguments"], agent=AGENT)
                        added.append({"role": "tool", "tool_call_id": call["id"], "content": result})
                    added.append(complete(endpoint, model, prompt + added))
                messages += added
                print(added[-1]["content"], flush=True)
                if turn.should_compact:  # This flushes first.
                    short = memory.compact(session, messages, max_tokens=WINDOW // 4, agent=AGENT)
                    messages = [*short.messages[:1], {"role": "user", "content": short.summary}, *short.messages[1:]]
        finally:
            memory.flush(session, messages, agent=AGENT)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
