"""What a join has to report."""

from collections.abc import Iterable

from agents.core.states import Progress
from agents.models import Join, Run, Team, ToolCall
from agents.models.base import State

_STATUS: dict[str, str] = {Progress.DONE: "completed", Progress.FAILED: "failed"}


def run_result(run: Run) -> State:
    result = {"name": str(run), "status": _STATUS.get(run.status, "running"), "summary": run.summary}
    return result | {"error": run.error} if run.error else result


def join_results(joins: Iterable[Join]) -> State:
    report: State = {"results": []}
    for join in joins:
        report["results"] += [run_result(run) for run in join.runs.all()]
        if join.task_numbers:
            tasks = join.team.tasks.filter(number__gte=join.task_numbers[0])
            report["tasks"] = [{"id": task.number, "status": task.status, "result": task.result} for task in tasks]
    if any(result["status"] == "running" for result in report["results"]):
        report["note"] = "Some are still running. Deal with your mail, then call swarm_wait to join them again."
    return report


def call_result(call: ToolCall) -> State:
    report = join_results(call.joins.all())
    return report | report.pop("results")[0] if call.tool == "spawn_agent_inline" else report


def stage_results(team: Team, playbook: str, *, playbook_run_id: int | None = None) -> State:
    """The latest results of each stage of a playbook that has ended, by the stage's name."""
    ended = team.joins.filter(playbook=playbook, status__in=(Progress.DONE, Progress.FAILED))
    if playbook_run_id:
        ended = ended.filter(playbook_run=playbook_run_id)
    return {join.stage: join_results([join])["results"] for join in ended}


def results_in_words(join: Join) -> str:
    return "\n\n".join(f"**{run}**: {run.error or run.summary}" for run in join.runs.all())
