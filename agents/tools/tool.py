from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from agents.actions.authority import require_alive
from agents.core.errors import Forbidden
from agents.core.phases import require_phase
from agents.core.schema import Schema
from agents.models import Member, ToolCall
from agents.models.base import State

A = TypeVar("A", bound=Schema)

# Gives the result, or None if it has left the call open or has finished it itself.
Effect = Callable[[Member, A, ToolCall], State | None]


@dataclass(frozen=True)
class TeamTool:
    """A tool that only changes our own tables, so that its effect and its result commit together."""

    name: str
    schema: type[Schema]
    effect: Effect[Any]
    lead_only: bool
    reads: bool

    def run(self, member: Member, call: ToolCall) -> State | None:
        if self.lead_only and not member.is_lead:
            raise Forbidden(f"Only the lead has {self.name}. Ask for what you need with send_message.")
        if not self.reads:
            require_alive(member.team)
        if self.name not in ("send_message", "swarm_send_to"):  # these are gated by the message's type and recipient
            require_phase(member.team.phase, self.name)
        return self.effect(member, self.schema.parse(call.input), call)


def tool(schema: type[A], *, lead_only: bool = False, reads: bool = False) -> Callable[[Effect[A]], TeamTool]:
    """The function's name is the tool's. One that `reads` also works in a terminated team."""
    return lambda effect: TeamTool(effect.__name__, schema, effect, lead_only, reads)
