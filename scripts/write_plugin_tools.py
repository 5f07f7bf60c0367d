"""Writes the OpenClaw plugin's tool definitions. Run it after changing a tool in memsvc/hosts/tools.py."""

from memsvc.hosts.known.openclaw import PLUGIN_FOLDER
from memsvc.hosts.tools import plugin_definitions

(PLUGIN_FOLDER / "definitions.js").write_bytes(plugin_definitions().encode())
