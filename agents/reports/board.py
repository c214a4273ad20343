"""The whole task board, now or at any event, with what each task has cost and what holds it up."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from django.db.models import Sum

from agents.core.states import OPEN_TASK, RequestStatus, TaskStatus, Wait
from agents.models import Task, Team
from agents.models.base import State
from agents.queries.card_kinds import awaited_questions
from agents.queries.took import Took
from agents.reports.flow import time_of
from agents.reports.history import states_at

_COLUMNS = ("number", "title", "priority", "status", "owner__name", "completed_at")


@dataclass(frozen=True)
class Hold:
    """The `request` or `question` with this id keeps the owner of `task` waiting for a person."""

    task: int
    kind: str
    id: int


@dataclass
class BoardTask:
    """`waits_for` are those of `blocked_by` that are still open."""

    number: int
    title: str
    priority: str
    status: str
    owner: str | None
    completed_at: datetime | str | None
    blocked_by: list[int] = field(default_factory=list)
    waits_for: list[int] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    cost_usd: Decimal = Decimal(0)
    hold: Hold | None = None
    took: Took | None = None  # Only filled for those that a page shows.

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_TASK


Board = dict[int, BoardTask]


def board_of(team: Team, seq: int | None = None) -> Board:
    """By number. Holds are known only for the present."""
    calls = team.model_calls.exclude(task=None)
    if seq is None:
        board = _present(team)
    else:
        board, calls = _past(team, seq), calls.filter(settled_at__lte=time_of(team, seq))
    for task in board.values():
        task.waits_for = [number for number in task.blocked_by if board[number].is_open]
        for number in task.blocked_by:
            board[number].blocks.append(task.number)
    for number, cost in calls.order_by().values_list("task__number").annotate(Sum("cost_usd")):
        if number in board:
            board[number].cost_usd = cost
    if seq is None:
        _mark_holds(team, board)
    return board


def _present(team: Team) -> Board:
    """Links are read first, so that a task created in between is not named without being there."""
    links = Task.blocked_by.through.objects.filter(from_task__team=team).order_by("to_task__number")
    blockers = defaultdict(list)
    for number, blocker in links.values_list("from_task__number", "to_task__number"):
        blockers[number].append(blocker)
    tasks = [BoardTask(*row) for row in team.tasks.values_list(*_COLUMNS)]
    for task in tasks:
        task.blocked_by = blockers[task.number]
    return {task.number: task for task in tasks}


def _past(team: Team, seq: int) -> Board:
    subjects = [f"task:{number}" for number in team.tasks.values_list("number", flat=True)]
    return {state["id"]: _from_state(state) for state in states_at(team, subjects, seq).values()}


def _from_state(state: State) -> BoardTask:
    keys = ("id", "subject", "priority", "status", "owner", "completed_at", "blocked_by")
    return BoardTask(*(state[key] for key in keys))


def _mark_holds(team: Team, board: Board) -> None:
    """A hold passes on to every task that waits for the held one."""
    questions = awaited_questions().filter(team=team, member__waiting_for=Wait.ANSWER)
    requests = team.requests.filter(status=RequestStatus.PENDING)
    oldest = {
        name: (kind, row_id)
        for kind, rows in (("question", questions), ("request", requests))
        for name, row_id in rows.reverse().values_list("member__name", "pk")
    }
    held = [task for task in board.values() if task.status == TaskStatus.IN_PROGRESS and task.owner in oldest]
    for task in held:
        task.hold = Hold(task.number, *oldest[task.owner or ""])
    while held:
        task = held.pop()
        for other in (board[number] for number in task.blocks):
            if other.is_open and not other.hold:
                other.hold = task.hold
                held.append(other)
