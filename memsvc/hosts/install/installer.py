"""Install and uninstall: work out every edit, then write, then check."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memsvc.config import find_workspace, load_settings
from memsvc.errors import InputError
from memsvc.hosts.host import Host
from memsvc.hosts.install import model_choice
from memsvc.hosts.install.checks import Check, check_install
from memsvc.hosts.install.files import (
    Edited,
    FileEdit,
    Receipt,
    delete_if_empty,
    explaining_errors,
    load_receipt,
    missing_parts,
    read_text,
    receipt_path,
    rewrite_text,
)
from memsvc.hosts.known import HOSTS

_Edit = Callable[[FileEdit, str, Receipt], Edited]


@dataclass(frozen=True)
class FileChange:
    path: str
    diff: list[str]


@dataclass
class Report:
    host: str
    dry_run: bool
    workspace: str | None = None
    changes: list[FileChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


def install(
    host: str, workspace: str | None = None, *, dry_run: bool = False, check: bool = True, use_model: bool = True
) -> Report:
    named = workspace or os.environ.get("MEMSVC_WORKSPACE") or _known(host).default_workspace()
    return install_in(find_workspace(named), host, dry_run=dry_run, check=check, use_model=use_model)


def install_in(root: Path, host: str, *, dry_run: bool = False, check: bool = True, use_model: bool = True) -> Report:
    """For a dry run the workspace need not exist yet."""
    report = Report(host, dry_run)
    targets = _targets(report, use_model)
    # Hooks fail quietly, so a wrong setting is best heard of now.
    load_settings(root)

    def add(target: FileEdit, text: str, receipt: Receipt) -> Edited:
        return target.add(text, receipt, root)

    report.workspace = str(root)
    changing = _plan(targets, add, report)
    if dry_run:
        return report
    for target in changing:
        _write(target, add, keep_receipt=True)
    if check:
        report.checks = check_install(HOSTS[host], root)
    return report


def uninstall(host: str, *, dry_run: bool = False) -> Report:
    def remove(target: FileEdit, text: str, receipt: Receipt) -> Edited:
        return target.remove(text, receipt)

    report = Report(host, dry_run)
    targets = _targets(report, use_model=False)
    changing = _plan(targets, remove, report)
    if dry_run:
        return report
    # Last first, since the first file's receipt lists the folder that they share.
    for target in reversed(targets):
        if target in changing:
            _write(target, remove, keep_receipt=False)
        with explaining_errors(target.file):
            delete_if_empty(target.file, load_receipt(target.file).created)
            receipt_path(target.file).unlink(missing_ok=True)
    return report


def _known(name: str) -> Host:
    if name not in HOSTS:
        raise InputError("host", f"must be one of {', '.join(HOSTS)}")
    return HOSTS[name]


def _targets(report: Report, use_model: bool) -> list[FileEdit]:
    """The host's own files, and memsvc's if the host has a model."""
    host = _known(report.host)
    targets = host.files(use_model)
    if host.model:
        targets += [model_choice.old_command_edit()] * model_choice.is_config_readable()
        targets.append(model_choice.choice_edit(host.name, host.model, use_model))
    return [target.resolved() for target in targets]


def _plan(targets: list[FileEdit], edit: _Edit, report: Report) -> list[FileEdit]:
    """The targets that would change. One that cannot be edited raises before any is written."""
    changing = []
    for target in targets:
        with explaining_errors(target.file):
            edited = edit(target, read_text(target.file), load_receipt(target.file))
            edited.text.encode()
            existing = next(path for path in (target.file, *target.file.parents) if path.exists())
            if edited.diff and not os.access(existing, os.W_OK):
                raise PermissionError(f"{existing} is read-only")
        report.notes += edited.notes
        if edited.diff:
            report.changes.append(FileChange(str(target.file), edited.diff))
            changing.append(target)
    return changing


def _write(target: FileEdit, edit: _Edit, keep_receipt: bool) -> None:
    created = missing_parts(target.file)

    # The edit is made afresh, since the host may have saved the file after it was planned.
    def edited(text: str) -> str:
        receipt = Receipt(str(target.file), created=created) if created else load_receipt(target.file)
        text = edit(target, text, receipt).text
        if keep_receipt:
            # Before the file, so that a crash between the two loses no previous value.
            receipt.save()
        return text

    with explaining_errors(target.file):
        rewrite_text(target.file, edited)
