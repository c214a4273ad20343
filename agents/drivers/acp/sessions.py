"""Keeps a member's session row: what its agent has yet to hear, and what it says that it has spent."""

import time
from collections.abc import Iterable
from decimal import ROUND_UP, Decimal

from agents.actions import spend
from agents.core.prices import SMALLEST_USD
from agents.core.states import CallStatus
from agents.core.waits import waiting
from agents.llm.messages import Json
from agents.models import AgentSession, Member, ToolCall
from agents.outbox import locked

# A larger report is a fault of the agent's, and would not fit in an export.
DEAREST_REPORT = Decimal(1_000)
CATCHING_UP_SECONDS = 2


def session_of(member: Member) -> AgentSession:
    """The caller holds the lock."""
    return AgentSession.objects.filter(member=member).first() or AgentSession.objects.create(member=member)


def owe(member: Member, calls: Iterable[ToolCall]) -> None:
    """Has the agent told of these calls with its next prompt."""
    session = session_of(member)
    session.change(owed=sorted({*session.owed, *(call.pk for call in calls)}))


def settle(member: Member, calls: Iterable[ToolCall]) -> None:
    session, known = session_of(member), {call.pk for call in calls}
    if known.intersection(session.owed):
        session.change(owed=[pk for pk in session.owed if pk not in known])


def await_results(member: Member) -> None:
    """Lets the runner store the results that the agent has sent, which its call of a team tool can overtake."""
    running = member.calls.filter(reported=False, status=CallStatus.READY, started_at__isnull=False)
    deadline = time.monotonic() + CATCHING_UP_SECONDS
    while running.exists() and time.monotonic() < deadline:
        with waiting():
            time.sleep(0.05)


def note_answer(call: ToolCall, *, is_final: bool) -> None:
    """Notes whether the agent is being given a team tool's result, or only told to wait for it.

    A request may outlast its prompt, and then the agent's model never sees the answer.
    """
    with locked(call) as call:
        if not is_final:
            owe(call.member, [call])
        elif session_of(call.member).is_prompted:
            settle(call.member, [call])


def note_usage(member: Member, usage: Json, model: str, *, is_first: bool) -> None:
    """Charges what the session has cost since the last report. The money is spent, so this needs no lease.

    An agent that has been started again may count from nothing, which shows if its cost `is_first` and has fallen.
    """
    with locked(member) as member:
        session, cost = session_of(member), usage.get("cost", {})
        session.change(context_used=min(usage["used"], 2**62), context_size=min(usage["size"], 2**62))
        amount = cost.get("amount")
        if cost.get("currency", "").upper() != "USD" or amount is None or not 0 <= amount < 10**6:
            return
        total = Decimal(repr(round(amount, 10))).quantize(SMALLEST_USD, ROUND_UP)
        charged = 0 if is_first and total < session.cost_usd else session.cost_usd
        session.change(cost_usd=max(total, charged), reports_cost=True)
        if (added := total - charged) > 0:
            spend.charge_reported(member, model, min(added, DEAREST_REPORT))
