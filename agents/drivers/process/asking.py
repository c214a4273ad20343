"""Writes an external member's calls in the ledger. The same id gives the same call."""

import secrets

from agents.actions import ledger
from agents.actions.status import wake
from agents.core.errors import Conflict, Refusal, Unavailable
from agents.core.external import Proposal, Report, TeamCall
from agents.core.states import CallStatus
from agents.drivers import reported_calls
from agents.drivers.process.presence import require_live
from agents.models import Member, ToolCall
from agents.models.step_reads import current_task
from agents.outbox import locked
from agents.queries.external import known_call
from agents.queries.folders import folder_of

MOST_UNFINISHED = 100
INTERRUPTED = "You were interrupted, so this was not carried out. Your next turn begins with your next mail."


def enter_team_call(member: Member, spec: TeamCall, *, reads: bool) -> ToolCall:
    """A call that only `reads` starts no turn."""
    with locked(member) as member:
        if known := _admit(member, spec):
            return known
        if member.interrupted and not reads:
            return _refused(member, spec, Unavailable(INTERRUPTED))
        if not reads:
            wake(member)
        return _enter(member, spec)


def ask(member: Member, proposal: Proposal) -> ToolCall:
    with locked(member) as member:
        if known := _admit(member, proposal):
            return known
        cwd = proposal.cwd or str(folder_of(member).root)
        try:
            _require_authority(member, proposal, cwd)
        except Refusal as refusal:
            return _refused(member, proposal, refusal)
        return reported_calls.ask(
            member, _id_of(proposal), proposal.tool, proposal.input, cwd=cwd, said=proposal.reason
        )


def report(call: ToolCall, outcome: Report) -> ToolCall:
    """A call that already has a result keeps it."""
    with locked(call) as call:
        if not call.verdict or not call.started_at:
            raise Conflict("Only a request for permission that has been allowed takes a result.")
        reported_calls.report(call, outcome.result, failed=outcome.failed)
        return call


def _admit(member: Member, spec: TeamCall) -> ToolCall | None:
    """Gives the call if it has been made before."""
    if known := known_call(member, spec.id):
        if (known.tool, known.unmasked_input) != (spec.tool, spec.input):
            raise Conflict(f"id: you have already used {spec.id!r} for another call. Give each call its own.")
        return known
    require_live(member)
    if len(ledger.unfinished_calls(member)) >= MOST_UNFINISHED:
        raise Unavailable(f"You have {MOST_UNFINISHED} unfinished calls. Report their results, or end your turn.")
    return None


def _require_authority(member: Member, proposal: Proposal, cwd: str) -> None:
    if member.interrupted:
        raise Unavailable(INTERRUPTED)
    reported_calls.require_authority(member, proposal.tool, proposal.input, cwd)


def _id_of(spec: TeamCall) -> str:
    return spec.id or secrets.token_hex(8)


def _enter(member: Member, spec: TeamCall) -> ToolCall:
    columns = {"tool_use_id": _id_of(spec), "tool": spec.tool, "input": spec.input}
    return ledger.enter(member, task=current_task(member), status=CallStatus.READY, **columns)


def _refused(member: Member, spec: TeamCall, refusal: Refusal) -> ToolCall:
    call = _enter(member, spec)
    ledger.refuse(call, refusal)
    return call
