from collections.abc import Sequence
from datetime import datetime

from django.db.models import Prefetch
from ninja import Query
from pydantic import Field

from agents.actions import controls, filing, teams
from agents.core.checks import CheckStatus
from agents.core.outcomes import Cause, OutcomeName, outcome_fields
from agents.core.overview import TeamFilter
from agents.core.phases import Phase
from agents.core.schema import Schema
from agents.core.states import FinishStatus, TeamStatus, Topology
from agents.core.teams import TeamSpec
from agents.core.tools.orchestration import SetTopology
from agents.core.tools.team import TeamCreate
from agents.demo.start import start_demo
from agents.drivers.process import tokens
from agents.models import Team
from agents.models.base import State
from agents.queries.inbox import needs_in
from agents.queries.overview import group_of, matching
from agents.queries.standing import team_standings
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.members import MemberOut, member_out, member_rows
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()

_EXAMPLE = {
    "name": "checkout-fix",
    "goal": "Fix rounding in cart totals",
    "workspace": "/srv/shop",
    "members": [{"name": "lead", "role": "coordinator"}, {"name": "coder", "role": "senior-engineer"}],
    "permissions": {"allow": ["Bash(pytest *)"], "deny": ["Bash(git push *)"]},
}
_OF_ITS_ROW = ("title", "ended_at", "merged_at", "files_changed", "lines_added", "lines_removed")
_WITH_AN_EXAMPLE = {"requestBody": {"content": {"application/json": {"example": _EXAMPLE}}}}


class CheckOut(Output):
    command: str
    status: CheckStatus = Field(description="For the team's present files.")
    commit: str | None = Field(description="That of the run which gives the status.")
    exit_code: int | None


class TeamOut(Output):
    name: str
    title: str = Field(description="Empty if it has been given none.")
    status: TeamStatus
    done: bool = Field(description="Everyone is idle and nothing is open.")
    stalled: bool = Field(description="Everyone is idle, but tasks are left.")
    outcome: OutcomeName | None = Field(description="How its work ended. Null while anything is at work or waits.")
    causes: list[Cause] = Field(description="Why it is incomplete.")
    check: CheckOut | None = Field(description="Null if it has none. A sub-team's work is checked with its root's.")
    finish_status: FinishStatus | None = Field(description="What the lead gave `swarm_finish`.")
    sentence: str = Field(description="What it is doing, or why it is not.")
    pending: int = Field(description="Permission requests and questions that wait for a person.")
    phase: Phase
    topology: Topology
    cost_usd: float = Field(description="With its sub-teams.")
    budget_usd: float | None = Field(description="Null for a sub-team, which shares its root's.")
    last_seq: int
    goal: str
    summary: str = Field(description="The lead's latest report, or a playbook's results.")
    workspace: str
    project: int | None = Field(description="The id of its root team's project.")
    branch: str = Field(description="Empty if it works in place.")
    parent: str | None
    demo: bool
    created_at: datetime
    ended_at: datetime | None = Field(description="When a root team's work last ended.")
    archived_at: datetime | None = Field(description="That of its root team.")
    merged_at: datetime | None = Field(description="Set while all of a root team's present work is merged.")
    files_changed: int = Field(description="In a root team's committed work. It follows a commit by about a second.")
    lines_added: int
    lines_removed: int
    members: list[MemberOut]


class NewTeam(TeamOut):
    tokens: dict[str, str] = Field(description="Of its external members, by name. They are never shown again.")


class NextPhase(Schema):
    phase: Phase | None = Field(None, description="Naming it keeps a repeated request from going a step further.")


class NewTitle(Schema):
    title: str = Field(description="At most 200 characters. An empty one removes it.")


def teams_out(chosen: Sequence[Team]) -> list[State]:
    """As they are now, in a fixed number of queries."""
    roots = {team.root_team_id for team in chosen}
    families = Team.objects.filter(pk__in=roots) | Team.objects.filter(ancestor__in=roots)
    rows = families.select_related("parent").prefetch_related(Prefetch("members", member_rows())).in_bulk()
    standings = team_standings(list(rows.values()))
    return [
        team.state()
        | {name: getattr(team, name) for name in ("cost_usd", "last_seq", "summary")}
        | {name: getattr(team, name) for name in _OF_ITS_ROW}
        | {"archived_at": rows[team.root_team_id].archived_at}
        | {"sentence": str(standings[team.pk]), "pending": standings[team.pk].pending}
        | outcome_fields(standings[team.pk].outcome)
        | {"check": check.state() if (check := standings[team.pk].check) else None}
        | {"project": rows[team.root_team_id].project_id}
        | {"finish_status": team.finish_status or None}
        | {"members": [member_out(member) for member in team.members.all()]}
        for team in (rows[one.pk] for one in chosen if one.pk in rows)
    ]


