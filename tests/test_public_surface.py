"""What users may rely on. A change to these lists is a change to the product's promises."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import memsvc
from memsvc.cli.app import app
from memsvc.http.app import create_app

ROOT = Path(__file__).parent.parent
ERRORS = "Config Forbidden Input Memsvc Model NotFound Server Storage"
NAMES = """
    Client Memory Embedder connect DateRange Excerpt FileProblem Hit ReindexResult SearchResult Status
    Archived Change Checked Concern Dream Flushed Forgotten Move Origin Promotion Reference Remembered Remnant
    Review ReviewItem SavedNote Story
"""
COMMANDS = {
    "init": "",
    "serve": "--host --port",
    "search": "--limit --max-tokens --min-score --now --since --until --type --source --path --rerank --explain --json",
    "get": "--from --lines --json",
    "reindex": "--force --json",
    "status": "--json",
    "eval": "--max-tokens --rerank --misses --floor --json",
    "remember": "--type --source --durable --supersedes --agent --json",
    "flush": "--session --agent --json",
    "review": "--accept --reject --agent --json",
    "why": "--json",
    "forget": "--id --text --dry-run --force --agent --json",
    "dream": "--apply --agent --json",
    "archive": "--days --dry-run --agent --json",
    "check": "--json",
}
ROUTES = {
    "GET": "/get /status /health /ready /why/{id} /check /review",
    "POST": "/search /reindex /remember /flush /forget /dream /archive /review/{id}/accept /review/{id}/reject",
}


@pytest.fixture
def commands():
    return {
        name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
        for name, command in get_command(app).commands.items()
    }


@pytest.fixture
def routes(memory):
    paths = create_app(memory).openapi()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


def test_python_names():
    assert set(memsvc.__all__) == {*NAMES.split(), *(f"{name}Error" for name in ERRORS.split())}
    assert [getattr(memsvc, name).__name__ for name in memsvc.__all__] == memsvc.__all__


def test_commands_and_flags(commands):
    assert commands == {name: {"--workspace", *flags.split()} for name, flags in COMMANDS.items()}


def test_routes(routes):
    assert routes == {f"{method} {path}" for method, paths in ROUTES.items() for path in paths.split()}


def test_client_has_the_methods_of_memory():
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(method) for name, method in found if name[0] != "_" and name != "watch"}

    assert methods(memsvc.Client) == methods(memsvc.Memory)


def test_every_command_flag_route_and_name_is_documented(commands, routes):
    manual = "\n".join(page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    wanted = {*routes, *memsvc.__all__, *(f"memsvc {name}" for name in commands)}.union(*commands.values())
    assert [name for name in wanted if not re.search(rf"{re.escape(name)}(?![\w-])", manual)] == []
