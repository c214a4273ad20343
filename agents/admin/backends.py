from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse

from agents.admin.forms import JsonObject
from agents.admin.operations import ConfirmedForm, Operation, Prose
from agents.admin.site import site
from agents.admin.table import Creation, Table, brief, dollars
from agents.core.external import BackendSpec
from agents.core.states import Protocol
from agents.drivers import backends
from agents.models import AgentSession, Backend
from agents.queries.people import Person


class NewBackend(ConfirmedForm):
    name = forms.CharField(help_text="You are asked before one of the same name is replaced.")
    protocol = forms.ChoiceField(
        choices=[(one, one) for one in Protocol], required=False, help_text="acp is an agent that Swarmweb prompts."
    )
    command = Prose(help_text="For bash. It starts in the member's folder.")
    model = forms.CharField(required=False, help_text="For opencode, Gemini CLI or Codex, as the agent names it.")
    purpose = forms.CharField(required=False, help_text="A few words, from which a lead chooses a backend.")
    variables = JsonObject(required=False, initial=dict, help_text="A JSON object of names and values.")


def _register(person: Person, confirmed: str, **spec: Any) -> Backend:
    given = BackendSpec.parse({name: value for name, value in spec.items() if value})
    return backends.register(person, given, confirmed=confirmed)


@admin.register(Backend, site=site)
class Backends(Table):
    section = "Server"
    secret = ("variables",)
    list_display = ["name", "protocol", brief("command"), brief("purpose"), "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name", "command", "purpose"]
    creation = Creation(_register, NewBackend)
    operations = (Operation("Remove", lambda person, backend: backends.remove(person, backend.name)),)

    def dashboard_address(self, row: Backend) -> str:
        return reverse("backends")


@admin.register(AgentSession, site=site)
class AgentSessions(Table):
    list_display = ["__str__", brief("session_id"), "is_prompted", dollars("cost_usd"), "context_used"]
    list_select_related = ["member__team"]
    list_filter = ["is_prompted", "reports_cost", "member__team"]
    search_fields = ["session_id", "member__name", "member__team__name"]
