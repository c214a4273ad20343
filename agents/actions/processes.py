"""Records background processes, and asks for their end. `leases.processes` runs them."""

import time
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from agents.actions import mail
from agents.actions.authority import require_right
from agents.core.errors import Conflict
from agents.core.events import EventType
from agents.core.processes import MOST_PER_MEMBER, ProcessEnding
from agents.core.states import Right
from agents.core.text import headline
from agents.core.tools.processes import ProcessStop
from agents.core.waits import waiting
from agents.models import BackgroundProcess, Team, ToolCall
from agents.outbox import locked, nudge, record
from agents.queries.people import Person
from agents.queries.processes import THIS_WORKER, has_rested_long, live_processes
from agents.workspace.shell.output import Printed

ENDING_SECONDS = 5


def begin(call: ToolCall, command: str, leased_until: datetime) -> BackgroundProcess:
    """The row comes before the process, so that none runs unknown. The caller holds the lock."""
    running = [str(one.number) for one in live_processes().filter(member=call.member, ending="")]
    if len(running) >= MOST_PER_MEMBER:
        raise Conflict(f"You may run {MOST_PER_MEMBER} processes at once. Stop one of these: {', '.join(running)}.")
    number = call.team.processes.aggregate(last=Max("number", default=0))["last"] + 1
    process = call.team.processes.create(
        member=call.member, call=call, number=number, command=command, worker=THIS_WORKER, leased_until=leased_until
    )
    call.change(in_background=True, changed_paths=[])
    _log(process, EventType.PROCESS_STARTED, f"{process} started: {headline(command)}")
    return process


def stop(person: Person, process: BackgroundProcess) -> BackgroundProcess:
    """It is safe to repeat, and changes nothing about a process that has ended."""
    with locked(process) as process:
        require_right(person, process.team, Right.APPROVER)
        end([process], ProcessEnding.STOPPED, by=person.name)
        return process


def end(processes: Iterable[BackgroundProcess], ending: ProcessEnding, *, by: str = "", cause: str = "") -> None:
    """Has their keepers end them, which takes a moment. The first reason stands. The caller holds the lock."""
    for process in processes:
        if process.is_alive and not process.ending:
            process.change(ending=ending, stopped_by=by, cause=cause)


def await_ends(root: Team) -> None:
    """Gives processes that were asked to end the time to. One whose keeper has died is dead already."""
    deadline, theirs = time.monotonic() + ENDING_SECONDS, live_processes().filter(team__in=root.family())
    while theirs.filter(leased_until__gte=timezone.now()).exists() and time.monotonic() < deadline:
        with waiting():
            time.sleep(0.05)


def note_output(process: BackgroundProcess, printed: Printed) -> None:
    """The caller holds the lock."""
    process.change(output=printed.tail, output_length=printed.length, kept_in=printed.kept_in, kept_length=printed.kept)


def finish(process: BackgroundProcess, ending: ProcessEnding, cause: str = "", **exit_codes: int | None) -> None:
    """Records that a process is dead, and tells its member, without waking it. The caller holds the lock."""
    if not process.is_alive:
        return
    end([process], ending, cause=cause)
    process.change(leased_until=None, finished_at=timezone.now(), **exit_codes)
    _log(process, EventType.PROCESS_ENDED, f"{process} {process.how_it_ended}")
    nudge("git", process.root_team_id)  # Its jobs wait for a process that is being ended.
    if process.ending != ProcessEnding.NEVER_STARTED and not _is_looking_at(process):
        unread = " process_output has what it printed last." if process.output_length > process.read_length else ""
        news = f"{process} ({headline(process.command)}) {process.how_it_ended}{unread}"
        if process.member.live:
            mail.notify(process.member, news, wakes=False)


def give_up_on(process: BackgroundProcess) -> None:
    """For one whose lease has run out. It died with its worker."""
    with locked(process) as process:
        if process.leased_until and process.leased_until < timezone.now():
            finish(process, ProcessEnding.SERVER_STOPPED)


def end_after_rest(process: BackgroundProcess) -> None:
    with locked(process) as process:
        if has_rested_long(process.team.root):
            end([process], ProcessEnding.TEAM_RESTED)


def _is_looking_at(process: BackgroundProcess) -> bool:
    """Whether a call that is under way will tell its member of the end."""
    calls = process.member.calls.filter(reported=False, finished_at=None, started_at__isnull=False)
    given = [call.facts.parse(call.arguments) for call in calls if call.facts and not call.is_mcp]
    return any(isinstance(one, ProcessStop) and one.process_id == process.number for one in given)


def _log(process: BackgroundProcess, event_type: EventType, text: str) -> None:
    record(process.team, event_type, text, lane=process.member.name, process=process.logged_state())
