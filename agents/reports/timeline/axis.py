"""The time axis of a stretch of a timeline. Places on it are percentages of its width, and long lulls are folded."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

MOST_FOLDS = 12
FOLD_WIDTH, ALL_FOLDS_WIDTH = 7.0, 42.0
SHORTEST_FOLD = 120_000
TICKS, TICK_ROOM = 8, 9.0

_SECOND, _MINUTE, _HOUR, _DAY = 1_000, 60_000, 3_600_000, 86_400_000
_TICK_STEPS = (
    *(10, 20, 50, 100, 200, 500),
    *(count * unit for unit in (_SECOND, _MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
)


class Gap(NamedTuple):
    start: int
    end: int


class Tick(NamedTuple):
    place: float
    label: str


class Axis:
    """It is straight between its knots, which are `times` at `places`."""

    def __init__(self, start: int, end: int, lulls: Sequence[tuple[int, int]]) -> None:
        self.start, self.end, self.gaps = start, end, _gaps_to_fold(start, end, lulls)
        self._unfolded = end - start - sum(gap.end - gap.start for gap in self.gaps)
        fold_width = min(FOLD_WIDTH, ALL_FOLDS_WIDTH / max(len(self.gaps), 1))
        scale = (100 - fold_width * len(self.gaps)) / self._unfolded
        self.times, self.places = [start], [0.0]
        for gap in self.gaps:
            place = self.places[-1] + (gap.start - self.times[-1]) * scale
            self.times += gap
            self.places += [place, place + fold_width]
        self.times.append(end)
        self.places.append(100.0)

    def place_of(self, time: int) -> float:
        return _between(time, self.times, self.places)

    def time_at(self, place: float) -> int:
        return round(_between(place, self.places, self.times))

    def ticks(self, origin: int) -> list[Tick]:
        """Marks round times since `origin`, and the time at which each fold ends."""
        wanted = self._unfolded / TICKS
        step = next((step for step in _TICK_STEPS if step >= wanted), _DAY * (int(wanted // _DAY) + 1))
        ticks: list[Tick] = []
        for time, room_until in self._tick_times(origin, step):
            place = self.place_of(time)
            if place + TICK_ROOM / 2 <= room_until and (not ticks or place - ticks[-1].place >= TICK_ROOM):
                ticks.append(Tick(round(place, 2), clock_face(time - origin, is_fine=step < _SECOND)))
        return ticks

    def _tick_times(self, origin: int, step: int) -> Iterator[tuple[int, float]]:
        for knot in range(0, len(self.times), 2):
            start, end = self.times[knot : knot + 2]
            first = start + (origin - start) % step
            for time in (*([start] if knot else []), *range(first, end, step)):
                yield time, self.places[knot + 1]


def clock_face(length: int, *, is_fine: bool = False) -> str:
    """Gives milliseconds as `4:05`, `1:04:05` or `2d 1:04`, and with `is_fine` as `4:05.25`."""
    days, hours, minutes = length // _DAY, length % _DAY // _HOUR, length % _HOUR // _MINUTE
    seconds = f"{length % _MINUTE // _SECOND:02}" + (f".{length % _SECOND // 10:02}" if is_fine else "")
    if days:
        return f"{days}d {hours}:{minutes:02}:{seconds}".removesuffix(":00")
    return f"{hours}:{minutes:02}:{seconds}" if hours else f"{minutes}:{seconds}"


def _gaps_to_fold(start: int, end: int, lulls: Sequence[tuple[int, int]]) -> list[Gap]:
    """Chooses the lulls that would squeeze the work. A stretch with no work in it is drawn to scale."""
    inside = [Gap(max(first, start), min(last, end)) for first, last in lulls if first < end and last > start]
    working = end - start - sum(gap.end - gap.start for gap in inside)
    shortest = max(SHORTEST_FOLD, working / 3)
    long = [gap for gap in inside if gap.end - gap.start >= shortest]
    return sorted(nlargest(MOST_FOLDS, long, key=lambda gap: gap.end - gap.start)) if working > 0 else []


def _between(value: float, known: Sequence[float], wanted: Sequence[float]) -> float:
    if value >= known[-1]:
        return wanted[-1]
    left = max(bisect_right(known, value) - 1, 0)
    share = max(value - known[left], 0) / (known[left + 1] - known[left] or 1)
    return wanted[left] + share * (wanted[left + 1] - wanted[left])
