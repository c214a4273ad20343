"""A team's log, report and patch, as files."""

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from agents.queries.changes import patch_of
from agents.queries.export import event_lines, markdown_report
from dashboard.access import get_team, person_of
from dashboard.api.downloads import JSON_LINES, MARKDOWN, PATCH, download
from dashboard.views.responses import refusable


@require_safe
@refusable
def event_log(request: HttpRequest, team: str) -> HttpResponseBase:
    found = get_team(person_of(request), team)
    return download(f"{found.name}.jsonl", JSON_LINES, event_lines(found))


@require_safe
@refusable
def report(request: HttpRequest, team: str) -> HttpResponseBase:
    found = get_team(person_of(request), team)
    return download(f"{found.name}.md", MARKDOWN, markdown_report(found))


@require_safe
@refusable
def patch(request: HttpRequest, team: str) -> HttpResponseBase:
    found = get_team(person_of(request), team)
    return download(f"{found.name}.patch", PATCH, patch_of(found))
