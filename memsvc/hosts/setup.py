"""`memsvc setup`: finds the hosts and a workspace, says what connecting them would do and cost, and then does it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from memsvc.api.results import Hit
from memsvc.config import MODEL_KEYS, SETTINGS_FILE, Settings, default_workspace, load_settings
from memsvc.core.capture.importer import Imported
from memsvc.core.memory import Memory, importer_of
from memsvc.core.search.keys_job import AGREED
from memsvc.core.transcripts.sources import Source, find_sources
from memsvc.errors import MemsvcError
from memsvc.hosts.doctor import Finding, changes_and_model, diagnose
from memsvc.hosts.host import Host
from memsvc.hosts.install.installed import is_installed, read_installed
from memsvc.hosts.install.installer import Report, install_in
from memsvc.hosts.install.user_config import set_default_workspace
from memsvc.hosts.known import HOSTS
from memsvc.store.index.sync import Progress
from memsvc.store.workspace.files import open_files
from memsvc.store.workspace.layout import BELIEF_FILES
from memsvc.store.workspace.scaffold import create_workspace

_CONVERSATIONS_TRIED = 30
_QUESTION_CHARS = range(12, 200)
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")
_LINE_CHARS = 100


@dataclass
class HostPlan:
    host: Host
    connected_to: Path | None = None
    # Another workspace has it, and keeps its history too.
    stays: bool = False
    # None if its program is missing, or there is a problem.
    install: Report | None = None
    use_model: bool = False
    sources: list[Source] = field(default_factory=list)
    history: Imported | None = None
    problem: str | None = None

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """One host must not stop the others."""
        try:
            yield
        except (MemsvcError, OSError) as error:
            self.problem = str(error)


@dataclass
class Plan:
    root: Path
    is_new: bool
    is_default: bool
    hosts: list[HostPlan]
    use_model: bool = False
    # For the notes of past conversations, and the search keys of the notes that exist.
    calls: int = 0
    tokens: int = 0
    daily_calls: int | None = None

    @property
    def changes_anything(self) -> bool:
        of_hosts = ((one.install and one.install.changes) or (one.history and one.history.turns) for one in self.hosts)
        return self.is_new or not self.is_default or self.calls > 0 or any(of_hosts)


@dataclass(frozen=True)
class Outcome:
    notes: Imported
    findings: list[tuple[str, Finding]]  # those that need attention, each with its host or workspace
    question: str | None
    answer: Hit | None
    ok: bool


def make_plan(workspace: str | None, use_model: bool, progress: Progress) -> Plan:
    """Changes nothing. A host is moved from another workspace only if `workspace` is given."""
    hosts = [HostPlan(host) for host in HOSTS.values()]
    for one in hosts:
        with one.noting_failure():
            folders = read_installed(one.host).workspaces if is_installed(one.host) else []
            one.connected_to = next((folder.resolve() for folder in folders if folder.is_dir()), None)
    settings = load_settings(root := _choose_workspace(workspace, hosts))
    for one in hosts:
        one.stays = not workspace and one.connected_to not in (None, root)
        if not (one.stays or one.problem):
            with one.noting_failure():
                _plan_host(one, root, use_model)
    hosts = [one for one in hosts if one.install or one.sources or one.stays or one.problem]
    plan = Plan(root, not root.is_dir(), default_workspace() == root, hosts)
    plan.use_model = use_model and (_has_own_model(settings) or any(one.use_model for one in hosts))
    _estimate(plan, settings, progress)
    return plan


def connect_and_import(plan: Plan, progress: Progress) -> None:
    """After this, search finds the past conversations by keyword."""
    if plan.is_new or not plan.is_default:
        create_workspace(plan.root)
        set_default_workspace(plan.root)
    for one in plan.hosts:
        if one.install:
            with one.noting_failure():  # The doctor does the checks.
                install_in(plan.root, one.host.name, check=False, use_model=one.use_model)
    with Memory(plan.root) as memory:
        for one in plan.hosts:
            if one.sources:
                with one.noting_failure():
                    one.history = importer_of(memory).journal(one.sources, one.host.name, progress)


def fill_in(plan: Plan, progress: Progress) -> Outcome:
    """The vectors and the notes, and then the checks. It may be interrupted at any point."""
    notes = Imported(dry_run=False, files=0)
    with Memory(plan.root) as memory:
        memory.reindex(progress=progress)
        importer_of(memory).take_notes(notes, plan.use_model, progress)
        notes.degraded += memory.reindex(progress=progress).degraded
        if plan.use_model and not _has_agreed_to_keys(load_settings(plan.root)) and memory.write_keys().passages:
            memory.write_keys(apply=True, defer=True)
        question, answer = next(_answered_questions(memory), (None, None))
    diagnosis = diagnose(str(plan.root), ask_model=plan.use_model and plan.changes_anything)
    findings = [(subject, one) for subject, found in diagnosis.findings.items() for one in found if one.fix]
    # Only the user can trust or switch on hooks, so that is a next step and no failure.
    has_fault = any(one.state == "fault" and one.check != "enabled" for _, one in findings)
    failed = has_fault or notes.degraded or any(one.problem for one in plan.hosts)
    return Outcome(notes, findings, question, answer, not failed)


def _choose_workspace(named: str | None, hosts: list[HostPlan]) -> Path:
    """Never the current folder, which may be a cloned repository."""
    chosen = named or os.environ.get("MEMSVC_WORKSPACE") or default_workspace()
    chosen = chosen or next((one.connected_to for one in hosts if one.connected_to), None)
    for one in hosts:
        with one.noting_failure():
            chosen = chosen or one.host.default_workspace()
    return Path(chosen or "~/memory").expanduser().resolve()


def _plan_host(one: HostPlan, root: Path, use_model: bool) -> None:
    host = one.host
    if host.transcripts and (kept := host.transcripts()).folder.is_dir():
        one.sources = find_sources(kept.folder, root, kept.patterns)
    if one.connected_to or shutil.which(host.model.program if host.model else host.name):
        # A quota that was declined stays declined.
        use_model = use_model and (not one.connected_to or changes_and_model(host, one.connected_to)[1])
        one.install = install_in(root, host.name, dry_run=True, use_model=use_model)
        one.use_model = use_model and bool(host.model or host.lends_model)


def _estimate(plan: Plan, settings: Settings, progress: Progress) -> None:
    has_own_model = _has_own_model(settings)
    plan.daily_calls = settings.llm_daily_calls
    # No host's model is connected yet, and the estimates count only what some model would read. It is never called.
    stand_in = str if plan.use_model and not has_own_model else None
    with _readable(settings) as root, Memory(root, llm=stand_in) as memory:
        importer = importer_of(memory)
        held = importer.journal([], None, progress, dry_run=True)  # An interrupted import left these without notes.
        costs = [(held.calls, held.tokens)]
        for one in plan.hosts:
            if one.sources:
                one.history = found = importer.journal(one.sources, one.host.name, progress, dry_run=True)
                if has_own_model or (one.use_model and one.host.model):
                    costs.append((found.calls - held.calls, found.tokens - held.tokens))
        if plan.use_model and not _has_agreed_to_keys(settings):
            keys = memory.write_keys()
            costs.append((keys.calls, keys.tokens))
    if plan.use_model:
        plan.calls, plan.tokens = map(sum, zip(*costs, strict=True))


@contextmanager
def _readable(settings: Settings) -> Iterator[Path]:
    """Opening a folder leaves an index in it, so one that memsvc has never used is read from a copy."""
    if settings.cache_dir.is_dir() or (settings.root / SETTINGS_FILE).is_file():
        yield settings.root
        return
    with TemporaryDirectory(prefix="memsvc-") as scratch:
        for file in (*(settings.root / name for name in BELIEF_FILES), *settings.root.glob("memory/**/*.md")):
            if file.is_file() and os.access(file, os.R_OK):
                (copy := scratch / file.relative_to(settings.root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        yield Path(scratch)


def _has_own_model(settings: Settings) -> bool:
    return any(getattr(settings, key) for key in MODEL_KEYS)


def _has_agreed_to_keys(settings: Settings) -> bool:
    return AGREED in open_files(settings).state["keying"].all()


def _answered_questions(memory: Memory) -> Iterator[tuple[str, Hit]]:
    """Requests that opened a conversation, and for which search puts that conversation first. Short questions lead."""
    recent = memory.conversations(limit=_CONVERSATIONS_TRIED).items
    asked = {" ".join(one.first_request.split()): one for one in recent if one.last_reply}
    for question in sorted(asked, key=lambda text: (not text.endswith(_QUESTION_MARKS), len(text) > _LINE_CHARS)):
        if len(question) in _QUESTION_CHARS and question.isprintable() and not question.startswith("-"):
            found = memory.search(question, count_recalls=False)
            if found.results and not found.unsure and found.results[0].conversation == asked[question].id:
                yield question, found.results[0]
