"""Appends to a team's event log. The caller holds the lock."""

from typing import Any

from agents.core.events import ROUTINE, EventType, Kind, kind_of
from agents.core.text import clip
from agents.models import Event, Member, PermissionRequest, Question, Task, Team
from agents.outbox.transactions import current_action, fresh

SEARCHED_CHARACTERS = 4_000

Folded = Team | Member | Task | PermissionRequest | Question


def record(team: Team, event_type: EventType, text: str, /, *, lane: str = "", about: str = "", **data: Any) -> Event:
    """Appends an event, which is stored as the action ends.

    `text` is the event in words. `lane` is where the flow draws it, and `about` is its subject.
    """
    action, team = current_action(), fresh(team)
    kind = Kind.MARKER if "milestone" in data else kind_of(event_type, data.get("route"))
    tallies = dict(team.tallies)
    for key in (kind, event_type):
        tallies[key] = tallies.get(key, 0) + 1
    team.change(last_seq=team.last_seq + 1, tallies=tallies)
    event = Event(
        team=team,
        seq=team.last_seq,
        type=event_type,
        data=data,
        subject=about,
        kind=kind,
        lane=lane,
        recipient=data.get("to", ""),
        text=clip(text, SEARCHED_CHARACTERS),
    )
    if event_type in (EventType.TOOL_CALLED, EventType.PERMISSION_REQUESTED):
        event.call = data.get("request", data)["call"]
    elif event_type == EventType.MERGED:
        event.variant = data["work"]
    elif event_type == EventType.GRANT_CHANGED:
        event.variant, event.by = "ended" if data["ended"] else "granted", data["by"]
    elif event_type == EventType.CHECK_OVERRIDDEN:
        event.variant, event.by = "forced", str(data.get("by", ""))[:150]
    action.events.append(event)
    if event_type not in ROUTINE:
        unsettle(team)
    return event


def publish(row: Folded, event_type: EventType, text: str, /, *, lane: str = "", **data: Any) -> Event:
    """Record an event that carries the row's new public state, under the key `team`, `member`, `task` and so on."""
    team = row if isinstance(row, Team) else row.team
    data[row.subject.partition(":")[0]] = row.state()
    return record(team, event_type, text, lane=lane, about=row.subject, **data)


def unsettle(team: Team) -> None:
    """Have the team settled before this action commits."""
    current_action().unsettled[team.pk] = team


def warn(team: Team, text: str, *, lane: str = "") -> None:
    record(team, EventType.WARNING, text, lane=lane, message=text)
