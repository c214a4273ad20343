"""Finds the price that `genai-prices` ships with for a provider's model, or else a guess.

The library is slow to load, so it is imported at first use. Its data is never updated over the network.
"""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from agents.core.model_ids import plain_name, spelled_for
from agents.core.prices import MAX_PRICE, RATES, Price
from agents.core.providers import Provider

if TYPE_CHECKING:
    from genai_prices.types import Provider as PriceList

# Older models put the version first, as in claude-3-haiku, and Anthropic has retired them.
_CURRENT_NAME = re.compile(r"claude-[a-z]+-\d")


def guessed_price(own: Mapping[str, Price]) -> Price:
    """Gives the highest rate of each kind, so that a model without a price cannot pass a budget unseen."""
    prices = [*listed_prices().values(), *own.values()]
    rates = {name: max(getattr(price, name) for price in prices) for name in RATES}
    return Price.parse(rates | {"cache_write_1h": min(max(price.hour_write for price in prices), MAX_PRICE)})


def listed_prices() -> dict[str, Price]:
    """The models that pages offer. `listed_price` also knows older ones, and ids that end in a date."""
    names = [model.id for model in _list_of("anthropic").models if _CURRENT_NAME.match(model.id)]
    return {name: price for name in names if (price := listed_price(name))}


def listed_price(model: str, provider: Provider = Provider.ANTHROPIC) -> Price | None:
    today = datetime.now(UTC).date()
    return next(filter(None, (_listed_on(seller, name, today) for seller, name in _places(model, provider))), None)


def _places(model: str, provider: Provider) -> list[tuple[str, str]]:
    """Gives the lists that may have the model's price, and its id in each."""
    match provider:
        case Provider.BEDROCK | Provider.MANTLE:
            # Mantle, and any inference profile but the global one, costs what a call within the US does.
            name, routing = plain_name(model), "global" if "global.anthropic." in model else "us"
            return [("aws", spelled_for(Provider.BEDROCK, name, routing) if name else model)]
        case Provider.VERTEX:
            return [("google", model), ("anthropic", model)]
        case Provider.GATEWAY:
            return [("anthropic", plain_name(model) or model)]
        case Provider.ANTHROPIC:
            return [("anthropic", model)]


@cache
def _list_of(seller: str) -> "PriceList":
    from genai_prices.data import providers

    return next(one for one in providers if one.id == seller)


@lru_cache(maxsize=1_000)
def _listed_on(seller: str, model: str, day: date) -> Price | None:
    from genai_prices.types import TieredPrices

    if (found := _list_of(seller).find_model(model)) is None:
        return None
    listed = found.get_prices(datetime.combine(day, time(), UTC))
    figures: dict[str, Decimal | int] = {}
    for name in RATES:
        rate = getattr(listed, f"{name}_mtok")
        if rate is None:
            return None
        figures[name] = rate.base if isinstance(rate, TieredPrices) else rate
        if isinstance(rate, TieredPrices) and name in ("input", "output"):
            factor = "long_factor" if name == "input" else "long_output_factor"
            figures |= {"long_prompt": rate.tiers[-1].start, factor: round(rate.tiers[-1].price / rate.base, 12)}
    if (rate := getattr(listed, "cache_write_1h_mtok", None)) is not None:
        figures["cache_write_1h"] = rate.base if isinstance(rate, TieredPrices) else rate
    if figures.get("long_output_factor") == figures.get("long_factor"):
        figures.pop("long_output_factor", None)
    return Price.parse(figures)
