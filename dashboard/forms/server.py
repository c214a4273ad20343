"""The key, the caps, the tiers' models, prices and notification targets."""

from typing import Any

from django import forms

from agents.core.prices import Price
from agents.core.roles import Tier
from agents.core.teams import MemberSpec
from agents.models import Preferences
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Amount, Checked, Count
from dashboard.forms.team_settings import tier_fields


class KeyForm(Form):
    key = forms.CharField(label="API key", required=False, widget=forms.PasswordInput({"autocomplete": "off"}))
    workspace_id = forms.CharField(
        label="Workspace id",
        required=False,
        max_length=200,
        widget=forms.TextInput(CODE | {"placeholder": "optional"}),
    )


class CapsForm(Form):
    daily_budget_usd = Amount(Preferences, "daily_budget_usd", label="A day, in dollars", required=False)
    monthly_budget_usd = Amount(Preferences, "monthly_budget_usd", label="A month, in dollars", required=False)
    budget_time_zone = Checked(
        Preferences,
        "budget_time_zone",
        label="Time zone",
        help_text="Days and months begin at midnight there.",
        widget=forms.TextInput({"list": "time-zones", "autocomplete": "off", "spellcheck": "false"}),
    )


class TiersForm(Form):
    """A tier that is left blank has the model that it has in `defaults`."""

    def __init__(self, defaults: Preferences, chosen: dict[Tier, str], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields |= tier_fields(defaults, chosen)

    @classmethod
    def of_server(cls, server: Preferences, *arguments: Any) -> "TiersForm":
        return cls(Preferences(prices=server.prices), server.models, *arguments)


class PriceForm(Form):
    model = Checked(
        MemberSpec, "model", label="Model id", shape="A model's id has no spaces.", widget=forms.TextInput(CODE)
    )
    input = Amount(Price, "input")
    output = Amount(Price, "output")
    cache_read = Amount(Price, "cache_read")
    cache_write = Amount(Price, "cache_write")
    cache_write_1h = Amount(
        Price, "cache_write_1h", label="Cache write, 1 hour", required=False, help_text="If blank, twice the input."
    )
    long_prompt = Count(Price, "long_prompt", required=False, help_text="Tokens past which a call costs more.")
    long_factor = Amount(Price, "long_factor", required=False, help_text="How many times more.")
    long_output_factor = Amount(Price, "long_output_factor", required=False, help_text="For output, if it differs.")

    def price(self) -> Price:
        given = self.cleaned_data.items()
        return Price.parse({name: value for name, value in given if name != "model" and value is not None})


class TargetForm(Form):
    kind = forms.CharField()
    url = forms.CharField(label="URL")
