"""The Run again form."""

from typing import Any

from django import forms

from agents.core.reruns import RerunSpec
from agents.models import preferences
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Checked
from dashboard.forms.team_settings import budget_field

# No preset has this name, or a space in its name.
AS_BEFORE = "as before"


class RerunForm(Form):
    name = Checked(
        RerunSpec,
        "name",
        required=False,
        shape="Use only letters, digits, hyphens and underscores.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    preset = Checked(RerunSpec, "preset", required=False)
    base = Checked(
        RerunSpec,
        "base",
        label="Start from",
        required=False,
        help_text="A branch or a commit.",
        widget=forms.TextInput(CODE | {"placeholder": "The same commit"}),
    )
    # A checkbox sends it, with the revision that the page showed.
    project_revision = forms.IntegerField(required=False)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        models = [("", "The same models"), *((model, model) for model in preferences().price_table)]
        self.fields["model"] = forms.ChoiceField(choices=models, required=False, help_text="For every member.")
        self.fields["budget_usd"] = budget_field()

    def spec(self) -> RerunSpec:
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        return RerunSpec.parse(given | {"preset": None} if given.get("preset") == AS_BEFORE else given)
