"""Writes the tool definitions of the OpenClaw plugin and `memsvc mcp`. Run it after changing a tool."""

from memsvc.hosts.known.openclaw import PLUGIN_FOLDER
from memsvc.hosts.mcp import tools_file_text
from memsvc.hosts.mcp_stdio import TOOLS_FILE
from memsvc.hosts.tools import plugin_definitions

(PLUGIN_FOLDER / "definitions.js").write_bytes(plugin_definitions().encode())
TOOLS_FILE.write_bytes(tools_file_text().encode())
