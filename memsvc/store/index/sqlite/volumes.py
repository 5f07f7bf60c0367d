"""Telling whether a folder is on a network or kept in step by a sync program. Either can damage an SQLite file."""

import os
import re
from pathlib import Path

import psutil

_NETWORK_TYPES = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|afs|ceph|lustre|9p|drvfs|vboxsf"
    r"|fuse\.(sshfs|rclone|glusterfs|s3fs|gcsfuse|gvfsd-fuse|vmhgfs-fuse)"
)
# What a program keeps at the top of a folder that it syncs.
_MARKS = {
    ".dropbox.cache": "Dropbox",
    ".stfolder": "Syncthing",
    ".sync/ID": "Resilio Sync",
    ".sync_*.db": "Nextcloud or ownCloud",
    "._sync_*.db": "Nextcloud or ownCloud",
}
_FOLDER_NAMES = {
    r"Dropbox( \(.+\))?": "Dropbox",
    r"OneDrive( ?- ?.+)?": "OneDrive",
    r"Google Drive|My Drive|GoogleDrive-.+": "Google Drive",
    r"Mobile Documents|iCloudDrive": "iCloud",
    r"CloudStorage": "a cloud drive",
}


def why_unsafe(folder: Path) -> str | None:
    """Words that complete "it is ...", or None for a folder that seems to be on a local disk."""
    home = Path.home()
    for above in (folder, *folder.parents):
        programs = [program for mark, program in _MARKS.items() if _holds(above, mark)]
        programs += [program for name, program in _FOLDER_NAMES.items() if re.fullmatch(name, above.name)]
        # macOS syncs these two in place, and links to them from the drive.
        in_icloud = home / "Library" / "Mobile Documents" / "com~apple~CloudDocs" / above.name
        if above in (home / "Desktop", home / "Documents") and os.path.lexists(in_icloud):
            programs.append("iCloud")
        if programs:
            return f"in {above}, which {programs[0]} syncs"
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    # Of two mounts at one point, the later is on top.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if mount and (_NETWORK_TYPES.fullmatch(mount.fstype) or "remote" in mount.opts.split(",")):
        return f"on a network folder ({mount.fstype} at {mount.mountpoint})"
    return f"on the network share {folder.drive}" if folder.drive.startswith("\\\\") else None


def _holds(folder: Path, pattern: str) -> bool:
    try:
        return any(folder.glob(pattern))
    except OSError:
        return False
