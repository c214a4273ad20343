"""The part of the general settings that chooses the provider."""

from importlib.util import find_spec

from agents.core.providers import PROVIDERS, Provider
from agents.core.text import in_a_list
from agents.models import preferences
from agents.models.providers import NO_KEY, chosen_provider, saved_key, saved_providers
from dashboard.forms.providers import KeyForm, ProviderForm
from dashboard.panels.panel import Context


def provider_section() -> Context:
    chosen, server, key, saved = chosen_provider(), preferences(), saved_key(), saved_providers().settings
    catalog = server.catalog
    unpriced = [model for model in dict.fromkeys(catalog.tier_models.values()) if not catalog.known_price(model)]
    others = [
        {
            "provider": provider,
            "label": PROVIDERS[provider].label,
            "is_saved": provider in saved,
            "missing_extra": "" if _has_extra(provider) else PROVIDERS[provider].missing_extra,
            "form": ProviderForm(server.catalog_of(provider), saved.get(provider)),
        }
        for provider in Provider
        if provider != Provider.ANTHROPIC
    ]
    return {
        "chosen": chosen,
        "is_new": chosen.problem == NO_KEY,
        "unpriced": in_a_list(unpriced) if unpriced and chosen.endpoint else "",
        "anthropic": {"provider": Provider.ANTHROPIC, "label": "Anthropic", "is_saved": bool(key.key)},
        "key_form": KeyForm(initial={"workspace_id": key.workspace_id}),
        "others": others,
    }


def _has_extra(provider: Provider) -> bool:
    """Looks for the library without loading it, which is slow."""
    try:
        return not (library := PROVIDERS[provider].library) or find_spec(library) is not None
    except ImportError:
        return False
