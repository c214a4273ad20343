"""Finds steps that paid to write their conversation to the prompt cache again, because it ran out during a wait."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from agents.core.findings import Evidence, Finding, FindingKind
from agents.core.prices import Usage
from agents.core.text import duration
from agents.models import ModelCall
from agents.reports.findings.records import USAGE_COLUMNS, Records, saving

# The shortest time that the service keeps a prompt. A miss that comes sooner has another cause.
CACHE_LIFE = timedelta(minutes=5)
# Fewer cost about a cent to write, and a system prompt with its tools is about as large.
FEWEST_TOKENS = 4_000
# Of the team's cost. A smaller part is not worth a line.
SMALLEST_SHARE = 0.02
# The largest writes that are looked at.
MOST_WRITES = 200


class _Miss(NamedTuple):
    cost: float
    tokens: int
    wait: timedelta
    step: ModelCall


def find(records: Records) -> Iterator[Finding]:
    used = ModelCall.objects.filter(member=OuterRef("member"), pk__lt=OuterRef("pk"), completed=True).order_by("-pk")
    writes = ModelCall.objects.filter(team__in=records.team_ids, cache_write_tokens__gte=FEWEST_TOKENS)
    largest = writes.order_by("-cache_write_tokens").annotate(before=Subquery(used.values("pk")[:1]))
    steps = {step: vars(step)["before"] for step in largest[:MOST_WRITES]}
    earlier = ModelCall.objects.in_bulk(list(filter(None, steps.values())))
    misses = [miss for step, pk in steps.items() if pk and (miss := _miss(records, earlier[pk], step))]
    cost = sum(miss.cost for miss in misses)
    if cost <= 0 or cost < SMALLEST_SHARE * float(records.team.cost_usd):
        return
    worst, tokens = max(misses, key=lambda miss: miss.cost), sum(miss.tokens for miss in misses)
    waits = f"{len(misses)} waits" if misses[1:] else f"a wait of {duration(worst.wait.total_seconds())}"
    number = ModelCall.objects.filter(member=worst.step.member_id, pk__lte=worst.step.pk).count()
    yield Finding(
        kind=FindingKind.CACHE_EXPIRED,
        summary=f"The prompt cache ran out during {waits}.",
        detail=f"{tokens:,} tokens were written again instead of being read",
        cost_usd=cost,
        evidence=Evidence(member=records.name_of(worst.step.member_id), step=number),
    )


def _miss(records: Records, before: ModelCall, step: ModelCall) -> _Miss | None:
    """Another model, or a prompt that has shrunk into a new conversation, could not have used the cache anyway."""
    had, paid = (Usage(*(getattr(one, column) for column in USAGE_COLUMNS)) for one in (before, step))
    lost, wait = (
        min(had.cache_read + had.cache_write - paid.cache_read, paid.cache_write),
        step.started_at - before.started_at,
    )
    if wait < CACHE_LIFE or lost < FEWEST_TOKENS or step.model != before.model or paid.prompt < had.prompt:
        return None
    kept = replace(
        paid,
        cache_read=paid.cache_read + lost,
        cache_write=paid.cache_write - lost,
        cache_write_1h=max(paid.cache_write_1h - lost, 0),
    )
    price = records.server.catalog_of(step.provider).price_of(step.model)
    return _Miss(saving(price, step.region, paid, kept), lost, wait, step)
