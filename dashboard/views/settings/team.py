"""A running team's budget, settings, models and people. Only its owners see them: variables may hold secrets."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from agents.actions import accounts, controls
from agents.actions.authority import require_right
from agents.core.states import Right
from agents.core.teams import TeamChanges
from agents.models import Team, preferences
from agents.queries.grants import note_on_grants_left_by
from agents.queries.people import Person
from dashboard.access import get_team, person_of
from dashboard.forms.accounts import AccessForm
from dashboard.forms.server import TiersForm
from dashboard.forms.submission import form_action
from dashboard.forms.team_settings import RunningTeamForm, chosen_tiers
from dashboard.panels import settings_team
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout, Panel
from dashboard.views.responses import done, live_page


@live_page
def settings_page(page: Page) -> Layout:
    return _layout(page, settings_team.team_settings)


@live_page
def models_page(page: Page) -> Layout:
    return _layout(page, settings_team.team_models)


@live_page
def people_page(page: Page) -> Layout:
    return _layout(page, settings_team.team_people)


@form_action
def save_settings(request: HttpRequest, team: str) -> HttpResponse:
    person, owned = _owned(request, team)
    form = RunningTeamForm(person, owned.root, request.POST)
    with form.accepted() as data:
        changes: dict[str, Any] = {"settings": form.changes()} if form.changes() else {}
        changes |= {name: data.get(name) for name in ("setup", "check")}
        controls.update_team(person, owned, TeamChanges.parse({"budget_usd": data.get("budget_usd"), **changes}))
    return done(request, "Settings saved.")


@form_action
def save_tiers(request: HttpRequest, team: str) -> HttpResponse:
    person, owned = _owned(request, team)
    with TiersForm(preferences().tier_models, owned.root.settings.models, request.POST).accepted() as data:
        controls.update_team(person, owned, TeamChanges.parse({"settings": {"models": chosen_tiers(data)}}))
    return done(request, "Models saved.")


@form_action
def set_access(request: HttpRequest, team: str) -> HttpResponse:
    person, owned = _owned(request, team)
    with AccessForm(request.POST).accepted() as data:
        user, right = accounts.find_user(data["username"]), data["right"]
        accounts.set_access(person, owned, user, right)
    outcome = f"has the {right.name.lower()} right" if right else "no longer sees this team"
    return done(request, f"{user.username} {outcome}. {note_on_grants_left_by(user, owned)}".strip())


def _layout(page: Page, body: Panel) -> Layout:
    require_right(page.person, page.team, Right.OWNER)
    return Layout("settings/team/page.html", [body], {"body": body.id})


def _owned(request: HttpRequest, name: str) -> tuple[Person, Team]:
    person = person_of(request)
    team = get_team(person, name)
    require_right(person, team, Right.OWNER)
    return person, team
