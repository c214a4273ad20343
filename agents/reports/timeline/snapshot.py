"""A team's timeline at one moment. Making one costs nothing for the team's history, unless its spans are listed."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from agents.core.timeline import Span, SpanKind, moment_at, path_in_words
from agents.models.base import State, timestamp
from agents.reports.timeline.tracks import KINDS, Leg, Row, Track


@dataclass(frozen=True)
class Timeline:
    """It runs from the team's creation to its last work. `start`, `end` and `lulls` are in milliseconds."""

    start: int
    end: int
    rows: dict[Track, Row]
    legs: list[Leg]
    lulls: list[tuple[int, int]]

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / 1000

    @cached_property
    def totals(self) -> dict[SpanKind, float]:
        """The critical path's seconds for each kind that it has."""
        sums = self.legs[-1].sums_until(self.rows[self.legs[-1].track], self.end) if self.legs else [0] * len(KINDS)
        return {kind: length / 1000 for kind, length in zip(KINDS, sums, strict=True) if length}

    @property
    def sentence(self) -> str:
        return path_in_words(self.totals)

    @cached_property
    def spans(self) -> list[Span]:
        return [span for row in self.rows.values() for span in _spans(row, row.born, self.end)]

    @cached_property
    def critical_path(self) -> list[Span]:
        stretches = ((leg, self.end_of_leg(leg)) for leg in self.legs)
        return [span for leg, end in stretches for span in _spans(self.rows[leg.track], leg.start, end)]

    def leg_at(self, time: int) -> Leg:
        return self.legs[max(bisect_right(self.legs, time, key=attrgetter("start")) - 1, 0)]

    def end_of_leg(self, leg: Leg) -> int:
        return self.end if leg is self.legs[-1] else self.legs[leg.depth + 1].start

    def public(self) -> State:
        return {
            "seconds": self.seconds,
            "sentence": self.sentence,
            "totals": self.totals,
            "critical_path": list(map(_public, self.critical_path)),
            "spans": list(map(_public, self.spans)),
        }


def _spans(row: Row, start: int, end: int) -> Iterator[Span]:
    index = row.index_at(start)
    while start < end:
        doing, until = row.doing_of(index), row.end_of(index, end)
        times = moment_at(start), moment_at(until)
        yield Span(row.who.name, doing.kind, *times, doing.label, doing.event, doing.call, doing.step)
        start, index = until, index + 1


def _public(span: Span) -> State:
    facts = {name: getattr(span, name) for name in ("member", "kind", "label", "event", "call", "step")}
    return facts | {"start": timestamp(span.start), "end": timestamp(span.end)}
