"""One runner per member. Each of a runner's writes checks its token, which an interrupt or a new runner raises."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import reduce
from operator import or_

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from agents.core.abort import Abort, Aborted
from agents.core.waits import waiting
from agents.leases.feed import Feed
from agents.models import Member
from agents.outbox import locked, writing
from agents.queries.processes import is_bound_elsewhere

logger = logging.getLogger(__name__)

WATCH_SECONDS = 0.1


@dataclass(eq=False)
class Lease:
    member: Member
    token: int
    feed: Feed
    abort: Abort = field(default_factory=Abort)

    @contextmanager
    def fenced(self) -> Iterator[Member]:
        """Lock the member's team, or raise Aborted if this runner is no longer the member's."""
        with locked(self.member) as member:
            if member.lease_token != self.token:
                raise Aborted
            yield member

    def showing_output(self) -> AbstractContextManager[Callable[[str], None]]:
        return self.feed.streaming("command")


def release(member: Member) -> None:
    """In the transaction that found nothing to do, so that whoever makes new work sees no lease and nudges."""
    member.change(leased_until=None)


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


class Watcher:
    """Holds this process's leases: renews them, and aborts the work of any whose token has been raised."""

    def __init__(self) -> None:
        self._leases: set[Lease] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._closed = False

    @contextmanager
    def leasing(self, member: Member) -> Iterator[Lease | None]:
        """Gives None if another runner has the member, or another worker keeps one of its processes."""
        lease = self._take(member)
        try:
            yield lease
        finally:
            with self._changed:
                self._leases.discard(lease)
                self._changed.notify_all()

    @property
    def is_closed(self) -> bool:
        return self._closed

    def close(self, seconds: float) -> None:
        """Abort all work, take no more, and wait a while for the runners to let go."""
        with self._changed:
            self._closed = True
            for lease in self._leases:
                lease.abort.set()
            self._changed.wait_for(lambda: not self._leases, seconds)

    def _take(self, seen: Member) -> Lease | None:
        with locked(seen) as member:
            if self._closed or self._is_held(member) or is_bound_elsewhere(member):
                return None
            member.change(lease_token=member.lease_token + 1, leased_until=expiry())
        lease = Lease(seen, member.lease_token, Feed(member.team_id, member.name))
        with self._changed:
            self._leases.add(lease)
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, name="leases", daemon=True)
                self._thread.start()
        return lease

    def _is_held(self, member: Member) -> bool:
        """A lease of our own may look expired after the machine has slept, but its runner is alive."""
        if member.leased_until is None:
            return False
        with self._changed:
            ours = any((lease.member.pk, lease.token) == (member.pk, member.lease_token) for lease in self._leases)
        return ours or member.leased_until > timezone.now()

    def _watch(self) -> None:
        renewed = time.monotonic()
        while True:
            with waiting():
                time.sleep(WATCH_SECONDS)
                with self._changed:
                    leases = list(self._changed.wait_for(lambda: self._leases))
            try:
                _abort_the_fenced(leases)
                if time.monotonic() - renewed > settings.LEASE_SECONDS / 4:
                    _renew(leases)
                    renewed = time.monotonic()
            except Exception as error:
                logger.warning("Leases could not be checked: %s", error)


def _abort_the_fenced(leases: list[Lease]) -> None:
    """A raised token takes the lease away with it, so a member that is missing here has been fenced too."""
    tokens = dict(Member.objects.filter(leased_until__isnull=False).order_by().values_list("pk", "lease_token"))
    for lease in leases:
        lease.feed.flush()
        if tokens.get(lease.member.pk) != lease.token:
            lease.abort.set()


def _renew(leases: list[Lease]) -> None:
    """Rows that an action is writing are left for the next beat: waiting for several at once could deadlock."""
    ours = reduce(or_, (Q(pk=lease.member.pk, lease_token=lease.token) for lease in leases))
    with writing():
        held = Member.objects.filter(ours, leased_until__isnull=False).select_for_update(skip_locked=True, no_key=True)
        Member.objects.filter(pk__in=list(held.values_list("pk", flat=True))).update(leased_until=expiry())


watcher = Watcher()
