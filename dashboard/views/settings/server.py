"""The master switch, the caps, models and prices, and the defaults for new teams."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from agents.actions import server
from agents.actions.authority import require_admin
from agents.core.errors import NotFound
from agents.core.text import headline, in_a_list
from agents.models import preferences
from agents.queries.model_names import unpriced_in_use
from agents.queries.people import Person
from dashboard.access import person_of
from dashboard.forms.server import CapsForm, PriceForm, ServerTiersForm
from dashboard.forms.submission import form_action
from dashboard.forms.team_settings import DefaultsForm
from dashboard.panels import settings_server
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout, Panel
from dashboard.views.responses import action, done, live_page
from dashboard.views.settings.account import account_layout


def administrator_of(request: HttpRequest) -> Person:
    """Others are refused before their form is read."""
    person = person_of(request)
    require_admin(person)
    return person


def admin_layout(page: Page, title: str, body: Panel) -> Layout:
    require_admin(page.person)
    return Layout("settings/page.html", [body], {"title": title, "body": body.id})


@live_page
def general_page(page: Page) -> Layout:
    return admin_layout(page, "General", settings_server.general) if page.person.is_admin else account_layout(page)


@live_page
def models_page(page: Page) -> Layout:
    return admin_layout(page, "Models", settings_server.models_and_prices)


@live_page
def defaults_page(page: Page) -> Layout:
    return admin_layout(page, "Team defaults", settings_server.team_defaults)


@action
def switch(request: HttpRequest, enabled: bool) -> HttpResponse:
    server.set_enabled(person_of(request), enabled)
    return done(request, "Agents are switched on." if enabled else "Agents are switched off.")


@form_action
def save_caps(request: HttpRequest) -> HttpResponse:
    person = administrator_of(request)
    with CapsForm(request.POST).accepted() as data:
        saved = server.update_preferences(person, data)
    has_none = saved.daily_budget_usd is None and saved.monthly_budget_usd is None
    return done(request, "The server has no cap." if has_none else "Caps saved.")


@form_action
def save_tiers(request: HttpRequest) -> HttpResponse:
    person, form = administrator_of(request), ServerTiersForm(preferences(), request.POST)
    with form.accepted():
        server.update_preferences(person, form.changes())
    return done(request, "Models saved.")


@form_action
def save_price(request: HttpRequest) -> HttpResponse:
    person, form = administrator_of(request), PriceForm(request.POST)
    with form.accepted() as data:
        server.update_preferences(person, {"prices": preferences().catalog.own.prices | {data["model"]: form.price()}})
    return done(request, f"The price of {data['model']} is saved.", go=reverse("models"))


@action
def remove_price(request: HttpRequest) -> HttpResponse:
    """A built-in model gets its built-in price back."""
    person, model = administrator_of(request), request.POST.get("model", "")
    prices = dict(preferences().catalog.own.prices)
    if not prices.pop(model, None):
        raise NotFound(f"You have set no price for {headline(model)!r}.")
    now = server.update_preferences(person, {"prices": prices})
    if now.known_price(model):
        effect = " It has its built-in price again."
    elif users := unpriced_in_use(now).get(model):
        effect = f" It is still used by {in_a_list(users)}, and is charged at the highest rates, as a guess."
    else:
        effect = ""
    return done(request, f"Your price for {model} is removed.{effect}", go=reverse("models"))


@form_action
def save_defaults(request: HttpRequest) -> HttpResponse:
    person, current = administrator_of(request), preferences().team_defaults
    form = DefaultsForm(current, request.POST)
    with form.accepted():
        server.update_preferences(person, {"team_defaults": form.defaults()})
    return done(request, "Defaults saved.")
