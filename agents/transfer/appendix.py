"""What an export's last line adds to the events: rows, the team's branch, and a list of what stays behind."""

from agents.core.branch_record import BranchRecord, RecordedCommit
from agents.core.errors import Refusal
from agents.core.text import counted
from agents.models import Member, SideBranch, Team
from agents.models.base import State
from agents.repository.changes import changes_of, imported_branch, worktree_of
from agents.repository.receipts import recorded_files
from agents.transfer.pictures import pictures_of
from agents.transfer.tables import rows_of


def appendix(team: Team, teams: list[Team]) -> State:
    behind = _left_behind(team.root, teams)
    try:
        branch = _branch_of(team, behind)
    except Refusal:
        branch = None
        behind.append("its diffs, since its repository could not be read")
    return {
        "rows": list(rows_of(teams)),
        "pictures": pictures_of(teams),
        "branch": branch and branch.model_dump(),
        "left_behind": behind,
    }


def _left_behind(root: Team, teams: list[Team]) -> list[str]:
    """Names what would let a call through, holds a secret or belongs to this server. It quotes none of it."""
    settings = root.settings
    counts = {
        "permission rule": sum(len(rules) for _, rules in root.permissions),
        "grant": root.grants.filter(ended_at=None).count(),
        "environment variable": len(settings.variables),
        "secret file": len(settings.secret_files),
        "readable folder": len(settings.readable_folders),
        "MCP server": len(settings.mcp_servers),
        "member's token": Member.objects.filter(team__in=teams, token_digest__isnull=False).count(),
    }
    others = {
        f"the {settings.mode} mode": settings.mode != "ask",
        "leave to use the network": settings.allow_network,
        "the setup command": bool(root.setup),
        "the check and its results": bool(root.check_command),
        "other people's access": root.accesses.count() > 1,
        "work that was set aside on other branches": SideBranch.objects.filter(checkout__team=root).exists(),
    }
    named = [counted(count, noun) for noun, count in counts.items() if count]
    return [*named, *(words for words, is_there in others.items() if is_there)]


def _branch_of(team: Team, behind: list[str]) -> BranchRecord | None:
    if (worktree := worktree_of(team)) is None:
        return imported_branch(team)
    changes, tip = changes_of(team), worktree.find_tip()
    if changes.left_out or (tip and changes.tree != worktree.repository.tree(tip)):
        behind.append("the files that were not committed")
    return BranchRecord(
        name=worktree.branch,
        tip=tip,
        bases=[*worktree.former_bases, worktree.base],
        update=worktree.update,
        files=recorded_files(team, changes),
        commits=[
            RecordedCommit(
                sha=one.sha,
                subject=one.subject,
                member=one.member,
                task=one.task.record if one.task else None,
                paths=one.paths,
            )
            for one in changes.commits
        ],
    )
