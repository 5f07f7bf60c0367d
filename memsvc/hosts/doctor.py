"""`memsvc doctor`: checks each link between a host and its workspace, and changes nothing."""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import psutil

import memsvc
from memsvc.api.address import find_server, read_address
from memsvc.config import SETTINGS_FILE, Settings, find_workspace, host_model_path, load_settings, user_config_path
from memsvc.errors import ConfigError, MemsvcError
from memsvc.hosts.child import Choice
from memsvc.hosts.host import Host
from memsvc.hosts.install.checks import rehearse
from memsvc.hosts.install.files import receipt_path
from memsvc.hosts.install.installed import (
    files_of,
    is_installed,
    obstacles,
    pending_changes,
    read_installed,
    shell_line,
)
from memsvc.hosts.install.model_choice import hosts_of_old_command
from memsvc.hosts.known import HOSTS
from memsvc.models.hosted.providers import PROVIDERS, base_url, destination
from memsvc.models.language_model import LanguageModel
from memsvc.models.local.checkpoint import cached_with_weights, local_folder
from memsvc.store.index.sqlite.place import index_folder
from memsvc.store.index.sqlite.volumes import why_unsafe
from memsvc.store.workspace.alerts import Alerts
from memsvc.store.workspace.files import open_files

_QUIET_DAYS = 14
_NAMED_CHANGES = 6
_PROMPT = "Reply with the one word: ready"


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "skipped", "warning", "fault"]
    detail: str
    fix: str | None = None


@dataclass
class Diagnosis:
    ok: bool = True
    # By host, and then by workspace.
    findings: dict[str, list[Finding]] = field(default_factory=dict)


def diagnose(workspace: str | None = None, *, ask_model: bool = True) -> Diagnosis:
    """Checks every installed host, their workspaces, and the named or nearest workspace."""
    roots: list[Path] = []
    try:
        roots.append(find_workspace(workspace))
    except ConfigError:
        if workspace or os.environ.get("MEMSVC_WORKSPACE"):
            raise
    findings = {host.name: _host(host, roots) for host in HOSTS.values() if is_installed(host)}
    if others := list(_other_installs()):
        findings["hosts"] = others
    elif not findings:
        fix = f"Run `memsvc setup`, or `memsvc install HOST` in a workspace, with one of {', '.join(HOSTS)}."
        findings["hosts"] = [Finding("install", "warning" if roots else "fault", "no host has memsvc", fix)]
    for root in dict.fromkeys(roots):
        findings[str(root)] = list(_workspace(root, ask_model))
    return Diagnosis(all(one.state != "fault" for found in findings.values() for one in found), findings)


def _host(host: Host, roots: list[Path]) -> list[Finding]:
    """Adds the host's workspaces to `roots`."""
    try:
        installed = read_installed(host)
        present = [root.resolve() for root in installed.workspaces if root.is_dir()]
        roots += present
        root = next(iter(present or installed.workspaces), None)
        changes, use_model = changes_and_model(host, root) if root else ([], True)
    except MemsvcError as error:
        return [Finding("settings", "fault", str(error), "Mend that file, and run `memsvc doctor` again.")]
    words = ["memsvc", "install", host.name, "--workspace", str(present[0]) if present else "FOLDER"]
    again = f"Run `{shell_line(words + ['--no-model'] * (not use_model))}`"
    again += "" if use_model else f" (leave out `--no-model` to have {host.name}'s model write the notes)"
    if root is None:
        fix = f"{again}, or `memsvc uninstall {host.name}` if you meant to remove it."
        return [Finding("settings", "fault", "memsvc was installed, but is gone from the host's settings", fix)]
    found = [
        Finding("interpreter", "ok", python)
        if shutil.which(python)
        else Finding("interpreter", "fault", f"{python} is gone", f"{again}.")
        for python in installed.interpreters
    ]
    can_run = all(one.state == "ok" for one in found)
    found += [
        Finding("workspace", "ok", str(folder))
        if folder.is_dir()
        else Finding("workspace", "fault", f"{folder} is gone", f"Bring it back. If it has moved: {again}.")
        for folder in installed.workspaces
    ]
    found.append(_settings(changes, f"{again}."))
    found += [Finding("enabled", "fault", *obstacle) for obstacle in obstacles(host)]
    if host.name in hosts_of_old_command():
        detail = "an earlier install set an llm_command that gets every host's conversations"
        found.append(Finding("model", "fault", detail, f"{again}."))
    found += [_fired(host, folder) for folder in present]
    for check in rehearse(host, installed.hook, installed.server) if can_run else ():
        advice = None if check.ok else f"{again}, from a Python that has memsvc."
        found.append(Finding(check.name, "ok" if check.ok else "fault", check.detail, advice))
    return found


