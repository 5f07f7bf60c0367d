"""Runs in Hermes's interpreter: the sessions that one `hermes chat -q` cannot hold. The argument is the model's URL."""

import importlib.util
import json
import sys

from cron.scheduler import run_job
from run_agent import AIAgent
from tools.delegate_tool import delegate_task

assert not importlib.util.find_spec("memsvc")


def agent(**about):
    model = {"provider": "custom", "base_url": f"{sys.argv[1]}/v1", "api_key": "dummy", "model": "canned"}
    return AIAgent(**model, quiet_mode=True, enabled_toolsets=["memory", "delegation", "todo"], **about)


def remembering(name):
    fact = f"{name} likes oolong tea."
    return f"{fact}\nCALL {json.dumps([['memory_remember', {'text': fact}]])}"


group = agent(platform="telegram", chat_type="group")
group.run_conversation(remembering("GROUP"))
group.shutdown_memory_provider()

assert run_job({"id": "a1", "name": "tea", "prompt": remembering("JOB"), "enabled_toolsets": ["memory", "todo"]})[0]

owner = agent(platform="cli")
history = owner.run_conversation("When does the vet see Biscuit?")["messages"]

assert "completed" in delegate_task(goal=remembering("CHILD"), parent_agent=owner)
filler = [{"role": role, "content": "More words. " * 900} for _ in range(25) for role in ("user", "assistant")]
history, _ = owner._compress_context([*history, *filler], None, force=True)
history = owner.run_conversation("Our queue is called heron-2.", conversation_history=history)["messages"]
owner._memory_manager.flush_pending()

(provider,) = owner._memory_manager.providers
working, provider._command = provider._command, type(provider._command)(["/missing/python"], "/missing")
provider.sync_turn("Our cache is called wren-4.", "Okay.")
provider._command = working
provider.sync_turn("[IMPORTANT: Background process 1 completed.]\nIt printed OUTPUT.", "Okay.")
owner.shutdown_memory_provider(history)
