"""A team's log, report and patch, as files."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.views.decorators.http import require_safe

from agents.models import Team
from agents.queries.changes import patch_of
from agents.queries.export import event_lines, markdown_report, streamed
from dashboard.access import get_team, person_of
from dashboard.views.responses import refusable


@require_safe
@refusable
def event_log(request: HttpRequest, team: str) -> StreamingHttpResponse:
    found = get_team(person_of(request), team)
    return StreamingHttpResponse(streamed(event_lines(found)), headers=_saved_as(found, "jsonl", "application/jsonl"))


@require_safe
@refusable
def report(request: HttpRequest, team: str) -> HttpResponse:
    found = get_team(person_of(request), team)
    return HttpResponse(markdown_report(found), headers=_saved_as(found, "md", "text/markdown; charset=utf-8"))


@require_safe
@refusable
def patch(request: HttpRequest, team: str) -> HttpResponse:
    found = get_team(person_of(request), team)
    return HttpResponse(patch_of(found), headers=_saved_as(found, "patch", "text/x-diff"))


def _saved_as(team: Team, extension: str, content_type: str) -> dict[str, str]:
    return {"Content-Type": content_type, "Content-Disposition": f'attachment; filename="{team.name}.{extension}"'}
