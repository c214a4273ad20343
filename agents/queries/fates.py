"""Says what became of a tool call, from its ledger row and its request. Every page, toast and route asks here."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from agents.core.errors import InternalError
from agents.core.states import UNFINISHED_CALL, CallStatus, RequestStatus, TeamStatus
from agents.core.text import headline
from agents.core.tools.registry import tool_names
from agents.models import ToolCall, preferences
from agents.queries.folders import disk_is_full

LONGEST_REASON = 400

# All that `fate_of` reads, for a query that loads many calls. `why` and `sentence` need the whole row.
FATE_COLUMNS = (
    *("tool", "status", "gate_outcome", "refusal_code", "edited_input", "started_at"),
    *("exit_code", "pipeline_exit_code", "in_background", "unasked"),
)


class FateKind(StrEnum):
    WAITING = "waiting"  # for a person's decision
    QUEUED = "queued"  # allowed or approved, and not yet started
    RUNNING = "running"
    RAN = "ran"
    RAN_AS_EDITED = "ran_as_edited"
    RAN_IN_PART = "ran_in_part"
    NOT_RUN = "not_run"
    UNKNOWN = "unknown"


_WORDS = {
    FateKind.WAITING: ("Needs approval", "It waits for a decision."),
    FateKind.QUEUED: ("Queued", "It has not run yet."),
    FateKind.RUNNING: ("Running", "It has started."),
    FateKind.RAN: ("Ran", "It ran."),
    FateKind.RAN_AS_EDITED: ("Ran as edited", "It ran as edited."),
    FateKind.RAN_IN_PART: ("Ran in part", "It ran in part."),
    FateKind.NOT_RUN: ("Not run", "It did not run."),
    FateKind.UNKNOWN: ("Outcome unknown", "Nobody knows whether it ran."),
}


@dataclass
class Fate:
    """`failed` says that it ended in an error, and not by a decision of a person or a rule."""

    call: ToolCall
    kind: FateKind
    failed: bool = False

    @property
    def label(self) -> str:
        return _WORDS[self.kind][0]

    @property
    def has_run(self) -> bool:
        """It ran to its end, well or badly."""
        return self.kind in (FateKind.RAN, FateKind.RAN_AS_EDITED)

    @property
    def sentence(self) -> str:
        if self.kind == FateKind.QUEUED and not self.why:
            return "It runs next."
        return f"{_WORDS[self.kind][1]} {self.why}".strip()

    @cached_property
    def why(self) -> str:
        """What holds it up, stopped it or went wrong. Empty if nothing did."""
        call = self.call
        if self.kind == FateKind.QUEUED:
            return _hold_up(call)
        if self.kind == FateKind.NOT_RUN and (decision := _decision_against(call)):
            return decision
        if call.status == CallStatus.DONE and call.exit_code == 0 and call.pipeline_exit_code:
            return f"Its exit code was 0, but the first program of a pipeline failed with {call.pipeline_exit_code}."
        if call.status == CallStatus.DONE:
            timed_out = self.kind == FateKind.RAN_IN_PART
            return "It reached its time limit." if timed_out else f"Its exit code was {call.exit_code}." * self.failed
        return headline(call.refusal or call.result, LONGEST_REASON) if call.finished else ""


def went_wrong(call: ToolCall) -> bool:
    """Whether a finished call failed, ran out of time, or gave a check's result other than a pass."""
    return call.status != CallStatus.DONE or fate_of(call).failed or (call.tool == "run_check" and call.exit_code != 0)


def fate_of(call: ToolCall) -> Fate:
    ran = FateKind.RAN if call.edited_input is None else FateKind.RAN_AS_EDITED
    is_ours = call.member.capabilities.runs_tools_here
    match call.status:
        case CallStatus.ASKING:
            return Fate(call, FateKind.WAITING)
        case CallStatus.READY if not call.started_at:
            return Fate(call, FateKind.QUEUED)
        case CallStatus.READY | CallStatus.RUNNING | CallStatus.OPEN:
            return Fate(call, FateKind.RUNNING)
        case CallStatus.DONE if is_ours and call.tool == "bash" and call.exit_code is None and not call.in_background:
            return Fate(call, FateKind.RAN_IN_PART, failed=True)
        case CallStatus.DONE:
            return Fate(call, ran, failed=bool(call.exit_code or call.pipeline_exit_code))
        case CallStatus.FAILED if call.gate_outcome == "deny":
            return Fate(call, FateKind.NOT_RUN)
        case CallStatus.FAILED:
            return Fate(call, FateKind.NOT_RUN if _was_refused(call) else ran, failed=True)
        case CallStatus.CANCELLED if call.started_at:
            # Another program may have gone on, and a file is written whole or not at all.
            was_ended = is_ours and (call.tool == "bash" or call.tool not in tool_names("edits"))
            return Fate(call, FateKind.RAN_IN_PART if was_ended else FateKind.UNKNOWN)
        case CallStatus.CANCELLED | CallStatus.REJECTED:
            return Fate(call, FateKind.NOT_RUN)
    return Fate(call, FateKind.UNKNOWN, failed=True)


def _was_refused(call: ToolCall) -> bool:
    """Our own tools refuse before they change anything. An MCP server's error, or a fault of ours, may come after."""
    may_have_acted = call.started_at and (call.is_mcp or call.refusal_code == InternalError.code)
    return bool(call.refusal_code) and not may_have_acted


def _decision_against(call: ToolCall) -> str:
    if call.verdict and call.verdict.outcome == "deny":
        return headline(call.verdict.reason, LONGEST_REASON)
    request = getattr(call, "request", None)
    if request and request.status == RequestStatus.REJECTED:
        return f"{request.decided_by or 'A person'} rejected it."
    return "Nobody decided in time." if request and request.status == RequestStatus.EXPIRED else ""


def _hold_up(call: ToolCall) -> str:
    member = call.member
    if call.team.status == TeamStatus.PAUSED:
        return f"The team {call.team.name} is paused."
    if not preferences().swarms_enabled:
        return "The master switch is off."
    if not member.capabilities.runs_tools_here:
        return ""
    if earlier := earlier_unfinished(call):
        waits = "needs a decision" if earlier.status == CallStatus.ASKING else "has to end"
        return f"An earlier call of {member.name} {waits} first: {headline(str(earlier), 80)}"
    if member.blocked_by_id:
        return f"{member.name} waits for the answer to a question."
    return "The server's disk is full." if disk_is_full() else ""


def earlier_unfinished(call: ToolCall) -> ToolCall | None:
    """The first call that this one has to wait for, since a member's calls run in order."""
    return call.member.calls.filter(reported=False, status__in=UNFINISHED_CALL, pk__lt=call.pk).first()
