"""Chooses the provider, and removes what was saved for one."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from agents.actions import providers
from agents.core.errors import NotFound
from agents.core.providers import PROVIDERS, Provider
from agents.models import preferences
from dashboard.access import person_of
from dashboard.forms.providers import KeyForm, ProviderForm
from dashboard.forms.submission import form_action
from dashboard.views.responses import action, done
from dashboard.views.settings.server import administrator_of


@form_action
def save_key(request: HttpRequest) -> HttpResponse:
    person = administrator_of(request)
    with KeyForm(request.POST).accepted() as data:
        problems = providers.save_key(person, data["key"], data["workspace_id"])
    return done(request, " ".join(["The key is saved, but", *problems]) if problems else "The key works, and is saved.")


@action
def remove_key(request: HttpRequest) -> HttpResponse:
    providers.remove_provider(person_of(request), Provider.ANTHROPIC)
    return done(request, "The key is removed.")


@form_action
def save(request: HttpRequest) -> HttpResponse:
    """The page is loaded again, since an update would leave the headers' values in it as they were typed."""
    person, provider = administrator_of(request), _posted_provider(request)
    form = ProviderForm(preferences().catalog_of(provider), None, request.POST)
    with form.accepted():
        problems = providers.save_provider(person, form.settings(), form.models())
    message = " ".join(["It is saved and in use, but", *problems]) if problems else "It works, and is now in use."
    return done(request, message, go=reverse("settings"))


@action
def remove(request: HttpRequest) -> HttpResponse:
    person, provider = administrator_of(request), _posted_provider(request)
    providers.remove_provider(person, provider)
    return done(request, f"{PROVIDERS[provider].label} is removed.", go=reverse("settings"))


def _posted_provider(request: HttpRequest) -> Provider:
    if (name := request.POST.get("provider", "")) not in PROVIDERS or name == Provider.ANTHROPIC:
        raise NotFound("There is no such cloud or gateway.")
    return Provider(name)
