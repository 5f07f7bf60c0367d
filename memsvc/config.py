"""Finding the workspace and reading its settings."""

import codecs
import json
import os
import re
import shlex
import stat
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memsvc.errors import ConfigError, StorageError
from memsvc.text.encoding import decode, split_lines

if TYPE_CHECKING:
    from memsvc.text.dates import DateOrder

SETTINGS_FILE = "memsvc.toml"
DEFAULT_WORKSPACE = "default_workspace"
DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
LLM_CHILD = "MEMSVC_LLM_CHILD"  # Set for `llm_command`, so that a host which it starts fires no hook of ours.
LLM_FOLDER_PREFIX = "memsvc-llm-"  # of the empty folder in which it runs
MODEL_KEYS = ("llm_command", "llm_endpoint", "llm_model", "flush_model")  # With any of them, no host's model is used.
_CACHE_FOLDER = ".memsvc"
_MAX_BYTES = 1024 * 1024
_SLIPS = {
    "\u201c\u201d\u2018\u2019": 'The line has a curly quote; write a plain " instead',
    "\xa0\u3000": "The line has a non-breaking space or a wide one; write a plain space instead",
    "\\": "The line has a backslash; write / in a path, or put it in single quotes",
}


@dataclass(frozen=True)
class Settings:
    root: Path
    timezone: str | None = None
    extra_paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    index_dreaming: bool = False
    date_order: "DateOrder | None" = None
    fallback_encoding: str | None = None
    half_life_days: float = 30.0
    scan_seconds: float = 5.0
    always_remember: tuple[str, ...] = ()
    never_remember: tuple[str, ...] = ()
    owner_ids: tuple[str, ...] = ()  # the user's own ids in chat rooms
    memory_budget: int = 16_000
    dream_every_hours: float | None = None
    model: str = DEFAULT_MODEL
    backend: str = "auto"
    endpoint: str | None = None
    api_key: str | None = field(default=None, repr=False)
    llm_command: tuple[str, ...] = ()
    host_models: tuple[str, ...] = ()  # the hosts whose models an install has chosen
    llm_seconds: float = 120.0
    llm_daily_calls: int = 100
    llm_endpoint: str | None = None
    llm_model: str | None = None
    flush_model: str | None = None
    llm_api_key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    index_dir: Path | None = None
    index_url: str | None = field(default=None, repr=False)
    folders: dict[Path, dict[str, bool]] = field(default_factory=dict, hash=False)  # capture and recall, by folder
    path_projects: dict[Path, str] = field(default_factory=dict, hash=False)  # of the notes in extra paths

    @property
    def cache_dir(self) -> Path:
        return self.root / _CACHE_FOLDER

    def hook_mark(self, host: str) -> Path:
        """An empty file whose time says when that host last ran a hook."""
        return self.cache_dir / f"fired-{host}"

    @property
    def zone(self) -> tzinfo | None:
        """None stands for the system's zone."""
        return _zone_named(self.timezone) if self.timezone else None

    def local(self, moment: datetime | None = None) -> datetime:
        """`moment`, or now, in the workspace's zone. A time without a zone is taken to be in it already."""
        if moment is not None and moment.tzinfo is None and self.zone is not None:
            return moment.replace(tzinfo=self.zone)
        return (moment or datetime.now(self.zone)).astimezone(self.zone)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text in quotes")
    return value


def _texts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError('must be a list, such as ["notes"]')
    return tuple(_text(item) for item in value)


def _paths(value: Any) -> tuple[str, ...]:
    for path in (paths := _texts(value)):
        _resolved(path)
    return paths


