"""A person takes the team's work into their branch, brings theirs to the team, or says what counts as its work."""

from typing import Any

from agents.actions import git_jobs, messages
from agents.actions.authority import require_alive, require_right
from agents.actions.projects import file_team
from agents.actions.validation import checked_workspace
from agents.core.errors import Conflict, Forbidden, InvalidArgument, NotFound, Unavailable
from agents.core.events import EventType
from agents.core.git_orders import Order
from agents.core.schema import ExactLine, Number, Schema, Words
from agents.core.states import GitWork, Progress, Right
from agents.core.text import headline
from agents.models import Message, Team
from agents.outbox import locked, publish
from agents.queries.folders import disk_is_full, git_lock_path, team_checkout, worktree_in
from agents.queries.people import Person
from agents.repository.changes import changes_of, merge_preview, required_worktree, update_preview
from agents.repository.checked_merges import notice_other_files, with_check_decided
from agents.repository.job_records import on_its_branch
from agents.repository.jobs import run_jobs
from agents.repository.person_jobs import require_mergeable, require_updatable
from agents.repository.subjects import proposed_subject
from agents.workspace.git import deliveries, worktrees
from agents.workspace.git.landing import MergePreview
from agents.workspace.git.lock import git_lock


class LineComment(Schema):
    path: ExactLine
    line: Number
    text: Words


def merge(person: Person, team: Team, message: str = "", order: Order | None = None) -> MergePreview:
    """Merge into the branch that their checkout is on, wholly or not at all, and give what that branch gained."""
    require_right(person, team, Right.OWNER)
    checkout = required_worktree(team).persons_git()
    # This takes back a merge that stopped half-way, whose files would look like the person's own.
    with deliveries.alone_in(checkout):
        order, preview = order or Order(), merge_preview(team)
    require_mergeable(preview, order)
    notice_other_files(team, preview)
    order = with_check_decided(team, preview, order)
    order = order.model_copy(update={"target": preview.target, "tree": preview.tree, "digest": preview.digest})
    words = message.strip() or proposed_subject(team)
    carry_out(person, team, GitWork.MERGE, order, message=words)
    return preview


def update_branch(person: Person, team: Team, digest: str | None = None) -> bool:
    """Bring their branch into the team's, unless they conflict. False if the team had all of it."""
    return _update(person, team, Order(digest=digest))


def resolve(person: Person, team: Team, digest: str | None = None) -> bool:
    """Bring their branch into the team's with any conflicts marked, and ask the lead to resolve those."""
    require_right(person, team, Right.OWNER)
    require_alive(team.root)
    if not team.root.lead.live:
        raise Unavailable(f"{team.root.lead.name} is not running, so nobody could resolve a conflict. Retry it first.")
    return _update(person, team, Order(digest=digest, with_conflicts=True))


def include(person: Person, team: Team, path: str) -> None:
    """Commit a file or a folder that was left out, from now on."""
    require_right(person, team, Right.OWNER)
    required_worktree(team)
    file = next((one for one in changes_of(team).left_out if one.path == path), None)
    if file is None:
        raise NotFound(f"path: {headline(path)!r} is not among the files that are left out.")
    if not file.can_be_included:
        raise InvalidArgument(f"path: {file} cannot be committed.")
    carry_out(person, team, GitWork.INCLUDE, Order(), paths=[path])


def take_in(person: Person, team: Team, branch: str, commit: str | None = None) -> None:
    """Merge a member's unmerged branch into the team's. `commit` is the one that they were shown."""
    require_right(person, team, Right.OWNER)
    required_worktree(team)
    work = next((one for one in changes_of(team).unmerged if one.branch == branch), None)
    if work is None:
        raise NotFound(f"branch: {headline(branch)!r} holds no unmerged work of this team.")
    if commit not in (None, work.commit):
        raise Conflict(f"{branch} has changed since it was shown. Nothing was brought in.")
    carry_out(person, team, GitWork.TAKE_IN, Order(branch=branch, commit=work.commit))


def relocate(person: Person, team: Team, typed: str) -> None:
    """Point the team at the place to which its repository or folder was moved."""
    root = team.root
    require_right(person, root, Right.OWNER)
    if not person.may_create_teams:
        raise Forbidden("Only someone who may create teams can give a team a folder on the server.")
    if not root.kind.has_folder:
        raise Unavailable(f"{root.name} has no folder on this server to move.")
    workspace = checked_workspace(typed)
    with git_lock(git_lock_path(root.pk)):
        checkouts = list(root.checkouts.exclude(worktree=None))
        try:
            moved = [worktrees.moved_to(worktree_in(checkout), workspace) for checkout in checkouts]
        except InvalidArgument as fault:
            raise InvalidArgument(f"workspace: {fault.message}") from None
        with locked(root) as root:
            for checkout, worktree in zip(checkouts, moved, strict=True):
                checkout.change(worktree=worktree)
            for one in root.family():
                one.change(workspace=str(workspace))
                publish(one, EventType.TEAM_UPDATED, f"Moved to {workspace} by {person.name}", by=person.name)
            file_team(person, root)
        for checkout in checkouts:
            if checkout.worktree and checkout.worktree.path.is_dir():
                worktrees.borrow_again(on_its_branch(checkout))


def comment(person: Person, team: Team, remark: LineComment) -> Message:
    text = f"About {remark.path}, line {remark.line}: {remark.text}"
    return messages.send(person, team, "orchestrator", text, **{f"comment_{name}": value for name, value in remark})


def _update(person: Person, team: Team, order: Order) -> bool:
    require_right(person, team, Right.OWNER)
    preview = update_preview(team)
    require_updatable(preview, order)
    if not preview.is_current:
        bound = order.model_copy(update={"target": preview.source, "digest": preview.digest})
        carry_out(person, team, GitWork.UPDATE, bound)
    return not preview.is_current


def carry_out(person: Person, team: Team, work: GitWork, order: Order, **details: Any) -> None:
    """The job is stored first, so that it is finished at the next start if this process ends."""
    if disk_is_full():
        raise Unavailable("The server's disk is full, so nothing was changed. Make room, and try again.")
    checkout = team_checkout(team)
    assert checkout
    with locked(checkout) as checkout:
        job = git_jobs.queue(checkout, work, order=order.model_copy(update={"by": person.name}), **details)
    run_jobs(checkout.team_id, wait=True)
    job.refresh_from_db()
    if job.status == Progress.FAILED:
        raise Conflict(job.result)
    if job.status != Progress.DONE:
        raise Unavailable("The server's disk has filled. This is stored, and goes on by itself when there is room.")
