from typing import Literal

from ninja import Query
from pydantic import Field

from agents.actions import providers, server
from agents.actions.authority import require_admin
from agents.core.days import ZoneName
from agents.core.prices import Price
from agents.core.providers import Effort, Provider, SignIn
from agents.core.roles import PRESETS, Tier
from agents.core.schema import ExactLine, Schema
from agents.core.teams import Budget, ModelId, Rules, TeamSettings
from agents.llm.provider_settings import ProviderSettings
from agents.models import Preferences, preferences
from agents.models.base import State
from agents.models.providers import chosen_provider
from agents.queries.folders import sandboxed
from agents.queries.members import all_roles
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class ServerOut(Output):
    enabled: bool = Field(description="The master switch.")
    sandboxed: bool = Field(description="Whether commands run in the sandbox on this machine.")
    key: Literal["environment", "saved"] | None = Field(description="Where the provider is set up, if it is.")
    provider: Provider = Field(description="Who serves the models.")


class ProviderOut(Output):
    provider: Provider
    variable: str | None = Field(description="The variable that chooses it, if one does.")
    problem: str | None = Field(description="Why no model can be called.")
    host: str | None
    sign_in: SignIn | None
    region: str | None
    project: str | None
    headers: list[str] = Field(description="Only their names.")
    free: bool
    caching: bool
    thinking: bool


class PriceOut(Output):
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float | None = Field(description="Null means twice `input`.")
    long_prompt: int
    long_factor: float
    long_output_factor: float | None


class PreferencesOut(Output):
    models: dict[Tier, str]
    prices: dict[str, PriceOut]
    efforts: dict[Tier, Effort]
    permissions: Rules = Field(description="Rules for every team, on top of its own.")
    team_defaults: TeamSettings
    daily_budget_usd: float | None
    monthly_budget_usd: float | None
    budget_time_zone: str


class PreferenceChanges(Schema):
    """Each part that is given is replaced whole. Models and prices are those of the provider in use.

    Those that it leaves out get their built-in values.
    """

    models: dict[Tier, ModelId] = {}
    prices: dict[ModelId, Price] = {}
    efforts: dict[Tier, Effort] = Field({}, description="A tier that is left out has its model's own default.")
    permissions: Rules = Rules()
    team_defaults: TeamSettings = TeamSettings()
    daily_budget_usd: Budget | None = Field(None, description="The cap for all teams together. Null removes it.")
    monthly_budget_usd: Budget | None = None
    budget_time_zone: ZoneName = Field("UTC", description="Where the caps' days and months begin at midnight.")


class Key(Schema):
    key: ExactLine
    workspace_id: str = Field("", max_length=200, description="For a key that is not bound to one workspace.")


class ProviderChoice(ProviderSettings):
    models: dict[Tier, ModelId] | None = Field(None, description="For its tiers. Null keeps those that it had.")


class SavedKeyOut(ServerOut):
    problems: list[str] = Field(description="Of each tier's model that did not answer with this key.")


class RoleOut(Output):
    name: str
    purpose: str
    level: int = Field(description="It can manage roles of a lower level.")
    seniority: int
    tier: Tier
    edits: bool
    icon: str
    may_spawn: list[str]


class PresetOut(Output):
    name: str
    members: list[dict[Literal["name", "role"], str]] = Field(description="The first is the lead.")


def _server_out() -> State:
    chosen = chosen_provider()
    key = None if not chosen.endpoint else "environment" if chosen.variable else "saved"
    return {"enabled": preferences().swarms_enabled, "sandboxed": sandboxed(), "key": key, "provider": chosen.provider}


def _preferences_out(stored: Preferences) -> State:
    return dict(stored) | {"models": stored.tier_models, "prices": stored.price_table}


@router.get("/server", response=ServerOut)
def get_server(request: Request) -> State:
    """See whether agents are enabled, commands are sandboxed, and a provider is set up."""
    return _server_out()


@router.post("/server/enable", response=ServerOut)
def enable_agents(request: Request) -> State:
    """Turn the master switch on."""
    server.set_enabled(request.auth, True)
    return _server_out()


@router.post("/server/disable", response=ServerOut)
def disable_agents(request: Request) -> State:
    """Turn the master switch off, so that no agent in any team takes a step."""
    server.set_enabled(request.auth, False)
    return _server_out()


@router.get("/server/preferences", response=PreferencesOut)
def get_preferences(request: Request) -> State:
    """Get the models, prices, caps, server-wide rules and defaults for new teams."""
    require_admin(request.auth)
    return _preferences_out(preferences())


@router.patch("/server/preferences", response=PreferencesOut)
def change_preferences(request: Request, body: PreferenceChanges) -> State:
    """Change the models, prices, caps, server-wide rules or defaults for new teams."""
    return _preferences_out(server.update_preferences(request.auth, body.model_dump(exclude_unset=True)))


@router.put("/server/key", response=SavedKeyOut)
def save_key(request: Request, body: Key) -> State:
    """Try an Anthropic API key on each tier's model, and use it if any works. No route gives it back."""
    problems = providers.save_key(request.auth, body.key, body.workspace_id)
    return _server_out() | {"problems": problems}


@router.delete("/server/key", response=ServerOut)
def remove_key(request: Request) -> State:
    """Remove the saved key."""
    providers.remove_provider(request.auth, Provider.ANTHROPIC)
    return _server_out()


@router.get("/server/provider", response=ProviderOut)
def get_provider(request: Request) -> State:
    """See who serves the models, and how it is reached. No route gives a credential back."""
    require_admin(request.auth)
    chosen = chosen_provider()
    endpoint = chosen.endpoint
    return {
        "provider": chosen.provider,
        "variable": chosen.variable or None,
        "problem": chosen.problem or None,
        **{name: getattr(endpoint, name, "") or None for name in ("host", "sign_in", "region", "project")},
        **{name: getattr(endpoint, name, False) for name in ("caching", "thinking")},
        "headers": [name for name, _ in endpoint.headers] if endpoint else [],
        "free": preferences().catalog.is_free,
    }


@router.put("/server/provider", response=SavedKeyOut)
def save_provider(request: Request, body: ProviderChoice) -> State:
    """Try a cloud or a gateway on each tier's model, and use it if any works."""
    given = ProviderSettings.parse(body.model_dump(exclude={"models"}))
    problems = providers.save_provider(request.auth, given, body.models)
    return _server_out() | {"problems": problems}


@router.delete("/server/provider/{provider}", response=ServerOut)
def remove_provider(request: Request, provider: Provider) -> State:
    """Remove what is saved for a provider. If it is in use, teams wait until another is chosen."""
    providers.remove_provider(request.auth, provider)
    return _server_out()


@router.get("/roles", response=Page[RoleOut])
def list_roles(request: Request, paging: Query[Paging]) -> State:
    """List the roles, custom and built-in."""
    return paging.of(list(all_roles().values()))


@router.get("/presets", response=Page[PresetOut])
def list_presets(request: Request, paging: Query[Paging]) -> State:
    """List the ready-made sets of members that `POST /teams` takes as `preset`."""
    presets = [
        {"name": preset, "members": [{"name": name, "role": role} for name, role in roles.items()]}
        for preset, roles in PRESETS.items()
    ]
    return paging.of(presets)
