"""The commands that a host runs."""

import os
import sys
from typing import Annotated

import typer

from memsvc.cli.options import Agent, Project, Workspace, chosen_workspace
from memsvc.config import find_workspace, load_settings
from memsvc.errors import ConfigError
from memsvc.hosts.known import DEFAULT_HOST, HOSTS
from memsvc.store.workspace.projects import is_switched_on, project_of


def mcp(context: typer.Context, project: Project = None, agent: Agent = None, workspace: Workspace = None) -> None:
    """Offer the memory tools over MCP, on stdin and stdout."""
    # Never the current folder, which may be a cloned repository.
    if not ((named := chosen_workspace(context, workspace)) or os.environ.get("MEMSVC_WORKSPACE")):
        raise ConfigError("mcp does not search for a workspace; pass --workspace, or run `memsvc install`")
    settings = load_settings(find_workspace(named))
    from memsvc.hosts.mcp import serve_stdio
    from memsvc.hosts.tools import ToolCaller

    # A coding host starts its MCP servers in the project's folder. Other clients start them anywhere.
    project = project or (project_of(".", settings.root) if agent in HOSTS else None)
    switched_off = tuple(what for what in ("capture", "recall") if not is_switched_on(settings, what, "."))
    serve_stdio(settings, ToolCaller(agent, project, switched_off))


def hook(
    host: Annotated[str, typer.Option(help=f"One of {', '.join(HOSTS)}.")] = DEFAULT_HOST,
    no_server: Annotated[bool, typer.Option("--no-server", help="Do not start one.")] = False,
    agent: Agent = None,
    workspace: Workspace = None,
) -> None:
    """Answer a host's event on stdin. Always exits with 0."""
    from memsvc.hosts.hook import run_hook

    run_hook(sys.argv[1:])  # It reads the options itself, and `main` gets there before any parser can fail.
