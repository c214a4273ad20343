"""Every tool by name, and those that a member is offered."""

from agents.core.schema import Schema
from agents.core.tools.workspace import EDIT_TOOLS, READ_TOOLS
from agents.tools import board, memory, messaging, spawning, steering

TEAM_TOOLS = {tool.name: tool for module in (board, messaging, spawning, memory, steering) for tool in module.TOOLS}


def offered(*, edits: bool, is_lead: bool) -> dict[str, type[Schema]]:
    """Phase and authority change while a conversation's tools cannot, so those are checked at each call."""
    team_tools = {name: tool.schema for name, tool in TEAM_TOOLS.items() if is_lead or not tool.lead_only}
    return {**READ_TOOLS, **(EDIT_TOOLS if edits else {}), **team_tools}
