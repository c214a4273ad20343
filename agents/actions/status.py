"""Moves a member between states, and keeps its runner's wake time in step."""

from datetime import datetime

from django.utils import timezone

from agents.core.events import EventType
from agents.core.model_faults import HANDLING, MODEL_WAITS
from agents.core.states import LIVE, MemberStatus, Wait
from agents.core.timeline import Milestone
from agents.models import Member
from agents.outbox import nudge, publish


def set_status(
    member: Member,
    status: MemberStatus,
    *,
    waiting_for: str = "",
    detail: str = "",
    kind: str = "",
    until: datetime | None = None,
) -> None:
    """An active member is always due. A waiting one is due at `until`, or when an action makes it active.

    An external member's runner only watches over it, from the start of a turn, and keeps its own time.
    """
    now = timezone.now()
    if (member.status, member.waiting_for, member.detail) == (status, waiting_for, detail):
        if until:
            member.change(due_at=until)
        return
    due_at = now if status == MemberStatus.ACTIVE else until
    if not member.capabilities.is_driven:
        due_at = member.due_at if status in LIVE else None
    was_in_turn, was_held = member.in_turn, member.waiting_for in MODEL_WAITS
    member.change(status=status, status_at=now, waiting_for=waiting_for, detail=detail, detail_kind=kind, due_at=due_at)
    if status == MemberStatus.IDLE:
        publish(member, EventType.IDLE, "Went idle", lane=member.name, ends_turn=was_in_turn)
    elif waiting_for in MODEL_WAITS:
        cause = HANDLING[member.fault].cause if member.fault else ""
        words = f"Backs off: {cause or 'its model cannot be called'}. {detail}".strip()
        publish(member, EventType.MEMBER_UPDATED, words, lane=member.name, milestone=Milestone.BACKOFF_BEGAN)
    elif was_held and status == MemberStatus.ACTIVE:
        publish(member, EventType.MEMBER_UPDATED, "Back-off ended", lane=member.name, milestone=Milestone.BACKOFF_ENDED)
    elif status in LIVE:
        publish(member, EventType.MEMBER_UPDATED, status.capitalize(), lane=member.name)
    else:
        words = ": ".join(filter(None, [status.capitalize(), detail]))
        publish(member, EventType.EXITED, words, lane=member.name, ends_turn=was_in_turn)
    if status == MemberStatus.ACTIVE and member.capabilities.is_driven:
        call_runner(member)
    elif member.capabilities.is_supervised and member.in_turn and not due_at:
        launch(member)


def launch(member: Member) -> None:
    """Have a runner look after an external member."""
    member.change(due_at=timezone.now())
    call_runner(member)


def call_runner(member: Member) -> None:
    """A runner that holds the lease looks again before it lets go, and needs no nudge."""
    if not member.leased_until or member.leased_until < timezone.now():
        nudge("advance", member.pk)


def wait(member: Member, reason: Wait, *, detail: str = "", until: datetime | None = None) -> None:
    set_status(member, MemberStatus.WAITING, waiting_for=reason, detail=detail, until=until)


def call_again_now(member: Member) -> None:
    """Ends the back-off of a member that waits on its model."""
    if member.waiting_for in MODEL_WAITS:
        member.change(due_at=timezone.now())
        call_runner(member)


def wake(member: Member) -> None:
    """Start a turn, if the member is idle."""
    if member.status == MemberStatus.IDLE:
        member.change(messaged_parent=False, interrupted=False, failures=0, fault="", fault_since=None)
        set_status(member, MemberStatus.ACTIVE)
