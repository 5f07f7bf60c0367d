"""The commands that a host runs."""

import sys
from typing import Annotated

import typer

from memsvc.cli.options import Agent, Project, Workspace, chosen_workspace
from memsvc.hosts.known import DEFAULT_HOST, HOSTS


def mcp(context: typer.Context, project: Project = None, agent: Agent = None, workspace: Workspace = None) -> None:
    """Offer the memory tools over MCP, on stdin and stdout."""
    from memsvc.cli.mcp import serve

    serve(chosen_workspace(context), agent, project)


def hook(
    host: Annotated[str, typer.Option(help=f"One of {', '.join(HOSTS)}.")] = DEFAULT_HOST,
    no_server: Annotated[bool, typer.Option("--no-server", help="Do not start one.")] = False,
    agent: Agent = None,
    workspace: Workspace = None,
) -> None:
    """Answer a host's event on stdin. Always exits with 0."""
    from memsvc.hosts.hook import run_hook

    run_hook(sys.argv[1:])  # It reads the options itself, and `main` gets there before any parser can fail.
