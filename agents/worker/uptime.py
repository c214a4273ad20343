"""Notes that the server is alive while it has work, so that a restart can say for how long it was down.

The note is one row. It is there only while it is kept current, so a server with nothing to do writes nothing.
"""

import time
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.actions import checkpoints
from agents.core.checks import RunStatus
from agents.core.drivers import MIRRORED_SOURCES
from agents.core.states import IN_TURN, TeamStatus
from agents.models import CheckRun, Heartbeat, Member, Team
from agents.outbox import writing

BEAT = timedelta(seconds=5)
# A note as old as this means that no worker was running, or that the machine slept.
LONGEST_SILENCE = 12 * BEAT

_next_look = 0.0


def look_now_and_then() -> None:
    global _next_look
    if time.monotonic() >= _next_look:
        _next_look = time.monotonic() + BEAT.total_seconds() / 2
        look()


def look() -> None:
    """Renews or removes the note. Of several workers that find it old, the one that replaces it logs the outage."""
    noted, now = _noted(), timezone.now()
    if noted and now - noted < BEAT:
        return
    if not _has_work():
        if noted:
            _forget()
    elif noted is None:
        _note()
    else:
        with writing():
            is_first = _row().filter(at=noted).update(at=now)
        if is_first and now - noted > LONGEST_SILENCE:
            _log_resumes(noted)


def note_stop() -> None:
    """A server that stops in good order knows when, so that is noted for teams that only wait for a person too."""
    if Member.objects.filter(status__in=IN_TURN, team__status=TeamStatus.RUNNING).exists():
        _note()


def log_restart(*, alone: bool) -> None:
    """Workers may have gone on while a server that is not `alone` was away, and then nothing was down."""
    noted = _noted()
    if alone:
        _log_resumes(noted or (_last_change() if _has_work() else None))
    else:
        _log_resumes(noted if noted and timezone.now() - noted > LONGEST_SILENCE else None)
    if noted and (alone or timezone.now() - noted > LONGEST_SILENCE):
        _forget()


def _log_resumes(down_since: datetime | None) -> None:
    """A team that has finished gains no event, and neither does an import or a session."""
    unfinished = Team.objects.filter(done=False, stalled=False, logged_outcome__isnull=True)
    for team in unfinished.exclude(Q(status=TeamStatus.TERMINATED) | Q(source__in=MIRRORED_SOURCES) | Q(workspace="")):
        checkpoints.log_resume(team, down_since)


def _has_work() -> bool:
    due = Member.objects.filter(due_at__isnull=False, team__status=TeamStatus.RUNNING)
    return due.exists() or CheckRun.objects.filter(status=RunStatus.RUNNING).exists()


def _last_change() -> datetime | None:
    """For a server that died before its first note."""
    return Member.objects.order_by("-status_at").values_list("status_at", flat=True).first()


def _row() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(service=Heartbeat.Service.WORK)


def _noted() -> datetime | None:
    return _row().values_list("at", flat=True).first()


def _note() -> None:
    with writing():
        Heartbeat.objects.update_or_create(service=Heartbeat.Service.WORK, defaults={"at": timezone.now()})


def _forget() -> None:
    with writing():
        _row().delete()
