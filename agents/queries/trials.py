"""What the gate would answer under rules that have not been saved. Nothing runs, and grants are left out."""

from dataclasses import replace

from agents.core.errors import Refusal
from agents.core.teams import Rules
from agents.models import Team, preferences
from agents.permissions.gate import Command, Editing, Operation, Reading, Verdict, decide
from agents.queries.folders import folder_in, team_checkout, worktrees_dir
from agents.queries.gate import policy_of
from agents.workspace.folder import Folder


def try_call(rules: Rules, tool: str, subject: str, team: Team | None = None) -> Verdict:
    """The rules stand in for the team's own. With no team they are the server's, tried on a new team."""
    if team:
        stand_in = Team(permissions=rules, settings=team.root.settings)
        policy, folder = policy_of(stand_in), folder_in(team, team_checkout(team))
    else:
        stand_in = Team(workspace=str(worktrees_dir() / "empty"), settings=preferences().team_defaults)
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
    return Reading(folder.resolve(subject))
