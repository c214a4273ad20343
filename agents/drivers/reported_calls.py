"""Judges and records the calls that another program reports. They pass our gate and ledger, but never run here."""

from typing import Any

from django.utils import timezone

from agents.actions import ledger
from agents.actions.authority import require_alive
from agents.actions.requests import ask_again, call_off, raise_request
from agents.actions.status import wake
from agents.core.errors import Unavailable
from agents.core.secret_files import is_secret
from agents.core.states import CallStatus
from agents.core.text import storable
from agents.formats.reported_edits import written_in
from agents.models import Member, ToolCall
from agents.models.step_reads import current_task
from agents.outbox import locked
from agents.permissions.gate import Fetching, McpCall, Reading
from agents.permissions.reported import is_risky, operation_of
from agents.queries import gate
from agents.queries.attempts import attempt_of, place_of, reported_attempt, reported_preview
from agents.queries.folders import folder_of
from agents.workspace.edits import Change
from agents.workspace.excerpts import version_of

STOPPED_WAITING = "The agent stopped waiting before anyone had decided."


def ask(
    member: Member,
    tool_use_id: str,
    tool: str,
    arguments: dict[str, Any],
    *,
    cwd: str,
    said: str = "",
    within: float | None = None,
    safeguard: str = "",
    preview: Change | None = None,
) -> ToolCall:
    """The same id gives the same call. It is `ready` once allowed, and `within` is how long its member can wait."""
    with locked(member) as member:
        if known := member.team.calls.filter(reply=None, tool_use_id=tool_use_id, member=member).first():
            return known
        attempt = reported_attempt(tool, arguments, place_of(member, cwd), safeguard)
        verdict = gate.judge(member, attempt)
        wake(member)
        call = ledger.enter(
            member,
            task=current_task(member),
            tool_use_id=tool_use_id,
            tool=tool,
            input=arguments,
            cwd=cwd,
            safeguard=folder_of(member).secrets().hidden_in(safeguard),
            verdict=verdict,
            preview=preview or reported_preview(attempt.operation, arguments),
            status=CallStatus.ASKING if verdict.outcome == "ask" else CallStatus.READY,
        )
        if verdict.outcome == "ask":
            raise_request(call, attempt, folder_of(member).secrets().hidden_in(said), within=within)
        elif verdict.outcome == "deny":
            ledger.refuse(call, gate.denial(verdict))
        ledger.proceed(member)
        return call


def require_authority(member: Member, tool: str, arguments: dict[str, Any], cwd: str) -> None:
    """Refuses what the member's role, or the state of its team, rules out whatever the rules say."""
    gate.require_tool(member, tool)
    operation = operation_of(tool, arguments, place_of(member, cwd))
    if not isinstance(operation, Reading):
        require_alive(member.team)
    if is_risky(tool, operation) and not isinstance(operation, Reading | McpCall | Fetching):
        gate.require_editor(member)


def start(call: ToolCall, *, within: float | None = None) -> None:
    """Let the call's member go ahead, unless the rules or the grants have changed while the call waited.

    A new deny rule refuses it. If what allowed it has gone, it asks a person, and can wait `within` seconds.
    """
    if call.verdict:
        attempt, request = attempt_of(call), getattr(call, "request", None)
        verdict = gate.judge(call.member, attempt)
        if verdict.outcome == "deny":
            call.change(verdict=verdict)
            ledger.refuse(call, gate.denial(verdict))
            return
        if verdict.outcome == "ask" and not (request and request.is_approved_in_person):
            call.change(verdict=verdict)
            ask_again(call, attempt, within=within)
            return
    call.change(started_at=timezone.now())


def report(call: ToolCall, result: str, *, failed: bool = False) -> None:
    """Its member says how an allowed call ended."""
    with locked(call) as call:
        if call.status == CallStatus.READY:
            ledger.finish(call, result, CallStatus.FAILED if failed else CallStatus.DONE)


def correct_preview(call: ToolCall, response: Any) -> None:
    """Replaces the diff that was made from an edit's arguments with the one in its response. The caller holds the lock.

    A secret file's patch would show lines that the call never named, so it is left out.
    """
    shown, written = call.preview, written_in(response)
    if not shown or not written or is_secret(shown.path):
        return
    if written.hunks:
        diff = folder_of(call.member).secrets().hidden_in(written.diff(shown.path))
        before = version_of(storable(written.original or "").encode())
        call.change(preview=shown.model_copy(update={"diff": diff, "before": before}))
    elif written.type == "create":
        call.change(preview=shown.model_copy(update={"before": None}))


def withdraw(call: ToolCall) -> None:
    """Its member has stopped waiting for the decision."""
    with locked(call) as call:
        if call.status == CallStatus.ASKING or (call.status == CallStatus.OPEN and not call.started_at):
            abandon(call)


def abandon(call: ToolCall) -> None:
    """Call it off in a way that lets its member ask for it again. The caller holds the lock."""
    call.change(abandoned=True)
    call_off(call, Unavailable(STOPPED_WAITING))
