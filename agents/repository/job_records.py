"""Stores how a git job ended, and what it did to its worktree."""

from contextlib import suppress

from agents.actions import checks, ledger, lifecycle, mail
from agents.actions.endings import ask_for_refresh
from agents.actions.guards import note_progress
from agents.actions.status import set_status
from agents.core.errors import Refusal, Unavailable
from agents.core.events import EventType
from agents.core.states import GitWork, MemberStatus, Progress, Wait
from agents.models import Checkout, FrozenReceipt, GitJob, Member, Team
from agents.outbox import locked, publish, record, unsettle, warn
from agents.queries.folders import disk_is_full, team_checkout, worktree_in
from agents.workspace.git import worktrees
from agents.workspace.git.recording import Recorded
from agents.workspace.git.worktree import Worktree


def on_its_branch(checkout: Checkout) -> Worktree:
    """The checkout's worktree, ready to be committed to. The caller holds the team's git lock."""
    stored = worktree_in(checkout)
    worktree = worktrees.on_a_branch(stored)
    if worktree != stored:
        with locked(checkout) as checkout:
            store_worktree(checkout, worktree)
            warn(
                checkout.team,
                f"{stored.branch} was deleted, checked out or changed. Work goes on in {worktree.branch}.",
            )
    return worktree


def store_worktree(checkout: Checkout, worktree: Worktree) -> None:
    checkout.change(worktree=worktree)
    for team in () if checkout.member_id else checkout.team.family():
        if team.branch != worktree.branch:
            team.change(branch=worktree.branch)
            publish(team, EventType.TEAM_UPDATED, f"Branch: {worktree.branch}")


def tell_of_visit(checkout: Checkout, recorded: Recorded) -> None:
    """A member had left the folder at another commit, and it has been brought back."""
    if not recorded.visited:
        return
    news = f"The folder was left at the commit {recorded.visited[:7]}, which is not work, so it is back on {checkout}."
    with locked(checkout) as checkout:
        if recorded.side_branch:
            news += f" The edits that were made there do not fit that branch, and are on {recorded.side_branch}."
            cause = f"It was written while the folder was at the commit {recorded.visited[:7]}."
            checkout.side_branches.get_or_create(name=recorded.side_branch, defaults={"cause": cause})
        warn(checkout.team, news)
        if checkout.member:
            mail.notify(checkout.member, news, wakes=False)
        else:
            mail.post(checkout.team, mail.SYSTEM, mail.EVERYONE, news, wakes=False)


def done(job: GitJob, sha: str | None = None) -> None:
    """`sha` is the commit that it made for its member or its team, if any."""
    with locked(job) as job:
        job.change(status=Progress.DONE, result=sha or "")
        team, lane = (job.member.team, job.member.name) if job.member else (job.team, "")
        if sha:
            record(team, EventType.COMMITTED, f"Committed {sha[:7]}: {job.message}", lane=lane, commit=sha)
            note_progress(team)
        settle_everyone(job)


def failed(job: GitJob, cause: str) -> None:
    """On a full disk it stays stored, and is tried again when there is room."""
    if disk_is_full():
        return
    with suppress(Refusal), locked(job) as job:  # its team may have been deleted
        job.change(status=Progress.FAILED, result=cause)
        FrozenReceipt.objects.filter(job=job, number=None).delete()
        problem = f"Git could not {job.work.replace('-', ' ')} in {job.checkout}: {cause}"
        warn(job.team, f"{job.order.by}'s {job.work} did not go through. {cause}" if job.order else problem)
        if job.call and not job.call.finished:
            ledger.refuse(job.call, Unavailable(problem))
        elif job.work == GitWork.MERGE_BACK and job.member and job.member.live:
            lifecycle.fail(job.member, problem)
        settle_everyone(job)


def settle_everyone(job: GitJob) -> None:
    """A join, or a team's being done, may have been waiting for this job."""
    if job.team.check_command:
        _forget_tree(job)
    ask_for_refresh(job.team)
    for team in job.team.family():
        unsettle(team)


def _forget_tree(job: GitJob) -> None:
    """The branch may have moved, and git cannot be asked under the lock. No result counts until `note_tree` has."""
    moves_the_team = job.work == GitWork.MERGE_BACK or not job.checkout.member_id
    if moves_the_team and job.work not in (GitWork.MERGE, GitWork.REMOVE):
        job.team.change(tree="")
    if job.work == GitWork.MERGE_BACK:
        for member in Member.objects.filter(team__in=job.team.family(), waiting_for=Wait.FOLDER):
            set_status(member, MemberStatus.ACTIVE)


def note_tree(root: Team) -> None:
    """Stores the tree of the team's branch, for its check. The caller holds the team's git lock."""
    with suppress(Refusal):
        checkout = team_checkout(root)
        if checkout and (worktree := checkout.worktree) and (tip := worktree.find_tip()):
            tree = worktree.repository.tree(tip)
            with locked(root) as root:
                checks.note_tree(root, tree)
