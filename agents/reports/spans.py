"""Turns, model calls, tool calls and waits as spans, under OpenTelemetry's conventions for generative AI.

A span is made when it ends, from stored rows alone, and its ids are digests of them. So a turn is one trace, whichever
processes took its steps. No prompt, argument or result is in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from agents.core.drivers import DRIVERS
from agents.core.events import EventType
from agents.core.providers import PROVIDERS
from agents.core.states import IN_TURN, CallStatus, MemberStatus
from agents.core.text import digest, headline
from agents.models import Event, ModelCall, PermissionRequest, ToolCall
from agents.models.base import State, row_by_id

_AT_REST = (EventType.SPAWNED, EventType.IDLE, EventType.EXITED)


@dataclass(frozen=True)
class Span:
    name: str
    start: datetime
    end: datetime
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    cause: str = ""
    is_turn: bool = False
    is_client: bool = False


@dataclass(frozen=True)
class Place:
    """Where a span goes: its own id, and those of its turn's trace and span."""

    trace_id: int
    turn_id: int
    span_id: int


def spans_ended_by(event: Event) -> Iterator[tuple[Span, Place]]:
    for span in _ended_by(event):
        turn = _turn_digest(event)
        own = turn[32:48] if span.is_turn else digest([turn, event.seq])[:16]
        span.attributes.update(_common_attributes(event))
        yield span, Place(int(turn[:32], 16), int(turn[32:48], 16), int(own, 16))


def _ended_by(event: Event) -> Iterator[Span]:
    match event.type:
        case EventType.USAGE if not event.data.get("correction") and (paid := _model_call_of(event)):
            yield from [_chat(paid)] if paid.max_tokens else []  # An agent reports only a sum, and no call.
        case EventType.TOOL_FINISHED if call := row_by_id(ToolCall, event.data["call"]):
            yield _tool(call, event.at)
        case EventType.MEMBER_UPDATED | EventType.IDLE | EventType.EXITED:
            yield from _ended_by_a_new_state(event)


def _common_attributes(event: Event) -> State:
    return {
        "gen_ai.agent.id": f"{event.lane}@{event.team.name}",
        "gen_ai.agent.name": event.lane,
        "gen_ai.conversation.id": event.team.name,
        "swarmweb.event.seq": event.seq,
    }


def _states_before(team: int, subject: str, seq: int) -> QuerySet[Event]:
    return Event.objects.filter(team=team, subject=subject, seq__lt=seq).order_by("-seq")


def _rest_before_turn(event: Event) -> int:
    """The `seq` at which the member was last at rest. An interrupt ends the turn first and its calls after that."""
    member = event.team_id, f"member:{event.lane}"
    updates = _states_before(*member, event.seq).filter(type=EventType.MEMBER_UPDATED)
    updated = updates.values_list("seq", flat=True).first() or 0
    return _states_before(*member, updated).filter(type__in=_AT_REST).values_list("seq", flat=True).first() or 0


def _turn_digest(event: Event) -> str:
    return digest([event.team.name, event.team.created_at.timestamp(), event.lane, _rest_before_turn(event)])


def _ended_by_a_new_state(event: Event) -> Iterator[Span]:
    previous = _states_before(event.team_id, event.subject, event.seq).first()
    if previous is None or previous.type != EventType.MEMBER_UPDATED:
        return
    was, now = previous.data["member"], event.data["member"]
    if was["status"] == MemberStatus.WAITING and _standing(was) != _standing(now):
        yield Span(f"wait {was['waiting_for']}", _since(was), event.at, {"swarmweb.wait.reason": was["waiting_for"]})
    if was["status"] in IN_TURN and now["status"] not in IN_TURN:
        yield _turn(event, now)


def _standing(member: State) -> list[Any]:
    return [member[key] for key in ("status", "status_at", "waiting_for")]


def _since(member: State) -> datetime:
    return datetime.fromisoformat(member["status_at"])


def _turn(event: Event, member: State) -> Span:
    states = _states_before(event.team_id, event.subject, event.seq).filter(seq__gt=_rest_before_turn(event))
    first = next(one.data["member"] for one in states.reverse() if one.data["member"]["status"] in IN_TURN)
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": _provider_of_turn(event, member),
        "swarmweb.member.role": member["role"],
        "swarmweb.member.driver": str(member["driver"]),
        "swarmweb.member.status": str(member["status"]),
    }
    error = "member_failed" if member["status"] == MemberStatus.ERROR else ""
    return Span(f"invoke_agent {event.lane}", _since(first), event.at, attributes, error, is_turn=True)


def _provider_of_turn(event: Event, member: State) -> str:
    driver = DRIVERS[member["driver"]]
    paid = _model_call_of(event) if driver.has_conversation else None
    return PROVIDERS[paid.provider].traced_as if paid else driver.provider


def _model_call_of(event: Event) -> ModelCall | None:
    """The member's next call may have begun since."""
    latest = ModelCall.objects.filter(member__team=event.team_id, member__name=event.lane).reverse()[:3]
    return next((paid for paid in latest if paid.settled_at and paid.settled_at <= event.at), None)


def _chat(paid: ModelCall) -> Span:
    assert paid.settled_at
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": PROVIDERS[paid.provider].traced_as,
        "gen_ai.request.model": paid.model,
        "gen_ai.request.max_tokens": paid.max_tokens,
        "swarmweb.cost.usd": float(paid.cost_usd),
        "swarmweb.cost.estimated": paid.estimated,
    }
    if paid.completed:
        attributes |= _usage(paid)
        error = cause = ""
    else:
        error, cause = "aborted" if paid.outcome == "aborted" else "_OTHER", headline(paid.outcome, 300)
    return Span(f"chat {paid.model}", paid.started_at, paid.settled_at, attributes, error, cause, is_client=True)


def _usage(paid: ModelCall) -> State:
    """Anthropic leaves cached tokens out of the input, and the conventions count them in."""
    return {
        "gen_ai.response.finish_reasons": [paid.outcome],
        "gen_ai.usage.input_tokens": paid.input_tokens + paid.cache_read_tokens + paid.cache_write_tokens,
        "gen_ai.usage.cache_read.input_tokens": paid.cache_read_tokens,
        "gen_ai.usage.cache_write.input_tokens": paid.cache_write_tokens,
        "gen_ai.usage.cache_creation.input_tokens": paid.cache_write_tokens,  # the conventions' earlier name
        "gen_ai.usage.output_tokens": paid.output_tokens,
    }


def _tool(call: ToolCall, end: datetime) -> Span:
    name = headline(call.tool)
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": headline(call.tool_use_id),
        "gen_ai.tool.type": "function",
        "swarmweb.tool.status": call.status,
        "swarmweb.gate.outcome": call.verdict and call.verdict.outcome,
        "process.exit.code": call.exit_code,
    }
    error = "" if call.status == CallStatus.DONE else call.status
    return Span(f"execute_tool {name}", _start_of(call) or end, end, attributes, error)


def _start_of(call: ToolCall) -> datetime | None:
    """A reported call starts when it is allowed. A call that never ran takes no time."""
    if call.started_at or call.reply_id or call.status not in (CallStatus.DONE, CallStatus.FAILED):
        return call.started_at
    decided_at = PermissionRequest.objects.filter(call=call).values_list("decided_at", flat=True).first()
    return decided_at or call.created_at
