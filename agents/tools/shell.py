"""The tools that run commands."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from django.db import InterfaceError, OperationalError

from agents.actions import file_writes
from agents.core.errors import Refusal
from agents.core.text import as_json
from agents.core.tools.workspace import Bash
from agents.leases import processes
from agents.leases.lease import Lease
from agents.outbox import warn
from agents.permissions.gate import Command
from agents.queries.folders import data_dir, sandboxed, view_of
from agents.tools.tool import Output
from agents.tools.workspace import Workplace, WorkspaceTool
from agents.workspace.shell import commands, reserve
from agents.workspace.shell.commands import Setting
from agents.workspace.stamps import Snapshot

logger = logging.getLogger(__name__)


_LAST_AMPERSAND = re.compile(r"(?<![&\\])&\s*\Z")
_NEEDS_THE_FLAG = "What `&` started has ended with the command. To keep it running, set run_in_background instead."
_OUT_OF_REACH = "With the network, a command cannot reach the ports of your processes that run without it."
_HOW_TO_READ = "Read it with process_output. Its end will not wake you."


def _run(at: Workplace, command: Bash) -> Output:
    view = replace(view_of(at.call.team), readable=at.readable)
    setting = Setting(sandboxed(), at.call.team.root.settings.variables, view, processes.network_of(at.call.member))
    return (_start_process if command.run_in_background else _run_command)(at, command, setting)


def _run_command(at: Workplace, command: Bash, setting: Setting) -> Output:
    with _noting_changes(at) as changed, at.lease.showing_output() as show:
        ended = commands.run(at.folder, command, setting, abort=at.lease.abort, on_output=show, keeps_output=True)
    if ended.out_of_room:
        _report_full_disk(at.lease, ended.out_of_room)
    advice = [_NEEDS_THE_FLAG] if _LAST_AMPERSAND.search(command.command) else []
    advice += [_OUT_OF_REACH] if command.network and setting.network and ended.exit_code != 0 else []
    return Output(
        ended.report(*advice),
        exit_code=ended.exit_code,
        pipeline_exit_code=ended.pipeline_exit_code,
        is_progress=bool(changed),
        is_no_repeat=bool(changed),
    )


def _start_process(at: Workplace, command: Bash, setting: Setting) -> Output:
    if _LAST_AMPERSAND.search(command.command):  # The shell would exit at once, and take its child with it.
        command = command.model_copy(update={"command": f"{command.command}\nwait $!"})
    process = processes.start(at.lease, at.call, at.folder, command, setting)
    return Output(as_json({"process_id": process.number, "note": f"{_who_reaches(command, setting)} {_HOW_TO_READ}"}))


def _who_reaches(command: Bash, setting: Setting) -> str:
    if not setting.sandboxed:
        return "Its ports are the machine's own, which teammates and other programs share."
    if command.network:
        return "Its ports are the machine's own, so only commands that set network reach them."
    return "Your later commands reach its ports on localhost, if they do not set network. Nobody else's do."


@contextmanager
def _noting_changes(at: Workplace) -> Iterator[list[str]]:
    """Stores which files the command changes, and puts them in the list when it ends."""
    before, changed = None, list[str]()
    with suppress(Refusal):  # If the folder cannot be listed, only the commits show what changed.
        before = Snapshot.of(at.folder)
    try:
        yield changed
    finally:
        if before is not None:
            with suppress(Refusal, OSError, OperationalError, InterfaceError):  # The command's result matters more.
                changed += file_writes.note_command(at.call, before.changes_since())


def _report_full_disk(lease: Lease, cause: str) -> None:
    """Warns the team, and the server's log too, since the disk may have no room for the warning."""
    notice = f"A command of {lease.member.name} in the team {lease.member.team.name} ran out of room. {cause}"
    logger.warning("%s", notice)
    reserve.note_cause(data_dir(), lease.member.team_id, notice)
    with suppress(OperationalError, InterfaceError), lease.fenced() as member:
        warn(member.team, notice, lane=member.name)


bash = WorkspaceTool(
    name="bash",
    schema=Bash,
    access="edits",
    label=("Bash", "command"),
    icon="terminal",
    wants_to="run a command",
    fields={
        "command": ("Command", "text"),
        "timeout": ("Time limit, in seconds", "number"),
        "network": ("May use the network", "flag"),
        "run_in_background": ("Stays running in the background", "flag"),
    },
    operation=lambda folder, arguments: Command(arguments.command, arguments.network),
    preview=None,
    run=_run,
    repeatable=False,
)
