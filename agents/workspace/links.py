"""Lending a checkout's installed packages to a worktree."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from agents.workspace.git import Git

PROGRAM_FOLDERS = {".venv": "bin", "node_modules": ".bin"}

# Tools write to these as they run, so each worktree keeps its own.
_NOT_LINKED = {".gitignore", ".cache", ".tmp", ".vite", ".vite-temp"}


def find_installed(checkout: Git, commit: str) -> list[str]:
    """The checkout's ignored `.venv` and `node_modules` folders whose projects are in `commit`."""
    ignored = checkout.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    committed = {".", *checkout.names("ls-tree", "-z", "-r", "-d", "--name-only", commit)}
    places = {place for name in map(PurePosixPath, ignored) for place in (name, name.parent)}
    return sorted(
        str(place)
        for place in places
        if place.name in PROGRAM_FOLDERS
        and str(place.parent) in committed
        and str(place) not in committed
        and (checkout.folder / place).is_dir()
    )


def link(installed: Path, place: Path) -> None:
    """Make `place` a real folder of links to what is in `installed`.

    With one link to the whole, the pattern `.venv/` would not ignore it and `rm -r .venv/` would empty the user's.
    """
    is_free = place.parent.is_dir() and place.resolve() == place and not place.exists()
    if is_free and installed.is_dir():
        _mirror(installed.resolve(), place)
        (place / ".gitignore").write_text("*\n")


def editable_sources(venv: Path) -> Iterator[Path]:
    """The folders from which a virtual environment imports its editable installs."""
    for file in sorted(venv.glob("lib/python*/site-packages/*.pth")):
        lines = file.read_text(errors="replace").splitlines()
        yield from (Path(line).resolve() for line in lines if line.startswith("/"))
    for file in sorted(venv.glob("lib/python*/site-packages/*.dist-info/direct_url.json")):
        origin = json.loads(file.read_bytes())
        if origin.get("dir_info", {}).get("editable"):
            yield Path(unquote(urlsplit(origin["url"]).path)).resolve()


def _mirror(installed: Path, place: Path) -> None:
    place.mkdir()
    for entry in installed.iterdir():
        if entry.name in _NOT_LINKED:
            continue
        if entry.is_symlink():
            # An npm workspace's relative link, once copied, leads to the worktree's own code.
            (place / entry.name).symlink_to(entry.readlink())
        elif entry.name.startswith("@") and entry.is_dir():
            _mirror(entry, place / entry.name)
        else:
            (place / entry.name).symlink_to(entry)