def _resolved(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(os.path.realpath(Path(path).expanduser()))
    except (RuntimeError, ValueError) as error:
        raise ConfigError(f"the path {str(path)!r} cannot be used ({error}); write it in full") from error


def _full_path(value: Any) -> Path:
    if not (_text(value).startswith("~") or Path(value).is_absolute()):
        raise ValueError('must name a folder in full, or from ~, such as "~/.cache/memsvc/indexes"')
    return _resolved(value)


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def _positive(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 1e9:
        raise ValueError("must be a number above 0")
    return float(value)


def _number(value: Any) -> float:
    """A variable gives it as text."""
    return _positive(float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value) else value)


def _command(value: Any) -> tuple[str, ...]:
    words = shlex.split(value, posix=os.name != "nt") if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise ValueError('must be a program and its arguments, such as ["llm", "-m", "small"]')
    return tuple(words)


def _zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def _zone(value: Any) -> str:
    try:
        return str(_zone_named(_text(value)))
    except (KeyError, ValueError, OSError):
        raise ValueError('must be an IANA zone, such as "Asia/Shanghai"') from None


def _encoding(value: Any) -> str:
    try:
        "".encode(_text(value))
    except LookupError:
        raise ValueError('must name an encoding, such as "cp1251"') from None
    return codecs.lookup(value).name


def _database_url(value: Any) -> str:
    if not _text(value).startswith(("postgresql://", "postgres://")):
        raise ValueError('must be a URL such as "postgresql://user@host/database"')
    return str(value)


def local_folder(text: str) -> Path | None:
    """A whole path, as this system reaches it: Windows and its Linux subsystem name each other's folders."""
    text = text.removeprefix("\\\\?\\")
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        text = re.sub(r"(?i)^//wsl(?:\$|\.localhost)/[^/]+", "", text.replace("\\", "/"))
        text = f"/mnt/{text[0].lower()}{text[2:]}" if text[1:2] == ":" else text
    return Path(text) if Path(text).root and "\0" not in text else None


def _folders(value: Any) -> dict[Path, dict[str, bool]]:
    tables = value.values() if isinstance(value, dict) else [None]
    if not all(isinstance(table, dict) and table.keys() <= {"capture", "recall"} for table in tables):
        raise ValueError('must be tables such as [folders."~/work"], with capture = false or recall = false')
    if relative := [path for path in value if not local_folder(str(Path(path).expanduser()))]:
        raise ValueError(f"must name {relative[0]} in full, or from ~")
    return {
        _resolved(local_folder(path) or path): {key: _switch(on) for key, on in table.items()}
        for path, table in value.items()
    }


def _path_projects(value: Any) -> dict[Path, str]:
    if not isinstance(value, dict) or not all(isinstance(name, str) and name.isprintable() for name in value.values()):
        raise ValueError('must be a table with lines such as "~/notes/shop" = "example.com/acme/shop"')
    return {_resolved(path): name for path, name in value.items()}


def _one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return str(value)

    return check


_WORKSPACE_KEYS: dict[str, Callable[[Any], Any]] = {
    "timezone": _zone,
    "extra_paths": _paths,
    "exclude": _texts,
    "index_dreaming": _switch,
    "date_order": _one_of("dmy", "mdy"),
    "fallback_encoding": _encoding,
    "half_life_days": _positive,
    "scan_seconds": _positive,
    "always_remember": _texts,
    "never_remember": _texts,
    "memory_budget": lambda value: int(_positive(value)),
    "dream_every_hours": _positive,
}
# A cloned workspace must not choose what is downloaded, where notes are sent or who may read them.
_USER_KEYS: dict[str, Callable[[Any], Any]] = {
    "model": _text,
    "backend": _one_of("auto", "onnx", "st", "openai", "gemini", "voyage", "mistral"),
    "endpoint": _text,
    "api_key": _text,
    "llm_command": _command,
    "llm_seconds": _number,
    "llm_daily_calls": lambda value: int(_number(value)),
    "llm_endpoint": _text,
    "llm_model": _text,
    "flush_model": _text,
    "llm_api_key": _text,
    "token": _text,
    "index_dir": _full_path,
    "index_url": _database_url,
}
# Not even a variable can set this, since a repository may set variables for its host.
_KEYS = _WORKSPACE_KEYS | _USER_KEYS | {"folders": _folders, "path_projects": _path_projects, "owner_ids": _texts}


def user_config_path() -> Path:
    # A relative one would lie in the current folder, which may be a cloned workspace.
    named = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (named if named.is_absolute() else Path.home() / ".config") / "memsvc" / "config.toml"


def host_model_path(host: str) -> Path:
    return user_config_path().with_name(f"model-{host}.json")


def _hosts_with_models(root: Path) -> tuple[str, ...]:
    hosts = []
    for path in sorted(user_config_path().parent.glob(host_model_path("*").name)):
        with suppress(OSError, ValueError, LookupError, TypeError):  # Installing again mends it.
            if _resolved(json.loads(path.read_bytes())["workspace"]) == root:
                hosts.append(path.stem.partition("-")[2])
    return tuple(hosts)


def default_workspace() -> Path | None:
    named = _read_toml(path := user_config_path()).get(DEFAULT_WORKSPACE)
    try:
        return None if named is None else _full_path(named)
    except ValueError as error:
        raise ConfigError(f"{path}: {DEFAULT_WORKSPACE} {error}") from None


def find_workspace(given: str | os.PathLike[str] | None = None) -> Path:
    """The given folder, else MEMSVC_WORKSPACE, else the nearest at or above the current one, else the default."""
    if named := given or os.environ.get("MEMSVC_WORKSPACE"):
        root = _resolved(named)
        if not root.is_dir():
            raise ConfigError(f"the workspace {root} is not a folder; check the path, or make it with `memsvc init`")
        return root
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        # A workspace that is itself named memory does not make one of the folder above it.
        has_logs = (folder / "memory").is_dir() and not (folder / "memory" / SETTINGS_FILE).is_file()
        if (folder / SETTINGS_FILE).is_file() or (folder / "MEMORY.md").is_file():
            return folder
        # Many repositories have a folder of code by that name.
        if has_logs and (any(folder.glob("memory/[0-9]*.md")) or not default_workspace()):
            return folder
    if default := default_workspace():
        return find_workspace(default)
    raise ConfigError(f"no workspace at or above {here}; run `memsvc setup` or `memsvc init`, or pass --workspace")


def load_settings(root: Path) -> Settings:
    """Later layers win: the user's config, the workspace's, the user's table for this workspace, the environment."""
    user_path = user_config_path()
    user = _read_toml(user_path)
    user.pop(DEFAULT_WORKSPACE, None)
    tables = user.pop("workspaces", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ConfigError(f'{user_path}: write each workspace as a table, such as [workspaces."~/notes"]')
    layers = [
        _checked(user, user_path),
        _workspace_layer(root),
        *(_checked(table, user_path) for path, table in tables.items() if _resolved(path) == root),
        _environment_layer(),
    ]
    values = {key: value for layer in layers for key, value in layer.items()}
    # Lists add up, so that a workspace cannot bring back what the user excluded.
    for key in ("extra_paths", "exclude", "never_remember"):
        values[key] = tuple(path for layer in layers for path in layer.get(key, ()))
    for key in ("folders", "path_projects"):
        values[key] = {path: value for layer in layers for path, value in layer.get(key, {}).items()}
    if values.keys().isdisjoint(MODEL_KEYS):
        values["host_models"] = _hosts_with_models(root)
    return Settings(root=root, **values)


def _workspace_layer(root: Path) -> dict[str, Any]:
    path = root / SETTINGS_FILE
    values = _checked(_read_toml(path), path)
    for key in values.keys() - _WORKSPACE_KEYS.keys():
        raise ConfigError(f"{path}: a workspace cannot set {key}; move it to {user_config_path()}")
    for extra in values.get("extra_paths", ()):
        if extra.startswith("~") or not Path(os.path.realpath(root / extra)).is_relative_to(root):
            raise ConfigError(f"{path}: extra path {extra} is outside the workspace; move it to {user_config_path()}")
    return values


def _environment_layer() -> dict[str, Any]:
    values: dict[str, Any] = {
        key: value for key in (*_USER_KEYS, "timezone") if (value := os.environ.get(f"MEMSVC_{key.upper()}"))
    }
    if paths := os.environ.get("MEMSVC_EXTRA_PATHS"):
        values["extra_paths"] = [path for path in paths.split(os.pathsep) if path]
    return _checked(values, "MEMSVC_* environment variables")


def _read_toml(path: Path) -> dict[str, Any]:
    text = ""
    try:
        with path.open("rb") as stream:
            if len(data := stream.read(_MAX_BYTES + 1)) > _MAX_BYTES:
                raise ConfigError(f"{path} is larger than 1 MiB; keep only settings in it")
        if (decoded := decode(data)).warning:
            import logging

            logging.getLogger("memsvc").warning("%s was read as %s; save it as clean UTF-8", path, decoded.encoding)
        text = "\n".join(split_lines(decoded.text))
        return tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path} cannot be read as TOML: {error}{_likely_cause(text, str(error))}") from error


def _likely_cause(text: str, error: str) -> str:
    """tomllib names the place, where the wrong character looks right."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    return next((f". {advice}" for signs, advice in _SLIPS.items() if any(sign in line for sign in signs)), "")


def _checked(values: dict[str, Any], origin: Path | str) -> dict[str, Any]:
    checked = {}
    for key, value in values.items():
        if key not in _KEYS:
            import difflib

            known = difflib.get_close_matches(key, _KEYS) or _KEYS
            raise ConfigError(f"{origin}: unknown setting {key}; did you mean {', '.join(known)}?")
        try:
            checked[key] = _KEYS[key](value)
        except ValueError as error:
            raise ConfigError(f"{origin}: {key} {error}") from None
    return checked


def make_cache_folder(folder: Path) -> None:
    """It holds copies of the notes, so it is private to the user and kept out of git."""
    # A workspace that was deleted must not come back, but `index_dir` may.
    if folder.name == _CACHE_FOLDER and folder.is_symlink():
        raise StorageError(f"{folder} is a symbolic link; delete it, and set index_dir to keep the index elsewhere")
    folder.mkdir(mode=0o700, parents=folder.name != _CACHE_FOLDER, exist_ok=True)
    make_private(folder)
    for link in filter(Path.is_symlink, folder.iterdir()):  # None is ours, and a clone's may lead anywhere.
        link.unlink(missing_ok=True)
    if not (rules := folder / ".gitignore").exists() or rules.read_bytes() != b"*\n":
        rules.write_bytes(b"*\n")


def make_private(folder: Path) -> None:
    """Closing a folder to other accounts covers all that is in it, and git records no folder's mode."""
    with suppress(OSError):  # It is missing, read-only or someone else's.
        if stat.S_ISDIR(mode := folder.lstat().st_mode) and mode & 0o077:
            folder.chmod(stat.S_IMODE(mode) & ~0o077)
