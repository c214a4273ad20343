"""The tools of MCP servers. One definition stands for them all, and each server's stored listing gives the rest."""

from dataclasses import dataclass
from typing import Any

from agents.actions.authority import require_alive
from agents.core.errors import Forbidden, NotFound
from agents.core.text import digest, headline
from agents.core.tools.registry import MCP_PREFIX
from agents.formats.mcp_servers import ServerConfig
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.mcp import tools as listed
from agents.models import McpServer, Member, ToolCall
from agents.permissions.gate import McpCall
from agents.queries.attempts import Attempt
from agents.queries.mcp import Toolbox, suits, toolbox_of
from agents.tools.tool import GatedTool, Output
from agents.workspace.folder import Folder


@dataclass(frozen=True)
class Target:
    """Where a call goes. `tool` is the server's own name for it, and `owner` the root team whose session is used."""

    server: str
    config: ServerConfig
    tool: str
    owner: int


class McpTool(GatedTool[Target]):
    uses_folder = False

    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        return [listed.definition(tool) for _, tool in toolbox.tools.values() if suits(tool, edits=edits)]

    def require_usable(self, member: Member, name: str) -> None:
        """A server's claim that its tool only reads can withhold the tool, but never gets a call past the gate."""
        _, found = _find(member, name)
        require_alive(member.team)
        if not suits(found, edits=member.definition.edits):
            raise Forbidden(
                f"As {member.role} you cannot use {name}, which changes things. Ask a teammate who can edit."
            )
        if member.plan_required and not found["read_only"]:
            raise Forbidden(
                f"You cannot use {name} until your plan is approved, since it may change things. "
                "Send the plan with send_message, type plan_approval_request, and end your turn."
            )

    def attempt(self, folder: Folder, name: str, arguments: Any) -> Attempt:
        return Attempt(McpCall(name), str, digest([name, arguments]), is_confined=False)

    def context(self, call: ToolCall, folder: Folder) -> Target:
        """Reads the server under the lock, so that a server that replaces this one never receives the call."""
        name, tool = _find(call.member, call.tool)
        if not (server := McpServer.objects.filter(name=name).defer("tools").first()):
            raise NotFound(f"The MCP server {name} has been removed, so the call was not sent.")
        return Target(name, ServerConfig.model_validate(server.config), tool["tool"], call.root_team_id)

    def carry_out(self, lease: Lease, call: ToolCall, context: Target) -> Output:
        from agents.mcp import client  # slow to import

        server, config, tool = context.server, context.config, context.tool
        given = client.call_tool(server, config, tool, call.arguments, owner=context.owner, abort=lease.abort)
        return Output(given.text, pictures=given.pictures)


def _find(member: Member, tool: str) -> tuple[str, listed.Tool]:
    tools = toolbox_of(member.team).tools
    if tool not in tools:
        others = f"The team's MCP tools are: {headline(', '.join(tools), 2_000)}." if tools else "The team has none."
        raise NotFound(f"There is no MCP tool named {headline(tool)!r}. {others}")
    return tools[tool]


mcp_tools = McpTool(
    name=MCP_PREFIX, access="mcp", label=("", ""), icon="tool", wants_to="use an MCP tool", fields={}, repeatable=False
)