def team_out(team: Team) -> State:
    return teams_out([team])[0]


def new_team_out(request: Request, team: Team) -> State:
    issued = tokens.for_founders(request.auth, team)
    return team_out(team) | {"tokens": issued}


@router.post("/teams", response={201: NewTeam}, openapi_extra=_WITH_AN_EXAMPLE)
def create_team(request: Request, body: TeamSpec) -> State:
    """Create a team. Its goal goes to the lead, which is the first member."""
    return new_team_out(request, teams.create_team(request.auth, body))


@router.post("/demo", response={201: TeamOut})
def create_demo(request: Request) -> State:
    """Start the demo team, whose model's replies are scripted. It needs no key."""
    return team_out(start_demo(request.auth))


@router.get("/teams", response=Page[TeamOut])
def list_teams(
    request: Request, paging: Query[Paging], wanted: Query[TeamFilter], status: TeamStatus | None = None
) -> State:
    """List the teams and sub-teams that you can see, oldest first."""
    rows = matching(request.auth.teams(), wanted)
    if wanted.group:
        rows = rows.alias(group=group_of(needs_in(request.auth.teams()))).filter(parent=None, group=wanted.group)
    rows = rows.filter(status=status) if status else rows
    return {"items": teams_out(paging.cut(rows)), "count": rows.count()}


@router.get("/teams/{team}", response=TeamOut)
def get_team(request: Request, team: str) -> State:
    """Get a team."""
    return team_out(access.get_team(request.auth, team))


@router.patch("/teams/{team}", response=TeamOut)
def set_title(request: Request, team: str, body: NewTitle) -> State:
    """Give a team a title, which pages show in place of its name."""
    return team_out(filing.set_title(request.auth, access.get_team(request.auth, team), body.title))


@router.delete("/teams/{team}", response={204: None})
def delete_team(request: Request, team: str, confirm: str = "") -> None:
    """Delete a team's records. Its branches stay.

    `confirm` must be the team's name.
    """
    teams.delete_team(request.auth, access.get_team(request.auth, team), confirm)


@router.post("/teams/{team}/pause", response=TeamOut)
def pause_team(request: Request, team: str) -> State:
    """Let running calls finish, and start no other."""
    return team_out(controls.pause(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/resume", response=TeamOut)
def resume_team(request: Request, team: str) -> State:
    """Resume a paused team."""
    return team_out(controls.resume(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/terminate", response=TeamOut)
def terminate_team(request: Request, team: str) -> State:
    """Stop everyone, and cancel all that is pending."""
    return team_out(controls.terminate(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/disband", response=TeamOut)
def disband_team(request: Request, team: str) -> State:
    """Stop a team, but only if nobody in it is at work."""
    return team_out(teams.disband(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/reopen", response=TeamOut)
def reopen_team(request: Request, team: str) -> State:
    """Bring back a stopped team, with its members and sub-teams. They wait for a message."""
    return team_out(controls.reopen(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/phase", response=TeamOut)
def advance_phase(request: Request, team: str, body: NextPhase = NextPhase()) -> State:
    """Advance to the next phase."""
    return team_out(controls.advance_phase(request.auth, access.get_team(request.auth, team), body.phase))


@router.post("/teams/{team}/topology", response=TeamOut)
def set_topology(request: Request, team: str, body: SetTopology) -> State:
    """Set who may message whom."""
    return team_out(controls.set_topology(request.auth, access.get_team(request.auth, team), body.mode))


@router.post("/teams/{team}/sub-teams", response={201: NewTeam})
def create_sub_team(request: Request, team: str, body: TeamCreate) -> State:
    """Create a sub-team, whose lead reports to this team's."""
    return new_team_out(request, teams.create_sub_team(request.auth, access.get_team(request.auth, team), body))


@router.get("/teams/{team}/sub-teams", response=Page[TeamOut])
def list_sub_teams(request: Request, team: str, paging: Query[Paging]) -> State:
    """List the teams directly under this one."""
    rows = access.get_team(request.auth, team).sub_teams.all()
    return {"items": teams_out(paging.cut(rows)), "count": rows.count()}
