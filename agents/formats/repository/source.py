"""The one way in which the readers open a repository's files, with the bounds and checks that they all need."""

import json
import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from agents.core.errors import Forbidden, InvalidArgument, Refusal
from agents.core.secret_files import is_secret
from agents.core.teams import Rules
from agents.core.text import fold, headline, storable
from agents.formats.documents import MAX_BYTES
from agents.formats.repository.found import Cause, LeftOut

MOST_ENTRIES = 200_000
MOST_FOLDERS_DEEP = 12
MOST_FILES_OF_A_KIND = 200
MOST_LEFT_OUT = 200
MOST_READS = 2_000
MOST_BYTES_IN_ALL = 20_000_000

_NOT_SEARCHED = {".git", ".claude", ".agents", "node_modules", "site-packages", "__pycache__", ".cache", ".tox", ".nox"}
_FOR_AGENTS = re.compile(r"(\.\./)+(AGENTS\.md|CLAUDE(\.local)?\.md|\.roomodes|\.(claude|agents)(/.*)?)")
_MARKS_OF_AN_INSTALL = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}


def is_withheld(ruling: str, is_indirect: bool) -> bool:
    """Nobody is asked about these reads, so the `Read` rules must allow a file that an import or a link leads to.

    One that is found by its own name was written for agents, so only a deny rule withholds it.
    """
    return ruling == "deny" or (is_indirect and ruling == "ask")


@dataclass(frozen=True, kw_only=True)
class Place:
    """A workspace, and what the readers need from the packages beside this one. All three paths are real ones."""

    workspace: Path
    top: Path  # of its repository, or the workspace itself
    data_dir: Path
    taken_roles: frozenset[str]
    read_bytes: Callable[[Path, str], bytes]  # It follows no link.
    hide_secrets: Callable[[str], str]
    looks_private: Callable[[str, bytes], bool]
    check_rule: Callable[[str], object]
    ruling_on_read: Callable[[Rules, str], Literal["allow", "ask", "deny"]]  # given the repository's own rules


@dataclass(frozen=True)
class Home:
    """A folder that may hold files for agents: the workspace, one above it in its repository, or a subfolder."""

    path: str = ""  # from the workspace, with a slash at its end
    prefix: str = ""  # For one above, the workspace's path from there, with a slash at its end.

    @property
    def subfolder(self) -> str:
        return "" if self.prefix else self.path.removesuffix("/")


class TooMuch(InvalidArgument):
    """A file is over one of the bounds."""


