"""Compares what some work costs with the usual history and with ten times as much."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from benchmarks.processes import require
from benchmarks.report import Section, Target, amount
from benchmarks.server import Server

Reading = Callable[[], float]


def page_reading(server: Server, path: str, shows: str, before: Callable[[], object] = object) -> Reading:
    """Gives a function that times the page, in milliseconds. `before` runs untimed."""

    def read() -> float:
        before()
        began = time.perf_counter()
        page = server.page(path)
        seconds = time.perf_counter() - began
        require(shows in page, f"{path} did not show {shows!r}.")
        return seconds * 1000

    return read


def in_turns(readings: Sequence[Reading], rounds: int) -> list[float]:
    """Gives the median of each, after a warm-up. They take turns, so that a busy machine slows all alike."""
    _warm_up, *timed = ([read() for read in readings] for _ in range(rounds + 1))
    return [median(times) for times in zip(*timed, strict=True)]


def compared(title: str, sizes: Sequence[str], figures: Mapping[str, Sequence[float]], most: float) -> Section:
    """Each of `figures` has two readings in milliseconds. The second may be `most` times the first."""
    rows = [["", *sizes], *([name, *(amount(ms, "ms") for ms in pair)] for name, pair in figures.items())]
    ratios = [Target(f"{name}, as a ratio", many / few, most, inclusive=True) for name, (few, many) in figures.items()]
    return Section(title, rows, ratios)
