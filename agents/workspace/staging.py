"""Turning a folder's files into a git tree.

`git add` will not do: it records a nested repository as a bare pointer, which loses its files, and it runs git in
there under whatever configuration a command left behind.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.workspace.checkouts import find_checkout_in_place
from agents.workspace.files import UNFINISHED
from agents.workspace.git import Git, is_under, join_names

_SUBMODULE = "160000"


def stage(git: Git, only: Sequence[str] = (".",), skip: Sequence[str] = ()) -> str:
    """Bring the index up to date with the files under `only`, less those under `skip`, and give its tree."""

    def update(names: list[str], *options: str) -> None:
        if chosen := [name for name in names if is_under(name, only) and not is_under(name, skip)]:
            git.run("update-index", *options, "-z", "--stdin", stdin=join_names(chosen))

    changed = ("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
    update(git.names(*changed, "--diff-filter=D"), "--force-remove")
    update(git.names(*changed) + untracked(git, skip), "--add", "--remove", "--replace")
    return git.line("write-tree")


def untracked(git: Git, skip: Sequence[str] = ()) -> list[str]:
    """The files that git neither tracks nor ignores, those of nested repositories included."""
    names = []
    for name in git.names("ls-files", "-z", "--others", "--exclude-standard", f"--exclude=*{UNFINISHED}"):
        if not is_under(name, skip):
            names += [name + inner for inner in unignored(git.folder / name)] if name.endswith("/") else [name]
    return names


def unignored(folder: Path, skip: Sequence[str] = ()) -> list[str]:
    """The files of any folder, repository or not, that its `.gitignore` files let through."""
    with TemporaryDirectory() as blank:
        Git(Path(blank)).run("init", "--quiet", "--bare", "--template=")
        return untracked(Git(folder, Path(blank)), skip)


def unsaved_submodules(git: Git) -> list[str]:
    """The submodules with work that exists only in this folder. No commit of the outer repository can hold it."""
    entries = (entry.split("\t", 1) for entry in git.names("ls-files", "-z", "--stage"))
    return [name for mode, name in entries if mode.startswith(_SUBMODULE) and _holds_work(git.folder / name)]


def _holds_work(submodule: Path) -> bool:
    git = find_checkout_in_place(submodule) if (submodule / ".git").exists() else None
    if git is None:
        return submodule.is_dir() and any(submodule.iterdir())
    unpushed = git.run("rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags")
    return bool(unpushed or git.run("status", "--porcelain", "-uall", "--ignore-submodules=dirty"))


@contextmanager
def spare_index(git: Git) -> Iterator[Git]:
    """Git on a copy of the index, so that staging leaves the real one alone."""
    index = git.folder / git.line("rev-parse", "--git-path", "index")
    with TemporaryDirectory() as scratch:
        if index.is_file():
            shutil.copy2(index, scratch)  # Git compares the index's time with the files', so the time is copied too.
        yield git.with_variables(GIT_INDEX_FILE=f"{scratch}/index")


@contextmanager
def without_trace(git: Git) -> Iterator[Git]:
    """Git whose staging leaves nothing in the repository, not even objects."""
    objects = git.common_dir() / "objects"
    with spare_index(git) as spare, TemporaryDirectory() as scratch:
        Path(scratch, "info").mkdir()
        Path(scratch, "info", "alternates").write_bytes(bytes(objects))
        yield spare.with_variables(GIT_OBJECT_DIRECTORY=scratch)
