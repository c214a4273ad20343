"""Reads a provider's settings from the variables that Claude Code and the clouds' own tools read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from agents.core.errors import InvalidArgument
from agents.core.model_catalog import TIER_OF_FAMILY, ModelChoices
from agents.core.providers import ANTHROPIC_URL, Effort, Provider, SignIn
from agents.core.roles import Tier
from agents.llm.provider_settings import ProviderSettings, read_headers

_SWITCHES = {
    "CLAUDE_CODE_USE_MANTLE": Provider.MANTLE,
    "CLAUDE_CODE_USE_BEDROCK": Provider.BEDROCK,
    "CLAUDE_CODE_USE_VERTEX": Provider.VERTEX,
}
_SKIPS = {
    Provider.BEDROCK: "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    Provider.MANTLE: "CLAUDE_CODE_SKIP_MANTLE_AUTH",
    Provider.VERTEX: "CLAUDE_CODE_SKIP_VERTEX_AUTH",
}
# For each setting, the variables that give it. The first that is set wins.
_AWS = {"region": ("AWS_REGION", "AWS_DEFAULT_REGION"), "key": ("AWS_BEARER_TOKEN_BEDROCK",)}
_SOURCES: dict[Provider, dict[str, tuple[str, ...]]] = {
    Provider.BEDROCK: _AWS
    | {"base_url": ("ANTHROPIC_BEDROCK_BASE_URL",), "routing": ("ANTHROPIC_BEDROCK_REGION_PREFIX",)},
    Provider.MANTLE: _AWS | {"base_url": ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL",)},
    Provider.VERTEX: {
        "region": ("CLOUD_ML_REGION",),
        "project": ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"),
        "base_url": ("ANTHROPIC_VERTEX_BASE_URL",),
    },
    Provider.GATEWAY: {"base_url": ("ANTHROPIC_BASE_URL",), "key": ("ANTHROPIC_AUTH_TOKEN",)},
}
SECRET_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)


@dataclass(frozen=True)
class Variables:
    values: Mapping[str, str]

    def first(self, *names: str) -> str:
        return next((value for name in names if (value := self.values.get(name))), "")

    def is_on(self, name: str) -> bool:
        return self.first(name).lower() in ("1", "true", "yes", "on")

    def choice(self) -> tuple[Provider, str] | None:
        """Gives the provider that the variables choose, and the variable that does it. The order is Claude Code's."""
        for name, provider in _SWITCHES.items():
            if self.is_on(name):
                return provider, name
        if self.first("ANTHROPIC_AUTH_TOKEN") and self.first("ANTHROPIC_BASE_URL").rstrip("/") != ANTHROPIC_URL:
            return Provider.GATEWAY, "ANTHROPIC_AUTH_TOKEN"
        keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
        return next(((Provider.ANTHROPIC, name) for name in keys if self.first(name)), None)

    def settings_of(self, provider: Provider) -> ProviderSettings:
        """Gives the settings of a cloud or a gateway. `culprit` names the variable behind a refusal."""
        given = {setting: self.first(*names) for setting, names in _SOURCES[provider].items()}
        if is_signed_by_a_proxy := self.is_on(_SKIPS.get(provider, "")):
            given["key"] = self.first("ANTHROPIC_AUTH_TOKEN")
        if provider in (Provider.BEDROCK, Provider.MANTLE) and not given["region"]:
            given["region"] = _region_of_aws_profile()
        sign_in = SignIn.BEARER if given.get("key") else SignIn.NONE if is_signed_by_a_proxy else SignIn.MACHINE
        return ProviderSettings.parse(
            {"provider": provider, "sign_in": sign_in, "headers": self.headers, **given}
        ).tidied()

    @property
    def headers(self) -> dict[str, str]:
        return read_headers(self.first("ANTHROPIC_CUSTOM_HEADERS"))

    @property
    def caching(self) -> bool:
        return not self.is_on("DISABLE_PROMPT_CACHING")

    @property
    def thinking(self) -> bool:
        return not self.is_on("CLAUDE_CODE_DISABLE_THINKING") and self.first("MAX_THINKING_TOKENS") != "0"

    @property
    def effort(self) -> str:
        """Claude Code's `auto` means the model's own default."""
        return level if (level := self.first("CLAUDE_CODE_EFFORT_LEVEL").lower()) in get_args(Effort) else ""

    def tier_models(self, provider: Provider) -> dict[Tier, str]:
        """Claude Code's own names are left out: an alias such as `opusplan`, and `[1m]` after an id."""
        names = {tier: [f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL"] for family, tier in TIER_OF_FAMILY.items()}
        names["S"].append("ANTHROPIC_SMALL_FAST_MODEL")
        if provider != Provider.ANTHROPIC:
            names["L"].append("ANTHROPIC_MODEL")
        models: dict[Tier, str] = {}
        for tier, sources in names.items():
            model = self.first(*sources).removesuffix("[1m]")
            if model and model not in (*TIER_OF_FAMILY, "opusplan", "default", "best", "fable"):
                try:
                    models |= ModelChoices.parse({"models": {tier: model}}).models
                except InvalidArgument:
                    raise InvalidArgument(
                        "it must be one model's id.", field=next(filter(self.first, sources))
                    ) from None
        return models

    def culprit(self, provider: Provider, fault: InvalidArgument) -> str:
        setting = fault.field.partition(".")[0]
        names = (_SOURCES.get(provider, {}) | {"headers": ("ANTHROPIC_CUSTOM_HEADERS",)}).get(setting, (setting,))
        return next(filter(self.first, names), names[0])


def _region_of_aws_profile() -> str:
    """Reads the AWS configuration file, and asks no service."""
    try:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
    except ImportError:
        return ""
    try:
        return str(Session().get_config_variable("region") or "")
    except BotoCoreError:
        return ""
