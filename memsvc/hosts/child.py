"""`python -m memsvc.hosts.child HOST`: one reply from that host's model, as it was chosen at install.

It runs in an empty folder, with the prompt on its standard input. The host's command is put together at each call, so
it follows the host's settings and this version of memsvc.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

from memsvc.config import LLM_CHILD, host_model_path
from memsvc.errors import ConfigError
from memsvc.hosts.host import ModelCommand
from memsvc.hosts.known import HOSTS

# A server has the environment of whichever project started it, so only these are taken from there.
_INHERITED = (
    "PATH HOME USER LOGNAME LANG LC_* TZ TMPDIR XDG_*_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS *_PROXY "
    "SYSTEMROOT COMSPEC PATHEXT USERNAME USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES TEMP TMP"
)
_OF_EVERY_HOST = "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS DO_NOT_TRACK"


class Choice(NamedTuple):
    """What an install found. Of a key it keeps only a digest, by which the same key is known again."""

    workspace: str
    program: str
    variables: dict[str, str]
    keys: dict[str, str]
    v: int = 1

    @classmethod
    def of(cls, model: ModelCommand, program: str, workspace: Path) -> Self:
        keys = {name: _digest(value) for name in model.keys() if (value := os.environ.get(name))}  # noqa: SIM118
        return cls(str(workspace), program, _variables(f"{_OF_EVERY_HOST} {model.variables}"), keys)

    @classmethod
    def read(cls, host: str) -> Self:
        try:
            return cls(**json.loads(host_model_path(host).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise ConfigError(f"no model is chosen ({error}); run `memsvc install {host}`") from error

    def described(self, host: str) -> str:
        model = HOSTS[host].model
        assert model
        credential = f"the key in {', '.join(self.keys)}" if self.keys else "the login or key that it has stored"
        return f"{host} ({model.named(self.variables) or 'its default model'}, with {credential})"

    def environment(self, host: str) -> dict[str, str]:
        for name, digest in self.keys.items():
            if _digest(os.environ.get(name, "")) != digest:
                fix = f"restart memsvc with that key, or run `memsvc install {host}` again"
                raise ConfigError(f"{name} is not the key that was chosen at install; {fix}")
        return _variables(_INHERITED) | self.variables | {name: os.environ[name] for name in self.keys}


def main(host: str) -> int:
    choice, model = Choice.read(host), HOSTS[host].model
    assert model
    chosen = choice.environment(host)
    os.environ.clear()
    os.environ.update(chosen | {LLM_CHILD: "1"})
    prompt = sys.stdin.buffer.read()
    if model.mention:  # What people wrote stands in JSON strings, where the escape means the same.
        prompt = re.sub(model.mention, lambda sign: b"\\u%04x" % ord(sign[0]), prompt)
    command = [choice.program, *model.arguments(Path.cwd())]
    return subprocess.run(command, input=prompt, env=os.environ | model.environment(Path.cwd())).returncode


def _variables(patterns: str) -> dict[str, str]:
    names = (name for name in sorted(os.environ) if any(fnmatchcase(name.upper(), one) for one in patterns.split()))
    return {name: os.environ[name] for name in names}


def _digest(key: str) -> str:
    return hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except (ConfigError, OSError) as error:
        sys.exit(str(error))
