"""Where a read tool's path leads: into the working folder, the member's /tmp, or the rest of the repository."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from agents.core.errors import Forbidden
from agents.workspace.folder import TMP, Folder


@dataclass(frozen=True)
class Place:
    """`path` is resolved in `folder`. `spell` names a path in that folder as the member would."""

    folder: Folder
    path: str
    spell: Callable[[str], str] = str
    is_beside: bool = False  # It is in the repository, and outside the working folder.

    @property
    def name(self) -> str:
        return self.spell(self.path)

    def names_for_rules(self, path: str) -> tuple[str, ...]:
        """A rule cannot hold `..`, so it names a file beside the working folder from the top of the repository."""
        return (self.spell(path), path) if self.is_beside else (self.spell(path),)


def locate(folder: Folder, path: str) -> Place:
    if found := folder.in_tmp(path):
        return Place(*found, spell=lambda inner: f"{TMP}/{inner}".removesuffix("/."))
    try:
        return Place(folder, folder.resolve(path))
    except Forbidden:
        root, top = folder.root.resolve(), _top_of(folder)
        target = Path(os.path.realpath(root / path))
        if target.is_relative_to(root) or not target.is_relative_to(top):
            raise
    whole = replace(folder, root=top)
    return Place(whole, whole.resolve(str(target)), lambda inner: os.path.relpath(top / inner, root), is_beside=True)


def _top_of(folder: Folder) -> Path:
    """A repository that holds the home folder is no monorepo."""
    git = folder.repository()
    return git.folder.resolve() if git and not Path.home().is_relative_to(git.folder) else folder.root.resolve()
