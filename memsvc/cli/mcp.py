"""Starting `memsvc mcp`. It is apart from the other commands, so that a host need not wait for Typer to load."""

import os

from memsvc.config import find_workspace, load_settings
from memsvc.errors import ConfigError
from memsvc.hosts.known import HOSTS
from memsvc.hosts.mcp_stdio import serve_stdio
from memsvc.store.workspace.projects import project_of


def serve(workspace: str | None, agent: str | None, project: str | None = None) -> None:
    # Never the current folder, which may be a cloned repository.
    if not (workspace or os.environ.get("MEMSVC_WORKSPACE")):
        raise ConfigError("mcp does not search for a workspace; pass --workspace, or run `memsvc install`")
    settings = load_settings(find_workspace(workspace))
    # A coding host starts its MCP servers in the project's folder. Other clients start them anywhere.
    serve_stdio(settings, agent, project or (project_of(".", settings) if agent in HOSTS else None))
