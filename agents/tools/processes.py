"""The tools with which a member reads and stops its background processes."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.utils import timezone

from agents.actions import ledger, processes
from agents.core.abort import Aborted
from agents.core.processes import ProcessEnding
from agents.core.tools.processes import ProcessOutput, ProcessStop
from agents.core.waits import waiting
from agents.leases.lease import Lease
from agents.leases.processes import Keeper, keeper_of
from agents.llm.messages import Json
from agents.models import BackgroundProcess, Member, ToolCall
from agents.outbox import fresh
from agents.queries.mcp import Toolbox
from agents.queries.processes import own_process
from agents.tools.tool import OwnTool
from agents.workspace.shell import pipelines

P = TypeVar("P", bound=ProcessStop)

POLL_SECONDS = 0.05
# Output is given once it has paused for this long, so that one call gets a whole message.
QUIET_SECONDS = 0.5
# A wait this long that brings nothing new is patience, and not a member that is stuck in a loop.
PATIENT_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class ProcessTool(OwnTool[P]):
    """Does something to one of the member's own processes, waits with no lock held, and gives its new output.

    The gate does not judge it, since it judged the command. The result and the place up to which the member has read
    are stored together.
    """

    begin: Callable[[BackgroundProcess], None]  # Under the lock.
    wait: Callable[[Lease, Keeper, BackgroundProcess, P], None]

    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        return [self.definition()] if edits else []

    def require_usable(self, member: Member, name: str) -> None:
        """Any member may read and stop what it has started."""

    def carry_out(self, lease: Lease, call: ToolCall, context: None) -> None:
        arguments, began = self.parse(call.input), time.monotonic()
        with lease.fenced() as member:
            process = own_process(member, arguments.process_id)
            fresh(call).change(started_at=timezone.now())
            self.begin(process)
        if keeper := keeper_of(process):
            self.wait(lease, keeper, process, arguments)
        with lease.fenced() as member:
            process = fresh(process)
            if keeper and keeper.output and process.is_alive:
                processes.note_output(process, keeper.output.so_far(settle=True))
            elif not keeper:  # Nobody else could be keeping it, since the member's steps would then be taken there.
                processes.finish(process, ProcessEnding.SERVER_STOPPED)
            ledger.finish(fresh(call), _news_of(process))
            process.change(read_length=process.output_length)
            if time.monotonic() - began >= PATIENT_SECONDS:
                member.change(repeats=0)


def _news_of(process: BackgroundProcess) -> str:
    new = process.printed.since(process.read_length).rstrip() or "[No new output.]"
    state = "is still running." if process.is_alive else process.how_it_ended
    return f"{new}\n[{process} {state}{pipelines.in_words(process.pipeline_exit_code)}]"


def _await_output(lease: Lease, keeper: Keeper, process: BackgroundProcess, arguments: ProcessOutput) -> None:
    def has_spoken() -> bool:
        output = keeper.output
        is_quiet = output is not None and time.monotonic() - output.last_printed_at >= QUIET_SECONDS
        return is_quiet and output is not None and output.so_far().length > process.read_length

    _await(lease, keeper, arguments.wait, has_spoken)


def _await_end(lease: Lease, keeper: Keeper, process: BackgroundProcess, arguments: ProcessStop) -> None:
    keeper.abort.set()
    _await(lease, keeper, float("inf"), lambda: False)


@waiting()
def _await(lease: Lease, keeper: Keeper, seconds: float, is_enough: Callable[[], bool]) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not is_enough() and not keeper.is_finished.wait(POLL_SECONDS):
        if lease.abort.is_set:
            raise Aborted


process_output = ProcessTool(
    name="process_output",
    schema=ProcessOutput,
    access="team",
    label=("Output of process", "process_id"),
    icon="terminal",
    wants_to="read a process's output",
    fields={},
    begin=lambda process: None,
    wait=_await_output,
    repeatable=True,
)

process_stop = ProcessTool(
    name="process_stop",
    schema=ProcessStop,
    access="team",
    label=("Stop process", "process_id"),
    icon="stop",
    wants_to="stop a process",
    fields={},
    begin=lambda process: processes.end([process], ProcessEnding.STOPPED, by=process.member.name),
    wait=_await_end,
    repeatable=True,
)
