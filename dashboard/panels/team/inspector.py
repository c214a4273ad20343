"""One event in full, opened by `?event=SEQ`."""

import json
from typing import Any

from agents.core.events import EventType, Kind
from agents.core.search import Phrase
from agents.core.text import clip
from agents.models import Delivery, Event, ToolCall
from agents.queries.fates import fate_of
from agents.reports.flow import readers
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.team.entries import party
from dashboard.panels.team.side import opened

MOST_UNFOLDED = 4
MOST_RECIPIENTS = 64
LONGEST_DATA = 20_000

_ROUTES: dict[str, str] = {
    Kind.PARENT_CHILD: "Parent-child",
    Kind.PEER: "Peer",
    Kind.GROUP: "Broadcast",
    Kind.HUMAN: "With a person",
}


@panel("inspector", "team/inspector.html")
def inspector(page: Page) -> Context | None:
    if opened(page) != "event":
        return None
    close = page.link(event=None) if "near" in page.query else page.link(event=None, seen=None)
    event = page.team.events.filter(seq=page.number("event") or 0).first()
    if event is None:
        return {"title": "No such event", "close": close}
    members = {member.name: member for member in page.members}
    return {
        "event": event,
        "close": close,
        "phrases": [Phrase(page.query["q"])] if "q" in page.query else [],
        "sender": members.get(event.lane, event.lane),
        "recipient": members.get(event.recipient),
        "speaker": members.get(event.lane) or members.get(event.recipient),
        **_particulars(event),
    }


def _particulars(event: Event) -> Context:
    if event.type == EventType.MESSAGE:
        return _message(event)
    card = next(({key: event.data[key]["id"]} for key in ("request", "question") if key in event.data), {})
    common = {"id": event.seq, "card": card, "task": event.data.get("task")}
    if call := ToolCall.objects.filter(pk=event.call or 0).first():
        return {**common, "title": "Tool call", "call": call, "fate": fate_of(call), "data": _as_text(call.arguments)}
    return {**common, "title": _in_words(event.type.removeprefix("swarm/")), "data": _as_text(event.data)}


def _message(event: Event) -> Context:
    deliveries = Delivery.objects.filter(message=event.data["id"]).select_related("member")
    author = event.data["author"]
    read, sent = readers([event.data["id"]]).get(event.data["id"], (0, 0))
    return {
        "id": event.data["id"],
        "title": _in_words(event.data["type"]),
        "route": _ROUTES[event.kind],
        "to": party(event.recipient).capitalize() if "@" not in event.recipient else event.recipient,
        "author": author if author != event.lane else "",
        "deliveries": deliveries[:MOST_RECIPIENTS],
        "unlisted": max(0, sent - MOST_RECIPIENTS),
        "tally": f"Read by {read} of {sent}" if sent > MOST_UNFOLDED else "",
    }


def _in_words(name: str) -> str:
    return name.replace("hitl", "question").replace("role", "member").replace("-", " ").replace("_", " ").capitalize()


def _as_text(data: Any) -> str:
    return clip(json.dumps(data, indent=2, ensure_ascii=False), LONGEST_DATA)
