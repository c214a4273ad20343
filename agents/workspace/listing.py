"""Lists the files under one path of a working folder, less what git ignores, unless it ignores all of them.

A submodule or a nested repository is listed as a plain folder is, from a blank repository. Its own `.git` may have been
written by a command, so git never opens it.
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.workspace.files import UNFINISHED
from agents.workspace.folder import Folder
from agents.workspace.git.runs import Git, is_under

_SUBMODULE = " 160000 "


@dataclass
class Listing:
    """The files under `place` in one repository, by the names that its `git` gives them.

    `unindexed` are the untracked files, and the tracked ones for which git does not look at the disk, as in a sparse
    checkout. A name in `indexed` may have been deleted since.
    """

    git: Git
    place: str
    indexed: list[str] = field(default_factory=list)
    unindexed: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    is_ignored: bool = False  # Such as an installed package, which a search reaches only by naming it.

    def __len__(self) -> int:
        return len(self.indexed) + len(self.unindexed)

    @property
    def names(self) -> list[str]:
        return self.indexed + self.unindexed


@contextmanager
def listings(folder: Folder, start: str) -> Iterator[list[Listing]]:
    """Gives one listing for each repository that has files under `start`. Their `git` works inside the block."""
    skip = [str(folder.root.resolve() / place) for place in folder.off_limits()]
    with TemporaryDirectory() as scratch:

        @cache
        def blank() -> Path:
            Git(Path(scratch)).run("init", "--quiet", "--bare", "--template=")
            return Path(scratch)

        git = folder.repository() or Git(folder.root.resolve(), blank())
        yield list(_with_inner_repositories(git, folder.path_in(git, start), blank, skip))


def paths_in(folder: Folder, listing: Listing, names: Iterable[str]) -> list[str]:
    """Spells names of a listing from the working folder, and drops those in the data folder."""
    root, top = f"{folder.root.resolve()}/", f"{listing.git.folder}/"
    paths = list(names) if root == top else [(top + name).removeprefix(root) for name in names]
    skip = folder.off_limits()
    return [path for path in paths if not is_under(path, skip)] if skip else paths


def on_disk(top: Path, names: Iterable[str]) -> list[str]:
    """Keeps the names that exist, and that no link leads to. A folder that is missing is looked up only once."""
    is_real = cache(lambda parent: _is_real_folder(top / parent))
    return [name for name in names if is_real(name.rpartition("/")[0]) and os.path.lexists(f"{top}/{name}")]


def _with_inner_repositories(git: Git, place: str, blank: Callable[[], Path], skip: list[str]) -> Iterator[Listing]:
    if not on_disk(git.folder, [place]):
        return
    listing = _list(git, place)
    yield listing
    inner = {name: "." for name in listing.repositories if is_under(name, [place])}
    if not listing and not inner:
        inner = {name: posixpath.relpath(place, name) for name in _repositories_around(git, place)}
    if not listing and not inner and place != ".":
        listing = _list(git, place, ignored_too=True)
        yield listing
        inner = {name: "." for name in listing.repositories if is_under(name, [place])}
    for name, inner_place in inner.items():
        if _is_real_folder(git.folder / name) and not is_under(str(git.folder / name), skip):
            yield from _with_inner_repositories(Git(git.folder / name, blank()), inner_place, blank, skip)


def _repositories_around(git: Git, place: str) -> list[str]:
    """Git lists nothing for a path inside a submodule, so the folders above it are asked for until one answers."""
    parent = place
    while parent != ".":
        parent = posixpath.dirname(parent) or "."
        listing = _list(git, parent)
        if listing or listing.repositories:
            return [name for name in listing.repositories if is_under(place, [name])]
    return []


def _list(git: Git, place: str, *, ignored_too: bool = False) -> Listing:
    listing, unwatched = Listing(git, place, is_ignored=ignored_too), list[str]()
    options = ["-z", "-v", "--stage", "--others", f"--exclude=*{UNFINISHED}"]
    options += [] if ignored_too else ["--exclude-standard"]
    for entry in git.names("ls-files", *options, "--", place):
        if entry[0] == "?":
            (listing.repositories if entry[-1] == "/" else listing.unindexed).append(entry[2:].removesuffix("/"))
            continue
        state, _, name = entry.partition("\t")
        if _SUBMODULE in state:
            listing.repositories.append(name)
        else:
            (listing.indexed if state[0] == "H" else unwatched).append(name)
    listing.unindexed += on_disk(git.folder, dict.fromkeys(unwatched))
    return listing


def _is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == str(path)  # noqa: PTH112 (it never raises)
