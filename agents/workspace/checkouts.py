"""Finding the git repository that a folder belongs to."""

import os
from dataclasses import replace
from pathlib import Path

from agents.core.errors import Unavailable
from agents.workspace.git import Git, complaint, split_names


def find_checkout(folder: Path) -> Git | None:
    """Git for the checkout that holds `folder`. A folder that its checkout ignores is a plain folder."""
    folder = folder.resolve()
    top = next((place for place in (folder, *folder.parents) if os.path.lexists(place / ".git")), None)
    if top is None or not folder.is_dir():
        return None
    search = Git(top, variables={"GIT_CEILING_DIRECTORIES": str(top.parent)})
    found = search.attempt("rev-parse", "--absolute-git-dir")
    if b"not a git repository" in found.stderr:
        return None
    if found.returncode:
        raise Unavailable(f"git cannot open the repository at {top}: {complaint(found)}")
    git = Git(top, Path(os.fsdecode(found.stdout).removesuffix("\n")))
    return None if folder != top and _ignores(git, folder) else git


def find_checkout_in_place(folder: Path) -> Git | None:
    """The same where agents write, for reading only: a command may have made this `.git`, so it is not trusted."""
    try:
        git = find_checkout(folder)
    except Unavailable:
        return None
    if git is None or not _is_own(git):
        return None
    filters = git.attempt("config", "-z", "--name-only", "--get-regexp", r"^filter\.").stdout
    users_filters = Git(git.folder).attempt("config", "--global", "-z", "--name-only", "--list").stdout
    listed, trusted = split_names(filters), split_names(users_filters)
    disabled = {key: "" for key in listed if listed.count(key) > trusted.count(key)}
    return replace(git, settings=disabled).with_variables(GIT_ALLOW_PROTOCOL="none")


def linked_git_dir(folder: Path) -> Path | None:
    """The git folder that a worktree's `.git` file names, if that one names the worktree in turn."""
    try:
        git_dir = _pointer(folder / ".git")
        return git_dir if _pointer(git_dir / "gitdir") == folder.resolve() / ".git" else None
    except (OSError, ValueError):
        return None


def _pointer(file: Path) -> Path:
    if not file.is_file():
        raise FileNotFoundError(file)
    return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir: ").removesuffix("\n")).resolve()


def _is_own(git: Git) -> bool:
    """False when `.git` only points at the history of some other folder."""
    common = git.common_dir()
    if common == git.folder / ".git":
        return True
    if (linked := linked_git_dir(git.folder)) and linked.parent == common / "worktrees":
        return True
    submodule_folder = git.attempt("config", "--file", str(common / "config"), "core.worktree").stdout
    return (common / os.fsdecode(submodule_folder).removesuffix("\n")).resolve() == git.folder


def _ignores(git: Git, folder: Path) -> bool:
    # check-ignore takes no pathspec magic, not even "literal".
    plain = git.with_variables(GIT_LITERAL_PATHSPECS="0")
    return plain.attempt("check-ignore", "--quiet", "--", str(folder)).returncode == 0
