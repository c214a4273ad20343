"""Stores the commits, merges and clean-ups that a team's worktrees need. `repository.jobs` carries them out."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.actions import processes
from agents.core.checks import UNFINISHED_RUN
from agents.core.drivers import drivers_that
from agents.core.markdown import without_sigils
from agents.core.processes import ProcessEnding
from agents.core.states import UNFINISHED, CallStatus, GitWork
from agents.core.text import headline
from agents.core.tools.registry import tool_names
from agents.models import Checkout, GitJob, Member, Task, Team, ToolCall
from agents.models.step_reads import checkout_of, current_task
from agents.outbox import nudge
from agents.queries.causes import unsaved_work
from agents.queries.folders import team_checkout
from agents.queries.processes import has_changed_files, in_folder, live_processes


def queue(checkout: Checkout, work: GitWork, member: Member | None = None, **details: Any) -> GitJob:
    nudge("git", checkout.team_id)
    return checkout.jobs.create(team_id=checkout.team_id, work=work, member=member, **details)


def runnable_jobs() -> QuerySet[GitJob]:
    """While a member's work is being checked, later merges wait, and so does all else in those members' worktrees.

    A team's own jobs also wait for a background process that is being ended, which could still write.
    """
    unfinished = GitJob.objects.filter(status__in=UNFINISHED)
    parked = unfinished.filter(team=OuterRef("team"), check_run__status__in=UNFINISHED_RUN)
    merges = unfinished.filter(checkout=OuterRef("checkout"), work=GitWork.MERGE_BACK, pk__lte=OuterRef("pk"))
    family = Q(team=OuterRef("team")) | Q(team__ancestor=OuterRef("team"))
    ending = live_processes().filter(family).exclude(ending="")
    return unfinished.exclude(Exists(parked) & Exists(merges)).exclude(Exists(ending), order=None)


def awaits_merge(checkout: Checkout) -> bool:
    """Whether work that belongs in this folder is still being checked. A task is not completed until it is merged."""
    merges = GitJob.objects.filter(team=checkout.team_id, work=GitWork.MERGE_BACK, status__in=UNFINISHED)
    if not merges.filter(check_run__status__in=UNFINISHED_RUN).exists():
        return False
    return (merges.filter(checkout=checkout) if checkout.member_id else merges.filter(call=None)).exists()


def next_job(team: Team) -> GitJob | None:
    return GitJob.objects.filter(team=team.root_team_id, status__in=UNFINISHED).first()


def is_saving_work(team: Team) -> bool:
    """Neither a person's merge nor the tidying of its worktrees puts a team that rests back to work."""
    jobs = GitJob.objects.filter(team=team.root_team_id, status__in=UNFINISHED, order=None)
    return (jobs.exclude(work=GitWork.REMOVE) if team.done or team.stalled else jobs).exists()


def commit_message(member: Member, words: str = "") -> str:
    task = current_task(member)
    return _subject(task.title if task else words, member)


def _subject(words: str, member: Member) -> str:
    """The commit may be pushed, and a forge would act on an agent's `Fixes #12`."""
    return headline(without_sigils(words[:1_000]) or f"Work by {member.name}", 72)


def save_work(member: Member, words: str = "", *, merge: bool = False) -> None:
    """Commit what the member has changed. With `merge`, a worktree of its own is merged into the team's branch."""
    checkout = checkout_of(member)
    if not checkout or not checkout.ready:
        return
    details = {"message": commit_message(member, words), "task": current_task(member)}
    if lost := checkout.lost_task:
        checkout.change(lost_task=None)
        queue(checkout, GitWork.SET_ASIDE, member, message=_subject(lost.title, member), task=lost)
    if checkout.member_id:
        queue(checkout, GitWork.MERGE_BACK if merge else GitWork.COMMIT, member, **details)
        return
    if not member.capabilities.is_driven:  # We never open its paths, so `save_the_rest` commits its work.
        return
    written = _since(member.calls.filter(status=CallStatus.DONE, preview__isnull=False), member.git_jobs.last())
    edits = written.values_list("preview", flat=True)
    if paths := sorted({edit.path for edit in edits if edit and edit.path[:1] != "/"}):
        queue(checkout, GitWork.COMMIT, member, paths=paths, **details)


def set_aside(task: Task) -> None:
    """Keep what the task's owner has half done in a worktree of its own from being merged with its next work.

    One that is in its turn may write on before it hears, so its work is set aside when the turn ends, or when it
    starts another task.
    """
    if task.owner and (checkout := Checkout.objects.filter(member=task.owner, ready=True).first()):
        checkout.change(lost_task=task)
        if not task.owner.in_turn:
            save_work(task.owner)


def save_the_rest(team: Team) -> None:
    """Commit as the team's own what commands, processes and external members have changed in its shared folder."""
    checkout = team_checkout(team)
    if checkout and checkout.ready:
        ran = ToolCall.objects.filter(team__in=team.family(), tool__in=tool_names("edits"), started_at__isnull=False)
        last = checkout.jobs.filter(member=None).last()
        has_written = _since(ran, last).exists() or (last and has_changed_files(team, last.created_at))
        if has_written or _external_turn_since(last, team) or _may_try_again(checkout):
            queue(checkout, GitWork.COMMIT, message=headline(team.root.goal or f"Work by {team.root.name}", 72))


def _may_try_again(checkout: Checkout) -> bool:
    """A commit that failed is tried again after each later turn, since its obstacle may be gone."""
    if not unsaved_work().filter(checkout=checkout).exists():
        return False
    tried_at = checkout.jobs.latest("pk").created_at
    return Member.objects.filter(team__in=checkout.team.family(), status_at__gt=tried_at).exists()


def retire(checkouts: QuerySet[Checkout]) -> None:
    """Commit all that is in these worktrees, and remove their folders. The team's own goes last."""
    for checkout in checkouts.filter(ready=True).exclude(jobs__in=_removals(checkouts)).reverse():
        running = in_folder(checkout.team_id, checkout.member_id).filter(leased_until__isnull=False)
        processes.end(running, ProcessEnding.FOLDER_GONE)
        queue(checkout, GitWork.REMOVE, checkout.member)


def _removals(checkouts: QuerySet[Checkout]) -> QuerySet[GitJob]:
    return GitJob.objects.filter(checkout__in=checkouts, work=GitWork.REMOVE, status__in=UNFINISHED)


def _external_turn_since(job: GitJob | None, team: Team) -> bool:
    members = Member.objects.filter(
        team__in=team.family(), driver__in=drivers_that(lambda driver: driver.edits_unseen), seen_at__isnull=False
    )
    return (members.filter(status_at__gt=job.created_at) if job else members).exists()


def _since(calls: QuerySet[ToolCall], job: GitJob | None) -> QuerySet[ToolCall]:
    return calls.filter(finished_at__gt=job.created_at) if job else calls
