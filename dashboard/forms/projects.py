"""A project's settings, as one form."""

from typing import Any

from django import forms

from agents.core.projects import ProjectChanges
from agents.core.teams import Rules
from agents.models import Project, preferences
from dashboard.forms.fields import Checked, PathLines
from dashboard.forms.rules import RulesForm
from dashboard.forms.team_settings import check_field, chosen_tiers, optional_mode_field, setup_field, tier_fields


class Usernames(Checked):
    """With commas or spaces between them."""

    widget = forms.TextInput({"autocomplete": "off", "autocapitalize": "none"})

    def read(self, text: str) -> list[str]:
        return text.replace(",", " ").split()


class ProjectForm(RulesForm):
    name = Checked(ProjectChanges, "name", widget=forms.TextInput({"autocomplete": "off"}))
    owners = Usernames(
        ProjectChanges, "owners", required=False, help_text="Their usernames. Administrators own every project."
    )
    revision = Checked(ProjectChanges, "revision", label="Not saved")
    secret_files = PathLines(
        ProjectChanges,
        "secret_files",
        label="Secret files",
        required=False,
        help_text="Untracked files that are copied into each worktree. One on each line, from the top of the checkout.",
    )

    def __init__(self, project: Project, *arguments: Any) -> None:
        super().__init__(*arguments)
        settings, server = project.settings, preferences()
        owners = ", ".join(user.get_username() for user in project.owners.order_by("username"))
        self.initial = {"name": project.name, "owners": owners, "revision": project.revision}
        self.initial |= dict(settings) | dict(settings.permissions)
        self.fields |= {"check": check_field(), "setup": setup_field(), "mode": optional_mode_field(settings.mode)}
        self.fields |= tier_fields(server.catalog.tiers_with(server.team_defaults.models), settings.models)
        for name in Rules.model_fields:
            self.fields[name].widget.attrs["rows"] = 4

    def changes(self) -> ProjectChanges:
        data = self.cleaned_data
        return ProjectChanges.parse(
            {name: data[name] for name in ("name", "revision", "secret_files")}
            | {"check": data["check"] or "", "setup": data["setup"] or "", "mode": data["mode"] or None}
            | {"permissions": self.rules(), "models": chosen_tiers(data)}
            # An owner who has lost the right to create teams must not keep the others from saving.
            | ({"owners": data["owners"] or []} if "owners" in self.changed_data else {})
        )
