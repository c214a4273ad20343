"""Finds members' background processes."""

import secrets
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.core.errors import NotFound
from agents.core.processes import REST_BEFORE_ENDING
from agents.core.states import IN_TURN, TeamStatus
from agents.models import BackgroundProcess, Member, Team

# Names this worker process, for as long as it lives.
THIS_WORKER = secrets.token_hex(16)


def live_processes() -> QuerySet[BackgroundProcess]:
    return BackgroundProcess.objects.filter(leased_until__isnull=False)


def processes_of(root_team_id: int) -> QuerySet[BackgroundProcess]:
    """Those of a root team and its sub-teams."""
    return BackgroundProcess.objects.filter(Q(team=root_team_id) | Q(team__ancestor=root_team_id))


def in_folder(root_team_id: int, owner_id: int | None) -> QuerySet[BackgroundProcess]:
    """Those that run in this member's own worktree, or else in the team's folder."""
    found = processes_of(root_team_id)
    return found.filter(member=owner_id) if owner_id else found.filter(member__checkout=None)


def has_changed_files(team: Team, since: datetime) -> bool:
    """Whether a process may have changed the team's folder since then."""
    return in_folder(team.root_team_id, None).filter(changed_at__gt=since).exists()


def find_process(team: Team, number: int) -> BackgroundProcess:
    if 0 < number < 2**31 and (process := team.processes.filter(number=number).first()):
        return process
    raise NotFound(f"{team.name} has no process {number}.")


def own_process(member: Member, number: int) -> BackgroundProcess:
    if process := member.processes.filter(number=number).first():
        return process
    running = ", ".join(map(str, live_processes().filter(member=member).values_list("number", flat=True)))
    advice = f"These of yours run: {running}." if running else "Start one with bash and run_in_background."
    raise NotFound(f"You have no process {number}. {advice}")


def is_bound_elsewhere(member: Member) -> bool:
    """Whether another worker keeps a process of the member. Only commands that it starts can reach that one's ports."""
    return member.processes.filter(leased_until__gte=timezone.now()).exclude(worker=THIS_WORKER).exists()


def has_rested_long(root: Team) -> bool:
    """A member that waits for a person is still in its turn, and will want its processes afterwards."""
    since = timezone.now() - REST_BEFORE_ENDING
    if root.status == TeamStatus.PAUSED and root.paused_at:
        return root.paused_at < since
    return not Member.objects.filter(Q(status__in=IN_TURN) | Q(status_at__gt=since), team__in=root.family()).exists()
