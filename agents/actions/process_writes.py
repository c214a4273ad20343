"""Notices the files that a background process changes, and ends one that changes them under the team's check."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.actions import file_writes, processes
from agents.actions.git_jobs import runnable_jobs
from agents.core.drivers import drivers_that
from agents.core.processes import ProcessEnding
from agents.core.states import IN_TURN, UNFINISHED, GitWork, WriteKind
from agents.core.text import in_a_list
from agents.core.tools.registry import tool_names
from agents.models import BackgroundProcess, FileWrite, GitJob, Member, Team, ToolCall
from agents.outbox import locked
from agents.queries.processes import in_folder
from agents.workspace.line_changes import LineChange

# Files' times come from a coarser clock.
_SLACK = timedelta(milliseconds=20)


def note(process: BackgroundProcess, changed: Mapping[str, datetime | None], since: datetime) -> bool:
    """Records those changes to its folder that nothing else accounts for. A file that is gone has no time.

    Gives False if it is too early to tell, because something else is writing there.
    """
    with locked(process) as process:
        root, owner = process.team.root, file_writes.own_folder(process.member)
        users = Member.objects.filter(Q(pk=owner) if owner else Q(team__in=root.family(), checkout=None))
        calls = ToolCall.objects.filter(member__in=users, tool__in=tool_names("edits"), started_at__isnull=False)
        calls = calls.filter(team__in=root.family(), in_background=False)
        if calls.filter(finished_at=None).exists() or _is_written_unseen(root, users):
            return False
        spans = list(calls.filter(finished_at__gte=since).values_list("started_at", "finished_at"))
        writes = root.file_writes.filter(folder_of=owner)
        recorded = dict(writes.filter(at__gte=since).values_list("path", "at"))
        paths = [path for path, at in changed.items() if not _is_accounted_for(at, recorded.get(path), spans)]
        if paths:
            _record(process, owner, paths, writes.filter(at__gte=process.started_at))
        if paths and _awaits_check(root, owner):
            cause = f"They were {in_a_list(paths)}. Write such files to $TMPDIR, or have git ignore them."
            processes.end(in_folder(root.pk, owner), ProcessEnding.CHANGED_FILES, cause=cause)
        return True


def _is_written_unseen(root: Team, users: QuerySet[Member]) -> bool:
    others = users.filter(status__in=IN_TURN, driver__in=drivers_that(lambda driver: driver.edits_unseen))
    return others.exists() or runnable_jobs().filter(team=root).exists()


def _is_accounted_for(
    at: datetime | None, recorded: datetime | None, calls: list[tuple[datetime | None, datetime | None]]
) -> bool:
    """A call records all that changed while it ran, and leaves out a file that was only touched."""
    if at is None:
        return recorded is not None
    return bool(recorded and at <= recorded) or any(
        start and end and start - _SLACK <= at <= end for start, end in calls
    )


def _record(process: BackgroundProcess, owner: int | None, paths: list[str], earlier: QuerySet[FileWrite]) -> None:
    """A file that it keeps writing, such as a log, gets one row until someone else writes it."""
    call, last_by = process.call, dict(earlier.values_list("path", "call"))
    new = [path for path in paths if last_by.get(path) != call.pk][: file_writes.MOST_CHANGED_PATHS]
    writes = [file_writes.write_by(call, owner, WriteKind.DURING_COMMAND, LineChange(path)) for path in new]
    file_writes.store(process.team.root, writes)
    if new:
        call.change(changed_paths=sorted({*call.changed_paths, *new})[: file_writes.MOST_CHANGED_PATHS])
    process.change(changed_at=timezone.now())


def _awaits_check(root: Team, owner: int | None) -> bool:
    """Whether a result for this folder's files is awaited, or stands. Each change would call for a new one."""
    if not root.check_command:
        return False
    merges = GitJob.objects.filter(team=root, work=GitWork.MERGE_BACK, status__in=UNFINISHED)
    if owner:
        return merges.filter(checkout__member=owner).exists()
    return merges.exists() or not Member.objects.filter(team__in=root.family(), status__in=IN_TURN).exists()
