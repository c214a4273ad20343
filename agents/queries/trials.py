"""What the gate would answer under rules that have not been saved. Nothing runs, and grants are left out."""

from dataclasses import replace

from agents.core.errors import InvalidArgument, Refusal
from agents.core.teams import Rules
from agents.core.tools.registry import MCP_PREFIX
from agents.models import Team, preferences
from agents.permissions.gate import Command, Editing, Fetching, McpCall, Operation, Reading, Verdict, decide
from agents.permissions.hosts import read_url, site_of
from agents.permissions.reported import Place
from agents.queries.attempts import reported_attempt
from agents.queries.folders import folder_in, team_checkout
from agents.queries.gate import judge_by_rules, policy_of
from agents.workspace.folder import Folder


def try_call(rules: Rules, tool: str, subject: str, team: Team | None = None) -> Verdict:
    """The rules stand in for the team's own. With no team they are the server's, tried on a new team."""
    if team and not team.kind.runs_here:
        place = Place(team.workspace, team.workspace)
        tool = _mcp_name(subject.strip()) if tool == "MCP" else tool
        attempt = reported_attempt(tool, {"command": subject, "file_path": subject, "url": subject}, place)
        return judge_by_rules(Team(permissions=rules, settings=team.settings), attempt)
    if team:
        stand_in = Team(permissions=rules, settings=team.root.settings, repository_rules=team.root.repository_rules)
        policy, folder = policy_of(stand_in), folder_in(team, team_checkout(team))
    else:
        stand_in = Team(settings=preferences().team_defaults)
        policy, folder = replace(policy_of(stand_in), **dict(rules)), folder_in(stand_in, None)
    try:
        return decide(policy, _operation(folder, tool, subject), folder.resolve)
    except Refusal as refusal:
        return Verdict(outcome="deny", reason=refusal.message)


def _operation(folder: Folder, tool: str, subject: str) -> Operation:
    match tool:
        case "Bash":
            return Command(subject)
        case "Edit":
            return Editing(folder.resolve(subject))
        case "WebFetch":
            return Fetching(site_of(read_url(subject)))
        case "MCP":
            return McpCall(_mcp_name(subject.strip()))
    return Reading(folder.resolve(subject))


def _mcp_name(typed: str) -> str:
    server, _, tool = typed.removeprefix(MCP_PREFIX).partition("__")
    if not (server and tool):
        raise InvalidArgument("No tool has this name. Write it as mcp__SERVER__TOOL.")
    return f"{MCP_PREFIX}{server}__{tool}"
