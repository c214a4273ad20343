"""Hooks for code that runs inside Swarmweb. Each is sent with `team` and `event`, after the lock is released."""

from django.dispatch import Signal

from agents.core.events import HOOKS
from agents.models import Event

teammate_idle = Signal()
task_completed = Signal()
phase_transition = Signal()
permission_requested = Signal()

_BY_NAME = {
    "teammate_idle": teammate_idle,
    "task_completed": task_completed,
    "phase_transition": phase_transition,
    "permission_requested": permission_requested,
}


def send(event: Event) -> None:
    """Django logs a receiver's exception, and it goes no further."""
    if name := HOOKS.get(event.type):
        _BY_NAME[name].send_robust(Event, team=event.team, event=event)
