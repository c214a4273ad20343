"""Takes a call in the ledger to its result: plan it, start it under the lock, run it, and store what it gave."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from agents.actions import ledger, pictures
from agents.actions.guards import note_progress
from agents.actions.requests import ask_again, take_preview
from agents.actions.unknowns import mark_unknown
from agents.core.abort import Aborted, CutShort
from agents.core.errors import Forbidden, InternalError, Refusal
from agents.core.events import EventType
from agents.core.states import CallStatus
from agents.core.tools.reported import COMMAND_TOOLS
from agents.core.waits import waiting
from agents.leases.lease import Lease
from agents.models import ToolCall
from agents.models.step_reads import request_for
from agents.outbox import fresh, record
from agents.queries import gate
from agents.queries.attempts import Attempt
from agents.queries.folders import disk_is_full, folder_of, sandboxed
from agents.queries.previews import present_preview
from agents.repository.readying import ready_folder
from agents.tools import catalog
from agents.tools.tool import GatedTool, Output, Tool
from agents.workspace.edits import Change
from agents.workspace.folder import Folder

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """What starting a call needs to know from the disk, which is never read under the lock."""

    name: str
    arguments: Any
    folder: Folder
    attempt: Attempt
    preview: Change | None


@dataclass(frozen=True)
class Unplanned:
    """A call that is next, and needs a plan before it can start."""

    call: ToolCall
    tool: GatedTool[Any]


@dataclass(frozen=True)
class Started:
    call: ToolCall
    tool: Tool
    context: Any = None


@dataclass(frozen=True)
class Result:
    call: ToolCall
    output: Output | Refusal


def plan(lease: Lease, step: Unplanned) -> Plan | Result:
    """Makes the member's folder ready, which can take minutes, and plans the call in it."""
    call, tool = step.call, step.tool
    try:
        folder = ready_folder(lease) if tool.uses_folder else folder_of(call.member)
        return plan_in(folder, tool, call.tool, call.arguments, lambda: present_preview(call, folder))
    except Exception as error:
        return Result(call, _as_refusal(call, error))


def plan_in(
    folder: Folder, tool: GatedTool[Any], name: str, arguments: Any, preview: Callable[[], Change | None]
) -> Plan:
    """`preview` gives the change that the call makes to a file, if any. Only that change will be written."""
    attempt = tool.attempt(folder, name, arguments)
    folder.secrets(getattr(attempt.operation, "path", "."))  # Finding them may run git. The ledger will need them.
    return Plan(name, arguments, folder, attempt, preview())


def start(call: ToolCall, planned: Plan | None) -> Started | Unplanned | None:
    """Starts a ready call, under the caller's lock. Gives None if it was refused, or now waits for a person."""
    try:
        tool = catalog.find(call.member, call.tool)
        if not isinstance(tool, GatedTool):
            return Started(call, tool)
        if not planned or (planned.name, planned.arguments) != (call.tool, call.arguments):
            return Unplanned(call, tool)
        tool.require_usable(call.member, call.tool)
        if not _passes_gate_again(call, planned):
            return None
        context = tool.context(call, planned.folder)
    except Exception as error:
        store(Result(call, _as_refusal(call, error)))
        return None
    if tool.repeatable:  # It stays ready, so after a crash it is simply started again.
        call.change(started_at=timezone.now())
    else:
        reach = ledger.reach_for(call.member, call.tool, call.arguments)  # A person may have edited it since.
        call.change(status=CallStatus.RUNNING, started_at=timezone.now(), reach=reach)
        record(call.team, EventType.TOOL_STARTED, str(call), lane=call.member.name, call=call.pk)
        ledger.refresh_card(call)
    return Started(call, tool, context)


def _passes_gate_again(call: ToolCall, planned: Plan) -> bool:
    """Judges the call again, since rules may have changed while it waited. If nothing allows it now, it asks."""
    verdict = gate.judge(call.member, planned.attempt)
    request = request_for(call)
    if verdict.outcome == "deny":
        call.change(verdict=verdict)
        ledger.refuse(call, gate.denial(verdict))
        return False
    if request and request.sandboxed and not sandboxed():
        raise Forbidden("This was approved to run in the sandbox, which no longer works here. Ask again.")
    if planned.preview and not take_preview(call, planned.preview, planned.attempt):
        return False
    if request and request.is_approved_in_person:
        return True
    if verdict != call.verdict:
        call.change(verdict=verdict)
    if verdict.outcome == "ask":
        ask_again(call, planned.attempt)
    return verdict.outcome == "allow"


def run(lease: Lease, step: Started) -> Result | None:
    """Carries out a started call, with no lock held."""
    try:
        output = step.tool.carry_out(lease, step.call, step.context)
    except CutShort as cut:
        with suppress(Refusal, OperationalError, InterfaceError):  # Its team may be gone, or the database away.
            ledger.keep_printed(step.call, cut.printed)
        raise
    except Exception as error:
        return Result(step.call, _as_refusal(step.call, error))
    return Result(step.call, output) if output else None


def _as_refusal(call: ToolCall, error: Exception) -> Refusal:
    """Makes a bad argument, or a fault of ours, a result for the model to act on. Aborts and outages are raised."""
    if isinstance(error, Aborted | OperationalError | InterfaceError):
        raise error
    if isinstance(error, Refusal):
        return error
    logger.error("The call %s of member %s failed.", call.pk, call.member_id, exc_info=error)
    return InternalError(f"{call.tool} failed inside Swarmweb ({type(error).__name__}).")


def store(result: Result) -> None:
    """Writes a result to the ledger, which hides its secrets. The caller holds the lock."""
    call, output = fresh(result.call), result.output
    if call.finished:  # It was called off, or an earlier commit went through and only its answer was lost.
        return
    if isinstance(output, Output):
        call.change(path=output.path, excerpt=output.excerpt, pictures=pictures.keep(call.team, output.pictures))
        call.change(pipeline_exit_code=output.pipeline_exit_code)
        ledger.finish(call, output.text, exit_code=output.exit_code)
        if output.is_progress:
            note_progress(call.team)
        if output.is_no_repeat:
            call.member.change(repeats=0)
    elif call.status == CallStatus.READY and disk_is_full():
        raise Aborted  # It is safe to repeat, and may well succeed once there is room.
    else:
        ledger.refuse(call, output)


def store_patiently(lease: Lease, result: Result) -> None:
    """Stores a result by itself, and waits out an outage or a full disk, since a command cannot be run again."""
    while True:
        try:
            with lease.fenced():
                store(result)
            return
        except (OperationalError, InterfaceError):
            if lease.abort.is_set:
                raise
        with waiting():
            time.sleep(RETRY_SECONDS)


def give_up_on(call: ToolCall) -> None:
    """Ends a call that was running when its worker died. It is never started again."""
    mark_unknown(call, f"Swarmweb was stopped during this {'command' if call.tool in COMMAND_TOOLS else 'call'}")
