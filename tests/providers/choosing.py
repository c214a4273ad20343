"""Short ways to reach a service, and to choose it."""

from agents.actions import providers
from agents.llm.provider_settings import ProviderSettings
from tests.llm.conversation import ask
from tests.providers.services import Gateway


def settings_of(service, **changes):
    return ProviderSettings.parse(service.settings() | changes).tidied()


def endpoint_of(service, **changes):
    return settings_of(service, **changes).endpoint()


def ask_with(service, *messages, changes=None, **options):
    options.setdefault("model", service.models[0])
    return ask(service, *messages, endpoint=endpoint_of(service, **changes or {}), **options)


def choose(swarm, service, **changes):
    """Saves it as an administrator would. The swarm's script then answers there."""
    models = {"L": service.models[0]} if isinstance(service, Gateway) else None
    problems = providers.save_provider(swarm.person, settings_of(service, **changes), models)
    service.respond = swarm.script
    service.prompts.clear()
    service.bodies.clear()
    return problems
