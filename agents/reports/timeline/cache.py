"""Keeps the folds of the teams that were looked at last, and feeds each only the events that it has not seen."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from agents.core.timeline import milliseconds
from agents.models import Event, Team
from agents.queries.duration import logged
from agents.queries.subtree import subtree_ids
from agents.reports.timeline.fold import FOLDED_TYPES, Fold
from agents.reports.timeline.snapshot import Timeline
from agents.reports.timeline.tracks import Leg, Row, chain_to

MOST_TEAMS = 64
# At about 200 bytes each. The latest team is kept whatever its size.
MOST_EVENTS = 400_000
BATCH = 5_000
MOST_TEAMS_IN_A_QUERY = 100


class _Reader:
    """A fold, and how far it has read."""

    def __init__(self, team: Team) -> None:
        self.lock, self._team_id, self._origin = threading.Lock(), team.pk, milliseconds(team.created_at)
        self._begin()

    def _begin(self) -> None:
        self.fold, self.size = Fold(self._team_id, self._origin), 0
        self._reached: dict[int, int] = {}  # The last event's number, by team.
        self._last: tuple[int, datetime] | None = None
        self._legs: list[Leg] = []

    def catch_up(self, team_ids: list[int]) -> None:
        """Starts again if what it has read no longer stands, as after a restore or the deletion of a sub-team."""
        is_intact = not self._last or Event.objects.filter(pk=self._last[0], at=self._last[1]).exists()
        if not is_intact or self._reached.keys() - team_ids:
            self._begin()
        try:
            if not self._read(team_ids):
                self._begin()
                self._read(team_ids)
        except BaseException:
            self._begin()
            raise

    def _read(self, team_ids: list[int]) -> bool:
        """A family's events are written under one lock, so their ids are in order. Gives False if some were missed."""
        while True:
            events = logged(self._unread(team_ids)[:BATCH])
            if events and self._last and events[0].pk < self._last[0]:
                return False
            for event in events:
                self._reached[event.team_id] = event.seq
                if event.type in FOLDED_TYPES:
                    self.fold.feed(event)
            if events:
                self._last, self.size = (events[-1].pk, events[-1].at), self.size + len(events)
            if len(events) < BATCH:
                return True

    def _unread(self, team_ids: list[int]) -> QuerySet[Event]:
        if len(team_ids) > MOST_TEAMS_IN_A_QUERY:  # SQLite limits the terms of one condition.
            return Event.objects.filter(team__in=team_ids, pk__gt=self._last[0] if self._last else 0).order_by("pk")
        unread = reduce(or_, (Q(team=pk, seq__gt=self._reached.get(pk, 0)) for pk in team_ids))
        return Event.objects.filter(unread).order_by("pk" if team_ids[1:] else "seq")

    def timeline(self, until: int | None) -> Timeline:
        fold = self.fold
        done = len(fold.work_times) if until is None else bisect_right(fold.work_times, until)
        if done:
            self._legs = chain_to(fold.work_legs[done - 1], self._legs)
        lives = [life for life in fold.lives.values() if until is None or life.track.born <= until]
        rows = {life.track: Row(life.track, life.doing()) for life in lives}
        end = fold.work_times[done - 1] if done else fold.origin
        return Timeline(fold.origin, end, rows, self._legs if done else [], list(fold.lulls))


_readers: OrderedDict[tuple[int, datetime], _Reader] = OrderedDict()
_lock = threading.Lock()


def timeline_of(team: Team, until: datetime | None = None) -> Timeline:
    """Gives the timeline of the team with its sub-teams. `until` ends it early, for replay."""
    reader = _reader_for(team)
    with reader.lock:
        reader.catch_up(subtree_ids(team))
        return reader.timeline(milliseconds(until) if until else None)


def forget_all() -> None:
    with _lock:
        _readers.clear()


def _reader_for(team: Team) -> _Reader:
    key = team.pk, team.created_at  # A restored database may give the id to another team.
    with _lock:
        reader = _readers[key] = _readers.get(key) or _Reader(team)
        _readers.move_to_end(key)
        while len(_readers) > MOST_TEAMS or (
            len(_readers) > 1 and sum(r.size for r in _readers.values()) > MOST_EVENTS
        ):
            _readers.popitem(last=False)
        return reader
