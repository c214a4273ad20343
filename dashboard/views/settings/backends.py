from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.core.errors import InvalidArgument, Refusal
from agents.core.states import Protocol
from agents.drivers import backends
from dashboard.access import person_of
from dashboard.forms.backends import KINDS, BackendForm
from dashboard.forms.submission import form_action
from dashboard.panels import settings_backends
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.views.responses import action, confirmation_in, done, live_page
from dashboard.views.settings.server import admin_layout, administrator_of


@live_page
def backends_page(page: Page) -> Layout:
    return admin_layout(page, "Backends", settings_backends.backends)


@form_action
def add(request: HttpRequest) -> HttpResponse:
    person = administrator_of(request)
    if (kind := request.POST.get("kind", Protocol.REST)) not in KINDS:
        raise InvalidArgument("Choose what kind of backend it is.")
    form = BackendForm(kind, request.POST)
    with form.accepted():
        backend = backends.register(person, form.spec(), confirmed=confirmation_in(request))
    return done(request, f"Saved {backend}. Choose it for a new team, or when you add a member.")


@action
def try_out(request: HttpRequest, name: str) -> HttpResponse:
    person = administrator_of(request)
    backends.find_backend(person, name)
    try:
        outcome = {"works": True, "message": backends.try_out(person, name)}
    except Refusal as refusal:
        outcome = {"works": False, "message": refusal.message}
    return render(request, "settings/backend_trial.html", outcome)


@action
def remove(request: HttpRequest, name: str) -> HttpResponse:
    backends.remove(person_of(request), name)
    return done(request, f"Removed {name}.")
