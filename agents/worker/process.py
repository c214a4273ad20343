"""Starts and stops the threads that a process needs in order to run agents."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, InterfaceError
from django.utils import timezone

from agents.actions import model_faults
from agents.core.waits import waiting
from agents.drivers.claude_code.held_calls import withdraw_all
from agents.leases import checks as check_leases
from agents.leases import processes as background
from agents.leases.lease import watcher
from agents.models import CheckRun, Heartbeat, Member
from agents.outbox import broadcast, writing
from agents.queries.folders import disk_is_full
from agents.queries.processes import live_processes
from agents.queries.services import check_redis
from agents.worker import uptime
from agents.worker.crew import Crew
from agents.worker.sweep import sweep, tidy_worktrees

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
TIDY_SECONDS = 600
STOP_SECONDS = 5

_stopping = threading.Event()
_crew: Crew | None = None


def start(threads: int, *, alone: bool) -> None:
    """A process that is `alone` knows that every lease belongs to its own dead predecessor."""
    global _crew
    _crew = Crew(threads)
    if alone:
        with writing():
            Member.objects.filter(leased_until__isnull=False).update(leased_until=None)
            CheckRun.objects.filter(leased_until__isnull=False).update(leased_until=None)
            live_processes().update(leased_until=timezone.now())
        log_restart(alone=True)
    model_faults.resume_after_key_change()
    for chore, seconds in ((_sweep, SWEEP_SECONDS), (_tell_of_the_disk, SWEEP_SECONDS), (tidy_worktrees, TIDY_SECONDS)):
        _keep_doing(chore, seconds)
    if settings.REDIS_URL:
        _keep_beating(_report_worker)


def start_job(job: str, row_id: int) -> None:
    assert _crew, "Only a process that has started can run jobs."
    _crew.start(job, row_id)


def watch_redis() -> None:
    """Has this server note, for as long as it runs, when Redis last answered."""
    _keep_beating(_report_redis)


def log_restart(*, alone: bool = False) -> None:
    withdraw_all()
    uptime.log_restart(alone=alone)


def stop() -> None:
    _stopping.set()
    if _crew:
        _crew.stop()
    watcher.close(STOP_SECONDS)
    check_leases.close(STOP_SECONDS)
    background.close(STOP_SECONDS)
    with suppress(DatabaseError, InterfaceError):
        uptime.note_stop()


def _sweep() -> None:
    """What it finds goes to this process's crew and not through the broker, so it needs no broker and floods none."""
    with suppress(DatabaseError):  # On a full disk, say. The sweep matters more.
        uptime.look_now_and_then()
    sweep(start=start_job)


def _report_worker() -> None:
    _beat(Heartbeat.Service.WORKER)


def _report_redis() -> None:
    with suppress(ImproperlyConfigured):
        check_redis()
        _beat(Heartbeat.Service.REDIS)


def _beat(service: Heartbeat.Service) -> None:
    with writing():
        Heartbeat.objects.update_or_create(service=service, defaults={"at": timezone.now()})


def _keep_beating(report: Callable[[], None]) -> None:
    """The first beat is made at once, so that a process that says that it is ready is known to be there."""
    report()
    _keep_doing(report, settings.LEASE_SECONDS / 4)


def _keep_doing(chore: Callable[[], None], seconds: float) -> None:
    threading.Thread(target=_repeat, args=(chore, seconds), name=chore.__name__, daemon=True).start()


def _tell_of_the_disk() -> None:
    """Once when it fills, and once when it has room again."""
    if not disk_is_full():
        return
    logger.warning("The disk that holds %s is full. Agents wait until there is room.", settings.DATA_DIR)
    broadcast.server_changed()
    while disk_is_full():
        if _stopping.wait(SWEEP_SECONDS):
            return
    logger.warning("The disk has room again, and agents go on.")
    broadcast.server_changed()


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    while not _stopping.is_set():
        try:
            chore()
        except Exception as error:
            logger.warning("%s failed, and will run again: %r", chore.__name__, error)
        with waiting():
            _stopping.wait(seconds)
