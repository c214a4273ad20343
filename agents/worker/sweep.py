"""Finds whatever is due. Because of it, a lost nudge or a dead worker costs only time."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from agents.actions import deleting, git_jobs, grants, processes, requests, scratch
from agents.core.errors import Refusal
from agents.core.states import UNFINISHED, RequestStatus, TeamStatus
from agents.leases.processes import keeper_of
from agents.models import (
    Checkout,
    Grant,
    Member,
    PermissionRequest,
    Publication,
    PullRequest,
    Team,
    preferences,
)
from agents.notifications.announcing import due_targets
from agents.outbox import locked, nudge
from agents.queries.checks import due_runs
from agents.queries.folders import kept_dir, worktrees_dir
from agents.queries.outcomes import has_rested
from agents.queries.processes import has_rested_long, live_processes
from agents.repository import check_copies
from agents.repository.readying import clear_abandoned_copies, planned_path
from agents.workspace.git import kept, worktrees

logger = logging.getLogger(__name__)

# A team whose work has ended keeps its worktree, with its build caches, in case a person soon has more to ask.
REST_BEFORE_REMOVAL = timedelta(hours=1)
# A younger folder may belong to a team that is still being created.
ORPHAN_SECONDS = 600
# After an upgrade every team is due, and their git must not crowd out the agents.
REFRESHED_AT_ONCE = 8


def sweep(only: Team | None = None, start: Callable[[str, int], None] = nudge) -> None:
    """Starts every job that is due, and ends the requests and grants whose time is up.

    `swarmweb run` passes its own team, so that it wakes no other team in the folder.
    """
    now, teams = timezone.now(), Q(team__in=only.family()) if only else Q()
    _end_processes(teams)
    if preferences().swarms_enabled:
        for member_id in due_members(teams):
            start("advance", member_id)
        late = PermissionRequest.objects.filter(teams, status=RequestStatus.PENDING, expires_at__lte=now)
        for request in late.filter(team__status=TeamStatus.RUNNING).order_by("expires_at"):
            requests.expire(request)
    git_work = git_jobs.runnable_jobs().filter(teams)
    for team_id in git_work.order_by().values_list("team", flat=True).distinct():
        start("git", team_id)
    for run_id in due_runs().filter(teams).values_list("pk", flat=True):
        start("check", run_id)
    for team_id in set(Publication.objects.filter(teams, status__in=UNFINISHED).values_list("team", flat=True)):
        start("publish", team_id)
    for pull_request_id in PullRequest.objects.filter(teams, due_at__lte=now).values_list("pk", flat=True):
        start("poll", pull_request_id)
    outdated = Team.objects.none() if only else Team.objects.filter(parent=None, refresh_due_at__isnull=False)
    for team_id in outdated.order_by("-refresh_due_at").values_list("pk", flat=True)[:REFRESHED_AT_ONCE]:
        start("refresh", team_id)
    for target_id in due_targets():
        start("announce", target_id)
    may_be_over = Q(expires_at__lte=now) | Q(spend_limit__isnull=False)
    for grant in Grant.objects.filter(teams, may_be_over, ended_at=None).exclude(team=None):
        if not grant.in_force:
            grants.end_if_spent(grant)


def _end_processes(teams: Q) -> None:
    """Our own lease may look expired after the machine has slept, but then its keeper is alive."""
    for process in live_processes().filter(teams).select_related("team__ancestor").defer("output"):
        if process.leased_until and process.leased_until < timezone.now() and not keeper_of(process):
            processes.give_up_on(process)
        elif not process.ending and has_rested_long(process.team.root):
            processes.end_after_rest(process)


def due_members(*conditions: Q) -> list[int]:
    now = timezone.now()
    due = Member.objects.filter(Q(leased_until=None) | Q(leased_until__lt=now), *conditions, due_at__lte=now)
    return list(due.exclude(team__status=TeamStatus.PAUSED).order_by("due_at").values_list("pk", flat=True))


def tidy_worktrees() -> None:
    """Remove those of teams whose work ended long ago, and those that no team knows. All their work is committed."""
    deleting.finish_deletions()
    busy_since = timezone.now() - REST_BEFORE_REMOVAL
    for team in set(Team.objects.filter(checkouts__ready=True).exclude(members__status_at__gt=busy_since)):
        with locked(team) as team:
            if has_rested(team, busy_since):
                git_jobs.retire(team.checkouts.all())
    kept.clear_old(kept_dir())
    clear_abandoned_copies()
    check_copies.clear_abandoned_copies()
    folders = list(worktrees_dir().iterdir()) if worktrees_dir().is_dir() else []
    known = {planned_path(checkout) for checkout in Checkout.objects.select_related("team")} if folders else set()
    for folder in set(folders) - known:
        try:
            if time.time() - folder.lstat().st_mtime > ORPHAN_SECONDS:
                worktrees.remove_orphan(folder)
        except (Refusal, OSError) as fault:
            logger.warning("An orphaned worktree stays. %s", fault)
    scratch.tidy(busy_since)
