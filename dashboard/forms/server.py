"""The caps, the tiers' models, prices and notification targets."""

from typing import Any, get_args

from django import forms

from agents.core.prices import Price
from agents.core.providers import Effort
from agents.core.roles import Tier
from agents.core.teams import MemberSpec
from agents.models import Preferences
from agents.models.providers import variables
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Amount, Checked, Count
from dashboard.forms.team_settings import TIERS, chosen_tiers, tier_fields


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

    def __init__(self, defaults: dict[Tier, str], chosen: dict[Tier, str], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields |= tier_fields(defaults, chosen)


class ServerTiersForm(TiersForm):
    """The server's tiers also have an effort each."""

    def __init__(self, server: Preferences, *arguments: Any) -> None:
        catalog = server.catalog
        super().__init__(catalog.default_models, catalog.own.models, *arguments)
        levels = [
            ("", f"Default: {variables().effort or 'the model’s own'}"),
            *((one, one) for one in get_args(Effort)),
        ]
        for tier, label in TIERS.items():
            self.fields[f"effort_{tier}"] = forms.ChoiceField(
                label=label.replace("model", "tier’s effort"),
                required=False,
                choices=levels,
                initial=server.efforts.get(tier),
            )

    def changes(self) -> dict[str, Any]:
        efforts = {tier: effort for tier in TIERS if (effort := self.cleaned_data[f"effort_{tier}"])}
        return {"models": chosen_tiers(self.cleaned_data), "efforts": efforts}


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
