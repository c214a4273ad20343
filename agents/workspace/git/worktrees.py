"""A worktree's life: made, removed and restored, on a branch that the person is free to use or delete.

Every operation is safe to repeat after a crash, because a folder at a worktree's path is always whole: it is filled
and emptied under a scratch name, and renamed in one step. Callers hold their team's lock.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from agents.core.errors import Conflict, InvalidArgument, NotFound, Refusal, Unavailable
from agents.core.text import digest
from agents.workspace.disk import delete_folder, open_folders
from agents.workspace.files import write_bytes
from agents.workspace.git import branches, kept, own_git, recording, submodules, upgrade
from agents.workspace.git.checkouts import find_checkout
from agents.workspace.git.left_out import Sieve, is_installed
from agents.workspace.git.recording import Recorded
from agents.workspace.git.runs import Git
from agents.workspace.git.staging import spare_index, stage
from agents.workspace.git.worktree import Worktree, record_of

_SCRATCH = ".swarmweb-scratch"
_DESCRIPTION = "worktree.json"


@dataclass(frozen=True)
class Removed:
    """`dropped` are uncommitted files that there was no room to keep."""

    recorded: Recorded = field(default_factory=Recorded)
    dropped: list[str] = field(default_factory=list)


@contextmanager
def _refusing_system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Cannot change the worktree: {error}. Check the data folder's space and rights.") from None


def find_repository(folder: Path) -> Path | None:
    """The top of the checkout that holds `folder`, or None for a plain folder."""
    git = find_checkout(folder)
    return git.folder if git else None


@_refusing_system_errors()
def create(
    workspace: Path,
    path: Path,
    branch: str,
    *,
    base: str | None = None,
    base_is_snapshot: bool = False,
    include_uncommitted: bool = False,
    secrets: tuple[str, ...] = (),
) -> Worktree:
    """Check a new branch out at `path`. If its name is taken, the branch gets a number. A failure leaves nothing."""
    checkout, path = find_checkout(workspace), path.resolve()
    if checkout is None:
        raise InvalidArgument(f"{workspace} is not in a git repository. Set isolation to none to work in place.")
    branches.require_name(checkout, branch)
    if earlier := _recover(path, branch):
        return earlier
    start = _starting_commit(checkout, base)
    snapshot = _snapshot(checkout, start, path, Sieve(secrets=secrets)) if include_uncommitted else None
    worktree = Worktree(
        checkout=checkout.folder,
        repository_dir=checkout.common_dir(),
        path=path,
        branch=branches.free_name(checkout, branch),
        base=snapshot or start,
        subfolder=_subfolder(checkout, workspace, snapshot or start),
        snapshot=start if base_is_snapshot else snapshot,
    )
    try:
        _start_branch(worktree, worktree.base)
    except (Refusal, OSError):
        delete_folder(worktree.record)
        raise
    try:
        restore(worktree)
    except Refusal as fault:
        discard(worktree)
        raise Unavailable(f"The files of {checkout.folder} cannot be checked out. {fault.message}") from None
    return worktree


@_refusing_system_errors()
def counted_from(worktree: Worktree, bases: list[str], update: str | None) -> Worktree:
    """The worktree with its work counted from the last of `bases`, for one that takes up earlier work."""
    worktree = worktree.model_copy(update={"base": bases[-1], "former_bases": tuple(bases[:-1]), "update": update})
    _describe(worktree)
    return worktree


@_refusing_system_errors()
def restore(worktree: Worktree) -> None:
    """Make the folder fit for work: check the branch out if it is gone, and mend what a crash or a command left."""
    if not worktree.path.is_dir():
        _check_out(worktree)
    elif not worktree.is_recorded:
        _describe(worktree)
        upgrade.take_over(worktree)
    else:
        recording.mend(worktree)


@_refusing_system_errors()
def on_a_branch(worktree: Worktree) -> Worktree:
    """The worktree, on a branch that Swarmweb can move. Store what it returns.

    Commits that the person has added are taken up. If they have deleted the branch, checked it out, or changed it so
    that the files cannot follow, work goes on in a new one.
    """
    git = worktree.repository
    if (described := _description(worktree.path)) and described.branch != worktree.branch:
        worktree = _on_branch_of(worktree, described)  # A crash came before the new branch was stored.
    on_branch = git.find_commit(worktree.ref)
    if worktree.path.is_dir():
        if not worktree.is_recorded and not on_branch:
            branches.make(git, worktree.branch, on_branch := worktree.base)
        restore(worktree)
    tip = worktree.find_tip()
    if on_branch and not branches.is_checked_out(worktree):
        with suppress(Conflict):
            if tip != on_branch:
                recording.catch_up(worktree, on_branch)
            return worktree
    if tip is None or not git.find_commit(tip):
        tip = _starting_commit(worktree.persons_git(), None)
        worktree = _starting_again(worktree, tip)
    worktree = worktree.model_copy(update={"branch": branches.free_name(git, worktree.branch)})
    _start_branch(worktree, tip)
    if worktree.is_recorded:
        worktree.note_tip(tip)
        files = worktree.git()
        files.run("read-tree", "--reset", tip)
        if not own_git.visited_commit(worktree, tip):
            own_git.follow(worktree, files, tip)
    return worktree


@_refusing_system_errors()
def fork(worktree: Worktree, path: Path) -> Worktree:
    """The worktree of a copied data folder: at `path`, with any files that are there, on a branch of its own."""
    copy = worktree.model_copy(update={"path": path})
    if (described := _description(path)) and described.path == path:  # A crash came before it was stored.
        return _on_branch_of(copy, described)
    tip = copy.find_tip()
    if tip is None:  # The person has deleted the branch. The copy starts one when it works, under another name.
        return copy.model_copy(update={"branch": f"{copy.branch}-{digest(str(path))[:6]}"})
    copy = copy.model_copy(update={"branch": branches.free_name(copy.repository, copy.branch)})
    _start_branch(copy, tip)
    return copy


@_refusing_system_errors()
def drop_installs(worktree: Worktree) -> None:
    """Delete the untracked packages and caches of a folder that was copied or moved, since they record its old path."""
    for name in worktree.git().names("ls-files", "-z", "--others", "--directory"):
        for parent, folders, _ in os.walk(worktree.path / name) if name.endswith("/") else ():
            if is_installed(Path(parent)):
                folders.clear()
                delete_folder(Path(parent))


def moved_to(worktree: Worktree, workspace: Path) -> Worktree:
    """The worktree, with its repository at a new place. `workspace` is the team's folder there."""
    checkout = find_checkout(workspace)
    if checkout is None or not checkout.find_commit(worktree.base):
        raise InvalidArgument(f"{workspace} is not this team's repository: it lacks the commit {worktree.base[:7]}.")
    if workspace != checkout.folder / worktree.subfolder:
        raise InvalidArgument(f"The team's folder in that repository is {checkout.folder / worktree.subfolder}.")
    moved = worktree.model_copy(update={"checkout": checkout.folder, "repository_dir": checkout.common_dir()})
    if moved.is_recorded and not checkout.find_commit(moved.tip()):
        raise InvalidArgument(f"{workspace} lacks the team's commits. Fetch {worktree.branch} into it first.")
    return moved