def _fired(host: Host, root: Path) -> Finding:
    fired = _newest(Settings(root).hook_mark(host.name))
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(fired))
    detail = f"a hook last ran at {when}" if fired else "no hook has run yet"
    if time.time() - fired < _QUIET_DAYS * 86_400:
        return Finding("fired", "ok", detail)
    return Finding("fired", "warning", detail, f"Restart {host.name}, send it a message, and check again.")


def changes_and_model(host: Host, root: Path) -> tuple[list[str], bool]:
    """Also whether the host's model writes the notes, since a fix must not spend a quota that was declined."""
    changes = {use_model: pending_changes(host, root, use_model) for use_model in (True, False)}
    use_model = len(changes[True]) <= len(changes[False])
    if host.model:
        with suppress(ConfigError):  # The workspace's own checks report it.
            settings = load_settings(root.resolve())
            use_model = bool(settings.llm_command) or host.name in settings.host_models
    return changes[use_model], use_model


def _settings(changes: list[str], fix: str) -> Finding:
    if not changes:
        return Finding("settings", "ok", "the hooks, tools and permissions are as an install writes them")
    missing = [line for line in changes if line.startswith("+")]
    places = list(dict.fromkeys(line[2:].partition(" = ")[0] for line in missing or changes))
    named = ", ".join(places[:_NAMED_CHANGES]) + (" and more" if len(places) > _NAMED_CHANGES else "")
    if missing:
        return Finding("settings", "fault", f"these are missing: {named}", fix)
    return Finding("settings", "warning", f"an install from this Python would change {named}", fix)


