"""Reads a Claude model's id as any provider spells it, and spells it for another."""

import re

from agents.core.providers import Provider

_ID = re.compile(
    r"(?:arn:.*/)?(?:(?:[a-z-]+\.)?anthropic[./])?"
    r"(claude-[a-z]+-\d(?:[-.]\d{1,2})?)(?:[-@]\d{8})?(?:-v\d(?::\d)?)?"
)
_IN_A_CLOUD = re.compile(r"\banthropic\.claude-|^claude-.*@\d{8}$")
# The clouds know these older models only by their dates.
_DATES = {
    "claude-haiku-4-5": "20251001",
    "claude-opus-4-0": "20250514",
    "claude-opus-4-1": "20250805",
    "claude-opus-4-5": "20251101",
    "claude-sonnet-4-0": "20250514",
    "claude-sonnet-4-5": "20250929",
}
# The start of a region's name, and the inference profile that keeps calls in its part of the world.
_ROUTING = {
    "us-gov-": "us-gov",
    "us-": "us",
    "eu-": "eu",
    "ap-northeast-1": "jp",
    "ap-northeast-3": "jp",
    "ap-southeast-2": "au",
    "ap-southeast-4": "au",
}


def plain_name(model: str) -> str | None:
    """Gives Anthropic's name for the model, without a date. None means that it is not one of theirs."""
    if not (found := _ID.fullmatch(model)):
        return None
    name = found[1].replace(".", "-")
    return f"{name}-0" if f"{name}-0" in _DATES else name


def is_cloud_id(model: str) -> bool:
    return bool(_IN_A_CLOUD.search(model))


def routing_for(region: str) -> str:
    return next((routing for start, routing in _ROUTING.items() if region.startswith(start)), "global")


def spelled_for(provider: Provider, model: str, routing: str = "") -> str:
    """Gives a cloud's id for a Claude model. Its own ids, and those of other makers' models, are left as they are."""
    if (name := plain_name(model)) is None:
        return model
    date, name = _DATES.get(name), name.removesuffix("-0")
    match provider:
        case Provider.BEDROCK if not re.match(r"arn:|[a-z-]+\.anthropic\.", model):
            version = f"-{date}-v1:0" if date else "-v1" if name == "claude-opus-4-6" else ""
            return f"{routing}.anthropic.{name}{version}"
        case Provider.MANTLE if not model.startswith("anthropic."):
            return f"anthropic.{name}"
        case Provider.VERTEX if "@" not in model:
            return f"{name}@{date}" if date else name
    return model
