"""A team's title, its archiving, and dismissing its failures."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse

from agents.actions import endings, filing
from agents.core.schema import Instant, Schema
from agents.core.text import counted
from agents.queries.inbox import needs_in
from dashboard.access import decidable, get_team, person_of
from dashboard.views.responses import action, done


class _Shown(Schema):
    up_to: Instant | None = None


@action
def set_title(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    filing.set_title(person, get_team(person, team), request.POST.get("title", ""))
    return done(request)


@action
def archive(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    archived = filing.archive(person, get_team(person, team))
    return done(request, f"Archived {archived.heading}. Its work and its history are kept.")


@action
def unarchive(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    return done(request, f"{filing.unarchive(person, get_team(person, team)).heading} is out of the archive.")


@action
def dismiss(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    endings.dismiss_failures(person, get_team(person, team), _up_to(request))
    return done(request, "Dismissed. A new failure will show again.")


@action
def dismiss_all(request: HttpRequest) -> HttpResponse:
    """A failure that came after those that were shown stays."""
    person, up_to = person_of(request), _up_to(request)
    failures = needs_in(person.teams()).failures
    seen = {team_id for team_id, at in failures.items() if not up_to or at <= up_to} & decidable(person)
    for team in person.teams().filter(pk__in=seen):
        endings.dismiss_failures(person, team, failures[team.pk])
    return done(request, f"Dismissed {counted(len(seen), 'failure')}.")


def _up_to(request: HttpRequest) -> datetime | None:
    return _Shown.parse({"up_to": request.POST.get("up_to") or None}).up_to
