"""The form for Anthropic's key, and one for each other provider. None is ever drawn with a secret in it."""

from typing import get_args

from django import forms
from django.http import QueryDict

from agents.core.model_catalog import ModelCatalog
from agents.core.providers import PROVIDERS, Provider, SignIn
from agents.core.roles import DEFAULT_MODELS, Tier
from agents.core.secrets import HIDDEN
from agents.core.teams import MemberSpec
from agents.llm.provider_settings import SECRETS, SIGN_IN_SETTINGS, ProviderSettings, Routing, read_headers, unquoted
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Checked
from dashboard.forms.team_settings import TIERS

_SECRET_LABELS = {
    "key": "Key or token",
    "access_key_id": "Access key id",
    "secret_access_key": "Secret access key",
    "session_token": "Session token",
    "service_account": "The key file's JSON",
}


class KeyForm(Form):
    key = forms.CharField(label="API key", required=False, widget=forms.PasswordInput({"autocomplete": "off"}))
    workspace_id = forms.CharField(
        label="Workspace id",
        required=False,
        max_length=200,
        widget=forms.TextInput(CODE | {"placeholder": "optional"}),
    )


class _ModelId(Checked):
    def read(self, text: str) -> str:
        return unquoted(text)


class ProviderForm(Form):
    """`catalog` gives the tiers' models, and `saved` the settings that it starts with."""

    def __init__(self, catalog: ModelCatalog, saved: ProviderSettings | None, posted: QueryDict | None = None) -> None:
        super().__init__(posted, auto_id=f"{catalog.provider}-%s")
        self.provider, self.kind = catalog.provider, PROVIDERS[catalog.provider]
        self.fields |= {name: _setting_field(self.provider, name) for name in self.kind.settings}
        self.fields["sign_in"] = forms.ChoiceField(label="Sign in with", choices=list(self.kind.sign_ins.items()))
        for name in dict.fromkeys(name for sign_in in self.kind.sign_ins for name in SIGN_IN_SETTINGS[sign_in]):
            if name in SECRETS:
                self.fields[name] = _secret_field(name, is_saved=bool(saved and getattr(saved, name)))
            elif self.provider != Provider.VERTEX:
                self.fields[name] = _line("AWS profile", "default")
        for tier, label in TIERS.items():
            inherited = {"M": "same as large", "S": "same as medium"} if self.provider == Provider.GATEWAY else {}
            widget = forms.TextInput(CODE | {"placeholder": inherited.get(tier, DEFAULT_MODELS[tier])})
            shape = "A model's id has no spaces."
            self.fields[tier] = _ModelId(MemberSpec, "model", label=label, required=False, shape=shape, widget=widget)
        self.initial = {str(tier): model for tier, model in catalog.own.models.items()}
        if saved:
            self.initial |= saved.model_dump(mode="json", exclude=set(SECRETS))
            self.initial["headers"] = "\n".join(f"{name}: {HIDDEN}" for name in saved.headers)

    def place_fields(self) -> list[forms.BoundField]:
        return self._among("project", "region", "routing") if self.kind.is_cloud else self._among("base_url")

    def sign_in_fields(self) -> list[tuple[forms.BoundField, str]]:
        """Gives each with the ways of signing in for which it is shown."""
        return [
            (field, " ".join(way for way in SignIn if field.name in SIGN_IN_SETTINGS[way]))
            for field in self._among(*SECRETS, "profile")
        ]

    def tier_fields(self) -> list[forms.BoundField]:
        return self._among(*TIERS)

    def switches(self) -> list[forms.BoundField]:
        return self._among("free", "caching", "thinking")

    def rare_fields(self) -> list[forms.BoundField]:
        return self._among("base_url", "headers") if self.kind.is_cloud else self._among("headers")

    def settings(self) -> ProviderSettings:
        typed = {name: value for name, value in self.cleaned_data.items() if name not in TIERS}
        return ProviderSettings.parse(typed | {"provider": self.provider, "headers": read_headers(typed["headers"])})

    def models(self) -> dict[Tier, str]:
        return {tier: self.cleaned_data[tier] for tier in TIERS if self.cleaned_data[tier]}

    def _among(self, *names: str) -> list[forms.BoundField]:
        return [self[name] for name in names if name in self.fields]


def _setting_field(provider: Provider, name: str) -> forms.Field:
    match name:
        case "base_url" if provider == Provider.GATEWAY:
            return _line("Address", "http://localhost:11434", "It must serve Anthropic's Messages API.")
        case "base_url":
            return _line("Address", "the region's own", "For a private endpoint or a proxy.")
        case "region":
            return _line("Region", "such as global" if provider == Provider.VERTEX else "such as us-east-1")
        case "project":
            return _line("Project id", "the service account's")
        case "routing":
            choices = [(routing, routing or "By region") for routing in get_args(Routing)]
            help_text = "Where calls may run. Any but global costs a tenth more."
            return forms.ChoiceField(label="Inference profile", required=False, choices=choices, help_text=help_text)
        case "headers":
            widget = forms.Textarea(CODE | {"rows": 2, "placeholder": "Name: value"})
            help_text = f"One on each line. Leave {HIDDEN} as it is to keep a value."
            return forms.CharField(label="Headers", required=False, widget=widget, help_text=help_text)
    labels = {"free": "Its models are free", "caching": "It caches prompts", "thinking": "It takes thinking and effort"}
    return forms.BooleanField(label=labels[name], required=False, initial=ProviderSettings.model_fields[name].default)


def _line(label: str, placeholder: str, help_text: str = "") -> forms.Field:
    widget = forms.TextInput(CODE | {"placeholder": placeholder})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def _secret_field(name: str, *, is_saved: bool) -> forms.Field:
    placeholder = "saved" if is_saved else "optional" if name == "session_token" else ""
    widget = forms.PasswordInput({"autocomplete": "off", "placeholder": placeholder})
    return forms.CharField(label=_SECRET_LABELS[name], required=False, widget=widget)
