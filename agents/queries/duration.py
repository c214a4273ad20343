"""Which events are work. A team's duration ends with the last of them, whatever happens to the team afterwards."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from agents.core.checks import CheckReason, RunStatus
from agents.core.events import EventType
from agents.core.states import MemberStatus
from agents.core.timeline import milliseconds
from agents.models import Event, Team
from agents.queries.subtree import subtree_ids

# The runs of a check that a team's work waits for. A person's may come weeks later.
AWAITED_CHECKS = (CheckReason.REST, CheckReason.MERGE, CheckReason.BASELINE)
NOT_MEMBERS = ("", "human", "system", "group")
TAIL = 24

_CALL_EVENTS = (EventType.TOOL_CALLED, EventType.TOOL_STARTED, EventType.TOOL_FINISHED)
_DEEDS = (EventType.MESSAGE, EventType.TASK_CREATED, EventType.TASK_COMPLETED)
_OTHERS = (EventType.USAGE, EventType.IDLE, EventType.EXITED, EventType.MEMBER_UPDATED)
_MAY_BE_WORK = (*_CALL_EVENTS, *_DEEDS, *_OTHERS, EventType.CHECK_STARTED, EventType.CHECK_ENDED)


class Logged(NamedTuple):
    """An event's columns. Model instances would cost several times as much to read."""

    pk: int
    team_id: int
    seq: int
    type: str
    at: datetime
    lane: str
    subject: str
    text: str
    data: dict[str, Any]


def logged(events: QuerySet[Event]) -> list[Logged]:
    return list(map(Logged._make, events.values_list(*Logged._fields)))


def is_work(event: Logged) -> bool:
    data = event.data
    if event.type in _CALL_EVENTS:
        return True
    if event.type in _DEEDS:
        return event.lane not in NOT_MEMBERS
    match event.type:
        case EventType.USAGE:
            return not data.get("correction")
        case EventType.IDLE | EventType.EXITED:  # An older log does not say whether a turn ended here.
            is_likely = event.type == EventType.IDLE or data["member"]["status"] == MemberStatus.ERROR
            return bool(data.get("ends_turn", is_likely))
        case EventType.MEMBER_UPDATED:
            return data["member"]["status"] == MemberStatus.WAITING or "milestone" in data
        case EventType.CHECK_STARTED:
            return data.get("reason") in AWAITED_CHECKS
        case EventType.CHECK_ENDED:
            check = data["check"]
            return check["reason"] in AWAITED_CHECKS and (check["status"] != RunStatus.CANCELLED or check["started_at"])
    return False


def duration_of(team: Team, until: int | None = None) -> float:
    """Gives the timeline's `seconds` from the ends of the logs alone. `until` is an event of the team, for replay."""
    limit = team.events.values_list("at", flat=True).get(seq=until) if until else None
    ends = [end for pk in subtree_ids(team) if (end := _last_work(pk, until if pk == team.pk else None, limit))]
    return max(milliseconds(max(ends)) - milliseconds(team.created_at), 0) / 1000 if ends else 0


def _last_work(team_id: int, seq: int | None, limit: datetime | None) -> datetime | None:
    events = Event.objects.filter(team=team_id, type__in=_MAY_BE_WORK).order_by("-seq")
    events = events.filter(at__lte=limit) if limit else events
    while True:
        tail: Sequence[Logged] = logged((events if seq is None else events.filter(seq__lte=seq))[:TAIL])
        if times := [event.at for event in tail if is_work(event)]:
            return max(times)
        if len(tail) < TAIL:
            return None
        seq = tail[-1].seq - 1
