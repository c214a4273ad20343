"""Every event, newest first. `?until=SEQ` holds the list at an event, and `?data=SEQ` opens one."""

import json

from django.db.models import QuerySet

from agents.core.events import EventType, kind_of
from agents.core.search import LEAD_IN, each_word
from agents.core.text import clip, headline
from agents.models import Event
from agents.reports.search import excerpts, holding
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

ROWS = 100
SHOWN_CHARACTERS = 20_000
# Characters of a row that a laptop has room for.
SURELY_SHOWN = 70


@panel("activity", "tabs/activity.html")
def activity(page: Page) -> Context:
    team = page.team
    until = min(page.number("until") or page.end, page.end)
    phrases = each_word(page.query.get("q", ""))
    rows = list(_matching(page).filter(*map(holding, phrases), seq__lte=until).reverse()[: ROWS + 1])
    found = excerpts(rows[:ROWS], phrases[0]) if phrases else {}
    members = {member.name: member for member in page.members}
    opened = team.events.filter(seq=page.number("data") or 0).first()
    return {
        "rows": [_row(event, found.get(event.seq, "")) | {"member": members.get(event.lane)} for event in rows[:ROWS]],
        "phrases": phrases,
        "until": until,
        "newer": page.end - until,
        "older": rows[ROWS].seq if len(rows) > ROWS else None,
        "types": sorted((_short(name), team.tallies[name]) for name in EventType if name in team.tallies),
        "opened": opened,
        "data": opened and clip(json.dumps(opened.public(), indent=2, ensure_ascii=False), SHOWN_CHARACTERS),
    }


def _row(event: Event, found: str) -> Context:
    """The line that a search found follows the event's own words, unless they already show it."""
    text = headline(event.text, 160)
    if found and found.strip("…")[: LEAD_IN * 2] not in text[:SURELY_SHOWN]:
        text = f"{headline(text, SURELY_SHOWN // 2)} · {found}"
    return {"seq": event.seq, "at": event.at, "type": _short(event.type), "lane": event.lane, "text": text}


def _short(event_type: str) -> str:
    return event_type.removeprefix("swarm/")


def _matching(page: Page) -> QuerySet[Event]:
    events = page.team.events.all()
    if event_type := page.query.get("type"):
        events = _of_type(events, f"swarm/{event_type}")
    if lane := page.query.get("by"):
        events = events.filter(lane=lane)
    return events


def _of_type(events: QuerySet[Event], name: str) -> QuerySet[Event]:
    """Kinds are indexed and types are not. Only a message's kind does not follow from its type."""
    if name not in [*EventType]:
        return events.none()
    return (
        events.filter(type=name)
        if name == EventType.MESSAGE
        else events.filter(type=name, kind=kind_of(EventType(name)))
    )
