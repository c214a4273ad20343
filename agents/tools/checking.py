"""The tool with which a member has the team's check run."""

from agents.actions import checks
from agents.core.tools.orchestration import NoArguments
from agents.models import Member, ToolCall
from agents.tools.tool import tool


@tool(NoArguments, requires="check")
def run_check(member: Member, arguments: NoArguments, call: ToolCall) -> None:
    checks.run_for(member, call)
