"""What the layers below `agents.tools` may know about a tool. The catalog fills the registry at start-up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

MCP_PREFIX = "mcp__"

# What a tool works on: it reads the working folder, may change it, uses our tables, the web or an MCP server.
Access = Literal["reads", "edits", "team", "web", "mcp"]
FieldKind = Literal["line", "text", "number", "flag", "json"]


@dataclass(frozen=True, kw_only=True)
class ToolFacts:
    """The part of a tool's definition that pages, actions and queries read."""

    name: str
    access: Access
    label: tuple[str, str]  # A verb, and the argument that follows it: ("Read", "path").
    icon: str
    wants_to: str  # Completes a card's headline: "read a file".
    fields: Mapping[str, tuple[str, FieldKind]]  # Each argument's label and input on the Edit form.

    def parse(self, arguments: Any) -> Any:
        """Checks a call's arguments against the tool's schema, if we hold one."""
        return arguments


REGISTRY: dict[str, ToolFacts] = {}


def facts_of(tool: str) -> ToolFacts | None:
    """Gives None for another program's tool. All MCP tools share one entry, since their list changes at run time."""
    return REGISTRY.get(MCP_PREFIX if tool.startswith(MCP_PREFIX) else tool)


def tool_names(*access: Access) -> list[str]:
    return [name for name, tool in REGISTRY.items() if tool.access in access]
