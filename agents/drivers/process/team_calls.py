"""Takes an external member's calls forward. Its own requests do that, since it has no runner."""

import json
from contextlib import suppress
from typing import Any

from django.utils import timezone

from agents.actions import ledger
from agents.core.errors import InvalidArgument, NotFound, Refusal
from agents.core.external import Proposal, TeamCall
from agents.core.states import CallStatus
from agents.core.text import headline
from agents.drivers import reported_calls
from agents.drivers.process import asking
from agents.llm.messages import Json
from agents.models import Member, ToolCall
from agents.models.base import State
from agents.outbox import locked
from agents.queries.members import is_paused
from agents.tools.catalog import team_tool, tools_for


def team_tools(member: Member) -> list[Json]:
    """Those that our own members would be offered. It ends its turns by a call of its own, so none has `end_turn`."""
    return [tool.definition() for one in tools_for(member).definitions if (tool := team_tool(one["name"]))]


def enter_team_call(member: Member, spec: TeamCall) -> ToolCall:
    if not (found := team_tool(spec.tool)):
        names = ", ".join(tool["name"] for tool in team_tools(member))
        raise NotFound(f"There is no team tool named {headline(spec.tool)!r}. Yours are: {names}.")
    return asking.enter_team_call(member, spec, reads=found.reads)


def enter_proposal(member: Member, proposal: Proposal) -> ToolCall:
    if team_tool(proposal.tool):
        raise InvalidArgument(f"tool: {proposal.tool} is a team tool, which needs no permission. Call it.")
    return asking.ask(member, proposal)


def advance(call: ToolCall) -> State:
    """Start it if its time has come. A team tool's effect commits with its result, so a repeat does nothing twice."""
    try:
        with locked(call) as call:
            if call.status == CallStatus.READY and not call.started_at and not is_paused(call.team):
                _start(call)
                return outcome_of(call, first_time=True)
    except Refusal as refusal:
        with locked(call) as call:
            if call.status == CallStatus.READY and not call.started_at:
                ledger.refuse(call, refusal)
    return outcome_of(call)


def _start(call: ToolCall) -> None:
    if not (tool := team_tool(call.tool)):
        reported_calls.start(call)
        return
    call.change(started_at=timezone.now())
    tool.apply(call)


def outcome_of(call: ToolCall, *, first_time: bool = False) -> State:
    """As its member is told."""
    status, is_ours = _status(call), team_tool(call.tool)
    result = _parsed(call.result) if is_ours else call.result
    return {
        "id": call.tool_use_id,
        "tool": call.tool,
        "input": call.unmasked_input if call.edited_input is None else call.unmasked_edited_input,
        "status": status,
        "allowed_before": status == "allowed" and not first_time,
        "result": result if status in ("done", "failed") else None,
        "error": {"code": call.refusal_code, "message": call.refusal} if status == "refused" else None,
    }


def _status(call: ToolCall) -> str:
    was_allowed = not team_tool(call.tool) and call.started_at is not None
    if not call.finished:
        return "allowed" if was_allowed else "waiting"
    if call.status == CallStatus.DONE:
        return "done"
    return "failed" if was_allowed and call.status == CallStatus.FAILED else "refused"


def _parsed(result: str) -> Any:
    with suppress(ValueError):  # the ledger cuts the middle out of a very long one
        return json.loads(result)
    return result
