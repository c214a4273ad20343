"""Reads of the task board."""

from collections.abc import Iterator

from django.db.models import Case, QuerySet, When

from agents.core.errors import NotFound
from agents.core.states import Priority
from agents.models import Task, Team
from agents.models.base import State

# What a member is told of a task that is not its own.
LISTED = ("id", "subject", "status", "owner", "priority", "blocked_by")
_URGENCY = Case(*(When(priority=priority, then=rank) for rank, priority in enumerate(Priority)))
_LOADED_AT_ONCE = 10


def find_task(team: Team, number: int) -> Task:
    if task := team.tasks.filter(number=number).first():
        return task
    last = team.tasks.values_list("number", flat=True).last()
    raise NotFound(f"There is no task {number}. " + (f"Ids run from 1 to {last}." if last else "The board is empty."))


def by_urgency(tasks: QuerySet[Task]) -> Iterator[Task]:
    """Gives the most urgent first, and then the oldest. Rows are loaded a few at a time, as they are asked for."""
    ids = list(tasks.order_by(_URGENCY, "number").values_list("pk", flat=True))
    for first in range(0, len(ids), _LOADED_AT_ONCE):
        yield from Task.objects.filter(pk__in=ids[first : first + _LOADED_AT_ONCE]).order_by(_URGENCY, "number")


def task_details(task: Task) -> State:
    return task.state() | {
        "auto_assign": task.auto_assign,
        "blocks": [blocked.number for blocked in task.blocks.all()],
        "blocker_results": {str(blocker.number): blocker.result for blocker in task.blocked_by.all() if blocker.result},
    }
