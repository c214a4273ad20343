"""Differences and commits, as git reports them."""

import os
import re
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from agents.core.errors import Unavailable
from agents.core.text import storable
from agents.workspace.git import Git, complaint

PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class FileChange(BaseModel, frozen=True):
    path: str
    added: int
    removed: int
    diff: str
    authors: list[str] = []


class Commit(BaseModel, frozen=True):
    sha: str
    author: str
    subject: str
    paths: list[str]


def diff_contents(path: str, before: bytes | None, after: bytes) -> str:
    """A unified diff of one file, which is new if there is no `before`."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "before").write_bytes(before or b"")
        Path(scratch, "after").write_bytes(after)
        git = Git(Path(scratch)).with_variables(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
        compared = git.attempt("diff", "--no-index", "--text", *PLAIN_DIFF, "before", "after")
    if compared.returncode not in (0, 1):
        raise Unavailable(f"git diff failed: {complaint(compared)}")
    _, marker, hunks = _text(compared.stdout).partition("\n@@")
    name = path if path.isprintable() else repr(path)
    return f"--- {os.devnull if before is None else f'a/{name}'}\n+++ b/{name}{marker}{hunks}"


def diff_trees(git: Git, old: str, new: str, path: str = ".", relative_to: str = ".") -> list[FileChange]:
    """What differs under `path`, with names relative to a folder of the repository."""
    relative = [] if relative_to == "." else [f"--relative={relative_to}/"]
    compare = ("diff-tree", "-r", *PLAIN_DIFF, *relative)
    counts = [entry.split("\t", 2) for entry in git.names(*compare, "-z", "--numstat", old, new, "--", path)]
    sections = re.split(r"(?m)^(?=diff --git )", _text(git.run(*compare, "--patch", old, new, "--", path)))[1:]
    # A file that became a link has two sections under the same heading.
    diffs = ["".join(group) for _, group in groupby(sections, key=lambda section: section.partition("\n")[0])]
    return [
        FileChange(path=storable(name), added=_count(added), removed=_count(removed), diff=diff)
        for (added, removed, name), diff in zip(counts, diffs, strict=True)
    ]


def commits_between(git: Git, old: str, new: str) -> list[Commit]:
    """The commits that `new` has and `old` lacks, newest first, without merges."""
    commits: list[Commit] = []
    options = ("-z", "--no-merges", "--name-only", "--encoding=UTF-8", "--format=/%H%n%an%n%s", *PLAIN_DIFF)
    for entry in map(storable, git.names("log", *options, f"{old}..{new}", "--")):
        if entry.startswith("/"):  # No path in a repository does.
            sha, author, subject = entry[1:].split("\n", 2)
            commits.append(Commit(sha=sha, author=author, subject=subject, paths=[]))
        else:
            commits[-1].paths.append(entry if commits[-1].paths else entry.removeprefix("\n"))
    return commits


def _count(lines: str) -> int:
    return 0 if lines == "-" else int(lines)  # A binary file has no lines.


def _text(output: bytes) -> str:
    return storable(output.decode(errors="replace")).replace("\r\n", "\n")
