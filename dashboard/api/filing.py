"""A team's archiving, and its failures."""

from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.actions import endings, filing
from agents.core.schema import Instant, Schema
from agents.models.base import State
from agents.queries.inbox import needs_in
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router
from dashboard.api.teams import TeamOut, team_out

router = Router()


class Dismissal(Schema):
    up_to: Instant | None = Field(None, description="The `at` that you saw. A later failure then stays.")


class FailureOut(Output):
    team: str = Field(description="The root team, whose `sentence` and `causes` say what went wrong.")
    at: datetime = Field(description="Of its latest failure, to the millisecond.")


@router.post("/teams/{team}/archive", response=TeamOut)
def archive_team(request: Request, team: str) -> State:
    """Archive a team that is not at work. Its work is committed, and its worktrees and caches are freed."""
    return team_out(filing.archive(request.auth, access.get_team(request.auth, team)))


@router.post("/teams/{team}/unarchive", response=TeamOut)
def unarchive_team(request: Request, team: str) -> State:
    """Take a team out of the archive."""
    return team_out(filing.unarchive(request.auth, access.get_team(request.auth, team)))


@router.get("/failures", response=Page[FailureOut])
def list_failures(request: Request, paging: Query[Paging]) -> State:
    """List the teams with a failure that nobody has dismissed, the latest first."""
    failures = needs_in(request.auth.teams()).failures
    names = request.auth.teams().filter(pk__in=failures).values_list("pk", "name")
    latest_first = sorted(((failures[pk], name) for pk, name in names), reverse=True)
    return paging.of([{"team": name, "at": at} for at, name in latest_first])


@router.post("/teams/{team}/dismiss", response={204: None})
def dismiss_failures(request: Request, team: str, body: Dismissal = Dismissal()) -> None:
    """Take a team's failures out of the inbox. A new one shows again."""
    endings.dismiss_failures(request.auth, access.get_team(request.auth, team), body.up_to)