@dataclass
class Source:
    """One reading of a workspace. It gathers what is left out."""

    place: Place
    rules: Rules = field(default_factory=Rules)
    left_out: list[LeftOut] = field(default_factory=list)
    _entries_seen: int = 0
    _reads: int = 0
    _bytes_read: int = 0

    def leave_out(self, path: str, cause: Cause, message: str) -> None:
        if len(self.left_out) > MOST_LEFT_OUT:
            return
        if len(self.left_out) == MOST_LEFT_OUT:
            path, cause, message = ".", Cause.TOO_MUCH, "More was left out than can be listed."
        one = LeftOut(path=storable(path), cause=cause, message=headline(self.place.hide_secrets(message), 600))
        if one not in self.left_out:
            self.left_out.append(one)

    @contextmanager
    def reading(self, path: str, preface: str = "") -> Iterator[None]:
        """A refusal inside the block leaves out this file and no other."""
        try:
            yield
        except Refusal as refusal:
            causes = {TooMuch: Cause.TOO_MUCH, Forbidden: Cause.FORBIDDEN, InvalidArgument: Cause.INVALID}
            self.leave_out(path, causes.get(type(refusal), Cause.UNREADABLE), preface + refusal.message)

    def homes(self) -> list[Home]:
        """The repository's top first, and the workspace last."""
        parts = self.place.workspace.relative_to(self.place.top).parts
        return [
            Home("../" * (len(parts) - at), "".join(f"{one}/" for one in parts[at:])) for at in range(len(parts) + 1)
        ]

    def subfolders_with(self, names: set[str]) -> Iterator[Home]:
        """Finds the subfolders that hold one of the names, nearest first. Links and installs are passed by."""
        waiting = deque([""])
        while waiting:
            folder = waiting.popleft()
            entries = self._entries(folder)
            present = {entry.name for entry in entries}
            if folder and present & _MARKS_OF_AN_INSTALL:
                continue
            if folder and present & names:
                yield Home(folder)
            if self._entries_seen >= MOST_ENTRIES:
                message = f"The search of subfolders ended here, after {MOST_ENTRIES:,} files and folders."
                self.leave_out(folder or ".", Cause.TOO_MUCH, message)
                return
            if folder.count("/") < MOST_FOLDERS_DEEP:
                waiting += (f"{folder}{entry.name}/" for entry in entries if self._is_searched(entry))

    def _is_searched(self, entry: os.DirEntry[str]) -> bool:
        is_folder = entry.is_dir(follow_symlinks=False)
        return is_folder and entry.name not in _NOT_SEARCHED and entry.path != str(self.place.data_dir)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.place.workspace / folder) as scan:
                entries = list(islice(scan, MOST_ENTRIES))
        except OSError:
            return []
        self._entries_seen += len(entries)
        return sorted((entry for entry in entries if storable(entry.name) == entry.name), key=lambda one: one.name)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.place.workspace / path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.place.workspace / path)  # noqa: PTH113 (it never raises)

    def files_in(self, folder: str, is_wanted: Callable[[str], bool], depth: int) -> list[str]:
        """Lists the files with a wanted name, down to `depth` folders below this one."""
        found: list[str] = []
        waiting, seen = deque([(folder, 0)] if self.exists(folder) else []), set[str]()
        while waiting and len(found) <= MOST_FILES_OF_A_KIND:
            inside, level = waiting.popleft()
            with self.reading(inside):
                if (real := self.target(inside)) in seen:
                    continue
                seen.add(real)
                for entry in self._entries(inside):
                    if is_wanted(entry.name):
                        found.append(f"{inside}/{entry.name}")
                    elif level < depth and entry.name not in _NOT_SEARCHED and (entry.is_symlink() or entry.is_dir()):
                        waiting.append((f"{inside}/{entry.name}", level + 1))
        if len(found) > MOST_FILES_OF_A_KIND:
            self.leave_out(folder, Cause.TOO_MUCH, f"Only the first {MOST_FILES_OF_A_KIND} of its files are read.")
        return found[:MOST_FILES_OF_A_KIND]

    def real_path(self, path: str) -> str:
        return posixpath.relpath(os.path.realpath(self.place.workspace / path), self.place.workspace)

    def target(self, path: str, *, is_import: bool = False) -> str:
        """Where a path really leads. Only a file above the workspace may lead out of it, to another such file."""
        target = self.real_path(path)
        full = Path(os.path.normpath(self.place.workspace / target))
        is_above = path.startswith("../") and not is_import and _FOR_AGENTS.fullmatch(target)
        edge = self.place.top if is_above else self.place.workspace
        if not full.is_relative_to(edge):
            raise Forbidden("It leads outside the workspace.")
        if full.is_relative_to(self.place.data_dir) and not edge.is_relative_to(self.place.data_dir):
            raise Forbidden("It leads into Swarmweb's data folder.")
        if ".git" in fold(target).split("/"):
            raise Forbidden("It leads into git's own folder.")
        if is_secret(target) or (target != path and fold(target).endswith(".claude/settings.local.json")):
            raise Forbidden(f"{headline(target)} may hold secrets.")
        if storable(target) != target:
            raise InvalidArgument("It leads to a name that is not UTF-8.")
        return target

    def content(self, target: str) -> bytes:
        if self._reads >= MOST_READS or self._bytes_read >= MOST_BYTES_IN_ALL:
            raise TooMuch(f"No more than {MOST_READS:,} files and {MOST_BYTES_IN_ALL:,} bytes are read.")
        self._reads += 1
        from_top = os.path.relpath(self.place.workspace / target, self.place.top)
        content = self.place.read_bytes(self.place.top, from_top)
        self._bytes_read += len(content)
        if len(content) > MAX_BYTES:
            raise TooMuch(f"It is larger than {MAX_BYTES:,} bytes.")
        return content

    def text(self, path: str, *, is_import: bool = False) -> str:
        """The text of a file that a model may be shown, with its secrets hidden."""
        target = self.target(path, is_import=is_import)
        is_indirect = is_import or target != path
        rulings = {self.place.ruling_on_read(self.rules, one) for one in (path, target)}
        if any(is_withheld(ruling, is_indirect) for ruling in rulings):
            raise Forbidden(f"A rule {'denies' if 'deny' in rulings else 'asks before'} reading {headline(target)}.")
        content = self.content(target)
        if is_indirect and not fold(target).endswith(".md") and self.place.looks_private(target, content):
            raise Forbidden(f"{headline(target)} may hold secrets.")
        return self.place.hide_secrets(self._decoded(path, content))

    def _decoded(self, path: str, content: bytes) -> str:
        encoding = json.detect_encoding(content)
        text = content.decode(encoding, "replace")
        if "\0" in text:
            raise InvalidArgument("It is not text, since it holds NUL bytes. Save it as UTF-8.")
        if not encoding.startswith("utf-8"):
            self.leave_out(
                path, Cause.NOT_UTF8, f"It is not UTF-8, and was read as {encoding.upper()}. Save it as UTF-8."
            )
        elif text.count("\ufffd") > content.count("\ufffd".encode()):
            self.leave_out(path, Cause.NOT_UTF8, "It is not UTF-8, so some of its letters are lost. Save it as UTF-8.")
        return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
