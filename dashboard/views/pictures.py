"""Serves a team's pictures, and reads those that a form brings."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from agents.core.pictures import Fitted, fit_attached
from agents.queries.pictures import find_picture
from dashboard.access import get_team, person_of
from dashboard.api.downloads import as_picture
from dashboard.views.responses import refusable


@require_safe
@refusable
def picture(request: HttpRequest, team: str, digest: str) -> HttpResponse:
    """The browser may keep a copy, but must ask each time whether the person may still see it."""
    found = find_picture(get_team(person_of(request), team), digest)
    headers = {"ETag": f'"{found.digest}"', "Cache-Control": "private, no-cache"}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return HttpResponse(status=304, headers=headers)
    return as_picture(found, headers)


def attached_to(request: HttpRequest) -> list[Fitted]:
    return fit_attached(request.POST.getlist("pictures"))
