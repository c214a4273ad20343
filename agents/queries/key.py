"""The model service that teams use, and the credentials that must be masked."""

from agents.core.secrets import Named
from agents.llm.messages import Endpoint
from agents.llm.provider_variables import SECRET_VARIABLES
from agents.models.providers import chosen_provider, saved_key, saved_providers, variables


def configured_endpoint() -> Endpoint | None:
    """With None, `chosen_provider().problem` says why."""
    return chosen_provider().endpoint


def provider_secrets() -> list[Named]:
    """Gives the credentials of every provider, in use or not. A header is masked if its name or its look is secret."""
    given = variables()
    named = [(name, given.first(name)) for name in SECRET_VARIABLES]
    named.append(("ANTHROPIC_API_KEY", saved_key().key))
    if endpoint := configured_endpoint():
        named += endpoint.headers
    named += (one for saved in saved_providers().settings.values() for one in saved.secrets())
    return [(name, value) for name, value in named if value]