def _other_installs() -> Iterator[Finding]:
    """A variable such as CODEX_HOME may have named another folder at the time of an install."""
    config = Path(os.path.realpath(user_config_path()))
    checked = {config, *(edit.file for host in HOSTS.values() for edit in files_of(host))}
    checked |= {Path(os.path.realpath(host_model_path(name))) for name in HOSTS}
    for receipt in sorted(receipt_path(config).parent.glob("*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (file := Path(json.loads(receipt.read_bytes())["file"])) not in checked and file.exists():
                fix = "Set the variable that names that folder to its host, and run `memsvc doctor` again."
                yield Finding("install", "warning", f"{file} has an install too, which was not checked", fix)


def _workspace(root: Path, ask_model: bool) -> Iterator[Finding]:
    try:
        settings = load_settings(root)
    except ConfigError as error:
        yield Finding("settings", "fault", str(error), "Correct the setting. No hook works until then.")
        return
    for alert in Alerts(open_files(settings)).all():
        yield Finding("hooks", "warning", f"{alert.path}: {alert.reason}", "Mend the cause that it names.")
    yield _index(settings)
    yield _embedding_model(settings)
    yield from (_notes_model(settings, host, ask_model) for host in settings.host_models or [None])
    yield _server(settings)


def _index(settings: Settings) -> Finding:
    if settings.index_url:
        return Finding("index", "skipped", "it is in PostgreSQL, which `memsvc status` reaches")
    folder = index_folder(settings)
    fix = f'Put index_dir = "~/.cache/memsvc/indexes", or another local folder, at the top of {user_config_path()}.'
    if reason := why_unsafe(folder):
        return Finding("index", "fault", f"it is {reason}, where SQLite can be damaged", fix)
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding("index", "fault", f"{existing} is not a folder that can be written", fix)
    return Finding("index", "ok", f"{folder} is on a local disk")


def _embedding_model(settings: Settings) -> Finding:
    try:
        if provider := PROVIDERS.get(settings.backend):
            destination(provider, base_url(provider, settings.endpoint), "", settings.api_key)
            return Finding("model", "skipped", f"the settings for {provider.name} are complete, but it was not called")
        folder = local_folder(settings.model)
    except MemsvcError as error:
        return Finding("model", "fault", str(error), f"Correct it in {user_config_path()} or in the environment.")
    if folder and not folder.is_dir():
        return Finding("model", "fault", f"{folder} is gone", f"Correct model in {user_config_path()}.")
    names = (settings.model, f"sentence-transformers/{settings.model}")  # That library adds its name to a short one.
    if folder or any(map(cached_with_weights, names)):
        return Finding("model", "ok", f"{settings.model} is on this machine")
    fix = f"Run `{shell_line(['memsvc', 'reindex', '--workspace', str(settings.root)])}` with a network."
    return Finding("model", "fault", f"{settings.model} is not downloaded, so only keywords are searched", fix)


def _notes_model(settings: Settings, host: str | None, ask_model: bool) -> Finding:
    with TemporaryDirectory(prefix="memsvc-") as scratch:
        # In a scratch folder, the call is neither counted nor held up by a flush.
        model = LanguageModel(replace(settings, root=Path(scratch)), None, threading.Event())
        name = settings.llm_command[0] if settings.llm_command else settings.flush_model or settings.llm_model
        if not model:
            return Finding("notes", "skipped", "no language model is set")
        try:
            name = Choice.read(host).described(host) if host else name
            if not ask_model:
                return Finding("notes", "skipped", f"{name} was not asked")
            problem = None if model(_PROMPT, host=host).strip() else f"{name} answered with nothing"
        except MemsvcError as error:
            problem = str(error)
    if problem:
        fix = f"Log in to the model's host, or correct the model in {user_config_path()}. Then run `memsvc notes take`."
        return Finding("notes", "fault", problem, fix)
    return Finding("notes", "ok", f"{name} answered one short prompt, which spent a little quota")


def _server(settings: Settings) -> Finding:
    if not (found := find_server(settings)):
        return Finding("server", "ok", "none is running; a hook starts one when it is needed")
    url, version = found
    try:
        pid = read_address(settings)["pid"]
    except (OSError, ValueError, LookupError) as error:
        return Finding("server", "warning", f"{url} stopped answering ({error})", "Run `memsvc doctor` again.")
    fix = f"Stop process {pid}. A hook starts a new server, or you can run `memsvc serve`."
    if version != memsvc.__version__:
        return Finding("server", "fault", f"{url} runs memsvc {version}, and this is {memsvc.__version__}", fix)
    with suppress(psutil.Error):  # It may be in a container.
        # Linux rounds the time of its boot down, and with it that of every start.
        started = psutil.Process(pid).create_time() + 1
        if _newest(*Path(memsvc.__file__).parent.rglob("*.py")) > started:
            return Finding("server", "fault", f"{url} started before memsvc was last installed or updated", fix)
        if _newest(user_config_path(), settings.root / SETTINGS_FILE, *map(host_model_path, HOSTS)) > started:
            return Finding("server", "warning", f"{url} started before the settings last changed", fix)
    return Finding("server", "ok", f"{url} runs memsvc {version}")


def _newest(*files: Path) -> float:
    return max((file.stat().st_mtime for file in files if file.exists()), default=0)
