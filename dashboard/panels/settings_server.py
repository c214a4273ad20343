"""The server's settings, most of which only administrators see."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Count

from agents.core.days import zone_names
from agents.core.price_list import guessed_price
from agents.core.providers import PROVIDERS
from agents.core.text import in_a_list
from agents.forges.logins import accounts_in_variables
from agents.models import Forge, NotificationTarget, preferences
from agents.queries.caps import present_use
from agents.queries.folders import sandboxed
from agents.queries.grants import grants_left_by, in_words
from agents.queries.model_names import unpriced_in_use
from agents.queries.people import all_accounts
from dashboard.access import visible_tokens
from dashboard.forms.forges import ForgeForm
from dashboard.forms.server import CapsForm, PriceForm, ServerTiersForm
from dashboard.forms.team_settings import DefaultsForm
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, fragment, panel
from dashboard.panels.settings_providers import provider_section


@panel("general", "settings/general_sections.html")
def general(page: Page) -> Context:
    return {
        **provider_section(),
        "caps_form": CapsForm(initial=dict(preferences())),
        "caps": present_use(),
        "zones": fragment("settings/time_zones.html", zones=tuple(zone_names().values())),
        "enabled": preferences().swarms_enabled,
        "switch_is_fixed": settings.ENABLE_SWARMS is not None,
        "sandboxed": sandboxed(),
        "sandbox_is_wanted": settings.SANDBOX,
    }


@panel("models", "settings/model_sections.html")
def models_and_prices(page: Page) -> Context:
    server = preferences()
    catalog = server.catalog
    rows = [
        {
            "model": model,
            "price": price,
            "built_in": catalog.built_in_price(model) is not None,
            "matters": model in catalog.own.prices or model in catalog.tier_models.values(),
            "changed": model in catalog.own.prices,
            "form": PriceForm(initial={"model": model, **dict(price)}, auto_id=f"price-{model}-%s"),
        }
        for model, price in catalog.price_table.items()
    ]
    return {
        "provider": PROVIDERS[catalog.provider].label,
        "tiers": ServerTiersForm(server),
        "rows": [row for row in rows if row["matters"]],
        "other_rows": [row for row in rows if not row["matters"]],
        "new_price": PriceForm(auto_id="new-price-%s"),
        "unpriced": [(model, in_a_list(users)) for model, users in unpriced_in_use(server).items()],
        "guess": guessed_price(catalog.own.prices),
    }


@panel("defaults", "settings/settings_form.html")
def team_defaults(page: Page) -> Context:
    return {"form": DefaultsForm(preferences().team_defaults), "note": "Teams that exist keep their settings."}


@panel("outlets", "settings/outlet_sections.html")
def targets(page: Page) -> Context:
    rows = [(target, without_secrets(target)) for target in NotificationTarget.objects.all()]
    return {kind: [row for row in rows if row[0].kind == kind] for kind in NotificationTarget.Kind.values}


def without_secrets(target: NotificationTarget) -> str:
    """An Apprise URL can have a token even where its host would be."""
    if target.kind == NotificationTarget.Kind.WEBHOOK:
        parts = urlsplit(target.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"
    scheme, _, rest = target.url.partition("://")
    return f"{scheme}://…{rest[-4:] if len(rest) > 12 else ''}"


@panel("people", "settings/person_list.html")
def people(page: Page) -> Context:
    users = all_accounts().annotate(teams=Count("accesses")).order_by("-is_active", "pk")
    left = {user: grants_left_by(user) for user in users if vars(user)["has_grants"]}
    return {"users": [(user, "; ".join(map(in_words, left.get(user, [])))) for user in users]}


@panel("tokens", "settings/token_list.html")
def tokens(page: Page) -> Context:
    return {"tokens": visible_tokens(page.person).select_related("user", "team").order_by("-pk")}


@panel("forges", "settings/forge_sections.html")
def forges(page: Page) -> Context:
    return {"forges": Forge.objects.all(), "in_variables": accounts_in_variables(), "form": ForgeForm()}
