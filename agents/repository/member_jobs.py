"""The git jobs that follow from members' work: commit it, merge it back, set it aside, remove its worktree."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.db.models import Q

from agents.actions import ledger, lifecycle, mail
from agents.actions.tasks import apply_update
from agents.core.drivers import drivers_that
from agents.core.errors import Conflict, Refusal
from agents.core.states import IN_TURN, LIVE, GitWork, Progress
from agents.core.text import clip, counted
from agents.core.tools.intent import parse_team_call
from agents.core.tools.team import TaskUpdate
from agents.models import Checkout, GitJob, Member
from agents.outbox import locked, warn
from agents.queries.checks import end_of_output, failure_in_words
from agents.queries.folders import team_checkout, worktree_in
from agents.queries.processes import in_folder
from agents.repository.checked_merges import BreaksCheck, require_harmless
from agents.repository.job_records import done, on_its_branch, settle_everyone, tell_of_visit
from agents.repository.moved_files import noting_move
from agents.workspace.git import kept, merging, recording, worktrees
from agents.workspace.git.recording import Recorded
from agents.workspace.git.three_way import FileConflict
from agents.workspace.git.worktree import Worktree

MOST_CONFLICTS = 3


def commit(job: GitJob) -> None:
    done(job, _commit(job, on_its_branch(job.checkout)).commit)


def merge_back(job: GitJob) -> None:
    worktree = on_its_branch(job.checkout)
    recorded = _commit(job, worktree)
    if recorded.commit and job.team.check_command:  # The job may stop for a check, and must not forget its commit.
        with locked(job) as stored:
            stored.change(result=recorded.commit)
    recorded = replace(recorded, commit=recorded.commit or job.result or None)
    try:
        try:
            conflicts = _merge_back(job, worktree, recorded)
        except Conflict:  # a teammate wrote one of the files at that moment, and a second try commits it first
            conflicts = _merge_back(job, worktree, recorded)
    except BreaksCheck as broken:
        _send_back_for_breaking(job, worktree, broken)
        return
    if conflicts:
        _send_back(job, conflicts, worktree.subfolder)
        return
    try:
        with locked(job) as merged:
            if (call := merged.call) and not call.finished:
                ledger.answer(call, apply_update(call.member, parse_team_call(TaskUpdate, call.input)))
            done(merged, recorded.commit)
    except Refusal as refusal:  # the work is merged, but the task can no longer be completed
        with locked(job) as merged:
            if merged.call:
                ledger.refuse(merged.call, refusal)
            done(merged, recorded.commit)


def set_aside(job: GitJob) -> None:
    """The branch is stored before the worktree lets go of the work, so that a crash cannot lose its name."""
    worktree = on_its_branch(job.checkout)
    recorded, shared = _commit(job, worktree), commit_shared_work(job.checkout)
    if branch := merging.unmerged_as_branch(worktree, shared):
        cause = f"It is unfinished work on task {job.task}, which {job.member and job.member.name} no longer has."
        with locked(job) as stored:
            _, is_new = stored.checkout.side_branches.get_or_create(name=branch, defaults={"cause": cause})
            if is_new and stored.member:
                news = f"Your unfinished work on task {job.task} is no longer in your files. It is on {branch}."
                mail.notify(stored.member, news, wakes=False)
    with noting_move(job, worktree, job.checkout):
        recording.advance(worktree, shared.tip())
    done(job, recorded.commit)


def remove(job: GitJob) -> None:
    with locked(job.checkout) as checkout:
        may_stand_in_it = Q(status__in=LIVE, driver__in=drivers_that(lambda driver: driver.is_supervised))
        may_stand_in_it |= Q(leased_until__isnull=False, driver__in=drivers_that(lambda driver: driver.takes_prompts))
        in_use = Q(status__in=IN_TURN) | may_stand_in_it
        users = Member.objects.filter(in_use, team__in=checkout.team.family())
        wanted_again = (users.filter(pk=checkout.member_id) if checkout.member_id else users).exists()
        wanted_again |= in_folder(checkout.team_id, checkout.member_id).filter(leased_until__isnull=False).exists()
        checkout.change(ready=checkout.ready and wanted_again)
    if not wanted_again:
        remove_folder(checkout)
    done(job)


def remove_folder(checkout: Checkout) -> None:
    """A branch that the person has deleted comes back only if there is new work for it."""
    worktree = worktree_in(checkout)
    if recording.has_uncommitted_work(worktree):
        worktree = on_its_branch(checkout)
    removed = worktrees.remove(worktree)
    tell_of_visit(checkout, removed.recorded)
    if removed.dropped:
        with locked(checkout) as checkout:
            names, count = clip(", ".join(removed.dropped), 1000), counted(len(removed.dropped), "uncommitted file")
            warn(checkout.team, f"{count} of {checkout} did not fit in {kept.shelf_of(worktree)}, and went: {names}")


def commit_shared_work(checkout: Checkout) -> Worktree:
    """Commit all that is in the shared folder of this checkout's team, and give that worktree."""
    shared = team_checkout(checkout.team)
    assert shared
    worktree = on_its_branch(shared)
    tell_of_visit(shared, recording.commit_shared_work(worktree))
    return worktree


