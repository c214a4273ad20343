"""What a runner does with a member's lease, for each driver."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.core.states import Driver
from agents.drivers.acp import loop as acp_loop
from agents.drivers.model import loop
from agents.drivers.process import supervision
from agents.leases.lease import Lease
from agents.models import Member


@dataclass(frozen=True)
class Work:
    """`run` works until it releases the lease, or raises Aborted. If it `is_long`, it gets a thread of its own."""

    run: Callable[[Lease], None]
    is_long: bool


def work_for(member: Member) -> Work:
    """The match has no default, so mypy fails until a new driver has its case."""
    match Driver(member.driver):
        case Driver.MODEL:
            return Work(loop.take_steps, is_long=False)
        case Driver.EXTERNAL:
            return Work(supervision.supervise, is_long=member.backend_id is not None)
        case Driver.HOOKS:  # A session has no process of ours, so this only clears its wake time.
            return Work(supervision.supervise, is_long=False)
        case Driver.ACP:
            return Work(acp_loop.take_turns, is_long=True)