@_refusing_system_errors()
def borrow_again(worktree: Worktree) -> None:
    """Have the members' git borrow from the repository's present place."""
    if worktree.is_recorded:
        _describe(worktree)
        recording.commit_shared_work(worktree)
        submodules.fill(worktree, worktree.git())
        own_git.follow(worktree, worktree.git(), worktree.tip())


@_refusing_system_errors()
def remove(worktree: Worktree) -> Removed:
    """Commit what is in the folder, keep its other files for a while, and delete it. The branch stays."""
    if not worktree.path.is_dir():
        _delete(worktree)
        return Removed()
    open_folders(worktree.path)
    if not worktree.is_recorded or recording.has_uncommitted_work(worktree):
        worktree = on_a_branch(worktree)
    recorded, git = recording.commit_what_is_left(worktree), worktree.git()
    left_out = recorded.left_out + submodules.changed(worktree, git)
    committed = set(git.names("ls-files", "-z")) - {one.path for one in left_out}
    dropped = kept.keep_files(worktree, committed | set(submodules.unedited_files(worktree, git)), left_out)
    for place in own_git.with_other_work(worktree):
        kept.keep_folder(worktree, place, "members-git")
    _delete(worktree)
    return Removed(recorded, dropped)


@_refusing_system_errors()
def remove_anyway(worktree: Worktree) -> None:
    """`remove`. If the files cannot be committed, as when the repository is gone, they are all kept for a while."""
    try:
        remove(worktree)
    except Refusal:
        if worktree.path.is_dir():
            kept.keep_files(worktree, (), [])
        _delete(worktree)


@_refusing_system_errors()
def discard(worktree: Worktree) -> None:
    """Take back a worktree that nobody has used. Its branch goes too, unless there is work on it."""
    _delete(worktree)
    worktree.repository.attempt("update-ref", "-d", worktree.ref, worktree.base)


@_refusing_system_errors()
def remove_orphan(path: Path) -> None:
    """Remove a worktree that no team knows. A folder that is not one of ours is refused, and stays."""
    path = path.parent.resolve() / path.name
    if path.name.endswith(_SCRATCH):
        with _scratch_lock(path, fcntl.LOCK_EX):
            delete_folder(path)
    elif worktree := _description(path) or upgrade.describe(path):
        remove_anyway(worktree if worktree.path == path else fork(worktree, path))
    elif path.is_dir() and not any(path.iterdir()):
        path.rmdir()
    elif path.exists():
        raise Unavailable(f"{path} belongs to no repository, so its files cannot be committed. Move or delete it.")
    else:
        delete_folder(record_of(path))


def _recover(path: Path, branch: str) -> Worktree | None:
    """The worktree that an earlier attempt made at `path`. Anything less is cleared away, with its work kept."""
    earlier = _description(path)
    if earlier and path.is_dir() and earlier.branch.startswith(branch):
        restore(earlier)
        return earlier
    if earlier and not path.is_dir():
        discard(earlier)
    remove_orphan(path)
    return None


