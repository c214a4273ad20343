"""What is stored of a worktree, and the git that Swarmweb itself uses on it.

Three git folders have a part in one. The person's repository holds its commits and its branch, and nothing more.
Swarmweb's *record* holds an index, and says which commit the files stand on. Members have git folders of their own
(`own_git`), which Swarmweb writes to and never runs git in.
"""

import os
import posixpath
from pathlib import Path

from pydantic import BaseModel, Field

from agents.core.errors import Unavailable
from agents.workspace.files import write_bytes
from agents.workspace.git.checkouts import find_checkout
from agents.workspace.git.runs import Git

_OWN_INDEX = {
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "core.sparseCheckout": "false",
    "index.sparse": "false",
}
# These load nothing from the folder that they start in, and expect it to be the one with the files.
_KNOWN_FILTERS = ("filter.lfs.", "filter.git-crypt")


class RepositoryGone(Unavailable):
    """The person's repository is no longer where it was."""


class Start(BaseModel, frozen=True):
    """The commit at which a worktree began. A snapshot is one that holds the person's uncommitted work."""

    commit: str
    is_snapshot: bool


class Worktree(BaseModel, frozen=True):
    checkout: Path
    repository_dir: Path  # The git folder that the checkout shares with any others of its repository.
    path: Path
    branch: str
    base: str  # The person's side of things. What differs from this commit is the team's work.
    subfolder: str
    snapshot: str | None = None  # The commit that holds the person's uncommitted work.
    first_start: Start | None = None  # Kept if its branch was deleted, and it had to begin at another commit.
    former_bases: tuple[str, ...] = ()  # Those that updates have replaced, oldest first.
    update: str | None = None  # The commit that brought `base` in, unless the branch began there.
    already_had: tuple[str, str] | None = None  # A commit of the person's, and one of ours that added nothing to it.
    included: tuple[str, ...] = ()  # Paths that would be left out of commits, and that a person has let in.
    secrets: tuple[str, ...] = Field((), exclude=True, repr=False)  # Values to keep out of commits. Never stored.
    secret_files: tuple[str, ...] = Field((), exclude=True)  # Those that a person gave the team, whatever their names.

    @property
    def folder(self) -> Path:
        return self.path / self.subfolder

    @property
    def start(self) -> Start:
        commit = (*self.former_bases, self.base)[0]
        return self.first_start or Start(commit=commit, is_snapshot=commit == self.snapshot)

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def record(self) -> Path:
        return record_of(self.path)

    @property
    def is_recorded(self) -> bool:
        """Whether its folder is there, with Swarmweb's record of it."""
        return self.path.is_dir() and (self.record / "tip").exists()

    @property
    def repository(self) -> Git:
        """Git for branches and commits, which needs neither the worktree's folder nor the checkout's."""
        if not self.repository_dir.is_dir():
            raise self._gone()
        return Git(self.repository_dir, self.repository_dir)

    def from_folder(self, path: str) -> str:
        """Turns a path from the repository's top into one from the working folder, as tools name it."""
        return posixpath.relpath(f"/{path}", f"/{self.subfolder}")

    def persons_git(self) -> Git:
        if git := find_checkout(self.checkout):
            return git
        raise self._gone()

    def git(self) -> Git:
        """Git on the worktree's files. Its HEAD is the person's, so use `tip` in place of that."""
        return git_on_files(self.repository, self.checkout, self.path, self.record / "index")

    def find_tip(self) -> str | None:
        """The commit that the files stand on. None if the folder is gone and the person has deleted the branch."""
        if not self.is_recorded:
            return self.repository.find_commit(self.ref)
        present, *coming = (self.record / "tip").read_text().split()
        return coming[0] if coming and coming[0] == self.repository.find_commit(self.ref) else present

    def tip(self) -> str:
        if tip := self.find_tip():
            return tip
        raise Unavailable(f"The branch {self.branch} has been deleted. The team starts a new one when it next works.")

    def move_branch(self, old: str, new: str) -> None:
        """The record first names both commits, so that after a crash the branch says which of them holds."""
        if self.is_recorded:
            self.note_tip(old, new)
        self.repository.run("update-ref", "-m", "Swarmweb", self.ref, new, old)
        if self.is_recorded:
            self.note_tip(new)

    def note_tip(self, *commits: str) -> None:
        write_bytes(self.record, "tip", os.fsencode(" ".join(commits)))

    def _gone(self) -> RepositoryGone:
        return RepositoryGone(
            f"The repository at {self.checkout} is gone. Put it back, or give its new place in the Changes tab."
        )


def record_of(path: Path) -> Path:
    return path.parent.with_name("worktree-records") / path.name


def git_on_files(repository: Git, checkout: Path, folder: Path, index: Path) -> Git:
    """Git that reads and writes `folder` under the repository's configuration, with an index of its own.

    The person's filters start in their checkout, so that `./clean.sh` or `python -m tool` never loads an agent's file.
    LFS looks only in the repository's own store, and leaves a pointer for what is missing there.
    """
    assert repository.git_dir
    filters = {
        key: f'cd "$SWARMWEB_CHECKOUT" && {command}'
        for key, command in repository.configuration(r"^filter\..*\.(clean|smudge|process)$").items()
        if command and not key.startswith(_KNOWN_FILTERS)
    }
    no_downloads = {"lfs.url": repository.git_dir.as_uri(), "lfs.skipDownloadErrors": "true"}
    variables = {"GIT_INDEX_FILE": str(index), "SWARMWEB_CHECKOUT": str(checkout)}
    return Git(folder, repository.git_dir, _OWN_INDEX | no_downloads | filters, variables)
