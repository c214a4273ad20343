"""The git_diff and git_log tools."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from agents.core.errors import Unavailable
from agents.core.text import clip, counted, headline
from agents.core.tools.workspace import GitDiff, GitLog
from agents.workspace.folder import Folder
from agents.workspace.git.diffs import FileChange, diffs_between, files_changed
from agents.workspace.git.recording import present
from agents.workspace.git.runs import Git, is_under
from agents.workspace.git.staging import Staged, stage, without_trace
from agents.workspace.searching import Readable, withheld

MAX_DIFF = 60_000
MAX_NAMES = 2000
MAX_COMMITS = 500
MAX_COUNTED = 500

_THEIR_WORK = "[The team has changed nothing yet. This is the person's uncommitted work, which it began with.]\n"


def git_diff(folder: Folder, args: GitDiff, readable: Readable) -> str:
    repository, path = _repository(folder), folder.resolve(args.path)
    here, place, worktree = folder.path_in(repository), folder.path_in(repository, path), folder.worktree
    scope = [*([] if here == "." else [f"--relative={here}/"]), "--", place]
    with _files_now(folder, repository, place) as (git, staged):
        base, heading = _base(folder, git, args.base), ""
        if worktree and worktree.snapshot and not args.base and git.tree(worktree.snapshot) == staged.tree:
            base, heading = f"{worktree.snapshot}^", _THEIR_WORK
        changes = files_changed(git, base, staged.tree, *scope)
        paths = [change.path for change in changes]
        allowed = {name for name in paths if name == path or readable(name)}
        if args.stat:
            page = _counts([change for change in changes if change.path in allowed])
        else:
            with closing(diffs_between(git, base, staged.tree, *scope)) as diffs:
                page = _page([name for name in paths if name in allowed], _of(allowed, paths, diffs))
    left_out = ", ".join(str(one) for one in staged.left_out if is_under(one.path, [place]))
    notes = withheld([name for name in paths if name not in allowed])
    notes += f"\n[Not counted as changes: {clip(left_out, MAX_NAMES)}]" if left_out else ""
    return (heading + page if page else "" if paths else "No changes.") + notes


def git_log(folder: Folder, args: GitLog) -> str:
    git = _repository(folder)
    place, head = folder.path_in(git, folder.resolve(args.path)), _head(folder, git)
    if head is None:
        return "No commits."
    limit = min(args.limit, MAX_COMMITS)
    options = ("-z", f"--max-count={limit + 1}", "--format=%h %as %an: %s", "--no-color", "--encoding=UTF-8")
    entries = git.names("log", *options, head, "--", *([] if place == "." else [place]))
    lines = [headline(entry, MAX_NAMES) for entry in entries]
    if len(lines) > limit:
        advice = "Raise limit, or use" if limit < MAX_COMMITS else "Use"
        lines[-1] = f"[There are older commits. {advice} path to see those of one file.]"
    return "\n".join(lines) or "No commits."


def _counts(changes: list[FileChange]) -> str:
    """Each file with its added and removed lines, and then their sums."""
    if not changes:
        return ""
    lines = [
        f"{one.path} | {'binary' if one.binary else f'+{one.added} -{one.removed}'}"
        + ("" if one.status == "changed" else f" ({one.status})")
        for one in changes[:MAX_COUNTED]
    ]
    if len(changes) > MAX_COUNTED:
        lines.append(f"[{len(changes) - MAX_COUNTED:,} more. Use path to see them.]")
    added, removed = sum(one.added for one in changes), sum(one.removed for one in changes)
    return "\n".join([*lines, f"{counted(len(changes), 'file')} changed, +{added} -{removed}"])


def _of(allowed: set[str], paths: list[str], diffs: Iterator[str | None]) -> Iterator[str]:
    for name, diff in zip(paths, diffs, strict=False):
        if name in allowed:
            yield f"[The diff of {name} is too large to show.]\n" if diff is None else clip(diff, MAX_DIFF)


def _page(paths: list[str], diffs: Iterator[str]) -> str:
    """The first diff, and as many more as there is room for."""
    page = ""
    for shown, diff in enumerate(diffs):
        if page and len(page) + len(diff) > MAX_DIFF:
            rest = paths[shown:]
            names = clip(", ".join(rest), MAX_NAMES)
            return f"{page}[No room for {counted(len(rest), 'file')}. Use path to see: {names}]"
        page += diff
    return page


@contextmanager
def _files_now(folder: Folder, repository: Git, place: str) -> Iterator[tuple[Git, Staged]]:
    if folder.worktree:
        with present(folder.worktree) as now:
            yield now.git, Staged(now.tree, now.left_out)
    else:
        with without_trace(repository) as git:
            yield git, stage(git, [place], [folder.path_in(git, name) for name in folder.off_limits()])


def _head(folder: Folder, git: Git) -> str | None:
    return folder.worktree.tip() if folder.worktree else git.find_commit("HEAD")


def _base(folder: Folder, git: Git, base: str | None) -> str:
    if base and folder.worktree:
        return git.require_commit(re.sub(r"^(HEAD|@)(?=$|[~^])", folder.worktree.tip(), base))
    if base:
        return git.require_commit(base)
    if folder.worktree:
        return folder.worktree.base
    return _head(folder, git) or git.line("hash-object", "-t", "tree", "--stdin")


def _repository(folder: Folder) -> Git:
    if git := folder.repository():
        return git
    raise Unavailable("The working folder is not in a git repository. Use glob, grep and read_file instead.")
