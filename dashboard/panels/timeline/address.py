"""Reads the zoom and the selection from the address, and writes the addresses that change them."""

import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import urlencode

from django.urls import reverse

from agents.core.errors import InvalidArgument
from agents.core.text import headline
from agents.core.timeline import SpanKind
from agents.reports.timeline import Timeline
from agents.reports.timeline.axis import Axis
from agents.reports.timeline.tracks import Doing, Row
from dashboard.panels.page import Page

CLOSEST = 100  # milliseconds across the whole axis

_SECONDS = re.compile(r"\d{1,12}(\.\d{1,6})?", re.ASCII)
_SELECTION = dict.fromkeys(("span", "event", "member", "steps", "request", "question", "task"))
_ZOOM = dict.fromkeys(("from", "to"))


class Address:
    def __init__(self, page: Page, timeline: Timeline) -> None:
        self.page, self.timeline = page, timeline

    @cached_property
    def axis(self) -> Axis:
        """A zoom that lies past the end, as in a replay, shows everything."""
        query, whole = self.page.query, self.timeline
        start = self._time("from", query["from"]) if "from" in query else whole.start
        end = self._time("to", query["to"]) if "to" in query else whole.end
        if "from" in query and "to" in query and end <= start:
            raise InvalidArgument("to: it must be later than from.")
        end = min(end, whole.end)
        return Axis(*((start, end) if start < end else (whole.start, whole.end)), whole.lulls)

    @cached_property
    def selected(self) -> tuple[Row, int] | None:
        """The row, and a time within the selected span."""
        if "span" not in self.page.query:
            return None
        name, _, seconds = self.page.query["span"].rpartition(":")
        time = self._time("span", seconds)
        row = next((row for row in self.timeline.rows.values() if row.who.name == name), None)
        return (row, time) if row and row.born <= time < self.timeline.end else None

    def zoom_links(self) -> dict[str, str]:
        """Gives the links that would change something, by `in`, `out`, `earlier`, `later` and `fit`."""
        axis, whole = self.axis, self.timeline
        half, links = (axis.end - axis.start) // 2, {}
        if axis.end - axis.start > CLOSEST:
            centre = min(max(axis.place_of(self.selected[1]) if self.selected else 50, 25), 75)
            links["in"] = self.zoomed(axis.time_at(centre - 25), axis.time_at(centre + 25))
        if earlier := min(half + 1, axis.start - whole.start):
            links["earlier"] = self.zoomed(axis.start - earlier, axis.end - earlier)
        if later := min(half + 1, whole.end - axis.end):
            links["later"] = self.zoomed(axis.start + later, axis.end + later)
        if earlier or later:
            links |= {"out": self.zoomed(axis.start - half - 1, axis.end + half + 1), "fit": self.page.link(**_ZOOM)}
        return links

    def zoomed(self, start: int, end: int) -> str:
        """A zoom that reaches the end has no `to`, so it follows a team that goes on."""
        end, whole = max(end, start + CLOSEST), self.timeline
        bounds = {"from": start if start > whole.start else None, "to": end if end < whole.end else None}
        return _extended(self._unzoomed, {name: self._seconds(time) for name, time in bounds.items() if time})

    def opening(self, row: Row, start: int, doing: Doing) -> str:
        """Selects a span, and opens its step, call or card. One of a sub-team opens on that team's own page."""
        who, is_pending = row.who, doing == row.doing and not self.page.at
        opened: Mapping[str, object] = {}
        if doing.card and is_pending:
            opened = dict([doing.card.split(":")])
        elif doing.event:
            opened = {"event": doing.event}
        elif doing.kind == SpanKind.MODEL:
            opened = {"member": who.own_name} | ({"steps": f"{who.own_name}:{doing.step}"} if doing.step else {})
        if opened and who.name != who.own_name:
            return _extended(reverse("team-tab", args=[who.team, "timeline"]), opened)
        return _extended(self.unselected, {"span": f"{who.name}:{self._seconds(start)}", **opened})

    @cached_property
    def unselected(self) -> str:
        return self.page.link(**_SELECTION)

    @cached_property
    def _unzoomed(self) -> str:
        return self.page.link(**_ZOOM)

    def _seconds(self, time: int) -> str:
        return f"{(time - self.timeline.start) / 1000:.3f}".rstrip("0").removesuffix(".")

    def _time(self, name: str, seconds: str) -> int:
        if not _SECONDS.fullmatch(seconds):
            raise InvalidArgument(f"{name}: the address has {headline(seconds)!r} where a number of seconds belongs.")
        return self.timeline.start + round(float(seconds) * 1000)


def _extended(address: str, query: Mapping[str, object]) -> str:
    """`Page.link` would encode the rest of the address again for each of hundreds of bars."""
    return f"{address}{'&' if '?' in address else '?'}{urlencode(query)}" if query else address
