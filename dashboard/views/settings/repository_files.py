"""An owner's two decisions about a repository's files. Each answers with the section as it then is."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from agents.actions import repository_files
from agents.core.text import counted
from dashboard.access import get_team, person_of
from dashboard.templatetags.repository_files import teams_files
from dashboard.views.responses import action


@action
def accept_rules(request: HttpRequest, team: str) -> HttpResponse:
    person, rules = person_of(request), request.POST.getlist("allow")
    repository_files.accept_rules(person, get_team(person, team), rules)
    return _section(request, team, f"Accepted {counted(len(rules), 'rule')}.")


@action
def read_again(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    repository_files.read_again(person, get_team(person, team), request.POST.get("version", ""))
    return _section(request, team, "The files were read again.")


def _section(request: HttpRequest, team: str, toast: str) -> HttpResponse:
    person = person_of(request)
    response = render(request, "repository/team.html", teams_files(person, get_team(person, team)))
    return trigger_client_event(response, "toast", {"message": toast})
