"""Says what a model call's money went on.

The service counts a prompt's tokens only as a whole. But a conversation only grows, so the tokens that are new in a
call belong to what was appended since the last one, and are shared among that by its size in bytes.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from agents.core.prices import SMALLEST_USD, Price, Usage

# A reply is output, and so is reading it again in every later prompt.
PURPOSES = ("prompts", "results", "mail", "output")
BYTES_PER_TOKEN = 4

Parts = Sequence[int]  # one for each purpose
_NOTHING = (0, 0, 0, 0)


class Makeup(NamedTuple):
    """What a conversation consists of: the tokens of its last answered prompt, that reply's, and the bytes since."""

    sent: Parts = _NOTHING
    reply: int = 0
    added: Parts = _NOTHING

    def plus(self, *, prompts: int = 0, results: int = 0, mail: int = 0) -> "Makeup":
        return self._replace(added=_sum(self.added, (prompts, results, mail, 0)))

    def answered(self, usage: Usage) -> "Makeup":
        return Makeup(self._tokens(usage.prompt), usage.output)

    def split(self, cost: Decimal, price: Price, usage: Usage) -> dict[str, Decimal]:
        """Shares a call's cost among the purposes, exactly. If the makeup is unknown, only the output has its share."""
        whole, (read_cost, fresh_cost, output_cost) = self._tokens(usage.prompt), price.parts(usage)
        # The cache holds the start of a prompt, so what is new pays the higher rates.
        old = [min(pair) for pair in zip(self.sent, whole, strict=True)]
        old_read = apportion(min(usage.cache_read, sum(old)), old)
        read = _sum(old_read, apportion(usage.cache_read - sum(old_read), _less(whole, old_read)))
        weights = [
            _part(read_cost, tokens_read, usage.cache_read)
            + _part(fresh_cost, tokens - tokens_read, usage.prompt - usage.cache_read)
            for tokens, tokens_read in zip(whole, read, strict=True)
        ]
        weights[-1] += output_cost
        weights.append(Decimal(0) if any(whole) else read_cost + fresh_cost)
        shares = apportion(int(cost / SMALLEST_USD), [int(weight / SMALLEST_USD**2) for weight in weights])
        return {purpose: share * SMALLEST_USD for purpose, share in zip(PURPOSES, shares, strict=False)}

    def _tokens(self, prompt_tokens: int) -> Parts:
        """Shares out the tokens of the next prompt."""
        known = _sum(self.sent, (0, 0, 0, self.reply))
        if prompt_tokens > sum(known) and any(self.added):
            return _sum(known, apportion(prompt_tokens - sum(known), self.added))
        # Another model counts differently, and a service may leave earlier thinking out.
        return apportion(prompt_tokens, _sum([count * BYTES_PER_TOKEN for count in known], self.added))


def apportion(total: int, weights: Parts) -> list[int]:
    """Divides a whole number in proportion to the weights, so that the parts add up to it. No weight, no part."""
    if not (whole := sum(weights)):
        return [0] * len(weights)
    divided = [divmod(total * weight, whole) for weight in weights]
    parts = [part for part, _ in divided]
    for index in sorted(range(len(parts)), key=lambda index: -divided[index][1])[: total - sum(parts)]:
        parts[index] += 1
    return parts


def _part(money: Decimal, tokens: int, of_tokens: int) -> Decimal:
    return money * tokens / of_tokens if of_tokens else Decimal(0)


def _sum(first: Parts, second: Parts) -> Parts:
    return [one + other for one, other in zip(first, second, strict=True)]


def _less(first: Parts, second: Parts) -> Parts:
    return [one - other for one, other in zip(first, second, strict=True)]
