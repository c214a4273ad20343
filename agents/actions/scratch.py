"""Clears members' temporary folders and workspaces' caches once they have had their time."""

import time
from datetime import datetime
from pathlib import Path

from django.db.models import QuerySet

from agents.models import Member, Team
from agents.models.step_reads import checkout_of
from agents.queries.checks import unfinished_runs
from agents.queries.folders import data_dir
from agents.queries.outcomes import has_rested
from agents.workspace.checks import snapshots
from agents.workspace.disk import delete_folder
from agents.workspace.shell import scratch

UNUSED_CACHE_SECONDS = 30 * 24 * 3600


def tidy(busy_since: datetime) -> None:
    """A team that is over has rested if none of its members has stirred since `busy_since`."""
    for folder in _inside(scratch.teams_dir(data_dir())):
        team = Team.objects.filter(pk=int(folder.name)).first() if folder.name.isdecimal() else None
        if team is None:
            _clear_team(folder)
            continue
        members = Member.objects.filter(team__in=team.family())
        is_over = has_rested(team, busy_since)
        for own in _inside(folder):
            if own.name.startswith(scratch.AGENT) or (own.name.startswith("check-") and unfinished_runs(team).exists()):
                continue
            member = members.filter(pk=int(own.name)).first() if own.name.isdecimal() else None
            if member is None or not _keeps_its_tmp(member, is_over):
                scratch.clear(own)
    wanted = _caches_in_use()
    for folder in _inside(scratch.caches_dir(data_dir())):
        if folder.name not in wanted or _is_stale(folder) or scratch.size(folder) > scratch.MAX_CACHES:
            scratch.clear(folder)


def clear_temporary_folders(root_team_id: int) -> None:
    """For a team that is being deleted. This comes first, since deleting may need the room."""
    for own in _inside(scratch.teams_dir(data_dir()) / str(root_team_id)):
        scratch.clear(own)


def clear_after_deleting(root_team_id: int) -> None:
    """A workspace's caches and snapshots go with its last team."""
    _clear_team(scratch.teams_dir(data_dir()) / str(root_team_id))
    _clear_unused_caches()
    wanted = _folder_names(Team.objects.all())
    for store in _inside(snapshots.stores_dir(data_dir())):
        if store.name not in wanted:
            delete_folder(store)


def clear_archived(root: Team) -> None:
    """A workspace's caches go once all its teams are archived. Its snapshots stay, since they are the check's start."""
    _clear_team(scratch.teams_dir(data_dir()) / str(root.pk))
    _clear_unused_caches()


def _clear_unused_caches() -> None:
    wanted = _caches_in_use()
    for folder in _inside(scratch.caches_dir(data_dir())):
        if folder.name not in wanted:
            scratch.clear(folder)


def _clear_team(folder: Path) -> None:
    for own in _inside(folder):
        scratch.clear(own)
    if not _inside(folder):
        delete_folder(folder)


def _keeps_its_tmp(member: Member, is_over: bool) -> bool:
    if checkout := checkout_of(member):
        return bool(checkout.worktree and checkout.worktree.path.is_dir())
    return not is_over


def _caches_in_use() -> set[str]:
    return _folder_names(Team.objects.filter(parent=None, archived_at=None))


def _folder_names(teams: QuerySet[Team]) -> set[str]:
    workspaces = teams.exclude(workspace="").order_by().values_list("workspace", flat=True).distinct()
    return {scratch.name_for(Path(workspace)) for workspace in workspaces}


def _is_stale(folder: Path) -> bool:
    try:
        return time.time() - folder.stat().st_mtime > UNUSED_CACHE_SECONDS
    except FileNotFoundError:
        return False


def _inside(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.is_dir()]
