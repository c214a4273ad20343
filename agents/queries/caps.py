"""How much is left of the server's caps."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Sum, Value
from django.utils import timezone

from agents.core.caps import Cap
from agents.core.prices import SMALLEST_USD
from agents.models import CapCount, ModelCall, SpendLine, preferences


@dataclass(frozen=True)
class CapUse:
    """`reserved` is the worst case of the calls that are under way."""

    cap: Cap
    spent: Decimal
    reserved: Decimal

    @property
    def left(self) -> Decimal:
        return max(self.cap.usd - self.spent, Decimal(0))

    @property
    def share(self) -> Decimal:
        """How much of the cap is spent, from 0 to 1."""
        return 1 - self.left / self.cap.usd if self.cap.usd else Decimal(1)


def present_use() -> list[CapUse]:
    caps = preferences().caps_at(timezone.now())
    return use_of(caps, CapCount.objects.all()) if caps else []


def use_of(caps: list[Cap], counts: Iterable[CapCount]) -> list[CapUse]:
    """Adds the newest lines and the open calls to what has been counted.

    Both are read in one statement, or a call that was settled in between would be in neither.
    """
    stored = {(count.period, count.start): (count.counted_until, count.spent_usd) for count in counts}
    counted = {cap: stored.get((cap.period, cap.start), (cap.start, Decimal(0))) for cap in caps}
    newest = SpendLine.objects.filter(billed=True, quarter__gte=min(until for until, _ in counted.values()))
    lines = newest.order_by().values_list("quarter").annotate(usd=Sum("cost_usd"), is_open=Value(False))
    calls = ModelCall.objects.filter(settled_at=None, billed=True).order_by()
    rows = list(lines.union(calls.values_list("started_at", "reserved_usd", Value(True)), all=True))
    uses = []
    for cap, (until, spent) in counted.items():
        spent += sum(usd for at, usd, is_open in rows if not is_open and until <= at < cap.end)
        reserved = sum((usd for at, usd, is_open in rows if is_open and cap.covers(at)), Decimal(0))
        uses.append(CapUse(cap, spent.quantize(SMALLEST_USD), reserved))
    return uses
