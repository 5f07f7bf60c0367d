"""What users may rely on. A change to these lists is a change to the product's promises."""

import runpy

import pytest
from folders import ROOT
from typer.main import get_command

import memsvc
from memsvc.cli.app import build_app
from memsvc.server.app import create_app

ERRORS = "Config Forbidden Input Memsvc Model NotFound Server Storage"
NAMES = """
    Client Memory Embedder connect call_tool tool_schemas
    DateRange Excerpt FileProblem Hit HitEntry Pointer ReindexResult SearchResult Status
    Archived Change Checked Concern Dream Flushed Forgotten Move Origin Promotion Reference Remembered Remnant
    Review ReviewItem SavedNote Story NotePrompt KeysCost Redone Restored Todo Todos Projects
    Bootstrap Compacted Context Omission Checkpoint Decision Finding
    Conversation Conversations FileChange
    Lock LockList Snapshot Step Task TaskList TaskSummary
"""
COMMANDS = {
    "setup": "--yes --no-model --dry-run",
    "init": "",
    "serve": "--host --port --idle-exit --root --close-after --access-log",
    "search": "--limit --max-tokens --min-score --now --since --until --type --source --path --task --rerank"
    " --explain --rewording --tag --tool-traffic --entries --project --only-project --json",
    "get": "--from --lines --readable --json",
    "conversations": "--project --since --until --file --limit --json",
    "reindex": "--force --json",
    "status": "--json",
    "doctor": "--no-model --json",
    "eval": "--max-tokens --rerank --misses --floor --json",
    "remember": "--type --source --durable --supersedes --project --agent --json",
    "flush": "--session --defer --project --agent --json",
    "import": "--since --until --dry-run --yes --no-model --memory-folders --agent --json",
    "notes take": "--json",
    "notes prompt": "--host --json",
    "notes save": "--failed --json",
    "notes keys": "--yes --dry-run --defer --json",
    "notes redo": "--apply --defer --json",
    "review": "--accept --reject --agent --json",
    "why": "--json",
    "forget": "--id --text --dry-run --force --only --preview --yes --session --project --since --until --agent --json",
    "restore": "--apply --only --agent --json",
    "dream": "--apply --defer --agent --json",
    "archive": "--days --dry-run --agent --json",
    "check": "--json",
    "pin": "--off --agent --json",
    "projects": "--json",
    "projects merge": "--json",
    "todos": "--limit --json",
    "bootstrap": "--max-tokens --task --plan-mode --no-agents-md --project --agent --json",
    "context": "--messages --max-tokens --window --used-tokens --project --task --plan-mode --agent --json",
    "compact": "--session --project --max-tokens --task --agent --json",
    "snapshot": "--task --action --result --next --question --project --agent --json",
    "install": "--dry-run --uninstall --json --no-model",
    "uninstall": "--dry-run --json",
    "token new": "--root --read-only --agent --json",
    "token list": "--root --json",
    "token revoke": "--root --json",
    "mcp": "--project --agent",
    "hook": "--host --no-server --agent",
    "once": "--retry --expires-in --agent",
    "locks": "--agent --json",
    "task new": "--step --goal --constraint --project --agent --json",
    "task show": "--project --closed --json",
    "task done": "--finding --source --agent --json",
    "task note": "--finding --source --agent --json",
    "task add": "--step --reason --after --agent --json",
    "task skip": "--reason --agent --json",
    "task split": "--step --reason --agent --json",
    "task decide": "--reason --alternative --agent --json",
    "task checkpoint": "--how --step --agent --json",
    "task close": "--learning --force --agent --json",
    "task run": "--jobs --timeout --retries --reduce --agent --json",
}
ROUTES = {
    "GET": """
        /get /status /health /ready /metrics /why/{id} /check /review /bootstrap /snapshot /tasks /tasks/{name} /locks
        /todos /projects /conversations
    """,
    "PUT": "/snapshot",
    "POST": """
        /search /reindex /remember /flush /forget /dream /archive /review/{id}/accept /review/{id}/reject
        /notes /notes/take /notes/prompt /notes/redo /notes/keys /projects/merge /pin /restore
        /context /compact /tasks /tasks/{name}/done /tasks/{name}/note /tasks/{name}/add /tasks/{name}/skip
        /tasks/{name}/split /tasks/{name}/decide /tasks/{name}/checkpoint /tasks/{name}/close
        /locks/{name}/acquire /locks/{name}/finish /locks/{name}/release
    """,
}


@pytest.fixture
def commands():
    def leaves(group, prefix=""):
        for name, command in group.commands.items():
            if getattr(command, "invoke_without_command", True):
                yield prefix + name, command
            yield from leaves(command, f"{name} ") if hasattr(command, "commands") else ()

    return {
        name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
        for name, command in leaves(get_command(build_app()))
    }


@pytest.fixture
def routes(memory):
    paths = create_app(memory).openapi()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


def test_python_names():
    assert set(memsvc.__all__) == {*NAMES.split(), *(f"{name}Error" for name in ERRORS.split())}
    assert [getattr(memsvc, name).__name__ for name in memsvc.__all__] == memsvc.__all__


def test_commands_and_flags(commands):
    assert commands == {
        name: {*flags.split(), *(["--workspace"] if name.split()[0] not in ("uninstall", "token") else [])}
        for name, flags in COMMANDS.items()
    }


def test_routes(routes):
    assert routes == {f"{method} {path}" for method, paths in ROUTES.items() for path in paths.split()}


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run python scripts/write_reference.py"
