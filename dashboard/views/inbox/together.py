"""Decides all the waiting requests of one reply at once, from a form that shows each of them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from agents.actions import requests
from agents.actions.authority import require_right
from agents.core.errors import Conflict, InvalidArgument
from agents.core.states import RequestStatus, Right
from agents.core.text import counted, digest
from agents.models import PermissionRequest
from agents.queries.inbox import Card, likeness
from agents.workspace.lines import with_lf
from dashboard.access import get_request, person_of
from dashboard.panels.cards.views import view_of_card
from dashboard.views.inbox.decisions import what_follows
from dashboard.views.responses import done, refusable


@require_http_methods(["GET", "POST"])
@refusable
def whole_reply(request: HttpRequest, request_id: int) -> HttpResponse:
    person = person_of(request)
    asked = get_request(person, request_id)
    require_right(person, asked.team, Right.APPROVER)
    if not (waiting := _waiting_with(asked)):
        raise Conflict("No request of this reply waits any more.")
    version = digest([[one.pk, likeness(one), one.refused_before_id] for one in waiting])
    if request.method == "GET":
        views = [view_of_card(Card([one])) for one in waiting]
        return render(request, "cards/together.html", {"first": asked, "views": views, "version": version})
    if request.POST.get("version") != version:
        raise Conflict("These requests have changed since they were shown, so nothing was decided. Open them again.")
    match request.POST.get("decision"):
        case "approve":
            decided = requests.decide_together(person, waiting, approved=True)
            first = what_follows(decided[:1])
            return done(request, f"Approved {counted(len(decided), 'request')}, to run in order. The first: {first}")
        case "reject":
            reason = with_lf(request.POST.get("reason", "")).strip()
            decided = requests.decide_together(person, waiting, approved=False, reason=reason)
            return done(request, f"Rejected {counted(len(decided), 'request')}.")
    raise InvalidArgument("Choose whether to approve or to reject them.")


def _waiting_with(asked: PermissionRequest) -> list[PermissionRequest]:
    """In the order in which they would run."""
    same_reply = asked.member.requests.filter(call__reply=asked.call.reply_id, call__reply__isnull=False)
    return list(same_reply.filter(status=RequestStatus.PENDING).select_related("call").order_by("call"))
