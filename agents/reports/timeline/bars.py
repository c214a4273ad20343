"""Lays a row's spans along an axis. Spans that are too narrow to see are merged, so history adds no work."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agents.core.timeline import SpanKind
from agents.reports.timeline.axis import Axis
from agents.reports.timeline.lives import QUEUED
from agents.reports.timeline.snapshot import Timeline
from agents.reports.timeline.tracks import KINDS, Doing, Row, Track

# A merged bar leads to a closer view, so it stays narrow enough for that to be worth a click.
WIDEST_MERGED = 12.0


class Bar(NamedTuple):
    """One span, or several under the kind that took most of their time."""

    start: int
    end: int
    doing: Doing
    spans: int
    is_critical: bool


def bars_of(timeline: Timeline, row: Row, axis: Axis, narrowest: float) -> list[Bar]:
    """Leaves a blank where the member had nothing to do, unless the critical path runs there."""
    bars: list[Bar] = []
    for bar in _cells(timeline, row, axis, narrowest):
        if bars and _belong_together(bars[-1], bar, axis):
            bars[-1] = bars[-1]._replace(end=bar.end, spans=bars[-1].spans + bar.spans)
        else:
            bars.append(bar)
    return [bar for bar in bars if bar.doing.kind != SpanKind.IDLE or bar.is_critical or bar.doing == QUEUED]


def _cells(timeline: Timeline, row: Row, axis: Axis, narrowest: float) -> Iterator[Bar]:
    start = max(axis.start, row.born)
    while start < axis.end:
        first = row.index_at(start)
        last = row.index_at(min(max(axis.time_at(axis.place_of(start) + narrowest), start), axis.end - 1))
        if last > first and _width(axis, row.start_of(last), row.end_of(last, axis.end)) >= narrowest:
            last -= 1  # That one is wide enough to stand alone.
        end = row.end_of(last, axis.end)
        doing = row.doing_of(first) if first == last else Doing(_main_kind(row, start, end))
        yield Bar(start, end, doing, last - first + 1, timeline.leg_at((start + end) // 2).track is row.track)
        start = end


def _main_kind(row: Row, start: int, end: int) -> SpanKind:
    """Any work outweighs resting, or a member that works in short bursts would seem to have done nothing."""
    lengths = dict(zip(KINDS, row.sums_between(start, end), strict=True))
    resting = (SpanKind.IDLE, SpanKind.TEAMMATE)
    return max(KINDS, key=lambda kind: (lengths[kind] > 0 and kind not in resting, lengths[kind]))


def _belong_together(one: Bar, following: Bar, axis: Axis) -> bool:
    is_alike = (one.doing.kind, one.is_critical) == (following.doing.kind, following.is_critical)
    return is_alike and min(one.spans, following.spans) > 1 and _width(axis, one.start, following.end) <= WIDEST_MERGED


def _width(axis: Axis, start: int, end: int) -> float:
    return axis.place_of(end) - axis.place_of(start)


def critical_stretches(timeline: Timeline, axis: Axis, narrowest: float) -> dict[Track, list[tuple[int, int]]]:
    """Gives where the critical path runs on each track. Of legs that are too narrow to see, one stands for several."""
    stretches: dict[Track, list[tuple[int, int]]] = defaultdict(list)
    start = axis.start
    while start < axis.end:
        reach = min(max(axis.time_at(axis.place_of(start) + narrowest), start + 1), axis.end)
        leg = timeline.leg_at((start + reach) // 2)
        end, own = min(max(timeline.end_of_leg(leg), reach), axis.end), stretches[leg.track]
        own.append((own.pop()[0] if own and own[-1][1] == start else start, end))
        start = end
    return stretches
