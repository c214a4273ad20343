"""What a model call costs, and the most that it can cost."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from agents.core.schema import Schema

MILLION = 1_000_000
SMALLEST_USD = Decimal("1e-8")
MIN_OUTPUT_TOKENS, MAX_OUTPUT_TOKENS = 2_000, 128_000
# Far above any real figure, and low enough that a call's cost fits the columns for money.
MAX_TOKENS, MAX_PRICE, MAX_FACTOR = 20 * MILLION, 1_000, 10

RATES = ("input", "output", "cache_read", "cache_write")
# A workspace can pin inference to a region without the request saying so. Only the reply tells.
# Vertex AI charges the same tenth more outside its global endpoint, and such a call is given the region `regional`.
REGION_FACTORS = {"us": Decimal("1.1"), "regional": Decimal("1.1")}
# Anthropic bills a refusal that comes before any output, unless it has one of these categories, or none.
FREE_REFUSALS = ("", "cyber", "cryptanalysis", "general_harms")

Rate = Annotated[Decimal, Field(ge=0, le=MAX_PRICE, decimal_places=12)]
Factor = Annotated[Decimal, Field(ge=1, le=MAX_FACTOR, decimal_places=12)]


@dataclass(frozen=True)
class Usage:
    """Tokens of one call. `input` leaves out both cache counts, as the API does.

    `cache_write_1h` is the part of `cache_write` that is kept for an hour, and not for five minutes.
    """

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Reported:
    """What a call's stream had told when it ended. Unless it `is_final`, the output is an estimate.

    `early_refusal` is the category of a refusal that came before any output.
    """

    usage: Usage = Usage()
    is_final: bool = False
    region: str = ""
    early_refusal: str | None = None


class Price(Schema):
    """US dollars per million tokens. Past `long_prompt` tokens, they are multiplied by `long_factor`.

    Output then has `long_output_factor` instead, if there is one. Without `cache_write_1h`, a write for an hour costs
    twice the input, as it does for every one of Anthropic's models.
    """

    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate
    cache_write_1h: Rate | None = None
    long_prompt: int = Field(100_000, ge=0, le=MAX_TOKENS)
    long_factor: Factor = Decimal(1)
    long_output_factor: Factor | None = None

    @property
    def hour_write(self) -> Decimal:
        return max(2 * self.input, self.cache_write) if self.cache_write_1h is None else self.cache_write_1h

    def writing_for_an_hour(self) -> "Price":
        """Gives the price by which to reserve a call that asks for the one-hour cache."""
        return self.model_copy(update={"cache_write": max(self.cache_write, self.hour_write)})

    def cost(self, reported: Reported) -> Decimal:
        """Says what a call costs, whether it was whole, failed, interrupted or lost with its worker."""
        if reported.early_refusal in FREE_REFUSALS:
            return Decimal(0)
        return sum(self.parts(reported.usage), Decimal(0)) * REGION_FACTORS.get(reported.region, 1)

    def parts(self, usage: Usage) -> tuple[Decimal, Decimal, Decimal]:
        """Gives the cost of what was read from the cache, of the rest of the prompt, and of the output."""
        briefly = usage.cache_write - usage.cache_write_1h
        fresh = usage.input * self.input + briefly * self.cache_write + usage.cache_write_1h * self.hour_write
        return (
            self._total(usage.prompt, usage.cache_read * self.cache_read, 0),
            self._total(usage.prompt, fresh, 0),
            self._total(usage.prompt, Decimal(0), usage.output),
        )

    def worst_case(self, prompt_tokens: int, max_tokens: int) -> Decimal:
        prompt = prompt_tokens * max(self.input, self.cache_write, self.cache_read)
        return self._total(prompt_tokens, prompt, max_tokens) * max(REGION_FACTORS.values())

    def affordable_output(self, prompt_tokens: int, wanted: int, money: Decimal) -> int:
        """Gives the largest `max_tokens` up to `wanted` whose worst case fits, which may be 0. A free call fits."""
        least, most = self.worst_case(prompt_tokens, 0), self.worst_case(prompt_tokens, wanted)
        if most <= max(money, Decimal(0)):
            return wanted
        return int(wanted * (money - least) / (most - least)) if money > least else 0

    def _total(self, prompt_tokens: int, prompt_per_million: Decimal, output_tokens: int) -> Decimal:
        output = output_tokens * self.output
        if prompt_tokens <= self.long_prompt:
            return (prompt_per_million + output) / MILLION
        output_factor = self.long_output_factor or self.long_factor
        return (prompt_per_million * self.long_factor + output * output_factor) / MILLION
