"""Chooses who serves the models. Settings are kept only if they work for some tier's model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings

from agents.actions.authority import require_admin
from agents.actions.credential_files import write_privately
from agents.actions.model_faults import resume_after_key_change, resume_after_provider_change
from agents.actions.server import locked_server
from agents.core.errors import Conflict, InvalidArgument
from agents.core.model_faults import HANDLING, ModelFault, Remedy
from agents.core.providers import PROVIDERS, Provider, SignIn
from agents.core.roles import Tier
from agents.llm.messages import Failure
from agents.llm.provider_settings import SIGN_IN_SETTINGS, ProviderSettings, unquoted
from agents.models import Preferences, Server, preferences
from agents.models.providers import (
    ChosenProvider,
    SavedKey,
    SavedProviders,
    anthropic_with,
    chosen_provider,
    key_file,
    providers_file,
    saved_key,
    saved_providers,
)
from agents.outbox import after_commit, broadcast, writing
from agents.queries.people import Person


def save_key(person: Person, key: str, workspace_id: str = "") -> list[str]:
    """Chooses Anthropic. An empty key means the saved one. Gives what the models that did not work answered."""
    _require_may_choose(person)
    key, workspace_id, saved = unquoted(key), unquoted(workspace_id), saved_key()
    if not key and not saved.is_for_this_address:
        raise InvalidArgument("enter it again. The saved one was for another address.", field="key")
    if not (key := key or saved.key) or not key.isascii() or not key.isprintable():
        raise InvalidArgument("paste the whole key, on one line.", field="key")
    if not workspace_id.isascii() or not workspace_id.isprintable():
        raise InvalidArgument("paste the whole id, on one line.", field="workspace_id")
    problems = _try_every_tier(anthropic_with(key, workspace_id), preferences())
    with _changing():
        write_privately(key_file(), "\n".join(SavedKey(key, workspace_id, settings.ANTHROPIC_BASE_URL)))
        _store(Provider.ANTHROPIC, saved_providers().settings)
    return problems


def save_provider(person: Person, given: ProviderSettings, models: Mapping[Tier, str] | None = None) -> list[str]:
    """Chooses a cloud or a gateway, with `models` for its tiers if they are given. Gives what `save_key` does."""
    _require_may_choose(person)
    if (provider := given.provider) == Provider.ANTHROPIC:
        raise InvalidArgument("Anthropic is chosen by saving its key.", field="provider")
    given = given.tidied().with_secrets_of(saved_providers().settings.get(provider))
    if given.sign_in == SignIn.MACHINE and given.base_url:
        advice = "this machine's credentials go only to the cloud's own address. Enter a key, or leave this blank."
        raise InvalidArgument(advice, field="base_url")
    choices = {} if models is None else {"models": dict(models)}
    chosen = ChosenProvider(provider, given.endpoint(), settings=given)
    problems = _try_every_tier(chosen, preferences().with_choices(provider, **choices))
    with _changing() as server:
        server.preferences = server.preferences.with_choices(provider, **choices)
        server.save()
        _store(provider, saved_providers().settings | {provider: given})
    return problems


def remove_provider(person: Person, provider: Provider) -> None:
    """Forgets its credentials. If it was in use, teams wait, since nobody has chosen to send their code elsewhere."""
    require_admin(person)
    with writing():
        locked_server()
        saved = saved_providers()
        if provider == Provider.ANTHROPIC:
            key_file().unlink(missing_ok=True)
        elif saved.chosen and provider in saved.settings:
            _store(saved.chosen, {other: kept for other, kept in saved.settings.items() if other != provider})
    after_commit(broadcast.server_changed)


def _require_may_choose(person: Person) -> None:
    require_admin(person)
    if variable := chosen_provider().variable:
        raise Conflict(f"{variable} is set, and wins over what is entered here.")


def _try_every_tier(chosen: ChosenProvider, server: Preferences) -> list[str]:
    from agents.llm.client import check_key  # slow to import

    if not chosen.endpoint:
        raise Conflict(chosen.problem)
    models, failures = list(dict.fromkeys(server.catalog_for(chosen).tier_models.values())), {}
    for model in models:
        if failure := check_key(chosen.endpoint, model):
            failures[model] = failure
            is_hopeless = HANDLING[failure.kind].remedy == Remedy.SETTING or failure.kind == ModelFault.CONNECTION
            if is_hopeless or len(failures) == len(models):
                failure = failure if is_hopeless else failures[models[0]]
                raise _not_saved(failure, chosen)
    return [f"{model} did not answer. {failure}" for model, failure in failures.items()]


def _not_saved(failure: Failure, chosen: ChosenProvider) -> InvalidArgument:
    if failure.kind == ModelFault.SERVER and chosen.settings and chosen.settings.sign_in == SignIn.NONE:
        return InvalidArgument(
            f"it was not saved. Some gateways fail like this without a key. {failure}", field="sign_in"
        )
    return InvalidArgument(f"it was not saved. {failure}", field=_field_at_fault(failure, chosen))


def _field_at_fault(failure: Failure, chosen: ChosenProvider) -> str:
    if not chosen.settings:
        return "workspace_id" if failure.setting == "workspace_id" else "key"
    secrets = SIGN_IN_SETTINGS[chosen.settings.sign_in] if chosen.settings.sign_in != SignIn.MACHINE else ()
    has_region = PROVIDERS[chosen.provider].is_cloud and not chosen.settings.base_url
    fields = {
        "credentials": next(iter(secrets), "sign_in"),
        "address": "region" if has_region else "base_url",
        "model": "models.L",
    }
    return fields.get(failure.setting, failure.setting)


@contextmanager
def _changing() -> Iterator[Server]:
    """Lets one change through at a time, and then has the members that it helps go on."""
    with writing():
        server = locked_server()
        before = _who_serves()
        yield server
    if _who_serves() == before:
        resume_after_key_change()
    else:
        resume_after_provider_change()
    after_commit(broadcast.server_changed)


def _who_serves() -> object:
    """All that a rate limit, an outage or a wait for a cap can depend on."""
    chosen = chosen_provider()
    return chosen.endpoint, preferences().catalog_for(chosen)


def _store(chosen: Provider, saved: dict[Provider, ProviderSettings]) -> None:
    write_privately(providers_file(), SavedProviders(chosen=chosen, settings=saved).model_dump_json(indent=2))
