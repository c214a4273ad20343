"""Brings a root team's row up to date with its files, and frees the room that an archived team no longer needs.

It only reads the repository, so it takes no git lock. Its team stays due until it has ended, so a kill only delays it.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Sum

from agents.actions import endings, git_jobs, scratch
from agents.core.branch_record import RecordedFile
from agents.core.errors import NotFound, Refusal
from agents.core.pull_requests import PullState
from agents.core.states import IN_TURN
from agents.models import PullRequest, Team
from agents.outbox import after_commit, broadcast, locked
from agents.queries.folders import team_checkout
from agents.queries.outcomes import team_outcome
from agents.repository.changes import imported_branch, latest_merge
from agents.workspace.git.diffs import FileChange, files_changed
from agents.workspace.git.new_work import new_work
from agents.workspace.git.worktree import Worktree

Columns = dict[str, Any]

_UNMERGED: Columns = {"merged_at": None, "merged_into": ""}


def refresh(root_team_id: int) -> None:
    root = Team.objects.filter(pk=root_team_id, refresh_due_at__isnull=False).first()
    if root is None:
        return
    asked_at, columns = root.refresh_due_at, _measured(root)
    if root.archived_at and not git_jobs.next_job(root):
        scratch.clear_archived(root)
    with suppress(NotFound), locked(root) as root:
        if root.refresh_due_at is None:  # Another process got there first, perhaps with newer figures.
            return
        is_current = root.refresh_due_at == asked_at
        columns |= _ending(root)
        if any(getattr(root, name) != value for name, value in columns.items()):
            _tell_pages(root)
        root.change(**columns, refresh_due_at=None if is_current else root.refresh_due_at)


def _ending(root: Team) -> Columns:
    """Fills in what no action stores: how and when a session, an import or a team of an earlier version ended."""
    if not root.kind.has_folder:
        outcome = team_outcome(root)
        return {"outcome_name": outcome.name if outcome else "", "ended_at": endings.last_stirred(root)}
    if (root.outcome_name and root.ended_at) or root.members.filter(status__in=IN_TURN).exists():
        return {}
    if outcome := team_outcome(root):
        endings.adopt_outcome(root, outcome)
        _tell_pages(root)
    return {}


def _tell_pages(root: Team) -> None:
    after_commit(partial(broadcast.team_changed, root.pk, routine=False))


def _measured(root: Team) -> Columns:
    """A branch or a repository that is gone leaves the size as it was, and the records say whether it was merged."""
    checkout = team_checkout(root)
    if not (worktree := checkout and checkout.worktree):
        return _without_a_branch(root)
    with suppress(Refusal, OSError):
        if tip := worktree.find_tip():
            return _on_its_branch(root, worktree, tip)
    return _last_merge(root) or {}


def _without_a_branch(root: Team) -> Columns:
    if (record := imported_branch(root)) and record.files is not None:
        return _size(record.files) | _UNMERGED if record.files else _last_merge(root) or {}
    return _size_of_writes(root)


def _size_of_writes(root: Team) -> Columns:
    sums = {"lines_added": Sum("added", default=0), "lines_removed": Sum("removed", default=0)}
    return root.file_writes.aggregate(files_changed=Count("path", distinct=True), **sums)


def _on_its_branch(root: Team, worktree: Worktree, tip: str) -> Columns:
    """Gives the size of the work that the person lacks, or of all of it once that is merged."""
    git, merge = worktree.repository, _last_merge(root)
    whole = files_changed(git, worktree.base, tip)
    # The base may have moved past the merge. The row then keeps its size, or gets that of the recorded edits.
    size = _size(whole) if whole else {} if root.files_changed or not merge else _size_of_writes(root)
    if pull := _merged_pull_request(root, tip):
        return size | {"merged_at": pull.changed_at, "merged_into": pull.base}

    def lacking(head: str | None) -> list[FileChange]:
        since = new_work(git, worktree, tip, head).since
        return whole if since == worktree.base else files_changed(git, since, tip)

    # The person may have moved on to a branch that never had the merge.
    if merge and (target := git.find_commit(f"refs/heads/{merge['merged_into']}")) and not lacking(target):
        return size | merge
    if new := lacking(worktree.persons_git().find_commit("HEAD")):
        return _size(new) | _UNMERGED
    if whole or merge or root.merged_at:  # It was merged by hand, so nobody knows just when.
        return size | (merge or {"merged_at": root.merged_at or endings.last_stirred(root), "merged_into": ""})
    return _size([]) | _UNMERGED


def _last_merge(root: Team) -> Columns | None:
    merges: list[tuple[datetime, str]] = [
        *root.pull_requests.filter(status=PullState.MERGED).values_list("changed_at", "base")
    ]
    if event := latest_merge(root):
        merges.append((event.at, str(event.data.get("target", ""))))
    return dict(zip(_UNMERGED, max(merges), strict=True)) if merges else None


def _merged_pull_request(root: Team, tip: str) -> PullRequest | None:
    """The one that took this commit. A reviewer may have added commits of their own on top."""
    pull = root.pull_requests.filter(status=PullState.MERGED).last()
    if pull and (pull.commit == tip or root.publications.filter(commit=tip, pushed_at__lte=pull.changed_at).exists()):
        return pull
    return None


def _size(files: Sequence[FileChange | RecordedFile]) -> Columns:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return {"files_changed": len(files), "lines_added": added, "lines_removed": removed}
