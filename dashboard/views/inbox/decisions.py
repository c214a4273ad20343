"""What the buttons of a card do."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from agents.actions import answers, requests, unknowns
from agents.actions.authority import require_right
from agents.core.errors import Conflict, Refusal
from agents.core.states import RequestStatus, Right
from agents.models import PermissionRequest, Question
from agents.queries.fates import FateKind, fate_of
from agents.queries.inbox import likeness
from agents.queries.people import Person
from agents.workspace.lines import with_lf
from dashboard.access import get_call, get_question, get_request, person_of
from dashboard.views.inbox.arguments import changes_to, fields_of
from dashboard.views.pictures import attached_to
from dashboard.views.responses import action, done, refusable

MAX_TOGETHER = 10_000
MOST_FATES = 4

_SHOWN_AGAIN = "It did not run. An earlier edit of its file went otherwise, so it asks again with the real diff."


@action
def approve(request: HttpRequest, request_id: int) -> HttpResponse:
    shown = _shown(request, request_id)
    decided = requests.decide_together(person_of(request), shown, approved=True)
    return done(request, f"{_tally('Approved', decided, shown)} {what_follows(decided)}")


@action
def reject(request: HttpRequest, request_id: int) -> HttpResponse:
    shown, reason = _shown(request, request_id), with_lf(request.POST.get("reason", "")).strip()
    stop = "stop" in request.POST
    decided = requests.decide_together(
        person_of(request), shown, approved=False, reason=reason, stop=stop, pictures=attached_to(request)
    )
    return done(request, _tally("Rejected", decided, shown))


def _tally(verb: str, decided: list[PermissionRequest], shown: list[PermissionRequest]) -> str:
    if len(decided) < len(shown):
        return f"{verb} {len(decided)} of {len(shown)}. The rest no longer waited."
    return f"{verb} all {len(shown)}." if len(shown) > 1 else f"{verb}."


def what_follows(approved: list[PermissionRequest]) -> str:
    """Says what has become of calls that were just approved, since an approval alone runs nothing."""
    sentences = Counter(
        _SHOWN_AGAIN if fate.kind == FateKind.WAITING else fate.sentence
        for fate in (fate_of(one.call) for one in approved)
    )
    if len(approved) == 1:
        return next(iter(sentences))
    return "\n".join(f"For {count} of them: {sentence}" for sentence, count in sentences.most_common(MOST_FATES))


@require_http_methods(["GET", "POST"])
@refusable
def edit(request: HttpRequest, request_id: int) -> HttpResponse:
    person = person_of(request)
    asked = get_request(person, request_id)
    require_right(person, asked.team, Right.APPROVER)
    if request.method == "GET":
        context = {"ask": asked, "fields": fields_of(asked.call)} | _edited_diff(person, asked, {})
        return render(request, "cards/edit.html", context)
    changes = changes_to(asked.call, request.POST)
    arguments = asked.call.arguments | changes
    preview = requests.preview_edited(person, asked, arguments) if changes else None
    if preview and request.POST.get("previewed", preview.fingerprint) != preview.fingerprint:
        raise Conflict("The diff that is shown is not that of this edit. Nothing was decided. Edit again to renew it.")
    approved = requests.approve_previewed(person, asked, arguments, preview)
    return done(request, f"{'Approved as edited' if changes else 'Approved'}. {what_follows([approved])}")


@action
def edited_diff(request: HttpRequest, request_id: int) -> HttpResponse:
    """Draws the diff of what the edit form now says, with the button that approves that diff and no other."""
    person = person_of(request)
    asked = get_request(person, request_id)
    require_right(person, asked.team, Right.APPROVER)
    return render(request, "cards/edited_diff.html", _edited_diff(person, asked, changes_to(asked.call, request.POST)))


def _edited_diff(person: Person, asked: PermissionRequest, changes: dict[str, Any]) -> dict[str, Any]:
    """An untouched form is checked too, so that nobody types into a file that has changed already."""
    if not asked.call.preview or not asked.member.capabilities.runs_tools_here:
        return {"refusal": ""}
    try:
        preview = requests.preview_edited(person, asked, asked.call.arguments | changes)
    except Refusal as refusal:
        return {"has_diff": True, "refusal": refusal.in_words}
    return {"has_diff": True, "refusal": "", "preview": preview if changes else None}


@action
def answer(request: HttpRequest, question_id: int) -> HttpResponse:
    """An option is sent as its place in the list, which no browser can alter on the way."""
    person = person_of(request)
    question = get_question(person, question_id)
    options = {str(place): option for place, option in enumerate(question.options)}
    text = options.get(request.POST.get("option", "")) or with_lf(request.POST.get("answer", "")).strip()
    answers.answer(person, question, text)
    return done(request, "Answered.")


@action
def mark_checked(request: HttpRequest, call_id: int) -> HttpResponse:
    person = person_of(request)
    unknowns.mark_checked(person, get_call(person, call_id))
    return done(request, "Marked as checked.")


@require_safe
@refusable
def request_outcome(request: HttpRequest, request_id: int) -> HttpResponse:
    return _outcome(request, get_request(person_of(request), request_id))


@require_safe
@refusable
def question_outcome(request: HttpRequest, question_id: int) -> HttpResponse:
    return _outcome(request, get_question(person_of(request), question_id))


def _outcome(request: HttpRequest, row: PermissionRequest | Question) -> HttpResponse:
    """For a card that someone else decided while this person was at it."""
    if not row.decided_at:
        return HttpResponse(status=204)
    fate = fate_of(row.call) if isinstance(row, PermissionRequest) else None
    # The note is not kept up to date, so it tells only a fate that is final and that the decision does not imply.
    is_news = fate and fate.kind == FateKind.NOT_RUN and row.status != RequestStatus.REJECTED
    return render(request, "cards/parts.html#outcome", {"row": row, "fate": fate if is_news else None})


def _shown(request: HttpRequest, request_id: int) -> list[PermissionRequest]:
    """The requests that the card stood for when it was drawn. An equal one that came since is not decided."""
    first = get_request(person_of(request), request_id)
    ids = [number for number in request.POST.get("shown", "").split(",", MAX_TOGETHER) if _is_id(number)]
    others = first.team.requests.filter(pk__in=ids).exclude(pk=first.pk).select_related("call")
    own = likeness(first)
    return [first, *(other for other in others if likeness(other) == own)]


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19
