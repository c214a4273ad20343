"""Finds one tool result that stayed in its member's context, and was paid for again in each later step."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Sum
from django.db.models.functions import Length

from agents.core.findings import Finding, FindingKind
from agents.core.prices import Usage
from agents.models import ModelCall, ToolCall
from agents.reports.findings.records import USAGE_COLUMNS, Records, saving

# About 800 lines of code. Members need results below that size, and could not do much with less.
FEWEST_TOKENS = 8_000
# Before that many, the member is probably still using the result.
FEWEST_LATER_STEPS = 10
# Of the team's cost. A smaller part is not worth a line.
SMALLEST_SHARE = 0.05
# The longest results that are priced.
CANDIDATES = 4
# Hardly any text has more tokens. It keeps mail that came with a result from being charged to it.
FEWEST_CHARACTERS_IN_A_TOKEN = 2


def find(records: Records) -> Iterator[Finding]:
    sized = records.calls.annotate(size=Length("result")).filter(size__gte=FEWEST_TOKENS * FEWEST_CHARACTERS_IN_A_TOKEN)
    for call_id, size in sized.order_by("-size").values_list("pk", "size")[:CANDIDATES]:
        call = ToolCall.objects.defer("result", "preview").get(pk=call_id)
        steps = _steps_from(call)
        if len(steps) <= FEWEST_LATER_STEPS:
            continue
        (_, _, asking), *later = steps
        start = asking.prompt + asking.output
        tokens = min(
            round((later[0][2].prompt - start) * size / _size_of_all(call)), size // FEWEST_CHARACTERS_IN_A_TOKEN
        )
        if tokens < FEWEST_TOKENS:
            continue
        prices = {one: records.server.catalog_of(one[0]).price_of(one[1]) for one in {step[0] for step in later}}
        cost = sum(saving(prices[model], region, paid, _without(paid, start, tokens)) for model, region, paid in later)
        if cost > 0 and cost >= SMALLEST_SHARE * float(records.team.cost_usd):
            yield Finding(
                kind=FindingKind.LARGE_RESULT,
                summary=f"One result of {round(tokens, -2):,} tokens was paid for in {len(later)} later steps.",
                subject=str(call),
                cost_usd=cost,
                evidence=records.step_of(call.pk),
            )


def _steps_from(call: ToolCall) -> list[tuple[tuple[str, str], str, Usage]]:
    """The provider and model, region and usage of the call's step, and of those after it in the same conversation."""
    if not call.reply:
        return []
    steps = ModelCall.objects.filter(reply__conversation=call.reply.conversation_id, reply__gte=call.reply_id)
    rows = steps.order_by("reply").values_list("provider", "model", "region", *USAGE_COLUMNS)
    return [((provider, model), region, Usage(*counts)) for provider, model, region, *counts in rows]


def _size_of_all(call: ToolCall) -> int:
    """The characters of all the results that came with this one. The prompt's growth is shared among them."""
    size: int = ToolCall.objects.filter(reply=call.reply_id).aggregate(size=Sum(Length("result")))["size"]
    return size


def _without(paid: Usage, start: int, tokens: int) -> Usage:
    """Takes out the tokens from position `start`. A prompt is first read from the cache, then written, then plain."""
    read = min(max(paid.cache_read - start, 0), tokens)
    written = min(max(paid.cache_read + paid.cache_write - start, 0), tokens) - read
    return replace(
        paid,
        input=max(paid.input - (tokens - read - written), 0),
        cache_read=paid.cache_read - read,
        cache_write=paid.cache_write - written,
        cache_write_1h=max(paid.cache_write_1h - written, 0),
    )
