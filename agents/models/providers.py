"""Which provider serves the models: the one that variables choose, or else the one that was saved under Settings.

What is saved is in the data folder and not in the database, so that no dump, export or page can hold a credential. Each
credential is in one file with the address that it was entered for.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from pydantic import ConfigDict, ValidationError

from agents.core.errors import InvalidArgument
from agents.core.providers import PROVIDERS, Provider
from agents.core.roles import Tier
from agents.core.schema import Schema
from agents.llm.messages import Endpoint
from agents.llm.provider_settings import ProviderSettings, checked_headers
from agents.llm.provider_variables import Variables
from agents.models.base import once_per_action

NO_KEY = "There is no API key. Set ANTHROPIC_API_KEY and restart, or choose a provider under Settings."


class SavedKey(NamedTuple):
    """The lines of `api-key`. A file without an address is for whichever ANTHROPIC_BASE_URL names."""

    key: str = ""
    workspace_id: str = ""
    base_url: str = ""

    @property
    def is_for_this_address(self) -> bool:
        return self.base_url.rstrip("/") in ("", settings.ANTHROPIC_BASE_URL.rstrip("/"))


class SavedProviders(Schema):
    """The contents of `providers`. With None as `chosen`, the file could not be read."""

    model_config = ConfigDict(extra="ignore")

    chosen: Provider | None = Provider.ANTHROPIC
    settings: dict[Provider, ProviderSettings] = {}


@dataclass(frozen=True)
class ChosenProvider:
    """Without an `endpoint`, `problem` says what is missing. `variable` is the one that chose it, if any did."""

    provider: Provider
    endpoint: Endpoint | None = None
    problem: str = ""
    variable: str = ""
    settings: ProviderSettings | None = None
    tier_models: dict[Tier, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return PROVIDERS[self.provider].label


def key_file() -> Path:
    return Path(settings.DATA_DIR) / "api-key"


def providers_file() -> Path:
    return Path(settings.DATA_DIR) / "providers"


def saved_key() -> SavedKey:
    return SavedKey(*map(str.strip, _text_of(key_file()).split("\n")[:3]))


def saved_providers() -> SavedProviders:
    return _parsed(_text_of(providers_file()))


def variables() -> Variables:
    own = {name: getattr(settings, name) for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")}
    return Variables(settings.PROVIDER_VARIABLES | own)


@once_per_action
def chosen_provider() -> ChosenProvider:
    given_variables = variables()
    if choice := given_variables.choice():
        return _from_variables(*choice, tuple(given_variables.values.items()), settings.ANTHROPIC_WORKSPACE_ID)
    saved = saved_providers()
    if saved.chosen is None:
        return ChosenProvider(Provider.ANTHROPIC, problem=f"{providers_file()} is damaged. Choose the provider again.")
    if saved.chosen == Provider.ANTHROPIC:
        return _with_saved_key(saved_key())
    if (given := saved.settings.get(saved.chosen)) is None:
        problem = f"The settings of {PROVIDERS[saved.chosen].label} were removed. Choose a provider under Settings."
        return ChosenProvider(saved.chosen, problem=problem)
    try:
        return ChosenProvider(saved.chosen, given.endpoint(), settings=given)
    except InvalidArgument as fault:
        return ChosenProvider(saved.chosen, problem=f"{providers_file()} has a bad value. {fault}")


def anthropic_with(key: str, workspace_id: str = "", variable: str = "") -> ChosenProvider:
    """Anthropic's address is always set by a variable, so the variables for its headers and models count too."""
    given = variables()
    try:
        endpoint = Endpoint(
            key,
            settings.ANTHROPIC_BASE_URL,
            settings.ANTHROPIC_WORKSPACE_ID or workspace_id,
            headers=checked_headers(given.headers),
            caching=given.caching,
            thinking=given.thinking,
        )
        models = given.tier_models(Provider.ANTHROPIC)
    except InvalidArgument as fault:
        return _with_bad_variable(Provider.ANTHROPIC, variable, fault)
    return ChosenProvider(Provider.ANTHROPIC, endpoint, variable=variable, tier_models=models)


def _with_saved_key(saved: SavedKey) -> ChosenProvider:
    chosen = anthropic_with(saved.key, saved.workspace_id)
    if not saved.key:
        return replace(chosen, endpoint=None, problem=NO_KEY)
    if not saved.is_for_this_address:
        problem = "The saved API key is for another address than ANTHROPIC_BASE_URL now gives. Enter it again."
        return replace(chosen, endpoint=None, problem=problem)
    return chosen


@lru_cache(maxsize=8)
def _from_variables(provider: Provider, variable: str, *all_that_it_reads: object) -> ChosenProvider:
    """A bad variable does not stop the start, since it may be meant for Claude Code, and much needs no model."""
    given = variables()
    if provider == Provider.ANTHROPIC:
        return anthropic_with(given.first(variable), variable=variable)
    try:
        found = given.settings_of(provider)
        endpoint = replace(found.endpoint(), caching=given.caching, thinking=given.thinking)
        return ChosenProvider(provider, endpoint, "", variable, found, given.tier_models(provider))
    except InvalidArgument as fault:
        return _with_bad_variable(provider, variable, fault)


def _with_bad_variable(provider: Provider, variable: str, fault: InvalidArgument) -> ChosenProvider:
    problem = f"Set {variables().culprit(provider, fault)} and restart: {fault.problem}"
    return ChosenProvider(provider, problem=problem, variable=variable)


def _text_of(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


@lru_cache(maxsize=8)
def _parsed(text: str) -> SavedProviders:
    try:
        return SavedProviders.model_validate_json(text or "{}")
    except ValidationError:  # Its words would quote the credentials.
        return SavedProviders(chosen=None)
