"""Builds a team's receipt from the records, with no model call, and freezes one for each merge.

It loads only the rows that it lists, and takes the rest from indexes and sums, so a long history costs it little.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from agents.core.branch_record import MergedWork, RecordedFile
from agents.core.checks import CheckStatus
from agents.core.errors import Refusal
from agents.core.findings import Finding
from agents.core.outcomes import OutcomeName
from agents.core.reach import Reach
from agents.core.receipt import (
    CheckResult,
    Crossing,
    MergeRecord,
    Receipt,
    ReceiptCheck,
    ReceiptFile,
    ReceiptTask,
    Rejection,
)
from agents.core.states import CallStatus, RequestStatus
from agents.core.suite_files import looks_like_a_test
from agents.core.text import clip, headline
from agents.models import CheckRun, FrozenReceipt, GitJob, Member, PermissionRequest, Task, Team, ToolCall
from agents.outbox import locked
from agents.queries.checks import end_of_output, first_result, present_check, result_on
from agents.queries.decisions import count_decisions
from agents.queries.duration import duration_of
from agents.queries.folders import sandboxed
from agents.queries.outcomes import team_outcome
from agents.queries.people import Person
from agents.queries.secrets import SecretFinder
from agents.queries.steps import steps_of
from agents.queries.subtree import subtree_ids
from agents.queries.took import Took, tasks_took
from agents.queries.waits import waiting_in
from agents.repository.changes import Changes, committed_changes, with_diffs
from agents.repository.credits import ChangedFile, task_label
from agents.repository.origins import with_origins
from agents.repository.subjects import proposed_subject
from agents.workspace.git.worktree import Worktree

LISTED_FILES = 1_000
LISTED_TASKS = 100
LISTED_CALLS = 20
LONGEST_TEXT = 20_000
LONGEST_OUTPUT = 4_000
ROOM_FOR_DIFFS = 5_000_000

# The app adds `findings_of`, which lies above this layer. A merge here must freeze the findings with its receipt.
finders: set[Callable[[Team, Person | None], list[Finding]]] = set()


def build_receipt(root: Team, changes: Changes | Refusal, reader: Person | None = None) -> Receipt:
    """The receipt of these changes, with the rest of the team's records as they are now.

    One that is to be stored or published has no `reader`, and then says nothing of any other team.
    """
    fault = changes.message if isinstance(changes, Refusal) else ""
    changes = Changes(root.branch or None, 0, 0, [], {}, {}) if isinstance(changes, Refusal) else changes
    teams, outcome, check = subtree_ids(root), team_outcome(root), _check(root, changes)
    if outcome and outcome.name == OutcomeName.VERIFIED and not (check and check.last and check.last.has_passed):
        outcome = None  # The files have been changed by hand, which no event tells.
    tests = [file for file in changes.files if looks_like_a_test(file.path, check.command if check else "")]
    tests.sort(key=lambda file: (file.status != "deleted", -file.removed))
    stirred = Member.objects.filter(team__in=teams).aggregate(at=Max("status_at", default=root.created_at))["at"]
    tasks = Task.objects.filter(team__in=teams)
    return Receipt(
        team=root.name,
        subject=proposed_subject(root, changes),
        goal=clip(root.goal, LONGEST_TEXT),
        summary=clip(root.summary, LONGEST_TEXT),
        outcome=outcome.name if outcome else None,
        causes=[cause.text for cause in outcome.causes[:LISTED_CALLS]] if outcome else [],
        branch=changes.branch,
        tree=changes.tree,
        fault=fault,
        tasks=_tasks(root, list(tasks.select_related("team", "owner")[:LISTED_TASKS])),
        task_count=tasks.count(),
        check=check,
        imported=root.kind.awaits_folder,
        test_files=[_file(file) for file in tests[:LISTED_FILES]],
        test_file_count=len(tests),
        files=[_file(file) for file in changes.files[:LISTED_FILES]],
        file_count=len(changes.files),
        setup=SecretFinder(root)().hidden_in(root.setup) if root.setup and changes.branch else "",
        cost_usd=float(root.cost_usd),
        seconds=duration_of(root),
        waiting_seconds=waiting_in(teams, stirred).seconds,
        findings=[finding for find in finders for finding in find(root, reader)],
        merges=merges_of(root),
        **_left_sandbox(root, teams),
        **_decisions(root, teams),
    )


def _check(root: Team, changes: Changes) -> ReceiptCheck | None:
    """The last result counts only if it is for exactly the files that the receipt lists."""
    if (present := present_check(root)) is None:
        return None
    status, run = present.status, present.run
    if changes.tree and not (run and not run.finished):
        exact = result_on(root, changes.tree)
        status = CheckStatus(exact.status) if exact else CheckStatus.STALE if run else CheckStatus.PENDING
        run = exact or run
    first = first_result(root)
    reach = Reach.UNCONFINED if not sandboxed() else Reach.NETWORK if root.settings.allow_network else None
    return ReceiptCheck(
        reach=None if root.kind.awaits_folder else reach,
        command=SecretFinder(root)().hidden_in(present.command),
        first=_result(first, first.status) if first else None,
        last=_result(run, status) if run else None,
    )


def _result(run: CheckRun, status: str) -> CheckResult:
    facts = {name: getattr(run, name) for name in ("commit", "exit_code", "seconds", "cause")}
    output = end_of_output(run, LONGEST_OUTPUT) if run.finished else ""
    return CheckResult.model_validate(facts | {"status": str(status), "output": output})


def _tasks(root: Team, tasks: list[Task]) -> list[ReceiptTask]:
    teams = {task.team for task in tasks}
    took = {team: tasks_took(team, [task.number for task in tasks if task.team == team]) for team in teams}
    return [_task(root, task, took[task.team].get(task.number)) for task in tasks]


def _task(root: Team, task: Task, took: Took | None) -> ReceiptTask:
    return ReceiptTask(
        number=task_label(root, task).number,
        subject=headline(task.title, 200),
        status=task.status,
        owner=task.owner.name if task.owner else "",
        seconds=took.seconds if took and not took.since else None,
    )


def _file(file: ChangedFile) -> ReceiptFile:
    counts = {name: getattr(file, name) for name in ("path", "status", "added", "removed", "binary", "uncertain")}
    return ReceiptFile(**counts, members=file.members, tasks=[label.number for label in file.tasks])


def _left_sandbox(root: Team, teams: list[int]) -> dict[str, Any]:
    """Lists the latest calls of each kind, so that a thousand of one kind never hide the only one of another."""
    calls = ToolCall.objects.filter(team__in=teams).order_by("-pk")
    began = calls.filter(started_at__isnull=False)
    unknown = calls.filter(status=CallStatus.UNKNOWN)
    kinds = [unknown, *(began.filter(reach=reach) for reach in Reach)]
    listed = {pk: reach for kind in kinds for pk, reach in kind.values_list("pk", "reach")[:LISTED_CALLS]}
    unknown_ids = set(unknown.filter(pk__in=listed).values_list("pk", flat=True))
    steps = steps_of(root, listed)
    others = unknown.filter(Q(reach="") | Q(started_at=None))
    return {
        "left_sandbox": [
            Crossing(step=steps[pk], reach=listed[pk] or None, outcome_unknown=pk in unknown_ids)
            for pk in sorted(steps)
        ],
        "left_sandbox_count": began.filter(reach__in=list(Reach)).count() + others.count() if listed else 0,
    }


def _decisions(root: Team, teams: list[int]) -> dict[str, Any]:
    requests = PermissionRequest.objects.filter(team__in=teams)
    rejected = requests.filter(status=RequestStatus.REJECTED).select_related("member__team", "call")
    denied = ToolCall.objects.filter(team__in=teams, gate_outcome="deny").select_related("member__team")
    listed = [
        *(
            (one.call, {"person": one.decided_by, "reason": headline(one.reason, 300)})
            for one in rejected.reverse()[:LISTED_CALLS]
        ),
        *((call, {"rule": headline(call.gate_rule, 200)}) for call in denied.reverse()[:LISTED_CALLS]),
    ]
    names = {one.pk: one.name_in(root.pk) for one in Member.objects.filter(team__in=teams).select_related("team")}
    return {
        "rejections": [
            Rejection(member=names[call.member_id], what=str(call), **why)
            for call, why in sorted(listed, key=lambda pair: pair[0].pk)
        ],
        "rejection_count": rejected.count() + denied.count() if listed else 0,
        "decisions": count_decisions(teams),
    }


def merges_of(team: Team) -> list[MergeRecord]:
    return [one.record for one in merge_receipts(team).defer("receipt", "work").order_by("number")]


def merge_receipts(team: Team) -> QuerySet[FrozenReceipt]:
    return FrozenReceipt.objects.filter(team=team.root_team_id, number__isnull=False)


def freeze(job: GitJob, worktree: Worktree, tip: str, commit: str) -> None:
    """Stores the receipt of the work up to `tip`, before `commit` delivers it and git stops counting it as new."""
    assert job.order
    root = Team.objects.get(pk=job.team_id)
    changes = committed_changes(root, worktree, tip)
    subject = headline(job.message.partition("\n")[0], 200)
    receipt = build_receipt(root, changes).model_copy(update={"subject": subject, "merges": []})
    work = MergedWork(files=recorded_files(root, changes))
    with locked(job) as job:
        assert job.order
        FrozenReceipt.objects.filter(job=job).delete()
        facts = {"target": job.order.target, "by": job.order.by, "commit": commit}
        root.frozen_receipts.create(job=job, receipt=receipt, work=work, **facts)


def count_merge(job: GitJob) -> None:
    """The merge has taken effect, so its receipt counts. The caller holds the lock."""
    number = merge_receipts(job.team).aggregate(last=Max("number", default=0))["last"] + 1
    FrozenReceipt.objects.filter(job=job, number=None).update(number=number, merged_at=timezone.now())


def recorded_files(team: Team, changes: Changes) -> list[RecordedFile]:
    """The changed files, with as many of their diffs as there is room for."""
    files, room = [], ROOM_FOR_DIFFS
    with closing(with_diffs(team, changes, changes.files)) as shown:
        for one in shown:
            files.append(one if len(one.diff) <= room else replace(one, diff="", too_large=True))
            room -= len(files[-1].diff)
    return [
        RecordedFile.model_validate(
            vars(one) | {"diff": None if one.too_large else one.diff, "tasks": [label.record for label in one.tasks]}
        )
        for one in with_origins(team, changes, files)
    ]
