"""Checks on a person's input that need more than a schema."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from django.conf import settings

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.teams import Rules, TeamSettings
from agents.core.text import headline, storable
from agents.mcp.tools import TEAM_ROOM, size
from agents.models import McpServer, preferences
from agents.permissions.rules import parse_rule
from agents.queries.external import chosen_backend
from agents.queries.folders import sandboxed, worktrees_dir
from agents.workspace.installs.kinds import is_folder


def require_valid_rules(rules: Rules) -> None:
    for name, texts in rules:
        for text in texts:
            try:
                parse_rule(text)
            except InvalidArgument as fault:
                raise InvalidArgument(fault.message, field=f"permissions.{name}") from None


def require_valid_settings(team_settings: TeamSettings, *, as_defaults: bool = False) -> None:
    for typed in team_settings.readable_folders:
        if typed not in preferences().team_defaults.readable_folders:
            _require_showable(typed, () if as_defaults else settings.WORKSPACE_ROOTS)
    if team_settings.mode == "sandboxed" and not sandboxed():
        raise InvalidArgument("sandboxed needs bubblewrap, which does not work on this machine.", field="settings.mode")
    if team_settings.backend:
        chosen_backend(team_settings.backend, field="settings.backend")
    if team_settings.mcp_servers:
        _require_usable_servers(team_settings.mcp_servers)
    for name in team_settings.secret_files:
        path = PurePosixPath(name)
        is_plain = str(path) == storable(name) == name and path.parts and not path.is_absolute()
        if not is_plain or {"..", ".git"} & {part.lower() for part in path.parts}:
            raise InvalidArgument(
                f"{headline(name)!r} is not a file's path from the top of the checkout, such as api/.env.",
                field="settings.secret_files",
            )


def require_secret_files_inside(workspace: str, names: list[str]) -> None:
    """Refuses a link that leads out of the checkout, or out of the folder if it is in none."""
    if not (workspace and names):
        return
    folder = Path(workspace)
    top = next((place for place in (folder, *folder.parents) if os.path.lexists(place / ".git")), folder)
    for name in names:
        real = Path(os.path.realpath(top / name))
        if not real.is_relative_to(top) or real.is_relative_to(worktrees_dir().parent):
            raise InvalidArgument(
                f"{headline(name)!r} leads outside the project in {top}.", field="settings.secret_files"
            )
        if is_folder(real):
            raise InvalidArgument(f"{headline(name)!r} is a folder. Name each file.", field="settings.secret_files")


def _require_showable(typed: str, roots: Sequence[Path]) -> None:
    """Only an administrator, in the defaults, can add a folder outside the `roots` that confine workspaces."""
    path, field = Path(os.path.realpath(storable(typed))), "settings.readable_folders"
    if not typed.startswith("/"):
        raise InvalidArgument(f"{headline(typed)} is not a full path. Give one that starts with a slash.", field=field)
    if roots and not any(path.is_relative_to(Path(root).resolve()) for root in roots):
        raise Forbidden(
            f"each must be inside {' or '.join(map(str, roots))} (SWARMWEB_WORKSPACE_ROOTS), "
            "or be in the team defaults, which an administrator sets.",
            field=field,
        )
    if path.is_relative_to(worktrees_dir().parent):
        raise Forbidden(f"{path} is in Swarmweb's own data folder, which commands never see.", field=field)
    if str(path) in ("/", "/tmp", "/var", "/var/tmp") or path.parts[1] in ("dev", "proc", "run"):
        raise Forbidden(f"{path} would show other programs' sockets or devices. Name a narrower folder.", field=field)
    if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
        raise InvalidArgument(f"there is no folder at {headline(typed)} on the server.", field=field)
    if path != Path(typed):
        raise InvalidArgument(f"{typed} leads to {path}. Give that path, since a link can be changed.", field=field)


def _require_usable_servers(names: list[str]) -> None:
    servers = {server.name: server for server in McpServer.objects.defer("config")}
    if unknown := [name for name in names if name not in servers]:
        known = f"The servers are: {', '.join(servers)}." if servers else "An administrator adds them in Settings."
        raise InvalidArgument(
            f"there is no MCP server named {headline(unknown[0])!r}. {known}", field="settings.mcp_servers"
        )
    if (total := sum(size(tool) for name in set(names) for tool in servers[name].tools)) > TEAM_ROOM:
        raise InvalidArgument(
            f"their tools take {total:,} characters of every prompt, and {TEAM_ROOM:,} is the "
            "most. Choose fewer servers, or have an administrator narrow one with includeTools.",
            field="settings.mcp_servers",
        )


def checked_workspace(typed: str) -> Path:
    """The folder's real path."""
    try:
        given = Path(storable(typed).strip()).expanduser()
        path = given.resolve()
        exists = path.is_dir()
    except (OSError, RuntimeError) as error:
        raise InvalidArgument(str(error), field="workspace") from None
    if not given.is_absolute():
        raise InvalidArgument(
            f"{given} is a relative path. Give the folder's full path on the server.", field="workspace"
        )
    roots = [Path(root).resolve() for root in settings.WORKSPACE_ROOTS]
    if roots and not any(path.is_relative_to(root) for root in roots):
        raise Forbidden(
            f"it must be inside {' or '.join(map(str, roots))} (SWARMWEB_WORKSPACE_ROOTS).", field="workspace"
        )
    if not exists:
        raise InvalidArgument(f"there is no folder at {given} on the server.", field="workspace")
    if path.is_relative_to(worktrees_dir().parent):
        raise Forbidden("it is inside Swarmweb's own data folder. Choose your project's folder.", field="workspace")
    return path
