"""Fan-outs, swarms and playbooks, whether a lead or a person started them."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Prefetch

from agents.core.states import UNFINISHED, Progress, RunEnding, TaskStatus
from agents.models import Join, PlaybookRun, Run
from agents.queries.took import Took, join_took, runs_took
from dashboard.panels.page import Page, may_write
from dashboard.panels.panel import Context, panel

JOINS = 8
RUNS_OF_A_JOIN = 20

# The shape and the word for each kind of progress, and for each ending.
STATES: dict[str, tuple[str, str]] = {
    Progress.QUEUED: ("pending", "To come"),
    Progress.RUNNING: ("active", "Running"),
    RunEnding.DONE: ("completed", "Done"),
    RunEnding.PARTLY_FAILED: ("error", "Partly failed"),
    RunEnding.FAILED: ("error", "Failed"),
    RunEnding.REJECTED: ("cancelled", "Rejected"),
    RunEnding.STOPPED: ("stopped", "Stopped"),
}
NOT_RUN = ("cancelled", "Not run")


@dataclass(frozen=True)
class ShownJoin:
    """A swarm's progress counts its tasks, and any other's its members."""

    join: Join
    title: str
    state: tuple[str, str]
    finished: int
    total: int
    runs: list[tuple[Run, tuple[str, str], Took | None]]
    left_out: int
    took: Took | None


def running_count(page: Page) -> int:
    return page.team.joins.filter(status__in=UNFINISHED).exclude(runs__lasting=True).count()


@panel("runs", "tabs/runs/tab.html")
def runs(page: Page) -> Context:
    joins = page.team.joins.exclude(runs__lasting=True).select_related("parent").reverse()
    if before := page.number("before"):
        joins = joins.filter(pk__lt=before)
    found = list(joins.prefetch_related(Prefetch("runs", Run.objects.select_related("member")))[: JOINS + 1])
    statuses = dict(page.team.tasks.values_list("number", "status"))
    durations = runs_took(page.team, found[:JOINS])
    playbook_run = page.team.playbook_runs.last()
    return {
        "joins": [_shown(join, statuses, durations) for join in found[:JOINS]],
        "older": found[JOINS - 1].pk if len(found) > JOINS else None,
        "playbook_run": playbook_run,
        "playbook_state": playbook_run and STATES[playbook_run.ending or playbook_run.status],
        "stages": playbook_run and _stages(playbook_run),
        "may_stop": may_write(page),
        "may_start": may_write(page) and page.is_owner,
    }


def _shown(join: Join, task_statuses: dict[int, str], durations: dict[int, Took]) -> ShownJoin:
    """What is unfinished or failed comes first if there is no room for all."""
    all_runs = list(join.runs.all())
    if join.task_numbers:
        counts = Counter(task_statuses.get(number) for number in join.task_numbers)
        finished, total = counts[TaskStatus.COMPLETED] + counts[TaskStatus.CANCELLED], len(join.task_numbers)
    else:
        finished, total = sum(run.finished and _state_of_child(run) != NOT_RUN for run in all_runs), len(all_runs)
    kept = sorted(all_runs, key=lambda run: run.status == Progress.DONE)[:RUNS_OF_A_JOIN]
    listed = [(run, _state_of_child(run), durations.get(run.pk)) for run in all_runs if run in kept]
    left_out = len(all_runs) - len(kept)
    return ShownJoin(join, _title(join), _state(join), finished, total, listed, left_out, join_took(join, durations))


def _title(join: Join) -> str:
    if join.stage:
        return f"Stage {join.stage} of {join.playbook}"
    if join.task_numbers:
        return "Swarm"
    if len(join.runs.all()) == 1:
        return "One task"
    return "Parallel tasks" if join.concurrent else "Tasks, one after another"


def _state(join: Join) -> tuple[str, str]:
    return ("waiting", "Waiting at its gate") if join.status == Progress.QUEUED else STATES[join.ending or join.status]


def _state_of_child(run: Run) -> tuple[str, str]:
    was_dropped = not run.member_id and run.ending in (RunEnding.REJECTED, RunEnding.STOPPED)
    return NOT_RUN if was_dropped else STATES[run.ending or run.status]


def _stages(run: PlaybookRun) -> list[tuple[str, tuple[str, str]]]:
    begun = {join.stage: _state(join) for join in run.stages.all()}
    later = STATES[Progress.QUEUED] if run.status == Progress.RUNNING else NOT_RUN
    return [(stage.label or stage.name, begun.get(stage.name, later)) for stage in run.playbook.stages]
