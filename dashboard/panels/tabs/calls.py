"""A tool call as the transcript shows it: what it was, who allowed it and how it ended."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.utils.safestring import SafeString

from agents.core.states import CallStatus, RequestStatus
from agents.core.text import as_json, clip, counted, headline, storable
from agents.core.tools.registry import tool_names
from agents.core.tools.reported import command_in
from agents.models import BackgroundProcess, PermissionRequest, ToolCall
from agents.queries.fates import FateKind, fate_of
from agents.workspace.shell import pipelines
from dashboard.render.arguments import pretty_json
from dashboard.render.diff import DiffLine, diff_lines, lines_html

SHOWN_CHARACTERS = 1_500
SHOWN_DIFF_LINES = 10
# As many as the heading of a call holds.
SHORT_COMMAND = 36


@dataclass(frozen=True)
class StatusMark:
    tone: str
    icon: str
    words: str


@dataclass(frozen=True)
class Ruling:
    icon: str
    words: str
    rule: str = ""
    reason: str = ""
    at: datetime | None = None


# A tone and an icon.
_LOOKS = {
    FateKind.WAITING: ("wait", "waiting"),
    FateKind.QUEUED: ("muted", "pending"),
    FateKind.RUNNING: ("ok", "active"),
    FateKind.RAN_IN_PART: ("wait", "pause"),
    FateKind.NOT_RUN: ("bad", "close"),
    FateKind.UNKNOWN: ("bad", "error"),
}


def _process_mark(process: BackgroundProcess) -> StatusMark:
    if process.is_alive:
        return StatusMark("ok", "active", "Running")
    if process.exit_code is None:
        return StatusMark("muted", "stopped", "Ended")
    has_failed = process.exit_code or process.pipeline_exit_code
    return StatusMark(*(("bad", "close") if has_failed else ("ok", "check")), f"Exit {process.exit_code}")


@dataclass
class ShownCall:
    """`reader` is the name of the person who is looking. Of a reported call, only the start and end are known."""

    call: ToolCall
    reader: str
    is_reported: bool = False

    @property
    def verb(self) -> str:
        return str(self.call).partition(" ")[0]

    @property
    def target(self) -> str:
        """Where its label names none, its first plain arguments."""
        arguments, named = self.call.arguments, str(self.call).partition(" ")[2]
        if self.is_reported and self.call.preview:
            return self.call.preview.path
        if named or self.call.tool in tool_names("reads", "edits") or not isinstance(arguments, dict):
            return named
        plain = [str(value) for value in arguments.values() if isinstance(value, str | int)]
        return headline(" · ".join(plain[:2]))

    @property
    def starts_open(self) -> bool:
        return self.call.tool in tool_names("edits") or bool(self.call.preview) or self._command is not None

    @property
    def _command(self) -> str | None:
        return command_in(self.call.tool, self.call.arguments)

    @property
    def request(self) -> PermissionRequest | None:
        return getattr(self.call, "request", None)

    @property
    def process(self) -> BackgroundProcess | None:
        """The one that it started."""
        has_one = self.call.in_background and self.call.status == CallStatus.DONE
        return getattr(self.call, "process", None) if has_one else None

    @property
    def outcome(self) -> StatusMark:
        call, fate = self.call, fate_of(self.call)
        if call.status == CallStatus.OPEN:
            return StatusMark("muted", "waiting", "Waiting")
        if fate.kind == FateKind.RUNNING and self.is_reported:
            return StatusMark("muted", "pending", "No result yet")
        is_mistake = fate.kind == FateKind.NOT_RUN and fate.failed and not self.request
        if not fate.has_run and not is_mistake:
            return StatusMark(*_LOOKS[fate.kind], fate.label)
        if self.process:
            return _process_mark(self.process)
        if call.exit_code == 0 and call.pipeline_exit_code:
            return StatusMark("bad", "close", "Pipeline failed")
        if call.exit_code is not None:
            return StatusMark(*(("bad", "close") if fate.failed else ("ok", "check")), f"Exit {call.exit_code}")
        if fate.failed:
            return StatusMark("bad", "close", "Failed")
        if call.pictures:
            return StatusMark("muted", "", counted(len(call.pictures), "picture"))
        if call.tool in tool_names("reads", "edits") and not call.preview:
            return StatusMark("muted", "", counted(len(call.result.splitlines()), "line"))
        return StatusMark("muted", "check", "Done")

    @property
    def ruling(self) -> Ruling | None:
        """None for the team tools, which the gate does not judge."""
        verdict = self.call.verdict
        if self.call.unasked:
            return Ruling("error", "Done without asking")
        if verdict and verdict.outcome == "deny":
            return Ruling("shield", "Denied by rule" if verdict.rule else "Denied", verdict.rule)
        if self.request:
            return self._decision(self.request)
        if verdict and verdict.outcome == "allow":
            reason = "" if verdict.rule else self._gates_reason
            return Ruling("shield", "Allowed by rule" if verdict.rule else "Allowed", verdict.rule, reason)
        return None

    @property
    def _gates_reason(self) -> str:
        return self.call.verdict.reason.replace("`", "") if self.call.verdict else ""

    def _decision(self, request: PermissionRequest) -> Ruling:
        who = "you" if request.decided_by == self.reader else request.decided_by
        if request.status == RequestStatus.PENDING:
            return Ruling("shield", "Asked", reason=self._gates_reason)
        if request.rule:
            return Ruling("shield", f"Allowed by {who}, with the rule" if who else "Allowed by rule", request.rule)
        is_edited = request.status == RequestStatus.APPROVED and self.call.edited_input is not None
        verb = "Edited and approved" if is_edited else request.status.capitalize()
        words = f"{verb} by {who}" if who else f"Request {request.status}"
        return Ruling("person", words, reason=request.reason, at=request.decided_at)

    @property
    def arguments(self) -> str:
        """Unless the heading or the diff says it all."""
        arguments = self.call.arguments
        if self.call.preview:
            return ""
        if command := self._command:
            return "" if command == self.target[:SHORT_COMMAND] else storable(clip(command, SHOWN_CHARACTERS))
        return clip(pretty_json(arguments), SHOWN_CHARACTERS) if arguments else ""

    @property
    def output(self) -> str:
        if process := self.process:
            return "…" * (process.output_length > SHOWN_CHARACTERS) + process.output[-SHOWN_CHARACTERS:].rstrip()
        if self.call.status != CallStatus.DONE or self.call.preview:
            return clip(self.call.printed, SHOWN_CHARACTERS)
        return clip(self.call.result.removesuffix(f"\n[Exit code {self.call.exit_code}.]"), SHOWN_CHARACTERS)

    @property
    def footnote(self) -> str:
        """What holds the call up, what became of its process, or a refusal that no person's decision explains."""
        if process := self.process:
            state = "runs in the background." if process.is_alive else process.how_it_ended
            return f"{process} {state}{pipelines.in_words(process.pipeline_exit_code)}"
        if (fate := fate_of(self.call)).kind == FateKind.QUEUED:
            return fate.why
        if not self.call.finished or self.call.status == CallStatus.DONE:
            return ""
        if self.request and self.request.status == RequestStatus.REJECTED:
            return ""
        return clip(self.call.refusal or self.call.result, SHOWN_CHARACTERS)

    @cached_property
    def _diff(self) -> list[str]:
        return self.call.preview.diff.split("\n")[2:] if self.call.preview else []

    @cached_property
    def _first_lines(self) -> tuple[DiffLine, ...]:
        start = "\n".join(line[:SHOWN_CHARACTERS] for line in self._diff[: SHOWN_DIFF_LINES + 1])
        return diff_lines(start, self.call.preview.path) if self.call.preview else ()

    @property
    def diff(self) -> SafeString | None:
        return lines_html(self._first_lines) if self._first_lines else None

    @property
    def is_cut(self) -> bool:
        more_changes = any(line.startswith(("+", "-")) for line in self._diff[SHOWN_DIFF_LINES + 1 :])
        arguments = "" if self.call.preview else as_json(self.call.arguments)
        return (
            more_changes
            or max(map(len, [self.call.result, self.call.printed, arguments, *self._diff])) > SHOWN_CHARACTERS
        )
