"""One transaction under one root team's lock."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from celery import current_app
from django.db import OperationalError, connection, transaction
from django.dispatch import Signal

from agents.core.errors import NotFound
from agents.core.events import ROUTINE
from agents.models import Event, Team
from agents.models.base import LoadedRows, Row, loaded_rows, row_by_id
from agents.models.step_reads import team_for_update
from agents.outbox import broadcast, signals
from agents.outbox.turnstile import Turnstile

logger = logging.getLogger(__name__)

R = TypeVar("R", bound=Row)

_LOCK_TIMEOUT = "55P03"

# Sent with `team` before an action commits, for each team that it changed, until no receiver changes any more.
# It lets what follows from a state, such as handing out a freed task, be written once and not at every cause.
settling = Signal()


@dataclass
class Action:
    root_id: int
    events: list[Event] = field(default_factory=list)
    unsettled: dict[int, Team] = field(default_factory=dict)
    effects: list[Callable[[], object]] = field(default_factory=list)
    is_retold: bool = False  # its events were imported, so `signals` are not sent for them


_action: ContextVar[Action | None] = ContextVar("action", default=None)
_is_writing = ContextVar("is_writing", default=False)
_sqlite_writers = Turnstile()

WAITED_UNDER_LOCK = "Swarmweb waited inside a write transaction, which holds up other writers."

# The app adds what finds out a lasting fact by running a program, so that no action is the first to ask for it.
before_writing: set[Callable[[], object]] = set()


def current_action() -> Action:
    action = _action.get()
    assert action, "Writes belong inside `locked`."
    return action


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. On SQLite, which has one writer at a time, this process's threads queue for it."""
    must_queue = connection.vendor == "sqlite" and not connection.in_atomic_block
    for prepare in () if _is_writing.get() else before_writing:
        prepare()
    with _sqlite_writers if must_queue else nullcontext(), transaction.atomic():
        token = _is_writing.set(True)
        try:
            yield
        finally:
            _is_writing.reset(token)


def report_wait_under_lock() -> None:
    """Logs where a wait began, if that was inside a write transaction. Every `core.waits.waiting` block calls this."""
    if _is_writing.get():
        logger.error(WAITED_UNDER_LOCK, stack_info=True)


def give_back_connection() -> None:
    """Returns this thread's connection to PostgreSQL's pool, so that a few connections serve many threads.

    Every `core.waits.waiting` block does this. Call it directly only where a pool's thread ends a job.
    """
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


@contextmanager
def locked(row: R) -> Iterator[R]:
    """Lock the row's root team, and give the row as it is now.

    Blocks nest, and the outermost commits. An exception undoes all of it, so code inside may catch a refusal only
    from a function that has not yet written.
    """
    if outer := _action.get():
        row = fresh(row)
        assert row.root_team_id == outer.root_id, "No transaction spans two root teams."
        yield row
        return
    with _acting(Action(row.root_team_id)) as action:
        if any(root.deleted_at for root in _lock_team(action.root_id)):
            raise NotFound("The team has been deleted.")
        yield fresh(row)


def _lock_team(root_id: int) -> list[Team]:
    """Locks and loads the root team.

    PostgreSQL ends each wait after a while, so that only a process that is awake keeps its place in the queue.
    """
    while True:
        try:
            return team_for_update(root_id)
        except OperationalError as error:
            if not is_lock_timeout(error) or len(connection.atomic_blocks) > 1:
                raise
            connection.connection.rollback()  # This was the transaction's first statement.


def is_lock_timeout(error: OperationalError) -> bool:
    return getattr(error.__cause__, "sqlstate", None) == _LOCK_TIMEOUT


@contextmanager
def founding(team: Team) -> Iterator[Team]:
    """`locked`, for a root team that is saved here. Nobody else can see its row before the commit."""
    with _acting(Action(0)) as action:
        team.save()
        action.root_id = team.pk
        yield team


@contextmanager
def _acting(action: Action) -> Iterator[Action]:
    with writing(), _running(action):
        yield action
        settle_now()
        for event in action.events:
            event.save()
    transaction.on_commit(partial(_announce, action))


@contextmanager
def _running(action: Action) -> Iterator[None]:
    tokens = _action.set(action), loaded_rows.set(LoadedRows())
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)  # type: ignore[arg-type]


def fresh(row: R) -> R:
    """The row as it is now, for a caller that holds its lock."""
    if found := row_by_id(type(row), row.pk):
        return found
    raise NotFound(f"This {row._meta.verbose_name} has been deleted.")


def settle_now() -> None:
    """For an action that goes on to read what follows from its changes."""
    action = current_action()
    while action.unsettled:
        _, team = action.unsettled.popitem()
        settling.send(Team, team=team)


def _announce(action: Action) -> None:
    for effect in action.effects:
        effect()
    if action.events:
        broadcast.team_changed(action.root_id, routine=all(event.type in ROUTINE for event in action.events))
    if action.events and not action.is_retold:
        signals.send(action.events)


def after_commit(effect: Callable[[], object]) -> None:
    """Run it once the lock is released, or now if none is held."""
    if action := _action.get():
        action.effects.append(effect)
    else:
        transaction.on_commit(effect)


def nudge(job: str, row_id: int) -> None:
    after_commit(partial(_send_job, job, row_id))


def _send_job(job: str, row_id: int) -> None:
    try:
        # A nudge that waits long is dropped, because a worker's sweep finds the same work.
        current_app.send_task(f"agents.{job}", (row_id,), expires=30, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("The broker did not take a nudge, so the work waits for a sweep: %s", error)
