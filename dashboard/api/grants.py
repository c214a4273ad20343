from datetime import datetime
from uuid import UUID

from django.db.models import Q
from ninja import Query
from pydantic import Field

from agents.actions import grants
from agents.core.errors import NotFound
from agents.core.grants import AwaySpec, Ending, GrantSpec, Scope
from agents.core.outcomes import Cause, OutcomeName, outcome_fields
from agents.core.schema import Line
from agents.models import Grant
from agents.models.base import State
from agents.queries.away import open_absence
from agents.queries.grants import has_outlived_its_maker, proposed_rules, reach_of
from agents.reports.audit import Decision
from agents.reports.briefing import Allowance, ChangedTask, briefing_for
from agents.repository.credits import ChangedFile
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.inbox import CardOut, card_out
from dashboard.api.permissions import PermissionOut, permission_out
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class GrantOut(Output):
    id: int
    rules: list[str]
    scope: Scope
    team: str | None
    member: str | None
    workspace: str | None
    away: bool
    in_force: bool
    absence: UUID | None = Field(description="The same for the teams that were left together, which share `spend_usd`.")
    spend_usd: float | None
    pause_at_limit: bool
    ending: Ending | None = Field(description="Set if it ran out by itself.")
    created_by: str | None
    outlived_its_maker: bool = Field(description="Its maker has been deactivated, or has lost the right to make it.")
    created_at: datetime
    expires_at: datetime | None
    ended_at: datetime | None


class Leaving(AwaySpec):
    also: list[Line] = Field([], max_length=1_000, description="More teams to leave in the same act.")


class Proposal(Output):
    rules: list[str] = Field(description="Empty if no grant would let the request through.")


class ReachOut(Output):
    pending: list[PermissionOut] = Field(description="The grant would approve these at once.")
    past: list[PermissionOut] = Field(description="It would have allowed these, of the latest requests.")


class BriefingOut(Output):
    since: datetime
    until: datetime
    cost_usd: float
    files: list[ChangedFile]
    tasks: list[ChangedTask]
    allowed: list[Allowance]
    denied: list[Decision]
    unasked: list[Decision] = Field(description="What agents did without asking, apart from reading.")
    waiting: list[CardOut]
    outcome: OutcomeName | None = Field(description="The team's, at `until`.")
    causes: list[Cause]
    summary: str = Field(description="The lead's latest report by then.")


def grant_out(grant: Grant) -> State:
    plain = ("id", "rules", "scope", "away", "absence", "in_force", "created_at", "expires_at", "ended_at")
    return {name: getattr(grant, name) for name in plain} | {
        "team": grant.team.name if grant.team and not grant.workspace else None,
        "member": grant.member and grant.member.name,
        "workspace": grant.workspace or None,
        "spend_usd": grant.spend_limit,
        "pause_at_limit": grant.pauses_at_limit,
        "ending": grant.ending or None,
        "created_by": grant.created_by and grant.created_by.get_username(),
        "outlived_its_maker": has_outlived_its_maker(grant),
    }


def _briefing_out(away: Grant) -> State:
    briefing = briefing_for(away)
    return (
        vars(briefing) | outcome_fields(briefing.outcome) | {"waiting": [card_out(card) for card in briefing.waiting]}
    )


@router.get("/permissions/{int:id}/proposal", response=Proposal)
def propose_rules(request: Request, id: int) -> State:
    """Get the narrowest useful rules that would allow a request."""
    return {"rules": proposed_rules(access.get_request(request.auth, id))}


@router.post("/teams/{team}/grants/preview", response=ReachOut)
def preview_grant(request: Request, team: str, body: GrantSpec) -> State:
    """See which pending and past requests a grant would allow. Nothing changes."""
    reach = reach_of(access.get_team(request.auth, team), body)
    visible = set(request.auth.teams().values_list("pk", flat=True))  # a workspace may have other people's teams
    return {
        name: [permission_out(asked) for asked in found if asked.team_id in visible]
        for name, found in {"pending": reach.pending, "past": reach.past}.items()
    }


@router.post("/teams/{team}/grants", response={201: GrantOut})
def create_grant(request: Request, team: str, body: GrantSpec) -> State:
    """Always allow these rules. Pending requests that they cover are approved at once."""
    return grant_out(grants.grant(request.auth, access.get_team(request.auth, team), body))


@router.get("/grants", response=Page[GrantOut])
def list_grants(request: Request, paging: Query[Paging], team: str = "", ended: bool = False) -> State:
    """List grants, oldest first. With `ended`, list those that are over instead."""
    rows = access.visible_grants(request.auth).filter(ended_at__isnull=not ended)
    if team:
        root = access.get_team(request.auth, team).root
        rows = rows.filter(Q(team=root) | Q(workspace=root.workspace) & ~Q(workspace=""))
    return paging.of(rows.select_related("team", "member", "created_by"), grant_out)


@router.delete("/grants/{int:id}", response={204: None})
def revoke_grant(request: Request, id: int) -> None:
    """Revoke a grant."""
    grants.revoke(request.auth, access.get_grant(request.auth, id))


@router.post("/teams/{team}/away", response={201: GrantOut})
def go_away(request: Request, team: str, body: Leaving = Leaving(), replace: bool = False) -> State:
    """Start away mode: a grant that ends by itself after a time or a spend.

    While one is on, this needs `replace=true`, unless it renews your own with the same rules and cap.
    """
    first, *others = (access.get_team(request.auth, name) for name in (team, *body.also))
    return grant_out(grants.go_away(request.auth, first, body, replacing=replace, also=others))


@router.delete("/teams/{team}/away", response=BriefingOut)
def come_back(request: Request, team: str) -> State:
    """End away mode, here and in the teams that were left with this one, and get this team's briefing."""
    if not (away := open_absence(access.get_team(request.auth, team))):
        raise NotFound("Away mode is off. The briefing is still there, at /teams/{team}/briefing.")
    grants.come_back(request.auth, away)
    away.refresh_from_db()
    return _briefing_out(away)


@router.get("/teams/{team}/briefing", response=BriefingOut)
def get_briefing(request: Request, team: str) -> State:
    """Get what has changed, been allowed and been spent during the last time away, and what waits."""
    if not (away := access.get_team(request.auth, team).root.grants.filter(away=True).last()):
        raise NotFound("Nobody has been away from this team yet.")
    return _briefing_out(away)
