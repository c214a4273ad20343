"""A member's working folder, and the edge of what its file tools may touch."""

import os
from dataclasses import dataclass
from pathlib import Path

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.text import storable
from agents.workspace.checkouts import find_checkout_in_place
from agents.workspace.git import Git
from agents.workspace.worktrees import Worktree


@dataclass(frozen=True)
class Folder:
    """`root` is the working folder. With no `worktree` the team works in place, in a checkout or a plain folder."""

    root: Path
    data_dir: Path
    worktree: Worktree | None = None

    def resolve(self, path: str) -> str:
        """Where `path` really leads, relative to the root. Forbidden if that is outside, or in the data folder."""
        if storable(path) != path:
            raise InvalidArgument("The path holds a character that no file name can. Check the path.")
        root = self.root.resolve()
        target = Path(os.path.realpath(root / path))
        if not target.is_relative_to(root):
            raise Forbidden(f"{path} leads outside your working folder. Use a path inside it.")
        # Letter case is ignored, as it is by macOS.
        if any(Path(str(target).lower()).is_relative_to(str(root / place).lower()) for place in self.off_limits()):
            raise Forbidden(f"{path} is in Swarmweb's data folder, which agents cannot use.")
        return target.relative_to(root).as_posix()

    def off_limits(self) -> list[str]:
        """The data folder, as a relative path, if it lies inside the root."""
        root, data_dir = self.root.resolve(), self.data_dir.resolve()
        return [data_dir.relative_to(root).as_posix()] if data_dir.is_relative_to(root) else []

    def repository(self) -> Git | None:
        """Git at the top of the worktree or checkout, or None in a plain folder."""
        return self.worktree.git if self.worktree else find_checkout_in_place(self.root)

    def path_in(self, git: Git, path: str = ".") -> str:
        """A resolved path as the repository names it."""
        return (self.root.resolve() / path).relative_to(git.folder).as_posix()
