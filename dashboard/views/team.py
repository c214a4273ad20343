"""The team page, and what its header and composer do."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from agents.actions import controls, members, messages, model_faults, slash, teams
from agents.core.drivers import drivers_that
from agents.core.errors import InvalidArgument
from agents.core.states import Topology
from agents.core.teams import MemberSpec
from agents.core.text import in_a_list
from agents.queries.reach import reach_in_words
from dashboard.access import get_team, person_of
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.panels.team.frame import team_panels
from dashboard.views.pictures import attached_to
from dashboard.views.responses import action, done, live_page
from dashboard.views.tabs.members import new_token_dialog


@live_page
def team_page(page: Page) -> Layout:
    return Layout("team/page.html", team_panels(page), {"team": page.team})


@action
def pause(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    controls.pause(person, get_team(person, team))
    return done(request)


@action
def resume(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    controls.resume(person, get_team(person, team))
    return done(request)


@action
def stop(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    controls.terminate(person, get_team(person, team))
    return done(request)


@action
def reopen(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    kind = controls.reopen(person, get_team(person, team)).kind
    return done(request, "Reopened. Send the lead a message to go on." if kind.has_folder else "Reopened.")


@action
def retry_all(request: HttpRequest, team: str) -> HttpResponse:
    person, model = person_of(request), request.POST.get("model", "").strip()
    retried = model_faults.retry_all(person, get_team(person, team), model)
    return done(request, f"Retrying {in_a_list([member.name for member in retried])}.")


@action
def advance(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    advanced = controls.advance_phase(person, get_team(person, team), request.POST.get("phase", ""))
    return done(request, f"The phase is now {advanced.phase}.")


@action
def set_topology(request: HttpRequest, team: str) -> HttpResponse:
    person, mode = person_of(request), request.POST.get("mode", "")
    found = get_team(person, team)
    if mode not in list(Topology):
        raise InvalidArgument(f"mode: choose one of {', '.join(Topology)}.")
    controls.set_topology(person, found, Topology(mode))
    return done(request, f"The topology is now {mode}.")


@action
def add_member(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    found = get_team(person, team)
    typed = {name: request.POST.get(name, "").strip() for name in ("name", "role", "model", "prompt", "message")}
    driver, _, backend = request.POST.get("driver", "").partition(":")
    has_token = driver in drivers_that(lambda one: one.has_token)
    process = {"external": True, "backend": backend, "model": ""} if has_token else {}
    spec = MemberSpec.parse({name: value for name, value in (typed | process).items() if value})
    [member] = members.spawn(person, found, [spec])
    if member.brings_its_process:
        return new_token_dialog(request, member)
    return done(request, f"{member.name} has joined the team.")


@action
def delete(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    found = get_team(person, team)
    teams.delete_team(person, found, request.POST.get("confirm", "").strip())
    return done(request, f"Deleted {found.name}.", go=reverse("home"))


@action
def say(request: HttpRequest, team: str) -> HttpResponse:
    person, text = person_of(request), request.POST.get("text", "")
    found = get_team(person, team)
    if slash.is_command(text):
        if "pictures" in request.POST:
            raise InvalidArgument("A command takes no pictures. Remove them, or write a message.")
        outcome = slash.run_command(person, found, text)
        return done(request, outcome.text, go=reverse("team", args=[outcome.created.name]) if outcome.created else "")
    message = messages.send(
        person, found, request.POST.get("to") or found.lead.name, text, pictures=attached_to(request)
    )
    return done(request, reach_in_words(message))
