"""The supported hosts, one file for each."""

from importlib import import_module

from memsvc.hosts.host import Host

_MODULES = ("openclaw", "claude_code", "codex", "gemini", "hermes")

HOSTS: dict[str, Host] = {host.name: host for host in (import_module(f"{__name__}.{name}").HOST for name in _MODULES)}
DEFAULT_HOST = "claude-code"
