"""What a person does to one member, from its transcript."""

import json

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from agents.actions import lifecycle, members, messages, processes
from agents.core.errors import NotFound
from agents.drivers.process import tokens
from agents.models import Member
from agents.queries.processes import find_process
from agents.queries.reach import not_reached, reach_in_words
from agents.reports.transcript import transcript_of
from dashboard.access import get_member, get_team, person_of
from dashboard.render.text import spelled_out
from dashboard.views.pictures import attached_to
from dashboard.views.responses import action, done, refusable
from dashboard.views.tabs import posted


@action
def message(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = get_member(person, team, name)
    sent = messages.send(person, member.team, member.name, posted.text(request, "text"), pictures=attached_to(request))
    return done(request, reach_in_words(sent) if not_reached(sent) else "")


@action
def interrupt(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = get_member(person, team, name)
    was_at_work = member.in_turn
    lifecycle.interrupt(person, member)
    return done(request, f"Interrupted {member.name}." if was_at_work else f"{member.name} was not at work.")


@action
def shut_down(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = get_member(person, team, name)
    messages.request_shutdown(person, member)
    return done(request, f"Asked {member.name} to shut down.")


@action
def stop(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = lifecycle.stop(person, get_member(person, team, name))
    return done(request, f"Stopped {member.name}.")


@action
def retry(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = lifecycle.retry(person, get_member(person, team, name))
    return done(request, f"{member.name} is back.")


@action
def stop_process(request: HttpRequest, team: str, number: int) -> HttpResponse:
    person = person_of(request)
    process = processes.stop(person, find_process(get_team(person, team), number))
    return done(request, f"Stopping process {number}." if process.is_alive else f"{process} had already ended.")


@action
def change_model(request: HttpRequest, team: str, name: str) -> HttpResponse:
    person = person_of(request)
    member = members.set_model(person, get_member(person, team, name), posted.text(request, "model"))
    return done(request, f"{member.name} now uses {member.model or 'the model of its tier'}.")


@action
def renew_token(request: HttpRequest, team: str, name: str) -> HttpResponse:
    return new_token_dialog(request, get_member(person_of(request), team, name))


def new_token_dialog(request: HttpRequest, member: Member) -> HttpResponse:
    context = {"member": member, "secret": tokens.renew(person_of(request), member), "url": settings.PUBLIC_URL}
    return render(request, "team/member_token.html", context)


@require_safe
@refusable
def whole_step(request: HttpRequest, team: str, name: str, number: int) -> HttpResponse:
    member = get_member(person_of(request), team, name)
    steps = transcript_of(member, before=number + 1, limit=1).steps
    if not steps or steps[0].number != number:
        raise NotFound(f"{member.name} has no step {number}.")
    calls = [(call, json.dumps(call.arguments, indent=2, ensure_ascii=False)) for call in steps[0].calls]
    text = render_to_string("transcript/step.txt", {"member": member, "step": steps[0], "calls": calls})
    return HttpResponse(spelled_out(text), "text/plain; charset=utf-8")
