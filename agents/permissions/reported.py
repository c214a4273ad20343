"""Reads the calls that another program reports. Their paths may be on another machine, so they are only text."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.tools.registry import MCP_PREFIX
from agents.core.tools.reported import EDITING_TOOLS, FETCHING_TOOLS, READING_TOOLS, SEARCH_TOOLS, command_in, path_key
from agents.permissions.gate import Command, Editing, Fetching, McpCall, Operation, OtherTool, Reading
from agents.permissions.hosts import read_url, site_of

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
# Stands for a folder that was not named, so that no full path lies in it.
_UNNAMED = "/(working folder)"
# Claude Code keeps its worktrees inside the project, and applies the project's rules from the top of each.
_WORKTREE = re.compile(r"(?P<project>.*)[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")


def top_of(folder: str) -> str:
    """The worktree of Claude Code's that holds the folder, or else the folder itself."""
    found = _WORKTREE.match(folder)
    return found[0] if found else folder


@dataclass(frozen=True)
class Place:
    """Rules are written from `root`. The agent stands in `cwd`, which a `cd` can move."""

    root: str
    cwd: str

    def resolve(self, path: str) -> str:
        located = self.locate(path)
        if posixpath.isabs(located):
            raise Forbidden(f"{path} leads outside the working folder.")
        return located

    def locate(self, path: str) -> str:
        """From the root or from the top of one of its project's worktrees, or in full if it is outside."""
        root = self._full(self.root or self.cwd or _UNNAMED)
        own, found = _WORKTREE.fullmatch(root), _WORKTREE.match(self._from_cwd(path))
        is_in_project = found and found["project"] == (own["project"] if own else root)
        return self._seen_from(found[0] if found and is_in_project else root, path)

    def aliases(self, *paths: str) -> tuple[str, ...]:
        """Every way to read the paths, so that changing folder shakes off no deny rule."""
        tops = [found[0] for path in paths if (found := _WORKTREE.match(self._from_cwd(path)))]
        folders = [folder for folder in (self.root, self.cwd, *tops) if folder]
        return tuple(self._seen_from(folder, path) for path in paths for folder in folders)

    def _from_cwd(self, path: str) -> str:
        return self._full(path, self._full(self.cwd or self.root or _UNNAMED))

    def _seen_from(self, folder: str, path: str) -> str:
        full = self._from_cwd(path)
        relative = posixpath.relpath(full, self._full(folder or _UNNAMED))
        return full if relative.partition("/")[0] == ".." else relative

    def _full(self, path: str, start: str = "/") -> str:
        if _ON_WINDOWS.match(self.root or self.cwd):
            path = re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].upper()}:", path.replace("\\", "/"))
        return posixpath.normpath(posixpath.join("/" if path.startswith("~") else start, path))


def operation_of(tool: str, arguments: dict[str, Any], place: Place) -> Operation:
    key = path_key(arguments)
    if (command := command_in(tool, arguments)) is not None:
        return Command(command)
    if tool in SEARCH_TOOLS:
        return _search(tool, arguments, arguments[key] if key else ".", place)
    if key and tool in (*EDITING_TOOLS, *READING_TOOLS):
        kind = Editing if tool in EDITING_TOOLS else Reading
        return kind(place.locate(arguments[key]), place.aliases(arguments[key]))
    if tool in FETCHING_TOOLS and isinstance(url := arguments.get("url"), str):
        with suppress(InvalidArgument):
            return Fetching(site_of(read_url(url)), from_here=False)
    return McpCall(tool) if tool.startswith(MCP_PREFIX) else OtherTool(tool)


def is_risky(tool: str, operation: Operation) -> bool:
    """Whether rules cover it, or would if they could read it: PowerShell, or an edit that names no file."""
    return not isinstance(operation, OtherTool) or tool in ("Bash", "PowerShell", *EDITING_TOOLS)


def _search(tool: str, arguments: dict[str, Any], path: str, place: Place) -> Reading:
    """Which files it will meet cannot be known here, so rules are tried on its folder and on its pattern for names."""
    names = arguments.get("pattern" if tool.lower() == "glob" else "glob")
    inside = posixpath.join(path, names if isinstance(names, str) else "*")
    return Reading(place.locate(path), place.aliases(path, inside))
