"""How long calls, tasks and runs took, for the pages that show them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Min

from agents.core.events import EventType
from agents.core.states import CallStatus, TaskStatus
from agents.core.timeline import milliseconds
from agents.models import Join, ModelCall, Team, ToolCall


class Took(NamedTuple):
    """What has ended took `seconds`. What goes on has a `since` instead, from which the browser counts."""

    seconds: float = 0
    since: datetime | None = None


def took(start: datetime, end: datetime | None) -> Took:
    return Took(max(milliseconds(end) - milliseconds(start), 0) / 1000) if end else Took(since=start)


def call_took(call: ToolCall, by: datetime | None = None) -> Took | None:
    """Gives None for a call that never started or whose end is unknown, and in a replay for one that had not ended."""
    if not call.started_at or call.status == CallStatus.UNKNOWN:
        return None
    return None if by and not (call.finished_at and call.finished_at <= by) else took(call.started_at, call.finished_at)


def step_took(paid: ModelCall) -> Took:
    return took(paid.started_at, paid.settled_at)


def tasks_took(team: Team, numbers: Iterable[int], at: int | None = None) -> dict[int, Took]:
    """Gives the time that each task has been in progress, under all its owners, for those that ever were."""
    events = team.events.filter(subject__in=[f"task:{number}" for number in numbers]).order_by()
    changes = (events.filter(seq__lte=at) if at else events).values_list("seq", "at", "data")
    spent: dict[int, float] = {}
    began: dict[int, datetime] = {}
    for _, moment, data in sorted(changes):
        number = data["task"]["id"]
        if data["task"]["status"] == TaskStatus.IN_PROGRESS:
            began.setdefault(number, moment)
        elif number in began:
            spent[number] = spent.get(number, 0) + took(began.pop(number), moment).seconds
    ended = {number: Took(seconds) for number, seconds in spent.items() if number not in began}
    if at or team.kind.awaits_folder:  # Nothing goes on in a replay or an import.
        return ended
    return ended | {
        number: Took(since=since - timedelta(seconds=spent.get(number, 0))) for number, since in began.items()
    }


def runs_took(team: Team, joins: Sequence[Join]) -> dict[int, Took]:
    """By id, for the runs that have started. A run's member is spawned for it, and leaves as it ends."""
    started = [(run, run.member) for join in joins for run in join.runs.all() if run.member]
    exits = team.events.filter(type=EventType.EXITED, subject__in=[member.subject for _, member in started])
    left = dict(exits.order_by().values_list("subject").annotate(Min("at")))
    return {
        run.pk: took(member.created_at, left.get(member.subject, member.status_at) if run.finished else None)
        for run, member in started
    }


def join_took(join: Join, runs: dict[int, Took]) -> Took | None:
    """From the start of its first run to the end of its last, so the wait at a gate is left out."""
    started = [(run.member.created_at, runs[run.pk]) for run in join.runs.all() if run.member]
    if not started:
        return None
    first = min(start for start, _ in started)
    seconds = max(took(first, start).seconds + own.seconds for start, own in started)
    return Took(seconds) if join.finished else Took(since=first)
