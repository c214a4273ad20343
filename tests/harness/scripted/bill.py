"""What the service would charge, worked out from the events that it sent. It uses none of the product's code."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import Any
from zoneinfo import ZoneInfo

Event = dict[str, Any]

# Dollars per million tokens: input, output, cache reads, and cache writes for five minutes and for an hour.
PRICES = {
    "claude-opus-5-6": "4 20 0.20 5 8",
    "claude-sonnet-5-6": "2 10 0.10 2.50 4",
    "claude-haiku-5-5": "0.10 0.50 0.01 0.125 0.20",
    "claude-haiku-4-5": "1 5 0.10 1.25 2",
    "claude-opus-4-8": "5 25 0.50 6.25 10",
    "claude-sonnet-4-5": "3 15 0.30 3.75 6",
}
# The prompt's size past which a model costs more, and its prices then.
LONG_PRICES = {
    "claude-haiku-5-5": (100_000, "0.50 2.50 0.05 0.625 1"),
    "claude-sonnet-4-5": (200_000, "6 22.50 0.60 7.50 12"),
}
BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


class Bill:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._streams: list[tuple[float, list[Event]]] = []

    def open(self) -> list[Event]:
        """Gives the list to which one stream's events are added as they are sent."""
        self._streams.append((self._clock(), stream := []))
        return stream

    @property
    def total(self) -> Decimal:
        return sum(self.by_day("UTC").values(), Decimal(0))

    def by_day(self, zone: str) -> dict[date, Decimal]:
        """A call is billed on the day of its request, and rounded up to a millionth of a cent."""
        days: dict[date, Decimal] = defaultdict(Decimal)
        for at, stream in self._streams:
            days[datetime.fromtimestamp(at, ZoneInfo(zone)).date()] += Decimal(ceil(_dollars(stream) * 10**8)) / 10**8
        return dict(days)

    def tokens(self, name: str) -> int:
        """Adds up one of the counts with which the streams began, such as `input_tokens`."""
        starts = [event for _, stream in self._streams for event in stream if event["type"] == "message_start"]
        return sum(event["message"]["usage"][name] for event in starts)


def _dollars(stream: list[Event]) -> Fraction:
    by_type = {event["type"]: event for event in stream}
    if "message_start" not in by_type:
        return Fraction(0)
    message, ending = by_type["message_start"]["message"], by_type.get("message_delta")
    refusal = ending and ending["delta"]["stop_details"]
    if refusal and "content_block_start" not in by_type and refusal["category"] not in BILLED_REFUSALS:
        return Fraction(0)
    usage = message["usage"]
    fresh, read, written = usage["input_tokens"], usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    output = ending["usage"]["output_tokens"] if ending else _tokens_sent(stream)
    threshold, dearer = LONG_PRICES.get(message["model"], (0, ""))
    rates = dearer if dearer and fresh + read + written > threshold else PRICES[message["model"]]
    briefly, for_an_hour = (usage["cache_creation"][f"ephemeral_{ttl}_input_tokens"] for ttl in ("5m", "1h"))
    counts = zip((fresh, output, read, briefly, for_an_hour), rates.split(), strict=True)
    dollars = sum((count * Fraction(rate) for count, rate in counts), Fraction(0)) / 10**6
    return dollars * Fraction(11, 10) if usage["inference_geo"] == "us" else dollars


def _tokens_sent(stream: list[Event]) -> int:
    """The scripted model's tokens have four characters."""
    deltas = [event["delta"] for event in stream if event["type"] == "content_block_delta"]
    pieces = [piece for delta in deltas for name, piece in delta.items() if name not in ("type", "signature")]
    return max(1, ceil(len("".join(pieces)) / 4))
