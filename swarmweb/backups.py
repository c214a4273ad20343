"""Copies of an embedded server's data. Each is a folder with the database and the keys."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from swarmweb.folder import DataFolder

_KEYS = ("secret-key", "api-key", "providers", "forge-tokens")


def dated(folder: DataFolder, prefix: str = "") -> Path:
    """A place among the folder's backups that is not taken."""
    name = f"{prefix}{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(place for name in names if not (place := folder.backups / name).exists())


def make(folder: DataFolder, target: Path) -> None:
    """The target appears whole or not at all. A running server is not held up."""
    if not folder.has_data:
        raise ImproperlyConfigured(f"There is no database in {folder.path}. Name the data folder with --data-dir.")
    with _naming_faults(f"Cannot back up to {target}"):
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise ImproperlyConfigured(f"{target} already exists. Name a new folder for the backup.")
        with _draft_in(target.parent) as draft:
            _copy(folder, draft)
            draft.path.rename(target)


def restore(backup: DataFolder, folder: DataFolder, adjust: Callable[[Path], None]) -> Path | None:
    """`adjust` is given the copy of the database, before anything is replaced. Nothing may have the folder's own open.

    Gives the place to which that one was moved, if there was one.
    """
    if not backup.has_data or backup.path == folder.path:
        raise ImproperlyConfigured(f"{backup.path} is not a backup. Name a folder that `swarmweb backup` made.")
    with _naming_faults(f"Cannot restore {backup.path}"), _draft_in(folder.path) as draft:
        _copy(backup, draft)
        adjust(draft.database)
        replaced = _set_aside(folder)
        for file in draft.path.iterdir():
            file.replace(folder.path / file.name)
    return replaced


@contextmanager
def scratch_copy(folder: DataFolder) -> Iterator[DataFolder]:
    """A copy of the database's files, to read. Opening a damaged database could change what is left of it."""
    with _draft_in(folder.path) as draft:
        for file in folder.path.glob(f"{folder.database.name}*"):
            shutil.copyfile(file, draft.path / file.name)
        yield draft


def _set_aside(folder: DataFolder) -> Path | None:
    """Its files are moved rather than read, since a damaged database is the usual reason to restore.

    That includes a log whose database was deleted, which SQLite would apply to the restored one.
    """
    files = sorted(folder.path.glob(f"{folder.database.name}*"))
    if not any(file.stat().st_size for file in files):
        return None
    place = dated(folder, "replaced-")
    place.mkdir(mode=0o700, parents=True)
    _copy_keys(folder, DataFolder(place))
    for file in files:
        file.rename(place / file.name)
    return place


def _copy(source: DataFolder, target: DataFolder) -> None:
    target.database.touch(mode=0o600)
    with closing(sqlite3.connect(source.database)) as live, closing(sqlite3.connect(target.database)) as copy:
        live.backup(copy)
        [verdict] = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError("the database is damaged")
        copy.execute("PRAGMA journal_mode=DELETE")  # One file, which can be read from a read-only disk.
    _copy_keys(source, target)


def _copy_keys(source: DataFolder, target: DataFolder) -> None:
    for key in (source.path / name for name in _KEYS):
        if key.exists():
            shutil.copy(key, target.path)


@contextmanager
def _draft_in(parent: Path) -> Iterator[DataFolder]:
    parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=parent))
    try:
        yield DataFolder(draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _naming_faults(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise ImproperlyConfigured(f"{failure}: {getattr(error, 'strerror', None) or error}.") from error
