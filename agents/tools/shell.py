"""The tools that run commands."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from django.db import InterfaceError, OperationalError

from agents.actions import file_writes
from agents.core.errors import Refusal
from agents.core.tools.workspace import Bash
from agents.leases.lease import Lease
from agents.outbox import warn
from agents.permissions.gate import Command
from agents.queries.folders import data_dir, sandboxed, view_of
from agents.tools.tool import Output
from agents.tools.workspace import Workplace, WorkspaceTool
from agents.workspace.shell import commands, reserve
from agents.workspace.stamps import Snapshot

logger = logging.getLogger(__name__)


def _run_command(at: Workplace, command: Bash) -> Output:
    view, variables = replace(view_of(at.call.team), readable=at.readable), at.call.team.root.settings.variables
    with _noting_changes(at) as changed, at.lease.showing_output() as show:
        ended = commands.run(
            at.folder,
            command,
            commands.Setting(sandboxed(), variables, view),
            abort=at.lease.abort,
            on_output=show,
            keeps_output=True,
        )
    if ended.out_of_room:
        _report_full_disk(at.lease, ended.out_of_room)
    return Output(ended.report(), exit_code=ended.exit_code, is_progress=bool(changed), is_no_repeat=bool(changed))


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
    },
    operation=lambda folder, arguments: Command(arguments.command, arguments.network),
    preview=None,
    run=_run_command,
    repeatable=False,
)
