"""A member's row of the chart, in a form that can be the key to a fragment."""

from datetime import datetime
from typing import NamedTuple

from django.urls import reverse

from agents.core.text import fine_duration
from agents.core.timeline import KIND_WORDS, SpanKind, moment_at
from agents.reports.timeline.axis import Axis, clock_face
from agents.reports.timeline.bars import Bar
from agents.reports.timeline.tracks import Doing, Row, Who
from dashboard.panels.timeline.address import Address

# A narrower bar has no room for an icon even on a wide screen.
LABELLED_WIDTH = 1.5

ICONS: dict[SpanKind, str] = {
    SpanKind.MODEL: "message",
    SpanKind.TOOL: "terminal",
    SpanKind.SETUP: "folder",
    SpanKind.CHECK: "flask",
    SpanKind.PERSON: "person",
    SpanKind.TEAMMATE: "users",
    SpanKind.BACKOFF: "retry",
    SpanKind.PAUSED: "pause",
    SpanKind.DOWN: "offline",
    SpanKind.IDLE: "idle",
}
_LINES = (SpanKind.TEAMMATE, SpanKind.IDLE)
_SHORT_WORDS = {SpanKind.PERSON: "You", SpanKind.SETUP: "Set-up", SpanKind.DOWN: "Down"}


class Mark(NamedTuple):
    """A bar as it is drawn. `key` stays the same for as long as its span does."""

    key: int
    classes: str
    place: str
    icon: str
    label: str
    words: str
    link: str
    is_selected: bool


class Now(NamedTuple):
    kind: SpanKind
    icon: str
    label: str
    since: datetime
    link: str


class Lane(NamedTuple):
    who: Who
    link: str
    marks: tuple[Mark, ...]
    underlines: tuple[str, ...]
    now: Now | None


def lane_of(address: Address, row: Row, bars: list[Bar], critical: list[tuple[int, int]], *, is_live: bool) -> Lane:
    who = row.who
    link = address.page.link(member=who.name) if who.name == who.own_name else reverse("team", args=[who.team])
    return Lane(
        who,
        link,
        tuple(_mark(address, row, bar) for bar in bars),
        tuple(place_between(address.axis, *stretch) for stretch in critical),
        _now(address, row) if is_live and row.doing.kind not in _LINES else None,
    )


def place_between(axis: Axis, start: int, end: int) -> str:
    """For `data-vars`."""
    left = axis.place_of(start)
    return f"x:{left:.2f} w:{axis.place_of(end) - left:.2f}"


def name_of(doing: Doing) -> str:
    """A command goes without its tool's name, which its icon gives."""
    return doing.label.removeprefix("Bash ") or KIND_WORDS[doing.kind][0]


def _short_name(doing: Doing) -> str:
    return _SHORT_WORDS.get(doing.kind) or name_of(doing)


def _mark(address: Address, row: Row, bar: Bar) -> Mark:
    axis, doing, origin = address.axis, bar.doing, address.timeline.start
    start, end, kind = bar.start, bar.end, KIND_WORDS[doing.kind][0]
    if bar.spans > 1:
        label, link = f"{bar.spans:,} spans", address.zoomed(start, end)
        what = f"{label}, mostly {KIND_WORDS[doing.kind][1]}. Zoom in"
    else:
        index = row.index_at(start)
        start, end = row.start_of(index), row.end_of(index, address.timeline.end)  # The zoom may cut it.
        label, link = _short_name(doing), address.opening(row, start, doing)
        what = f"{kind}: {doing.label}" if doing.label else kind
    length = f"{fine_duration((end - start) / 1000)} from {clock_face(start - origin)}"
    words = f"{row.who.name}, {length}{', on the critical path' * bar.is_critical}. {what}"
    classes = f"span-{doing.kind}{' off-path' * (not bar.is_critical)}{' merged' * (bar.spans > 1)}"
    has_room = doing.kind not in _LINES and axis.place_of(bar.end) - axis.place_of(bar.start) >= LABELLED_WIDTH
    is_selected = bool(address.selected and address.selected[0] is row and start <= address.selected[1] < end)
    looks = (ICONS[doing.kind], label) if has_room else ("", "")
    return Mark(start - origin, classes, place_between(axis, bar.start, bar.end), *looks, words, link, is_selected)


def _now(address: Address, row: Row) -> Now:
    doing, start = row.doing, row.start_of(row.last)
    return Now(doing.kind, ICONS[doing.kind], _short_name(doing), moment_at(start), address.opening(row, start, doing))
