"""The commands that a host runs."""

import os
import sys
from typing import Annotated

import typer

from memsvc.cli.options import Agent, Workspace, chosen_workspace
from memsvc.config import find_workspace, load_settings
from memsvc.errors import ConfigError
from memsvc.hosts.known import DEFAULT_HOST, HOSTS


def mcp(context: typer.Context, agent: Agent = None, workspace: Workspace = None) -> None:
    """Offer the memory tools over MCP, on stdin and stdout."""
    # Never the current folder, which may be a cloned repository.
    if not ((named := chosen_workspace(context, workspace)) or os.environ.get("MEMSVC_WORKSPACE")):
        raise ConfigError("mcp does not search for a workspace; pass --workspace, or run `memsvc install`")
    settings = load_settings(find_workspace(named))
    from memsvc.hosts.mcp import serve_stdio

    serve_stdio(settings, agent)


def hook(
    host: Annotated[str, typer.Option(help=f"One of {', '.join(HOSTS)}.")] = DEFAULT_HOST,
    no_server: Annotated[bool, typer.Option("--no-server", help="Do not start one.")] = False,
    agent: Agent = None,
    workspace: Workspace = None,
) -> None:
    """Answer a host's event on stdin. Always exits with 0."""
    from memsvc.hosts.hook import run_hook

    run_hook(sys.argv[1:])  # It reads the options itself, and `main` gets there before any parser can fail.
