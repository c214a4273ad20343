"""The MCP tools that a team's members have, from the stored listings."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from agents.mcp.tools import TEAM_ROOM, Tool, size
from agents.models import McpServer, Team


@dataclass(frozen=True, eq=False)
class Toolbox:
    """Each tool by its full name, with its server's name. The same listings give the same object."""

    tools: dict[str, tuple[str, Tool]]


NO_TOOLS = Toolbox({})


def toolbox_of(team: Team) -> Toolbox:
    """This is asked at every step, so it reads only when each server was listed."""
    if not (names := team.root.settings.mcp_servers):
        return NO_TOOLS
    return _toolbox(tuple(McpServer.objects.filter(name__in=names).values_list("name", "listed_at")))


@lru_cache(maxsize=64)
def _toolbox(listings: tuple[tuple[str, datetime | None], ...]) -> Toolbox:
    tools, room = {}, TEAM_ROOM
    for server in McpServer.objects.filter(name__in=[name for name, _ in listings]).defer("config"):
        for tool in offered_by(server):
            if (room := room - size(tool)) >= 0:  # a refresh can add more than there was room for
                tools[tool["name"]] = (server.name, tool)
    return Toolbox(tools)


def offered_by(server: McpServer) -> list[Tool]:
    return [tool for tool in server.tools if not tool["left_out"]]


def suits(tool: Tool, *, edits: bool) -> bool:
    """A role that cannot edit does not get a tool that says that it changes things."""
    return edits or tool["read_only"] is not False


def teams_by_server() -> dict[str, list[Team]]:
    teams: dict[str, list[Team]] = {}
    for team in Team.objects.filter(parent=None, deleted_at=None).only("name", "status", "settings", "ancestor"):
        for name in team.settings.mcp_servers:
            teams.setdefault(name, []).append(team)
    return teams
