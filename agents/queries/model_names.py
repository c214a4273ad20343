"""Finds the model that a name stands for, and who uses a model."""

from collections import defaultdict

from agents.core.drivers import drivers_that
from agents.core.errors import InvalidArgument
from agents.core.roles import Tier
from agents.core.states import GONE, TeamStatus
from agents.core.text import headline
from agents.models import Member, Preferences, Team, preferences


def tier_models(team: Team) -> dict[Tier, str]:
    return preferences().catalog.tiers_with(team.root.settings.models)


def model_named(team: Team, name: str) -> str:
    """A tier's letter gives its model. A family, such as `haiku`, gives a tier's model of it, or else the newest."""
    tiers, catalog = tier_models(team), preferences().catalog
    if name in tiers.values() or not name.isalpha() or name in catalog.own.prices:
        return name
    for tier, model in tiers.items():
        if name.upper() == tier:
            return model
    return catalog.of_family(name.lower(), tiers) or name


def require_choosable(team: Team, name: str) -> None:
    """Keeps an agent to the models that a person chose or that have a price. It would otherwise make names up."""
    model, tiers = model_named(team, name), tier_models(team)
    if model not in tiers.values() and not preferences().catalog.is_known(model):
        listed = ", ".join(f"{tier} ({model})" for tier, model in tiers.items())
        raise InvalidArgument(
            f"{headline(name)!r} is not a model that this team can use. Leave it out, or give a tier: {listed}. "
            f"These also have a price: {', '.join(preferences().price_table)}.",
            field="model",
        )


def unpriced_in_use(server: Preferences) -> dict[str, list[str]]:
    """Gives each model whose cost would be a guess, with the tiers and the members that are set to use it."""
    users, catalog = defaultdict(list), server.catalog
    for tier, model in catalog.tier_models.items():
        users[model].append(f"tier {tier}")
    for tier, model in server.team_defaults.models.items():
        users[catalog.id_for(model, "")].append(f"tier {tier} of new teams")
    teams = Team.objects.exclude(status=TeamStatus.TERMINATED)
    for name, settings in teams.filter(parent=None).values_list("name", "settings"):
        for tier, model in settings.models.items():
            users[catalog.id_for(model, "")].append(f"tier {tier} of {name}")
    ours = drivers_that(lambda driver: driver.has_conversation)
    members = Member.objects.filter(team__in=teams, driver__in=ours).exclude(model="").exclude(status__in=GONE)
    for model, name, team in members.values_list("model", "name", "team__name"):
        users[catalog.id_for(model, "")].append(f"{name}@{team}")
    return {model: names for model, names in users.items() if model and catalog.known_price(model) is None}
