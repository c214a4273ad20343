"""Commands that a crash cut short. Each stays in the inbox until a person has checked it."""

from agents.actions.authority import require_right
from agents.core.events import EventType
from agents.core.states import Right
from agents.models import ToolCall
from agents.outbox import locked, record
from agents.queries.inbox import UNKNOWN_OUTCOME
from agents.queries.people import Person


def mark_checked(person: Person, call: ToolCall) -> None:
    with locked(call) as call:
        require_right(person, call.team, Right.APPROVER)
        for notice in call.team.messages.filter(is_open=True, request_id=f"{UNKNOWN_OUTCOME}{call.pk}"):
            notice.change(is_open=False)
            record(call.team, EventType.TOOL_CHECKED, f"Checked {call}", lane="human", call=call.pk, by=person.name)
