"""Holds all teams together to the server's caps.

A call counts for the day on which it began, both while it is reserved and once it is charged. A member that reserves
locks the caps' rows, after its team's. A charge needs no such lock, since it only turns a reservation into less.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from django.db import OperationalError, transaction
from django.db.models import Sum
from django.utils import timezone

from agents.actions.status import call_again_now
from agents.core.caps import Cap, Period
from agents.core.days import QUARTER, quarter_of
from agents.core.errors import NotFound
from agents.core.states import Wait
from agents.models import CapCount, Member, SpendLine, preferences
from agents.outbox import locked, writing
from agents.outbox.transactions import is_lock_timeout
from agents.queries.caps import CapUse, use_of

# A charge for a call that began longer ago than LATE may belong to a line that has been counted, so it takes the lock.
# Lines are counted only well after that, so that no charge is under way without the lock by then.
LATE, COUNTED_AFTER = QUARTER, 2 * QUARTER
# A member that began to wait just as a cap was raised finds out by itself.
LOOK_AGAIN = timedelta(minutes=1)


def lock_and_read(now: datetime) -> list[CapUse] | None:
    """Says how much of each cap is used, and keeps others from reserving until this transaction ends.

    Gives None if a process that hangs has the lock, so that the step's own work is not lost with the wait.
    """
    if not (caps := preferences().caps_at(now)):
        return []
    try:
        with transaction.atomic():
            counts = _locked_counts(now)
    except OperationalError as error:
        if is_lock_timeout(error):
            return None
        raise
    for cap in caps:
        _catch_up(counts[cap.period], cap, now)
    return use_of(caps, counts.values())


def note_charge(began: datetime, usd: Decimal) -> None:
    """Adds a charge to the sums that have already counted its line."""
    if usd and timezone.now() - began > LATE:
        for count in CapCount.objects.select_for_update():
            if count.start <= began < count.counted_until:
                count.spent_usd += usd
                count.save()


def apply_new_caps() -> None:
    """Counts the day and the month so far, so that no step has to, and lets those who wait for a cap try again."""
    with writing():
        if preferences().caps_at(now := timezone.now()):
            lock_and_read(now)
        else:
            CapCount.objects.all().delete()
    for member in Member.objects.filter(waiting_for=Wait.CAP):
        with suppress(NotFound), locked(member) as member:
            call_again_now(member)


def _locked_counts(now: datetime) -> dict[str, CapCount]:
    counts = list(CapCount.objects.select_for_update())
    if len(counts) == len(Period):
        return {count.period: count for count in counts}
    blank = [CapCount(period=period, start=now, counted_until=now) for period in Period]
    CapCount.objects.bulk_create(blank, ignore_conflicts=True)
    return _locked_counts(now)


def _catch_up(count: CapCount, cap: Cap, now: datetime) -> None:
    """Adds the lines that have grown old to the sum. That happens once in a quarter of an hour."""
    until = max(cap.start, quarter_of(now - COUNTED_AFTER))
    if count.start != cap.start:
        count.start, count.counted_until, count.spent_usd = cap.start, cap.start, Decimal(0)
    elif until <= count.counted_until:
        return
    lines = SpendLine.objects.filter(billed=True, quarter__gte=count.counted_until, quarter__lt=until)
    count.spent_usd += lines.aggregate(usd=Sum("cost_usd", default=0))["usd"]
    count.counted_until = until
    count.save()
