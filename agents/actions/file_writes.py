"""Records each change to a team's files: by a file tool, a command, a merge or an undo."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from django.db.models import Q, QuerySet

from agents.core.drivers import drivers_that
from agents.core.states import IN_TURN, UNFINISHED, GitWork, WriteKind
from agents.core.tools.registry import tool_names
from agents.models import Checkout, FileWrite, GitJob, Member, Team, ToolCall
from agents.outbox import after_commit, broadcast, locked
from agents.queries.processes import in_folder
from agents.workspace.line_changes import ABSENT, LineChange

MOST_CHANGED_PATHS = 10_000


def note_edit(call: ToolCall) -> None:
    """Records what a file tool's finished call wrote. The caller holds the lock."""
    edit = call.preview
    if not edit or edit.before == edit.after:
        return
    # The hashes and places in an edit that another program reports, or that an import brings, prove nothing here.
    versions = (edit.before or ABSENT, edit.after) if call.path else ("", "")
    change = LineChange.in_diff(edit.path, *versions, edit.diff)
    store(call.team.root, [write_by(call, own_folder(call.member), WriteKind.EDIT, change)])


def store(root: Team, writes: list[FileWrite]) -> None:
    """The team's row names the latest, so that a step learns that there is none without a query."""
    if writes:
        root.change(last_write=FileWrite.objects.bulk_create(writes)[-1].pk)


def note_command(call: ToolCall, changes: Sequence[LineChange]) -> list[str]:
    """Records the files that changed while a command ran, and gives their paths. It needs no lease.

    A change that a teammate's edit or a merge accounts for is left out. One that anything else may have made is
    recorded as uncertain.
    """
    with locked(call) as call:
        folder, began = own_folder(call.member), call.started_at or call.created_at
        changes = changes[:MOST_CHANGED_PATHS]
        others, is_alone = _written_meanwhile(call, folder, began) if changes else (set(), True)
        contested = {path for path, _ in others}
        own = [change for change in changes if not (change.after and (change.path, change.after) in others)]
        writes = [
            write_by(call, folder, WriteKind.COMMAND if is_sure else WriteKind.DURING_COMMAND, change)
            for change in own
            for is_sure in [is_alone and change.path not in contested]
        ]
        store(call.team.root, writes)
        call.change(changed_paths=[change.path for change in own])
        if own and call.finished:  # It was interrupted, so no event follows.
            after_commit(partial(broadcast.team_changed, call.root_team_id, routine=False))
        return list(call.changed_paths)


def write_by(call: ToolCall, folder: int | None, kind: WriteKind, change: LineChange) -> FileWrite:
    author = {"call": call, "member_id": call.member_id, "task_id": call.task_id}
    return FileWrite(team_id=call.root_team_id, folder_of_id=folder, kind=kind, **author, **vars(change))


def own_folder(member: Member) -> int | None:
    return member.pk if Checkout.objects.filter(member=member).exists() else None


def _written_meanwhile(call: ToolCall, folder: int | None, began: datetime) -> tuple[set[tuple[str, str]], bool]:
    """Gives the paths and versions that others wrote in the folder since `began`, and whether that is surely all."""
    root = call.root_team_id
    sharing = _sharing_the_folder(call, folder)
    calls = ToolCall.objects.filter(team__in=call.team.family(), tool__in=tool_names("edits")).order_by()
    calls = calls.filter(member__in=sharing, started_at__isnull=False).only("preview")
    beside = [*calls.filter(finished_at=None), *calls.filter(finished_at__gte=began)]
    earlier = FileWrite.objects.filter(team=root, at__lt=began).values_list("pk", flat=True).last() or 0
    moves = FileWrite.objects.filter(team=root, pk__gt=earlier, folder_of=folder, call=None)
    written = {
        *moves.values_list("path", "after"),
        *((one.preview.path, one.preview.after) for one in beside if one.preview),
    }
    unseen = sharing.filter(driver__in=drivers_that(lambda driver: driver.edits_unseen))
    is_crowded = (
        any(not one.preview for one in beside)
        or unseen.filter(Q(status__in=IN_TURN) | Q(status_at__gte=began)).exists()
        or in_folder(root, folder).filter(Q(leased_until__isnull=False) | Q(finished_at__gte=began)).exists()
        or GitJob.objects.filter(team=root, status__in=UNFINISHED).exclude(work=GitWork.COMMIT).exists()
    )
    return written, not is_crowded


def _sharing_the_folder(call: ToolCall, folder: int | None) -> QuerySet[Member]:
    others = Member.objects.filter(team__in=call.team.family(), checkout=None).exclude(pk=call.member_id)
    return others.none() if folder else others
