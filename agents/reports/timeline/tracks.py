"""A member's spans, and the legs of the critical path, with running sums so that any stretch is totalled by bisection.

Times are whole milliseconds since 1970.
"""

from array import array
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from agents.core.timeline import SpanKind

KINDS = tuple(SpanKind)
_PLACES = {kind: place for place, kind in enumerate(KINDS)}

# Milliseconds for each of KINDS.
Sums = list[int]


class Doing(NamedTuple):
    """What a span is, without its times. `card` is the subject of the request or question that it waits for."""

    kind: SpanKind
    label: str = ""
    event: int | None = None
    call: int | None = None
    step: int | None = None
    card: str = ""


@dataclass(frozen=True)
class Who:
    """`name` is what the timeline's team calls the member, and `own_name` what its own team does."""

    name: str
    own_name: str
    team: str
    role: str
    color: str


class Track:
    """One member's spans up to `since`. It only grows, so a `Row` can read it while another thread writes."""

    def __init__(self, who: Who, born: int) -> None:
        self.who, self.born, self.since = who, born, born
        self.starts, self.sums = array("q"), array("q")  # For each span, its start and the sums before it.
        self.doings: list[Doing] = []
        self.total: Sums = [0] * len(KINDS)

    def write(self, doing: Doing, until: int) -> None:
        if until <= self.since:
            return
        if not self.doings or self.doings[-1] != doing:
            self.starts.append(self.since)
            self.sums.extend(self.total)
            self.doings.append(doing)
        self.total[_PLACES[doing.kind]] += until - self.since
        self.since = until


class Row:
    """A track as it stands now. Its last span is open: the member has been `doing` that since the last one written."""

    def __init__(self, track: Track, doing: Doing) -> None:
        self.track, self.who, self.born, self.doing = track, track.who, track.born, doing
        self._since, self._total, self._written = track.since, list(track.total), len(track.doings)
        self._goes_on = bool(self._written) and track.doings[self._written - 1] == doing
        self.last = self._written - self._goes_on

    def index_at(self, time: int) -> int:
        if time >= self._since:
            return self.last
        return max(bisect_right(self.track.starts, time, 0, self._written) - 1, 0)

    def start_of(self, index: int) -> int:
        return self.track.starts[index] if index < self._written else self._since

    def end_of(self, index: int, limit: int) -> int:
        return min(self.start_of(index + 1), limit) if index < self.last else limit

    def doing_of(self, index: int) -> Doing:
        return self.track.doings[index] if index < self._written else self.doing

    def sums_between(self, start: int, end: int) -> Sums:
        return [late - early for early, late in zip(self._sums_until(start), self._sums_until(end), strict=True)]

    def _sums_until(self, time: int) -> Sums:
        index, width = self.index_at(time), len(KINDS)
        sums = list(self.track.sums[index * width : (index + 1) * width] if index < self._written else self._total)
        sums[_PLACES[self.doing_of(index).kind]] += time - self.start_of(index)
        return sums


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Leg:
    """A stretch of the critical path on one track, from `start` until the next leg starts.

    Each leg names the one that led to it, so the path to any work is a chain, and `sums` totals all that came before.
    """

    track: Track
    start: int
    before: "Leg | None"
    depth: int
    sums: Sums

    def sums_until(self, row: Row, time: int) -> Sums:
        return [past + own for past, own in zip(self.sums, row.sums_between(self.start, time), strict=True)]


def first_leg(track: Track) -> Leg:
    return Leg(track, track.born, None, 0, [0] * len(KINDS))


def chain_to(leg: Leg, known: list[Leg]) -> list[Leg]:
    """Lists the legs that lead to this one. It walks back only until it meets `known`, an earlier chain."""
    new: list[Leg] = []
    link: Leg | None = leg
    while link and not (link.depth < len(known) and known[link.depth] is link):
        new.append(link)
        link = link.before
    return known[: link.depth + 1 if link else 0] + new[::-1]
