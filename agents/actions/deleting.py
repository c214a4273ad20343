"""A deleted team vanishes in one short transaction, and its records then go a few at a time.

One transaction for all of a long history would keep every other team from writing for seconds.
"""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.actions import scratch, spend_lines
from agents.core.errors import Conflict
from agents.core.states import TeamStatus
from agents.models import (
    ApiToken,
    CheckRun,
    Conversation,
    Entry,
    Event,
    FileWrite,
    GitJob,
    Message,
    ModelCall,
    PermissionRequest,
    Picture,
    Question,
    Run,
    Task,
    Team,
    ToolCall,
)
from agents.outbox import after_commit, broadcast, locked, writing

# The tables that grow with a history, each with its way to the team and how many of its rows go at once. One that
# refers to another comes before it, so that no deletion sets off a larger one.
_GROWING = (
    (Event, "team", 500),
    (FileWrite, "team", 500),
    (PermissionRequest, "team", 200),
    (Question, "team", 200),
    (GitJob, "team", 200),
    (CheckRun, "team", 100),
    (ModelCall, "team", 500),
    (ToolCall, "team", 100),
    (Entry, "conversation__member__team", 100),
    (Conversation, "member__team", 50),
    (Message, "team", 100),
    (Run, "member__team", 200),
    (Task, "team", 100),
    (Picture, "team", 5),
)


def finish_deletions() -> None:
    """Erases the teams whose deletion a crash cut short. Two processes may both be at it."""
    for team_id in list(Team.objects.filter(deleted_at__isnull=False, parent=None).values_list("pk", flat=True)):
        erase(team_id)


def hide(team: Team) -> None:
    """Frees its names, and takes away all that lets anyone reach it or that would set off work."""
    with locked(team) as team:
        if team.status != TeamStatus.TERMINATED:
            raise Conflict(f"{team.name} has just been reopened.")
        family, now = list(team.family()), timezone.now()
        team.grants.filter(workspace="").delete()
        ApiToken.objects.filter(team__in=family).delete()
        spend_lines.detach(team)
        for one in family:
            for rows in (one.accesses, one.checkouts, one.publications, one.pull_requests):
                rows.all().delete()
            one.change(name=f"(deleted {one.pk})", source="", project=None, deleted_at=now)
            one.change(refresh_due_at=None, last_seq=0)  # Nothing of it is left to measure, or to notify anyone of.
        after_commit(broadcast.server_changed)


def erase(root_id: int) -> None:
    """Is safe to repeat."""
    family = list(Team(pk=root_id).family().values_list("pk", flat=True))
    for model, way, at_once in _GROWING:
        _erase_in_batches(model.objects.filter(**{f"{way}__in": family}), at_once)
    with writing():
        Team.objects.filter(pk=root_id).delete()
    scratch.clear_after_deleting(root_id)


def _erase_in_batches(rows: QuerySet[Any], at_once: int) -> None:
    while batch := list(rows.order_by().values_list("pk", flat=True)[:at_once]):
        with writing():
            rows.model.objects.filter(pk__in=batch).only("pk").delete()
