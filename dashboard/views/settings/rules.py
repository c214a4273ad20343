"""Rules: the server's, or a team's where the address names one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.actions import controls, server
from agents.actions.authority import require_admin, require_right
from agents.core.states import Right
from agents.core.teams import Rules, TeamChanges
from agents.models import Team
from agents.permissions.gate import Part, Verdict
from agents.queries.trials import try_call
from dashboard.access import get_team, person_of
from dashboard.forms.base import Faults, UploadForm
from dashboard.forms.rules import CallForm, RulesForm
from dashboard.forms.submission import form_action
from dashboard.panels.cards.command import rows_of
from dashboard.panels.grants import grant_list
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, Layout
from dashboard.panels.settings_rules import rule_editor, team_rules
from dashboard.views.responses import action, done, live_page

_VERDICTS = {"allow": "Allowed", "ask": "Asks a person", "deny": "Denied"}


@live_page
def rules_page(page: Page) -> Layout:
    return Layout("settings/rules.html", [rule_editor, team_rules, grant_list], {"call": CallForm()})


@live_page
def team_rules_page(page: Page) -> Layout:
    return Layout("settings/team/rules.html", [rule_editor], {"call": CallForm()})


@form_action
def save_rules(request: HttpRequest, team: str = "") -> HttpResponse:
    person, edited, form = person_of(request), _edited_team(request, team), RulesForm(request.POST)
    with form.accepted():
        if edited:
            controls.update_team(person, edited, TeamChanges(permissions=form.rules()))
        else:
            server.update_preferences(person, {"permissions": form.rules()})
    return done(request, "Rules saved.")


@form_action
def import_rules(request: HttpRequest, team: str = "") -> HttpResponse:
    """They go into the editor, to be read before they are saved."""
    _edited_team(request, team)
    form = RulesForm(request.POST)
    with form.accepted():
        typed = form.rules()
    with UploadForm(request.POST, request.FILES).accepted() as data:
        merged, skipped = server.with_imported_rules(typed, data["file"])
    added = sum(len(texts) - len(getattr(typed, name)) for name, texts in merged)
    lists = {name: "\n".join(texts) for name, texts in merged}
    return render(request, "settings/imported.html", {"lists": lists, "added": added, "skipped": skipped})


@action
def try_rules(request: HttpRequest, team: str = "") -> HttpResponse:
    """It is asked at every pause in typing, so a half-written rule is an answer and not a refusal."""
    tried = get_team(person_of(request), team) if team else None
    form = RulesForm(request.POST)
    try:
        with form.accepted(), CallForm(request.POST).accepted() as call:
            verdict = call["subject"] and try_call(form.rules(), call["tool"], call["subject"], tried)
    except Faults as faults:
        return render(request, "settings/verdict.html", {"fault": faults.message})
    return render(request, "settings/verdict.html", _shown(verdict, form.rules(), tried) if verdict else {})


def _shown(verdict: Verdict, typed: Rules, team: Team | None) -> Context:
    repository = (team and team.root.repository_rules) or Rules()
    return {
        "verdict": verdict,
        "words": _VERDICTS[verdict.outcome],
        "inherited": not any(verdict.rule in texts for _, texts in typed),
        "of_repository": verdict.rule in (*repository.deny, *repository.ask),
        "rows": [(row, max(row.parts, key=_weight)) for row in rows_of(verdict.parts)],
    }


def _weight(part: Part) -> tuple[int, bool]:
    """The strictest part speaks for its row, and among equals one that has a rule."""
    return list(_VERDICTS).index(part.outcome), bool(part.rule)


def _edited_team(request: HttpRequest, name: str) -> Team | None:
    person = person_of(request)
    if not name:
        require_admin(person)
        return None
    team = get_team(person, name)
    require_right(person, team, Right.OWNER)
    return team
