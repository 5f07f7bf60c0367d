"""One name for a repository, in whatever form its address is written. It reads config files and runs nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

_MOST_INCLUDES = 3  # deep
_GIT_LINE = re.compile(r'\s*(?:\[(\w+)(?: "(.*)")?\]|(\w+)\s*=\s*"?([^"\s]+))')
_SSH_LINE = re.compile(r"^\s*(host|match|hostname|include)[ \t=]+([^#\n]*)", re.MULTILINE | re.IGNORECASE)
# Only an address with a scheme has a port. Without one, what follows the colon is the path.
_URL = re.compile(r"(?:([a-z+]+)://)?(?:[^/]*@)?([\w.-]{2,})(?(1)(?::\d*)?/|[:/])/*(.+?)(?:\.git)?/*")
_RELEASED_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")
# Services whose SSH and HTTPS addresses differ by more than the scheme.
_SAME_PLACE = (
    (r"^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/\2"),
    (r"^(dev\.azure\.com/.+)/_git/", r"\1/"),
    (r"^(?!gitlab\.)([^/]+)/(?:bitbucket/|stash/)?scm/([^/]+/[^/]+)$", r"\1/\2"),  # Bitbucket Server
)


def remote_names(git: Path) -> list[str]:
    """Of the repository with this git folder: the name that versions before 0.3 gave it, and its name now."""
    own = list(_git_settings(git / "config"))
    urls = {name: value for section, name, key, value in reversed(own) if (section, key) == ("remote", "url")}
    if not (url := urls.get("origin") or next(reversed(urls.values()), "")):
        return []
    configs = (
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/config"),
        Path.home() / ".gitconfig",
    )
    settings = [*(setting for file in configs for setting in _git_settings(file)), *own]
    bases = {value: name for _, name, key, value in settings if key == "insteadof" and url.startswith(value)}
    short = max(bases, key=len, default="")
    name = name_of_remote(bases.get(short, "") + url.removeprefix(short)) or name_of_remote(url)
    released = _RELEASED_URL.fullmatch(url.lower())
    return [as_name(f"{released[1]}/{released[2]}") if released else name, name] if name else []


def name_of_remote(url: str) -> str | None:
    """As host/owner/repo. A folder is no remote."""
    if not (match := _URL.fullmatch(url.lower())) or match[0].startswith((".", "file:")):
        return None
    scheme, host, path = match.groups()
    name = f"{_ssh_host(host) if not scheme or 'ssh' in scheme else host}/{path}"
    for pattern, replacement in _SAME_PLACE:
        name = re.sub(pattern, replacement, name)
    return as_name(name)


def as_name(text: str) -> str:
    """It stands in a Markdown comment."""
    return " ".join("".join(char if char.isprintable() and char not in "<>" else " " for char in text).split())[-200:]


def start_of(file: Path, most: int = 65_536) -> str:
    """Nothing for what is not a readable file. A pipe would block a hook."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(most)
    return ""


def _git_settings(file: Path, depth: int = 0) -> Iterator[tuple[str, str, str, str]]:
    """Each with its section, subsection, key and value."""
    section = name = ""
    for match in filter(None, map(_GIT_LINE.match, start_of(file).splitlines())):
        if match[1]:
            section, name = match[1].lower(), match[2] or ""
        elif section != "include":
            yield section, name, match[3].lower(), match[4]
        elif depth < _MOST_INCLUDES:
            yield from _git_settings(file.parent / _from_home(match[4]), depth + 1)


def _from_home(path: str) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else Path(path)


def _ssh_host(alias: str) -> str:
    """An IP address or localhost may be a tunnel to anywhere, so there the alias is the better name."""
    applies = True
    for key, words in _ssh_settings(Path.home() / ".ssh/config"):
        if key in ("host", "match"):
            fitting = [word for word in words if fnmatchcase(alias, word.lower().lstrip("!"))]
            applies = key == "host" and bool(fitting) and not any(word.startswith("!") for word in fitting)
        elif applies and words:
            host = words[0].lower().replace("%h", alias)
            return host if re.fullmatch(r"[\w.-]+\.[a-z]+", host) else alias
    return alias


def _ssh_settings(file: Path, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    for key, value in _SSH_LINE.findall(start_of(file)):
        words = value.replace('"', "").split()
        if key.lower() != "include":
            yield key.lower(), words
        elif depth < _MOST_INCLUDES:
            for pattern in words:
                for found in sorted((path := Path.home() / ".ssh" / _from_home(pattern)).parent.glob(path.name)):
                    yield from _ssh_settings(found, depth + 1)
