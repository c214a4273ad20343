"""One provider's models: which serves each tier, what a name becomes there, and what each costs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from agents.core import price_list
from agents.core.model_ids import is_cloud_id, plain_name, spelled_for
from agents.core.prices import RATES, Price
from agents.core.providers import PROVIDERS, Provider
from agents.core.roles import DEFAULT_MODELS, Tier
from agents.core.schema import Schema
from agents.core.teams import ModelId

FREE = Price.parse(dict.fromkeys(RATES, 0))
TIER_OF_FAMILY: dict[str, Tier] = {"opus": "L", "sonnet": "M", "haiku": "S"}


class ModelChoices(Schema):
    """What an administrator has set for one provider."""

    models: dict[Tier, ModelId] = {}
    prices: dict[ModelId, Price] = {}

    @property
    def names(self) -> set[str]:
        return {*self.models.values(), *self.prices}


@dataclass(frozen=True)
class ModelCatalog:
    """`defaults` come from variables. `others_names` were set for other providers, and teams may still name them."""

    provider: Provider = Provider.ANTHROPIC
    own: ModelChoices = field(default_factory=ModelChoices)
    defaults: Mapping[Tier, str] = field(default_factory=dict)
    routing: str = ""
    is_free: bool = False
    others_names: Collection[str] = ()

    @cached_property
    def tier_models(self) -> dict[Tier, str]:
        """A gateway often has one model. So a tier with none of its own takes the one above, unless that is Claude."""
        chosen, above = {**self.defaults, **self.own.models}, ""
        tiers: dict[Tier, str] = {}
        for tier, default in DEFAULT_MODELS.items():
            inherited = above if self.provider == Provider.GATEWAY and "claude" not in above.lower() else ""
            tiers[tier] = above = self._spelled(chosen.get(tier) or inherited or default)
        return tiers

    @property
    def default_models(self) -> dict[Tier, str]:
        """Gives the model that each tier would have if its own were taken away."""
        without = {
            tier: {other: model for other, model in self.own.models.items() if other != tier} for tier in DEFAULT_MODELS
        }
        return {tier: replace(self, own=ModelChoices(models=rest)).tier_models[tier] for tier, rest in without.items()}

    def tiers_with(self, chosen: Mapping[Tier, str]) -> dict[Tier, str]:
        """Gives the tiers' models for a team or a project that has chosen some itself."""
        return {tier: self.id_for(chosen.get(tier, ""), model) for tier, model in self.tier_models.items()}

    def id_for(self, name: str, instead: str) -> str:
        """Gives the id that is sent for a name. For none, or for a model that only another provider has, `instead`."""
        if not name:
            return instead
        if name in self.own.prices or name in self.tier_models.values():
            return name
        if (plain := plain_name(name)) is None:
            return instead if name in self.others_names else name
        if PROVIDERS[self.provider].is_cloud:
            return self._spelled(name)
        of_its_family = self.tier_models[TIER_OF_FAMILY.get(plain.split("-")[1], "L")]
        if self.provider == Provider.GATEWAY and name.startswith("claude-") and not of_its_family.startswith("claude-"):
            return of_its_family
        if is_cloud_id(name) or (name in self.others_names and not name.startswith("claude-")):
            return self.id_for(plain, instead)
        return name

    def of_family(self, family: str, tiers: Mapping[Tier, str]) -> str | None:
        """Gives a tier's model of the family, such as `haiku`, or else the newest, or else what stands in for it."""
        for model in [*tiers.values(), *sorted(self.price_table, reverse=True)]:
            if (plain_name(model) or model).startswith(f"claude-{family}-"):
                return model
        return tiers[TIER_OF_FAMILY[family]] if family in TIER_OF_FAMILY else None

    @property
    def price_table(self) -> dict[str, Price]:
        """The models that pages offer."""
        listed = [self.id_for(name, name) for name in price_list.listed_prices()]
        names = [*listed, *self.tier_models.values(), *self.own.prices]
        return {name: price for name in names if (price := self.known_price(name))}

    def is_known(self, name: str) -> bool:
        """Whether the name gives a tier's model or a priced one. That all models are free does not make one up."""
        model = self.id_for(name, instead="")
        is_listed = bool(model and price_list.listed_price(model, self.provider))
        return is_listed or model in self.own.prices or model in self.tier_models.values()

    def built_in_price(self, model: str) -> Price | None:
        return FREE if self.is_free else price_list.listed_price(model, self.provider)

    def known_price(self, model: str) -> Price | None:
        return self.own.prices.get(model) or self.built_in_price(model)

    def price_of(self, model: str) -> Price:
        return self.known_price(model) or price_list.guessed_price(self.own.prices)

    def _spelled(self, model: str) -> str:
        return spelled_for(self.provider, model, self.routing)