def _starting_commit(checkout: Git, base: str | None) -> str:
    if start := checkout.require_commit(base) if base else checkout.find_commit("HEAD"):
        return start
    if checkout.attempt("rev-parse", "--quiet", "--verify", "HEAD").returncode == 0:
        raise Unavailable(f"The repository at {checkout.folder} is damaged: its last commit is missing. Run git fsck.")
    raise InvalidArgument(f"{checkout.folder} has no commits yet. Make one, or set isolation to none to work in place.")


def _starting_again(worktree: Worktree, start: str) -> Worktree:
    history = {"snapshot": None, "former_bases": (), "update": None, "already_had": None}
    return worktree.model_copy(update={"base": start, "first_start": worktree.start, **history})


def _on_branch_of(worktree: Worktree, described: Worktree) -> Worktree:
    return worktree.model_copy(update={"branch": described.branch})


def _snapshot(checkout: Git, start: str, path: Path, sieve: Sieve) -> str | None:
    """A commit, on no branch, of the person's uncommitted work, if they have any."""
    if start != checkout.find_commit("HEAD"):
        raise InvalidArgument("Uncommitted work belongs to the branch that is checked out. Leave out the base, or it.")
    data_dir = next((parent.parent for parent in path.parents if parent.name == "worktrees"), path)
    inside = [place for place in (data_dir, path.parent) if checkout.folder in place.parents]
    with spare_index(checkout.with_settings({"core.splitIndex": "false"})) as spare:
        spare.run("read-tree", "--reset", start)  # so that a secret file that they have staged counts as new
        tree = stage(spare, skip=[place.relative_to(checkout.folder).as_posix() for place in inside], sieve=sieve).tree
    if tree == checkout.tree(start):
        return None
    return checkout.commit_tree(tree, [start], "Start from the checkout's uncommitted work")


def _subfolder(checkout: Git, workspace: Path, start: str) -> str:
    if workspace.resolve() == checkout.folder:
        return ""
    subfolder = workspace.resolve().relative_to(checkout.folder).as_posix()
    if any(workspace.iterdir()) and not checkout.run("ls-tree", "-d", start, "--", subfolder):
        raise NotFound(f"Nothing in {subfolder} is committed. Commit it, or include uncommitted work.")
    return subfolder


def _start_branch(worktree: Worktree, commit: str) -> None:
    """The record comes first, so that a repeat after a crash knows the branch for its own."""
    _describe(worktree)
    branches.make(worktree.repository, worktree.branch, commit)


def write_files(git: Git, persons: Git, commit: str) -> None:
    """Writes a commit's files to `git`'s folder: those that the person's checkout has, if that is sparse."""
    if is_sparse := persons.line("config", "--type=bool", "--default=false", "core.sparseCheckout") == "true":
        git = replace(git, git_dir=persons.git_dir)  # which has the patterns
    git.with_settings({"core.sparseCheckout": str(is_sparse)}).run("read-tree", "--reset", "-u", commit)


def _check_out(worktree: Worktree) -> None:
    tip, scratch, persons = worktree.tip(), _scratch(worktree.path), worktree.persons_git()
    with _scratch_lock(scratch, fcntl.LOCK_SH):
        delete_folder(scratch)
        scratch.mkdir()
        _describe(worktree)
        for stale in (*worktree.record.glob("index*"), worktree.record / "move" / "commits"):
            stale.unlink(missing_ok=True)
        git = replace(worktree.git(), folder=scratch)
        write_files(git, persons, tip)
        (scratch / worktree.subfolder).mkdir(parents=True, exist_ok=True)
        submodules.fill(worktree, git)
        own_git.follow(worktree, git, tip)
        if kept.has_files(worktree):
            unfinished = {one.path for one in kept.left_out_of(worktree)}
            kept.bring_back(worktree, scratch, set(git.names("ls-files", "-z")) - unfinished)
        worktree.note_tip(tip)
        scratch.rename(worktree.path)
    kept.forget_files(worktree)


def _delete(worktree: Worktree) -> None:
    scratch = _scratch(worktree.path)
    delete_folder(scratch)
    if worktree.path.is_dir():
        worktree.path.rename(scratch)
    delete_folder(worktree.record)
    delete_folder(scratch)


def _describe(worktree: Worktree) -> None:
    worktree.record.mkdir(parents=True, exist_ok=True)
    write_bytes(worktree.record, _DESCRIPTION, worktree.model_dump_json().encode())


def _description(path: Path) -> Worktree | None:
    description = record_of(path) / _DESCRIPTION
    return Worktree.model_validate_json(description.read_bytes()) if description.exists() else None


def _scratch(path: Path) -> Path:
    return path.with_name(f".{path.name}{_SCRATCH}")


@contextmanager
def _scratch_lock(scratch: Path, kind: int) -> Iterator[None]:
    """Shared while a scratch folder is filled, so that the search for orphans does not take it for abandoned."""
    scratch.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(scratch.parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)
