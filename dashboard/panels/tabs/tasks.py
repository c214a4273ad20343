"""The task board, its dependency graph, and the side panel of one task."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Count, Q

from agents.core.search import Phrase, each_word
from agents.core.states import Priority, TaskStatus
from agents.core.text import clip
from agents.models import Member
from agents.queries.tasks import find_task
from agents.queries.took import tasks_took
from agents.reports.board import Board, BoardTask, board_of
from agents.reports.history import states_at
from dashboard.panels.page import Page, may_write
from dashboard.panels.panel import Context, panel
from dashboard.panels.tabs.graph import lay_out

COLUMNS = (TaskStatus.PENDING, TaskStatus.BLOCKED, TaskStatus.IN_PROGRESS, TaskStatus.COMPLETED)
CARDS_IN_A_COLUMN = 15
CARDS_OF_ONE_STATUS = 48
BOXES_IN_THE_GRAPH = 100
SHOWN_CHARACTERS = 10_000
SHOWN_LINKS = 30

_URGENCY = [*Priority]
_FILTERS: dict[str, tuple[str, Callable[[BoardTask], object]]] = {
    "": ("All", lambda task: task.status != TaskStatus.CANCELLED),
    "held": ("Held up by you", lambda task: task.hold),
    "high": ("High priority", lambda task: task.priority in _URGENCY[:2] and task.status != TaskStatus.CANCELLED),
    "unassigned": ("Unassigned", lambda task: task.is_open and not task.owner),
    "cancelled": ("Cancelled", lambda task: task.status == TaskStatus.CANCELLED),
}


@dataclass(frozen=True)
class Column:
    """`rest` is how many tasks come after `cards`, and `next` is where they start."""

    status: str
    total: int
    cards: list[tuple[BoardTask, Member | None]]
    rest: int
    next: int


def progress(page: Page) -> str:
    if page.at is not None:
        return ""
    counts = page.team.tasks.exclude(status=TaskStatus.CANCELLED).aggregate(
        total=Count("id"), done=Count("id", filter=Q(status=TaskStatus.COMPLETED))
    )
    return f"{counts['done']}/{counts['total']}" if counts["total"] else ""


@panel("tasks", "tabs/tasks/tab.html")
def tasks(page: Page) -> Context:
    board = board_of(page.team, page.at)
    only = page.query.get("only", "") if page.query.get("only") in _FILTERS else ""
    words = each_word(page.query.get("q", ""))
    found = [task for task in board.values() if _FILTERS[only][1](task) and _matches(task, words)]
    counts = {key: sum(bool(test(task)) for task in board.values()) for key, (_, test) in _FILTERS.items()}
    view = _graph(found) if page.query.get("view") == "graph" else {"columns": _columns(page, found, only)}
    _add_durations(page, [task for column in view.get("columns", ()) for task, _ in column.cards])
    return {
        "is_empty": not board,
        "found": len(found),
        "only": only,
        "filters": [(key, _FILTERS[key][0], count) for key, count in counts.items() if count or key in ("", only)],
        "selected": page.number("task"),
        **_form_choices(page),
        **view,
    }


def _add_durations(page: Page, shown: list[BoardTask]) -> None:
    durations = tasks_took(page.team, [task.number for task in shown], page.at)
    for task in shown:
        task.took = durations.get(task.number)


def _matches(task: BoardTask, words: tuple[Phrase, ...]) -> bool:
    text = f"#{task.number} {task.title} {task.owner or ''}"
    return all(word.is_in(text) for word in words)


def _columns(page: Page, found: list[BoardTask], only: str) -> list[Column]:
    """`?status=` gives one column all the room, and `?skip=` pages through it."""
    single = only if only == TaskStatus.CANCELLED else page.query.get("status")
    if single in [*TaskStatus]:
        return [_column(page, found, str(single), page.number("skip") or 0, CARDS_OF_ONE_STATUS)]
    return [_column(page, found, status, 0, CARDS_IN_A_COLUMN) for status in COLUMNS]


def _column(page: Page, found: list[BoardTask], status: str, skip: int, room: int) -> Column:
    members = {member.name: member for member in page.members}
    listed = [task for task in found if task.status == status]
    if status == TaskStatus.COMPLETED:
        listed.sort(key=lambda task: (str(task.completed_at), task.number), reverse=True)
    else:
        listed.sort(key=lambda task: _URGENCY.index(Priority(task.priority)))
    cards = [(task, members.get(task.owner or "")) for task in listed[skip : skip + room]]
    return Column(status, len(listed), cards, max(len(listed) - skip - room, 0), skip + room)


def _graph(found: list[BoardTask]) -> Context:
    """Tasks that are linked to others get the room first, and of those the open ones."""
    ranked = sorted(found, key=lambda task: (not (task.blocked_by or task.blocks), not task.is_open))
    drawn = {task.number: task for task in ranked[:BOXES_IN_THE_GRAPH]}
    return {"graph": lay_out(drawn) if drawn else None, "left_out": len(found) - len(drawn)}


def _form_choices(page: Page) -> Context:
    takers = [member for member in page.members if member.live]
    return {"may_write": may_write(page), "priorities": _URGENCY, "takers": takers}


@panel("task", "tabs/tasks/side.html")
def task_side(page: Page) -> Context:
    row = find_task(page.team, page.number("task") or 0)
    board = board_of(page.team, page.at)
    if row.number not in board:
        return {"number": row.number}
    task = board[row.number]
    _add_durations(page, [task])
    state = row.state() if page.at is None else states_at(page.team, [row.subject], page.at)[row.subject]
    history = page.team.events.filter(subject=row.subject, seq__lte=page.end)
    return {
        "number": row.number,
        "task": task,
        "state": state,
        "is_kept_free": page.at is None and row.is_open and not row.auto_assign,
        "owner": next((member for member in page.members if member.name == task.owner), None),
        "description": clip(state["description"], SHOWN_CHARACTERS),
        "result": clip(state["result"], SHOWN_CHARACTERS),
        "metadata": state["metadata"] and clip(json.dumps(state["metadata"], indent=2, ensure_ascii=False), 2_000),
        "links": [_links("Blocked by", task.blocked_by, board), _links("Blocks", task.blocks, board)],
        "history": history.reverse().values("seq", "at", "lane", "text")[:SHOWN_LINKS],
        **_form_choices(page),
    }


def _links(title: str, numbers: list[int], board: Board) -> tuple[str, list[BoardTask], int]:
    return title, [board[number] for number in numbers[:SHOWN_LINKS]], max(len(numbers) - SHOWN_LINKS, 0)
