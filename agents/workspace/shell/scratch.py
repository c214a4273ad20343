"""Folders that commands fill and nobody has to keep: members' /tmp, and workspaces' caches.

A command holds a shared lock on the folders that it uses, so none is cleared under it.
"""

import fcntl
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agents.workspace.disk import delete_folder

MAX_TMP = 4 * 2**30
MAX_CACHES = 20 * 2**30
DISCARDED = ".discarded-"
# Begins the name of the folder with an agent's sessions, which stays until its team is archived or deleted.
AGENT = "agent-"


def teams_dir(data_dir: Path) -> Path:
    """It has a folder for each root team, which has one for each member."""
    return data_dir / "scratch"


def caches_dir(data_dir: Path) -> Path:
    return data_dir / "caches"


def name_for(workspace: Path) -> str:
    return hashlib.sha256(bytes(workspace)).hexdigest()[:16]


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Make the folder if need be, mark it as used now, and keep it from being cleared."""
    while True:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            if folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat()):  # It was not just cleared.
                os.utime(descriptor)
                yield
                return
        finally:
            os.close(descriptor)


def clear(folder: Path) -> None:
    """Remove a folder, unless a command holds it."""
    discarded = folder.with_name(DISCARDED + secrets.token_hex(4))
    with suppress(FileNotFoundError, BlockingIOError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                folder.rename(discarded)  # So that a crash leaves no half of a cache in use.
            except OSError:  # A full disk may have no room for the new name.
                delete_folder(folder)
        finally:
            os.close(descriptor)
    delete_folder(discarded)


def size(folder: Path, *, changed_since: float = 0) -> int:
    """The room that a folder's files take on its disk. No link is followed."""
    total, waiting = 0, [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    total += status.st_blocks * 512 if status.st_ctime >= changed_since else 0
                    waiting += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return total
