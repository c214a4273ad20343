"""Whether a member's process is still there. Each of its requests is a report.

Silence is counted in looks that found no report, rather than by the clock. So the time for which Swarmweb itself was
down, asleep or paused is held against nobody.
"""

from django.utils import timezone

from agents.actions import lifecycle
from agents.actions.members import room_left
from agents.core.errors import Unavailable
from agents.core.events import EventType
from agents.core.states import OPEN_TASK, DetailKind, MemberStatus, TeamStatus
from agents.models import Member
from agents.outbox import locked, publish
from agents.queries.members import is_paused

LOOKS = 4
SILENT = "Its process stopped reporting."
NEVER_CAME = "Its process has not connected."


def check_in(member: Member) -> Member:
    """A member that failed only by its silence is taken back. A backend's process was ended for it, and needs Retry."""
    with locked(member) as member:
        if member.seen_at is None:
            publish(member, EventType.MEMBER_UPDATED, "Connected", lane=member.name)
        member.change(seen_at=timezone.now(), failures=0 if member.capabilities.is_supervised else member.failures)
        fell_silent = member.status == MemberStatus.ERROR and member.detail_kind == DetailKind.SILENT
        if fell_silent and member.brings_its_process and _has_room(member):
            lifecycle.revive(member)
        return member


def look_in_on(member: Member) -> bool:
    """Tell whether it must be looked at again. One that nothing depends on may be silent for as long as it likes."""
    if not (member.in_turn or member.tasks.filter(status__in=OPEN_TASK).exists()):
        return False
    if not is_paused(member.team):
        member.change(failures=member.failures + 1)
    if member.failures > LOOKS:
        lifecycle.fail(member, SILENT if member.seen_at else NEVER_CAME, DetailKind.SILENT)
    return member.live


def seconds_between_looks(member: Member) -> float:
    return member.team.root.settings.silence_limit / LOOKS


def longest_hold(member: Member) -> float:
    """A held request reports only as it begins and ends."""
    return member.team.root.settings.silence_limit / 2


def require_live(member: Member) -> None:
    if not member.live:
        raise Unavailable(f"{member.name} has left the team ({member.status}). {member.detail}".strip())


def _has_room(member: Member) -> bool:
    return member.team.status != TeamStatus.TERMINATED and room_left(member.team) > 0
