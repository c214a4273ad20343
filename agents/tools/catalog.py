"""Every tool by name, and those that a member is offered."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agents.core.errors import NotFound
from agents.core.role_limits import Limits
from agents.core.text import digest
from agents.core.tools.registry import REGISTRY, facts_of
from agents.llm.messages import Json
from agents.models import Member
from agents.queries.mcp import NO_TOOLS, Toolbox, toolbox_of
from agents.tools import board, checking, mcp, memory, messaging, processes, shell, spawning, steering, web, workspace
from agents.tools.tool import Requirement, TeamTool, Tool
from agents.tools.workspace import WorkspaceTool


@dataclass(frozen=True)
class Offer:
    """The tool definitions that a model is sent."""

    definitions: list[Json]
    digest: str
    as_json: str


def fill() -> None:
    """Registers each tool that these modules define. Models are offered the tools in this order."""
    REGISTRY.clear()
    for module in (workspace, shell, processes, web, checking, board, messaging, spawning, memory, steering, mcp):
        for tool in vars(module).values():
            if isinstance(tool, Tool):
                _register(tool)
    _offer.cache_clear()


def _register(tool: Tool) -> None:
    if REGISTRY.setdefault(tool.name, tool) is not tool:
        raise TypeError(f"Two tools are named {tool.name}.")
    # A call's fingerprint holds its schema's name, so a decision on one such tool would cover the other.
    schemas = [one.schema.__name__ for one in REGISTRY.values() if isinstance(one, WorkspaceTool)]
    if len(set(schemas)) < len(schemas):
        raise TypeError(f"{tool.name} needs a schema of its own.")


def find(member: Member, name: str) -> Tool:
    if isinstance(tool := facts_of(name), Tool):
        return tool
    names = ", ".join(one["name"] for one in tools_for(member).definitions)
    raise NotFound(f"There is no tool named {name!r}. Yours are: {names}.")


def team_tool(name: str) -> TeamTool[Any] | None:
    return tool if isinstance(tool := facts_of(name), TeamTool) else None


def tools_for(member: Member) -> Offer:
    """A conversation's tools cannot change, so phase and authority are checked at each call and not here."""
    role, root = member.definition, member.team.root
    has: dict[Requirement, bool] = {
        "spawning": member.is_lead or bool(role.may_spawn),
        "managing": member.is_lead or (bool(role.may_spawn) and not role.edits),
        "check": bool(root.check_command),
        "people": root.settings.human_input_mode != "NEVER",
    }
    lacks = frozenset(requirement for requirement, is_met in has.items() if not is_met)
    return _offer(role.edits, member.is_lead, toolbox_of(member.team), lacks, role.limits)


def offered(*, edits: bool, is_lead: bool) -> list[str]:
    """The names of our own tools that such a member can have."""
    return [definition["name"] for definition in _offer(edits, is_lead, NO_TOOLS, frozenset()).definitions]


@lru_cache(maxsize=256)
def _offer(
    edits: bool, is_lead: bool, toolbox: Toolbox, lacks: frozenset[Requirement], limits: Limits | None = None
) -> Offer:
    """The digest leaves `lacks` out, so that a change of a team's settings costs no member its conversation."""
    tools = [tool for tool in REGISTRY.values() if isinstance(tool, Tool)]
    every = [one for tool in tools for one in tool.definitions(edits=edits, is_lead=is_lead, toolbox=toolbox)]
    every = [one for one in every if not limits or limits.may_use(one["name"])]
    useless = {tool.name for tool in tools if isinstance(tool, TeamTool) and tool.requires in lacks}
    definitions = [one for one in every if one["name"] not in useless]
    return Offer(definitions, digest(every), json.dumps(definitions, separators=(",", ":")))
