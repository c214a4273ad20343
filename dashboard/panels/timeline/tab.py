"""Why a team took as long as it did, and what each member was doing meanwhile."""

from datetime import datetime
from heapq import nlargest
from typing import NamedTuple

from agents.core.timeline import KIND_WORDS, SpanKind, moment_at, whole_parts
from agents.reports.findings import findings_of
from agents.reports.timeline import Timeline, timeline_of
from agents.reports.timeline.bars import Bar, bars_of, critical_stretches
from agents.reports.timeline.tracks import Row
from dashboard.panels.findings import shown_findings
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, fragment, panel
from dashboard.panels.timeline.address import Address
from dashboard.panels.timeline.lanes import ICONS, lane_of, name_of, place_between

ROWS = 40
# Widths are percentages of the axis. With many rows the bars are wider, so that the page stays as small.
NARROWEST, MOST_CELLS = 0.6, 900
LONGEST_LISTED = 5


class Part(NamedTuple):
    kind: SpanKind
    words: str
    seconds: int


class Detail(NamedTuple):
    """A span in words."""

    member: str
    kind: SpanKind
    icon: str
    kind_name: str
    name: str
    start: datetime
    seconds: float
    is_critical: bool
    link: str
    zoom_link: str


@panel("timeline", "tabs/timeline/tab.html")
def timeline(page: Page) -> Context:
    found = timeline_of(page.team, page.end_time if page.at else None)
    address = Address(page, found)
    is_live = not (page.at or page.team.is_stopped or page.team.kind.awaits_folder)
    is_running = is_live and any(row.doing.kind != SpanKind.IDLE for row in found.rows.values())
    if not found.seconds:
        return {"is_running": is_running}
    return {
        "timeline": found,
        "is_running": is_running,
        "parts": [Part(kind, KIND_WORDS[kind][1], seconds) for kind, seconds in whole_parts(found.totals)],
        "zoom": address.zoom_links(),
        "selected": _detail(address, *address.selected) if address.selected else None,
        "unselected": address.unselected,
        "findings": [] if page.at else shown_findings(page, page.team, findings_of(page.team, page.person)),
        **_chart(address, is_live=is_live),
    }


def _chart(address: Address, *, is_live: bool) -> Context:
    found, axis = address.timeline, address.axis
    skip = min(address.page.number("skip") or 0, (len(found.rows) - 1) // ROWS * ROWS)
    rows = list(found.rows.values())[skip : skip + ROWS]
    narrowest = max(NARROWEST, 100 * len(rows) / MOST_CELLS)
    bars = {row: bars_of(found, row, axis, narrowest) for row in rows}
    critical = critical_stretches(found, axis, NARROWEST)
    lanes = [lane_of(address, row, bars[row], critical[row.track], is_live=is_live) for row in rows]
    drawn = {bar.doing.kind for own in bars.values() for bar in own}
    knots = zip(axis.places, axis.times, strict=True)
    return {
        "lanes": [fragment("tabs/timeline/lane.html", lane=lane) for lane in lanes],
        "has_now": any(lane.now for lane in lanes),
        "ticks": axis.ticks(found.start),
        "gaps": [(place_between(axis, *gap), (gap.end - gap.start) / 1000) for gap in axis.gaps],
        "knots": " ".join(f"{place:.2f}:{(time - found.start) / 1000}" for place, time in knots),
        "key": [(kind, ICONS[kind], KIND_WORDS[kind][0]) for kind in SpanKind if kind in drawn],
        "longest": _longest(address, bars),
        "rows_before": skip,
        "rows_after": len(found.rows) - skip - len(rows),
        "earlier_rows": max(skip - ROWS, 0) or None,
        "later_rows": skip + ROWS,
    }


def _longest(address: Address, bars: dict[Row, list[Bar]]) -> list[Detail]:
    """Lists the longest spans in view that are on the critical path. On a phone these are easier to read and to hit."""
    alone = ((row, bar) for row, own in bars.items() for bar in own if bar.is_critical and bar.spans == 1)
    longest = nlargest(LONGEST_LISTED, alone, key=lambda pair: _critical_length(address.timeline, pair[1]))
    return [
        _detail(address, row, bar.start)._replace(seconds=_critical_length(address.timeline, bar) / 1000)
        for row, bar in longest
    ]


def _critical_length(found: Timeline, bar: Bar) -> int:
    """The path may join or leave a member in the middle of a span."""
    leg = found.leg_at((bar.start + bar.end) // 2)
    return min(bar.end, found.end_of_leg(leg)) - max(bar.start, leg.start)


def _detail(address: Address, row: Row, time: int) -> Detail:
    found, index = address.timeline, row.index_at(time)
    doing, start, end = row.doing_of(index), row.start_of(index), row.end_of(index, found.end)
    margin = (end - start) // 2
    return Detail(
        row.who.name,
        doing.kind,
        ICONS[doing.kind],
        KIND_WORDS[doing.kind][0] if doing.label else "",
        name_of(doing),
        moment_at(start),
        (end - start) / 1000,
        found.leg_at((start + end) // 2).track is row.track,
        address.opening(row, start, doing),
        address.zoomed(start - margin, end + margin),
    )
