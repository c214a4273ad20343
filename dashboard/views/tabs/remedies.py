"""The remedies of findings. Each route gives its form, filled in with `?value=`, and takes that form back."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from agents.actions import remedies
from agents.actions.authority import require_right
from agents.core.errors import InvalidArgument
from agents.core.grants import GrantSpec
from agents.core.states import Right
from agents.models import Project, Team, preferences
from agents.queries.grants import reach_of
from agents.queries.model_names import tier_models
from agents.queries.people import Person
from agents.reports.findings.records import EARLIER_TEAMS
from agents.reports.findings.remedies import owned_project
from dashboard.access import get_team, person_of
from dashboard.panels.panel import Context
from dashboard.views.inbox.reach import ids_in, preview_of, rules_in
from dashboard.views.responses import done, refusable
from dashboard.views.tabs import posted

_form_and_action = require_http_methods(["GET", "POST"])


@_form_and_action
@refusable
def rule(request: HttpRequest, team: str) -> HttpResponse:
    person, root, project = _target(request, team)
    if request.method == "POST":
        spec = _grant(request.POST)
        remedies.allow_in_project(person, root, project, spec)
        return done(request, f"Allowed {', '.join(spec.rules)} in {project.name}. Its settings can take that back.")
    return render(request, "findings/rule.html", _preview(person, root, project, request.GET))


@require_safe
@refusable
def rule_reach(request: HttpRequest, team: str) -> HttpResponse:
    return render(request, "findings/rule_preview.html", _preview(*_target(request, team), request.GET))


@_form_and_action
@refusable
def setup(request: HttpRequest, team: str) -> HttpResponse:
    person, root, project = _target(request, team)
    if request.method == "POST":
        command, before = posted.text(request, "value"), request.POST.get("before", "")
        remedies.set_up_project(person, project, command, replacing=before)
        return done(request, f"New teams in {project.name} now run this before they start.")
    before = project.settings.setup
    # The install ran after the team's own setup command, and may need it. Only the team's owners may read that.
    first = before or (root.setup if person.right_in(root) == Right.OWNER else "")
    command = " && ".join(dict.fromkeys(filter(None, [first, request.GET.get("value", "")])))
    context = {"team": root, "project": project, "before": before, "first": first, "value": command}
    return render(request, "findings/setup.html", context)


@_form_and_action
@refusable
def model(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    root = get_team(person, team).root
    require_right(person, root, Right.OWNER)
    if request.method == "POST":
        project = remedies.project_to_change(person, root, _shown(request)) if "project" in request.POST else None
        old, new = request.POST.get("value", ""), request.POST.get("model", "").strip()
        return done(request, f"{root.name} now uses {remedies.replace_model(person, root, old, new, project=project)}.")
    old, tiers = request.GET.get("value", ""), list(tier_models(root).values())
    models = [name for name in dict.fromkeys([*tiers, *sorted(preferences().price_table)]) if name != old]
    project = owned_project(person, root) if old in tiers else None
    return render(request, "findings/model.html", {"team": root, "project": project, "value": old, "models": models})


def _target(request: HttpRequest, team: str) -> tuple[Person, Team, Project]:
    person = person_of(request)
    root = get_team(person, team).root
    return person, root, remedies.project_to_change(person, root, _shown(request))


def _shown(request: HttpRequest) -> int | None:
    return next(iter(ids_in(request.POST, "project") or []), None)


def _grant(form: QueryDict) -> GrantSpec:
    if not (rules := rules_in(form.get("value", ""))):
        raise InvalidArgument("Write at least one rule.")
    return GrantSpec.parse({"rules": rules, "requests": ids_in(form, "listed") or []})


def _preview(person: Person, root: Team, project: Project, form: QueryDict) -> Context:
    """Past requests are of the project's latest teams that the person sees, and waiting ones only of this team."""
    covers_team = remedies.also_covers_team(person, root)
    context = {"team": root, "project": project, "value": form.get("value", ""), "covers_team": covers_team}
    others = person.teams().filter(project=project).exclude(pk=root.pk).reverse()[:EARLIER_TEAMS]
    try:
        reaches = {one: reach_of(one, _grant(form)) for one in (root, *others)}
    except InvalidArgument as fault:
        return context | {"fault": fault.in_words}
    shown = (reach if one == root and covers_team else replace(reach, pending=[]) for one, reach in reaches.items())
    return context | preview_of(*shown)
