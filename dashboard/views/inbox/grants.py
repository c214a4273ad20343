"""Always allow."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from agents.actions import grants
from agents.actions.authority import require_admin, require_right
from agents.core.errors import InvalidArgument
from agents.core.grants import GrantSpec
from agents.core.states import Right
from agents.models import PermissionRequest
from agents.queries.fates import FateKind, fate_of
from agents.queries.grants import proposed_rules, reach_of
from agents.queries.people import Person
from dashboard.access import get_grant, get_request, person_of
from dashboard.panels.panel import Context
from dashboard.views.inbox.reach import ids_in, preview_of, rules_in
from dashboard.views.responses import action, done, refusable


@require_http_methods(["GET", "POST"])
@refusable
def allow(request: HttpRequest, request_id: int) -> HttpResponse:
    person = person_of(request)
    asked = _decidable(person, request_id)
    if request.method == "POST":
        granted = grants.grant(person, asked.team, _spec(asked, request.POST))
        fate = fate_of(get_request(person, request_id).call)
        rest = "This request still asks." if fate.kind == FateKind.WAITING else f"As for this call: {fate.sentence}"
        return done(request, f"Allowed {granted}. You can revoke it under Rules.\n{rest}")
    rules, alone = proposed_rules(asked), _is_one_members(asked, request.GET.get("shown", ""))
    form = QueryDict(mutable=True)
    form.update({"rules": "\n".join(rules), "scope": "team"})
    context = {"ask": asked, "rules": rules, "alone": alone, "is_admin": person.is_admin}
    return render(request, "cards/allow.html", context | _preview(person, asked, form))


@require_safe
@refusable
def reach(request: HttpRequest, request_id: int) -> HttpResponse:
    person = person_of(request)
    return render(request, "cards/allow_preview.html", _preview(person, _decidable(person, request_id), request.GET))


@action
def revoke(request: HttpRequest, grant_id: int) -> HttpResponse:
    person = person_of(request)
    grant = get_grant(person, grant_id)
    was_in_force = grant.in_force
    grants.revoke(person, grant)
    return done(request, "Revoked." if was_in_force else "It had already ended.")


def _decidable(person: Person, request_id: int) -> PermissionRequest:
    asked = get_request(person, request_id)
    require_right(person, asked.team, Right.APPROVER)
    return asked


def _is_one_members(asked: PermissionRequest, shown: str) -> bool:
    others = asked.team.requests.filter(decided_at=None, fingerprint=asked.fingerprint).exclude(member=asked.member)
    return set(shown.split(",")).isdisjoint(str(pk) for pk in others.values_list("pk", flat=True))


def _spec(asked: PermissionRequest, form: QueryDict) -> GrantSpec:
    if not (rules := rules_in(form.get("rules", ""))):
        raise InvalidArgument("Write at least one rule.")
    scope, minutes = form.get("scope", "team"), form.get("minutes") or None
    fields = {"rules": rules, "scope": scope, "member": asked.member.name, "minutes": minutes}
    return GrantSpec.parse(fields | {"requests": ids_in(form, "listed")})


def _preview(person: Person, asked: PermissionRequest, form: QueryDict) -> Context:
    """A rule that is still being typed is no failure, so its fault is part of the preview."""
    try:
        spec = _spec(asked, form)
        if spec.scope == "workspace":
            require_admin(person)  # It would list the requests of other teams.
        found = reach_of(asked.team, spec)
    except InvalidArgument as fault:
        return {"fault": fault.in_words}
    return preview_of(found) | {"misses": asked.decided_at is None and asked not in found.pending}