def _author(job: GitJob) -> str:
    return job.member.name if job.member else recording.TEAM


def _commit(job: GitJob, worktree: Worktree) -> Recorded:
    recorded = recording.commit(worktree, job.message, _author(job), job.paths)
    tell_of_visit(job.checkout, recorded)
    if job.member and recorded.left_out and (recorded.commit or job.paths):
        with locked(job) as job:
            assert job.member
            news = f"Left out of the commit: {clip(', '.join(map(str, recorded.left_out)), 2_000)}."
            mail.notify(job.member, f"{news} Only a person can include them, from the Changes tab.", wakes=False)
    return recorded


def _merge_back(job: GitJob, worktree: Worktree, recorded: Recorded) -> list[FileConflict]:
    shared = commit_shared_work(job.checkout)
    vet = partial(require_harmless, job, shared.repository)
    with noting_move(job, worktree, job.checkout), noting_move(job, shared):
        conflicts = merging.merge_back(worktree, shared, job.message, _author(job), vet)
    if not conflicts:
        merging.hand_over(worktree, shared, recorded.left_out)
    return conflicts


def _send_back(job: GitJob, conflicts: list[FileConflict], subfolder: str) -> None:
    """A conflict goes to the member whose work it is."""
    problem = f"{job.checkout} conflicts with {job.team.branch} in {clip(', '.join(map(str, conflicts)), 2_000)}"
    steps = clip("\n".join(f"- {conflict.advice(subfolder)}" for conflict in conflicts), 6_000)
    advice = f"Your work conflicts with your teammates', and is not merged yet.\n{steps}\nThen"
    _refuse_merge(job, problem, advice, "resolve a conflict")


def _send_back_for_breaking(job: GitJob, worktree: Worktree, broken: BreaksCheck) -> None:
    """The member gets the merged files, since its own may pass."""
    with suppress(Conflict), noting_move(job, worktree, job.checkout):
        recording.advance(worktree, broken.merged)
    problem = f"{job.checkout} breaks the check, which passes on {job.team.branch}"
    advice = (
        "The team's check passes without your work and fails with it, so it is not merged yet. Your folder now has "
        f"your teammates' work too. {failure_in_words(broken.result)}\n{end_of_output(broken.result)}\nMend that, and"
    )
    _refuse_merge(job, problem, advice, "mend the check")


def _refuse_merge(job: GitJob, problem: str, advice: str, duty: str) -> None:
    with locked(job) as job:
        member = job.member
        assert member
        job.change(status=Progress.FAILED, result=problem)
        warn(member.team, problem, lane=member.name)
        latest = member.git_jobs.filter(work=GitWork.MERGE_BACK, call=None).reverse()[:MOST_CONFLICTS]
        if job.call and not job.call.finished:
            ledger.refuse(job.call, Conflict(f"{advice} complete the task again."))
        elif not member.live:
            mail.tell_parent(member, f"{member.name}'s work was not merged: {problem}. It stays on that branch.")
        elif [one.status for one in latest] == [Progress.FAILED] * MOST_CONFLICTS:
            lifecycle.fail(member, f"It did not {duty}: {problem}. Its work stays on that branch.")
        else:
            mail.notify(member, f"{advice} report again.")
        settle_everyone(job)
