"""Gives an imported team a folder, after which it is a team like any other."""

from collections import deque
from pathlib import Path

from django.utils import timezone

from agents.actions import mail
from agents.actions.authority import require_not_terminated, require_right
from agents.actions.lifecycle import revive
from agents.actions.projects import file_team
from agents.actions.questions import raise_question
from agents.actions.status import wake
from agents.actions.teams import make_worktree
from agents.actions.validation import checked_workspace
from agents.core.branch_record import BranchRecord
from agents.core.errors import Conflict, Forbidden
from agents.core.events import EventType
from agents.core.states import (
    GONE,
    DetailKind,
    MemberStatus,
    Progress,
    QuestionKind,
    QuestionStatus,
    Right,
    TaskStatus,
    TeamStatus,
)
from agents.core.teams import TeamSpec
from agents.models import ImportedBranch, Member, Team, preferences
from agents.outbox import locked, publish, warn
from agents.queries.members import has_waking_mail
from agents.queries.people import Person
from agents.repository.changes import imported_branch
from agents.transfer.imports import branch
from agents.workspace.git import worktrees
from agents.workspace.git.worktree import Worktree


def give_workspace(person: Person, team: Team, typed: str) -> Team:
    """It stays paused. As for a new team, its worktree is made first and is taken back after a refusal."""
    _require_homeless(person, team.root)
    workspace = checked_workspace(typed)
    record = imported_branch(team.root)
    has_worktree = record and team.root.settings.isolation == "worktree"
    work = branch.find_work(team.root, record, workspace) if record and has_worktree else None
    spec = TeamSpec(name=team.root.name, workspace=str(workspace), settings=team.root.settings, base=work)
    worktree = make_worktree(spec, workspace)
    try:
        if worktree and record and work:
            worktree = branch.with_its_history(worktree, record)
        with locked(team.root) as root:
            _require_homeless(person, root)
            _move_in(person, root, workspace, worktree, record if work else None)
            file_team(person, root)
            if record and not work:
                warn(root, f"It does not go on from its branch {record.name}, so its earlier changes may be missing.")
            return root
    except Exception:
        if worktree:
            worktrees.discard(worktree)
        raise


def _require_homeless(person: Person, root: Team) -> None:
    require_right(person, root, Right.OWNER)
    if not person.may_create_teams:
        raise Forbidden("Only someone who may create teams can give a team a folder on the server.")
    if not root.kind.awaits_folder:
        raise Conflict(f"{root.name} already has its workspace.")
    require_not_terminated(root)


def _move_in(
    person: Person, root: Team, workspace: Path, worktree: Worktree | None, found: BranchRecord | None
) -> None:
    """`found` is the team's earlier branch, if the worktree goes on from it."""
    if worktree:
        checkout = root.checkouts.create(wanted_branch=worktree.branch, worktree=worktree, ready=True)
        if found:
            branch.credit_commits(checkout, found)
    ImportedBranch.objects.filter(team=root).delete()
    work = "Its committed work is there." if found else "Its earlier changes may be missing."
    root.change(tree="", check_ended_at=timezone.now())  # Nothing has been checked in this folder.
    for team in root.with_sub_teams():
        team.change(workspace=str(workspace), branch=worktree.branch if worktree else "")
        publish(team, EventType.TEAM_UPDATED, f"Given a workspace by {person.name}", by=person.name)
        for member in team.members.filter(conversations=None):
            _retell(member)
        if team.status != TeamStatus.TERMINATED:
            _ask_gates_again(team)
            for member in team.members.all():
                _make_ready(member)
            news = f"This team was imported from {root.origin}, and now works in another folder."
            mail.post(team, mail.SYSTEM, mail.EVERYONE, f"{news} {work}", wakes=False)


def _ask_gates_again(team: Team) -> None:
    """The import cancelled a gate's card, which is no rejection of its stage."""
    for join in team.joins.filter(status=Progress.QUEUED, gate__status=QuestionStatus.CANCELLED):
        if old := join.gate:
            join.change(gate=raise_question(old.member, QuestionKind.GATE, old.text, header=old.header))


def _retell(member: Member) -> None:
    """Files the calls and the mail of an export that had no transcript under its steps.

    Once a member has a conversation, its transcript shows steps, and those from before would be blank.
    """
    if not (steps := list(member.model_calls.all())):
        return
    conversation = member.conversations.create(closed=True, tools="[]", created_at=member.created_at)
    read = deque(member.mail.exclude(delivered_at=None).select_related("message").order_by("delivered_at", "pk"))
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        heard = []
        while read and (read[0].delivered_at or step.started_at) <= step.started_at:
            one = read.popleft().message
            heard.append({"type": "text", "text": f'<mail from="{one.sender}" type="{one.type}">\n{one.text}\n</mail>'})
        conversation.entries.create(role="user", content=heard, created_at=step.started_at)
        said = [] if following else [{"type": "text", "text": member.last_words}]
        step.change(reply=conversation.entries.create(role="assistant", content=said, created_at=step.started_at))
        calls = member.calls.filter(reply=None)
        (calls.filter(created_at__lt=following.started_at) if following else calls).update(reply=step.reply)


def _make_ready(member: Member) -> None:
    """Another program's name for a model, such as `sonnet`, would fail every call."""
    if member.model and not preferences().catalog.is_known(member.model):
        member.change(model="")
        publish(member, EventType.MEMBER_UPDATED, "Model: default", lane=member.name)
    if member.status in GONE and (member.is_lead or member.detail_kind == DetailKind.TERMINATED):
        revive(member)
    if has_waking_mail(member) or member.tasks.filter(status=TaskStatus.IN_PROGRESS).exists():
        wake(member)
    if member.status == MemberStatus.ACTIVE:
        member.change(due_at=timezone.now())
