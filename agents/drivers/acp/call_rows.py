"""Writes an agent's calls in the ledger. Each function needs the team's lock."""

import secrets
from collections.abc import Collection

from django.utils import timezone

from agents.actions import ledger
from agents.actions.guards import note_progress
from agents.actions.requests import call_off, close_card, cut_short
from agents.actions.unknowns import mark_unknown
from agents.core.errors import Refusal, Unavailable
from agents.core.states import CallStatus
from agents.core.text import as_json
from agents.core.tools.reported import READING_TOOLS, SEARCH_TOOLS
from agents.drivers import reported_calls
from agents.drivers.acp import sessions
from agents.drivers.acp.agent_calls import AgentCall
from agents.drivers.acp.deeds import Deed
from agents.models import Member, ToolCall
from agents.models.step_reads import current_task
from agents.outbox import warn
from agents.queries import gate
from agents.queries.attempts import attempt_of, place_of, reported_attempt, reported_preview
from agents.queries.folders import folder_of

ONLY_READS = (*READING_TOOLS, *SEARCH_TOOLS)


def ask(member: Member, deed: Deed, said: str, taken: Collection[int]) -> ToolCall:
    """Judges a deed. An equal call from before a restart, with its card or its approval, serves it once."""
    for earlier in ledger.unfinished_calls(member):
        is_free = earlier.verdict and not earlier.started_at and earlier.pk not in taken
        if is_free and _is_same(earlier, deed):
            return earlier
    cwd = str(folder_of(member).root)
    try:
        reported_calls.require_authority(member, deed.tool, deed.arguments, cwd)
    except Refusal as refusal:
        ledger.refuse(call := _enter(member, deed), refusal)
        return call
    return reported_calls.ask(
        member, _new_id(), deed.tool, deed.arguments, cwd=cwd, said=said, safeguard=deed.safeguard, preview=deed.preview
    )


def start(calls: list[ToolCall]) -> bool:
    """Starts all or none, since the agent gets one answer for them. Rules may have changed while they waited."""
    for call in calls:
        reported_calls.start(call)
    is_allowed = all(call.started_at for call in calls)
    for call in calls:
        call.change(started_at=call.started_at if is_allowed else None)
        ledger.refresh_card(call)
    return is_allowed


def enter_unasked(member: Member, deed: Deed) -> ToolCall:
    call = _enter(member, deed)
    mark_unasked(call)
    return call


def mark_unasked(call: ToolCall) -> None:
    """Notes that the agent has gone ahead by itself, and warns if a rule or its role forbids what it did."""
    close_card(call)
    call.change(status=CallStatus.READY, started_at=timezone.now(), unasked=True, verdict=None)
    if objection := _objection_to(call):
        warn(call.team, f"{call.member.name} did this without asking: {call}. {objection}", lane=call.member.name)


def refuse_unstarted(member: Member, deed: Deed, told: AgentCall) -> None:
    """Records a call that the agent gave up before it came to asking, as for a bad argument."""
    ledger.refuse(_enter(member, deed), Unavailable(_result_of(told) or "The agent gave it up."))


def finish(call: ToolCall, told: AgentCall, *, wrote_as_shown: bool) -> None:
    """A command that exits with an error has still run to its end."""
    if call.finished:
        return
    has_failed = told.status == "failed" and told.exit_code is None
    if wrote_as_shown and call.preview:
        call.change(path=call.preview.path)
    ledger.finish(
        call, _result_of(told), CallStatus.FAILED if has_failed else CallStatus.DONE, exit_code=told.exit_code
    )
    if call.changed_paths or (call.preview and not has_failed):
        note_progress(call.team)
        call.member.change(repeats=0)


def withdraw(calls: list[ToolCall], why: str) -> None:
    """Ends the calls of which the agent will tell no more, and needs to hear no more."""
    for call in calls:
        if not call.finished:
            cut_short(call, why)
        sessions.settle(call.member, [call])


def give_up_on_running(member: Member, cause: str) -> None:
    """Ends the calls that a dead agent had under way. Those that wait keep their cards."""
    unfinished = ledger.unfinished_calls(member)
    for call in unfinished:
        if call.status == CallStatus.READY and call.started_at and call.tool in ONLY_READS:
            call_off(call, Unavailable(f"{cause}."))
        elif call.status == CallStatus.READY and call.started_at:
            mark_unknown(call, cause)
    if unfinished:
        sessions.owe(member, unfinished)


def _is_same(call: ToolCall, deed: Deed) -> bool:
    """A patch shows no secret and no binary content, so the file that it would leave is compared too."""
    leaves_the_same = not deed.preview or (call.preview is not None and call.preview.after == deed.preview.after)
    was_as_guarded = bool(call.safeguard) or not deed.safeguard
    return (call.tool, call.unmasked_input) == (deed.tool, deed.arguments) and leaves_the_same and was_as_guarded


def _objection_to(call: ToolCall) -> str:
    try:
        reported_calls.require_authority(call.member, call.tool, call.unmasked_input, call.cwd)
    except Refusal as refusal:
        return f"It would have been told: {refusal.message}"
    verdict = gate.judge(call.member, attempt_of(call))
    return verdict.reason if verdict.outcome == "deny" else ""


def _enter(member: Member, deed: Deed) -> ToolCall:
    cwd = str(folder_of(member).root)
    operation = reported_attempt(deed.tool, deed.arguments, place_of(member, cwd)).operation
    return ledger.enter(
        member,
        task=current_task(member),
        tool_use_id=_new_id(),
        tool=deed.tool,
        input=deed.arguments,
        cwd=cwd,
        preview=deed.preview or reported_preview(operation, deed.arguments),
        status=CallStatus.READY,
    )


def _new_id() -> str:
    """An agent's own ids may come again in another session, or for a second request."""
    return secrets.token_hex(8)


def _result_of(told: AgentCall) -> str:
    return told.text or (told.output if isinstance(told.output, str) else as_json(told.output) if told.output else "")
