"""How the CPU time for one task of a swarm grows with the number of tasks that are pending."""

import threading
from functools import partial

from benchmarks.growth import compared, in_turns
from benchmarks.model import Job, Model
from benchmarks.plan import Plan
from benchmarks.processes import until
from benchmarks.report import Section
from benchmarks.server import Server, serving
from tests.harness.scripted import Answer, Prompt, call, say, use

WORKER = "member-1"
MOST_RATIO = 1.3
WARMING_TASKS = 2


def run(plan: Plan) -> list[Section]:
    pending, timed = plan.size((100, 20), quick=(2, 2))
    with Model() as model, serving(plan.data(), model) as server:
        readings = [partial(_cpu_for_a_task, plan, server, model, size, timed) for size in (pending, 10 * pending)]
        figures = {"CPU for a task": in_turns(readings, plan.rounds)}
    return [compared("One task of a swarm", [f"{pending:,} pending", f"{10 * pending:,} pending"], figures, MOST_RATIO)]


def _cpu_for_a_task(plan: Plan, server: Server, model: Model, pending: int, timed: int) -> float:
    """One worker completes a task at each step. The meter is read as its requests arrive, while the server waits."""
    meter: dict[int, float] = {}
    last = WARMING_TASKS + timed

    def script(prompt: Prompt) -> Answer:
        if prompt.member == "lead":
            tasks = [f"Mend part {number}." for number in range(min(pending + last, 1_000))]
            return use(call("spawn_swarm", workers=[{"name": WORKER}], task_list=tasks))
        meter[prompt.step] = server.program.cpu_seconds()
        if prompt.step == last:
            return say("", hold=threading.Event())
        return use(call("task_update", task_id=prompt.step + 1, status="completed", result="Mended.", end_turn=True))

    job = model.expect(Job(steps=last + 1, script=script))
    server.start_team(job, plan.workspace)
    until(lambda: last in meter)
    server.post(f"/teams/{job.name}/pause")
    return (meter[last] - meter[WARMING_TASKS]) / timed * 1000
