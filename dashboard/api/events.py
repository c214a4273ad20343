from datetime import datetime
from typing import Any

from django.http import HttpResponseBase
from ninja import Query
from pydantic import Field

from agents.core.search import Phrase
from agents.models.base import State
from agents.reports.history import fold
from agents.reports.search import holding
from agents.transfer.event_log import event_lines
from agents.transfer.export import markdown_report
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.downloads import JSON_LINES, MARKDOWN, download, gives
from dashboard.api.shapes import Count, Output, Page, Paging, Router

router = Router()


class EventOut(Output):
    seq: int = Field(description="From 1, per team, without gaps.")
    type: str
    at: datetime
    data: dict[str, Any]


class Replay(Output):
    """Each object as its latest event gave it."""

    seq: int
    team: dict[str, Any] | None
    members: list[dict[str, Any]]
    tasks: list[dict[str, Any]]
    requests: list[dict[str, Any]]
    questions: list[dict[str, Any]]


@router.get("/teams/{team}/events", response=Page[EventOut])
def list_events(
    request: Request, team: str, paging: Query[Paging], after: Count = 0, type: str = "", search: str = ""
) -> State:
    """List a team's events, oldest first.

    To follow a team, pass the last `seq` that you saw as `after`. `search` finds a phrase as the flow's search does.
    """
    rows = access.get_team(request.auth, team).events.filter(seq__gt=after)
    if type:
        rows = rows.filter(type=type)
    if phrase := Phrase(search):
        rows = rows.filter(holding(phrase))
    return paging.of(rows)


@router.get("/teams/{team}/replay", response=Replay)
def replay(request: Request, team: str, at: Count) -> State:
    """Get the team as it was just after the event numbered `at`."""
    found = access.get_team(request.auth, team)
    states = fold(found, at)
    return {"seq": min(at, found.last_seq), "team": states.get("team")} | {
        f"{kind}s": [state for subject, state in states.items() if subject.startswith(f"{kind}:")]
        for kind in ("member", "task", "request", "question")
    }


@router.get("/teams/{team}/export.jsonl", openapi_extra=gives(JSON_LINES))
def export_events(request: Request, team: str) -> HttpResponseBase:
    """Download the log of the team and its sub-teams as JSON Lines, which can be imported."""
    found = access.get_team(request.auth, team)
    return download(f"{found.name}.jsonl", JSON_LINES, event_lines(found))


@router.get("/teams/{team}/report.md", openapi_extra=gives(MARKDOWN))
def export_report(request: Request, team: str) -> HttpResponseBase:
    """Download a report of the team's work, as Markdown."""
    found = access.get_team(request.auth, team)
    return download(f"{found.name}.md", MARKDOWN, markdown_report(found))
