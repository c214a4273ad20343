"""A member's working folder, and the edge of what its file tools may touch."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.secret_files import is_secret
from agents.core.secrets import Secrets
from agents.core.text import storable
from agents.workspace.git.checkouts import find_checkout_in_place
from agents.workspace.git.runs import Git
from agents.workspace.git.worktree import Worktree
from agents.workspace.shell.scratch import caches_dir, name_for, teams_dir

# What rules and cards call a member's temporary folder.
TMP = "$TMPDIR"


@dataclass(frozen=True)
class Folder:
    """`root` is the working folder. With no `worktree` the team works in place, in a checkout or a plain folder."""

    root: Path
    data_dir: Path
    worktree: Worktree | None = None
    user: str = "none/none"  # Whose temporary files these are: a root team's id, a slash, and a member's.
    shelf: Path | None = None  # Where the earlier version of a replaced file is kept, if no worktree keeps it.
    own_caches: Path | None = None  # In place of those that the workspace's commands share.
    find_secrets: Callable[[bool], Secrets] = field(default=lambda thorough: Secrets(), compare=False, kw_only=True)

    @property
    def top(self) -> Path:
        """The real path of all that is the team's: its worktree, or the folder in which it works in place."""
        return (self.worktree.path if self.worktree else self.root).resolve()

    @property
    def scratch(self) -> Path:
        """It holds the member's /tmp, and the folders that last for one command."""
        return teams_dir(self.data_dir) / self.user

    @property
    def tmp(self) -> Path:
        return self.scratch / "tmp"

    @property
    def caches(self) -> Path:
        workspace = self.worktree.checkout / self.worktree.subfolder if self.worktree else self.root
        return self.own_caches or caches_dir(self.data_dir) / name_for(workspace)

    def in_tmp(self, path: str, *, may_be_missing: bool = False) -> "tuple[Folder, str] | None":
        """The member's /tmp as a folder, and the resolved path in it, if `path` names something that is there."""
        places = (_under(f"{name}/", path) for name in (self.tmp, "/tmp", TMP))
        place = next(filter(None, places), None)
        if place is None or storable(path) != path or not (may_be_missing or os.path.lexists(f"{self.tmp}/{place}")):
            return None
        if self.tmp.is_symlink() or (path.startswith("/tmp") and _under(self._real_root, os.path.realpath(path))):
            return None  # The working folder may itself be in /tmp.
        tmp = Folder(self.tmp, self.data_dir, find_secrets=self.find_secrets)
        return tmp, tmp.resolve(place.lstrip("/"))

    def resolve(self, path: str) -> str:
        """Where `path` really leads, relative to the root. Forbidden if that is outside, or in the data folder."""
        if storable(path) != path:
            raise InvalidArgument("The path holds a character that no file name can. Check the path.")
        target = os.path.realpath(self._real_root + path if path[:1] != "/" else path)
        place = _under(self._real_root, target)
        if place is None:
            hint = " In /tmp, you can only read what your commands have put there." if _under("/tmp/", path) else ""
            raise Forbidden(f"{path} leads outside your working folder. Use a path inside it.{hint}")
        # Letter case is ignored, as it is by macOS.
        if any(_under(f"{hidden}/".lower(), place.lower()) or hidden == "." for hidden in self.off_limits()):
            raise Forbidden(f"{path} is in Swarmweb's data folder, which agents cannot use.")
        return place

    def secrets(self, path: str = ".") -> Secrets:
        """What is hidden in all that comes out of this folder. A secret file at `path` counts, however new it is."""
        return self.find_secrets(is_secret(path))

    def off_limits(self) -> list[str]:
        """The data folder, as a relative path, if it lies inside the root."""
        place = _under(self._real_root, _real_data_dir(self.data_dir))
        return [place] if place else []

    @cached_property
    def _real_root(self) -> str:
        return os.path.realpath(self.root).removesuffix("/") + "/"

    def repository(self) -> Git | None:
        """Git at the top of the worktree or checkout, or None in a plain folder."""
        return self.worktree.git() if self.worktree else find_checkout_in_place(self.root)

    def path_in(self, git: Git, path: str = ".") -> str:
        """A resolved path as the repository names it."""
        return (self.root.resolve() / path).relative_to(git.folder).as_posix()


def _under(folder: str, path: str) -> str | None:
    """The path from a folder that ends in a slash. Every call asks this, and pathlib takes ten times as long."""
    return path[len(folder) :] or "." if f"{path}/".startswith(folder) else None


_real_data_dir = cache(os.path.realpath)
