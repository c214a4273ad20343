"""The model driver's loop. Each step follows from stored rows alone, so recovery after a crash is this same path.

One transaction stores what the last step gave and starts the next. The step itself, which waits on the model, a file
or a command, runs with no lock held.
"""

import time
from importlib import import_module

from agents.actions import grants, ledger, spend
from agents.actions.status import call_runner
from agents.core.states import CallStatus, MemberStatus
from agents.drivers.model import conversations, model_call, quiet_endings
from agents.drivers.model.conversations import History, Opening
from agents.drivers.model.model_call import Answer, Reservation
from agents.leases.lease import Lease, release
from agents.models import Member
from agents.models.step_reads import open_conversation, unreported_calls
from agents.outbox import settle_now
from agents.queries.folders import disk_is_full
from agents.queries.members import is_paused
from agents.tools import run_calls
from agents.tools.run_calls import Plan, Result, Started, Unplanned

SLICE_SECONDS = 30


class NoConversation:
    """The member needs a new conversation before it can call the model."""


class Takeover:
    """The runner does not know how the last step ended."""


Step = NoConversation | Reservation | Unplanned | Started
Done = Takeover | Opening | Answer | Plan | Result | None


def take_steps(lease: Lease) -> None:
    """Takes the member's steps until it has none, or until its slice of time is over."""
    for slow_to_load in ("agents.llm.client", "genai_prices.data"):  # Not under a lock, nor once money is reserved.
        import_module(slow_to_load)
    history, deadline = History(), time.monotonic() + SLICE_SECONDS
    done: Done = Takeover()
    while True:
        try:
            with lease.fenced() as member:
                plan = _store(member, done)
                settle_now()
                step = _start_next(member, plan) if time.monotonic() < deadline and not lease.abort.is_set else None
                if step is None:
                    _let_go(member)
                    return
        except Exception:
            if isinstance(done, Answer):
                model_call.charge_anyway(done.reservation.paid, done.reported)
            if not isinstance(done, Result):
                raise
            run_calls.store_patiently(lease, done)  # Whatever went wrong, a call's result must not be lost with it.
            done = Takeover()
        else:
            done = _perform(lease, step, history)


def _store(member: Member, done: Done) -> Plan | None:
    """Stores what the last step gave, and passes on any plan for the next call."""
    match done:
        case Takeover():
            _recover(member)
        case Opening():
            conversations.start(member, done)
        case Answer():
            return model_call.store(member, done)
        case Plan():
            return done
        case Result():
            run_calls.store(done)
    return None


def _start_next(member: Member, plan: Plan | None) -> Step | None:
    """Starts the member's first unfinished call, or else reserves a model call. Gives None if it has to wait."""
    if not member.is_due or is_paused(member.team) or disk_is_full():
        return None
    calls = unreported_calls(member)
    if unfinished := [call for call in calls if not call.finished]:
        if unfinished[0].status != CallStatus.READY:
            ledger.proceed(member)
            return None
        if step := run_calls.start(unfinished[0], plan):
            return step
        settle_now()
        return _start_next(member, None)
    conversation = open_conversation(member)
    if conversation and quiet_endings.end_turn_if_asked(member, conversation, calls):
        settle_now()
        return _start_next(member, None)
    if grants.pauses_at_limit(member.team):
        return None
    return model_call.reserve(member, conversation) if conversation else NoConversation()


def _perform(lease: Lease, step: Step, history: History) -> Done:
    match step:
        case NoConversation():
            return conversations.read_opening(lease)
        case Reservation():
            return model_call.ask(lease, step, history)
        case Unplanned():
            return run_calls.plan(lease, step)
        case Started():
            return run_calls.run(lease, step)


def _recover(member: Member) -> None:
    """Ends the model call or the tool call that a dead runner left under way."""
    spend.settle_abandoned(member, "Its worker stopped during the call.")
    for call in ledger.unfinished_calls(member):
        if call.status == CallStatus.RUNNING:
            run_calls.give_up_on(call)


def _let_go(member: Member) -> None:
    """Releases the lease. A member that only ran out of time queues again, behind the others."""
    release(member)
    if member.status == MemberStatus.ACTIVE and member.is_due and not is_paused(member.team):
        call_runner(member)
