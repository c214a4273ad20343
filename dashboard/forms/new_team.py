"""The New team form. `new_team_options.py` says what it starts out with."""

from typing import Any

from django import forms

from agents.actions.validation import checked_workspace
from agents.core.errors import Refusal
from agents.core.phases import Phase
from agents.core.projects import ProjectChanges
from agents.core.roles import ONE_ENGINEER
from agents.core.states import Topology
from agents.core.teams import TeamSpec
from agents.models import preferences
from dashboard.forms.backends import backend_fields
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Checked
from dashboard.forms.mcp_servers import server_fields
from dashboard.forms.new_team_options import FolderOptions
from dashboard.forms.team_settings import (
    TIERS,
    budget_field,
    check_field,
    choices_in_words,
    chosen_tiers,
    mode_field,
    setting_field,
    setup_field,
    tier_fields,
)

_NARROWEST_LINE = 32  # characters, on a phone
_SETTINGS = ("mode", "isolation", "mcp_servers", "secret_files")


class TickedPaths(forms.MultipleChoiceField):
    """Takes any path, since the choices follow the folder. The action checks them."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return True


class NewTeamForm(Form):
    goal = Checked(
        TeamSpec,
        "goal",
        help_text="The lead's first message. An issue's address brings in that issue.",
        widget=forms.Textarea({"rows": 4, "autofocus": True, "placeholder": "Fix rounding in cart totals, with tests"}),
    )
    workspace = Checked(
        TeamSpec,
        "workspace",
        label="Folder",
        help_text="Its full path on the server. A git repository is best.",
        widget=forms.TextInput(CODE | {"list": "known-folders", "placeholder": "~/code/shop"}),
    )
    name = Checked(
        TeamSpec,
        "name",
        required=False,
        shape="Use only letters, digits, hyphens and underscores.",
        help_text="Optional. It also names the team's branch.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "placeholder": "Made from the goal"}),
    )
    pictures = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    issue_digest = Checked(TeamSpec, "issue_digest", required=False)
    project_revision = Checked(TeamSpec, "project_revision", required=False, label="Project")
    remember = forms.BooleanField(
        required=False,
        label="Remember these for the project",
        help_text="The check, setup command, mode, secret files and models. Anyone who may create teams can read them.",
    )
    preset = Checked(TeamSpec, "preset", required=False)
    playbook = Checked(TeamSpec, "playbook", required=False)
    phase = forms.ChoiceField(
        label="Starting phase",
        choices=choices_in_words(Phase),
        required=False,
        help_text="Spawning begins at alpha.",
    )
    topology = forms.ChoiceField(
        choices=choices_in_words(Topology), required=False, help_text="Who may message whom directly."
    )
    base = Checked(
        TeamSpec,
        "base",
        required=False,
        help_text="The branch or commit to start from.",
        widget=forms.TextInput(CODE | {"placeholder": "HEAD"}),
    )
    include_uncommitted = forms.TypedChoiceField(
        label="Uncommitted work",
        required=False,
        choices=[("", "Only if the playbook needs it"), ("on", "Include it"), ("off", "Leave it out")],
        coerce=lambda choice: choice == "on",
        empty_value=None,
        help_text="Your checkout's changes are copied, not moved.",
    )
    secret_files = TickedPaths(
        label="Secret files",
        required=False,
        help_text="These are untracked, and may hold secrets. The team's commands can read those that you tick.",
    )

    def __init__(self, folder: FolderOptions, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.folder, self.initial = folder, {**folder.values, "remember": "check" not in folder.remembered}
        models = {tier: self.initial[tier] for tier in TIERS if self.initial[tier]}
        options = {"mode": mode_field(self.initial["mode"]), "isolation": setting_field("isolation")} | server_fields()
        options |= {"budget_usd": budget_field(), "setup": setup_field(), "check": check_field()}
        options |= tier_fields(preferences().tier_models, models) | backend_fields()
        for name, field in options.items():
            field.required = False
            self.fields[name] = field
        self.fields["mode"].help_text = ""
        for name in ("check", "setup"):  # No line may be out of sight, even where a browser cannot grow the field.
            lines = self.initial[name].split("\n")
            self.fields[name].widget.attrs["rows"] = sum(len(line) // _NARROWEST_LINE + 1 for line in lines)

    def clean_workspace(self) -> str:
        return unquoted_folder(self.cleaned_data["workspace"])

    def spec(self, name_if_blank: str) -> TeamSpec:
        """An emptied field is given as empty, or the project's value would come back in its place."""
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        settings = {name: given[name] for name in _SETTINGS if name in given}
        if "backend" in self.fields:
            settings["backend"] = self.cleaned_data["backend"]
        spec = {"check": "", "setup": ""} | {name: given[name] for name in given if name in TeamSpec.model_fields}
        spec.setdefault("issue_digest", "none was shown")  # which no issue matches
        if self._works_in_place:
            spec["setup"] = ""  # Its field is out of sight.
        if spec.get("playbook") and spec.get("preset") == ONE_ENGINEER:
            del spec["preset"]  # The stages do the work, under the lead that the playbook names.
        models = chosen_tiers(self.cleaned_data)
        if project := self.folder.saved:
            spec["project"] = project.pk
            models = {tier: preferences().tier_models[tier] for tier in self.folder.inherited.models} | models
        return TeamSpec.parse({"name": name_if_blank, **spec, "settings": settings | {"models": models}})

    def project_changes(self) -> ProjectChanges:
        """A preselected mode and a default model are not saved, so the project goes on following the server."""
        data, defaults = self.cleaned_data, preferences().team_defaults
        models = {tier: model for tier, model in chosen_tiers(data).items() if model != defaults.models.get(tier)}
        changes = {"check": data["check"] or "", "secret_files": data["secret_files"], "models": models}
        if not self._works_in_place:
            changes["setup"] = data["setup"] or ""
        if data["mode"] and data["mode"] != self.folder.mode_for(data["isolation"]):
            changes["mode"] = data["mode"]
        return ProjectChanges.parse(changes | {"revision": data["project_revision"]})

    @property
    def _works_in_place(self) -> bool:
        return bool(self.cleaned_data["isolation"] == "none")


def unquoted_folder(typed: str) -> str:
    """A file manager's "copy as path" adds quotes."""
    return typed.strip().strip("'\"")


def usable_folder(typed: str) -> str:
    """Its real path, or nothing. What is wrong with it is said when the form is sent."""
    try:
        return str(checked_workspace(unquoted_folder(typed)))
    except Refusal:
        return ""
