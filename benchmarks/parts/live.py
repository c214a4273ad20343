"""From an event to its arrival in each open tab, while a large team is at work."""

import random
import threading
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from agents.core.events import EventType
from benchmarks import tabs
from benchmarks.model import Job, Model, read_a_file
from benchmarks.plan import Plan
from benchmarks.processes import require
from benchmarks.report import Section, Target, amount, percentile
from benchmarks.server import Server, serving
from tests.harness.scripted import Answer, Prompt

CALL_SECONDS = 2
MOST_MS, MOST_MS_FOR_OWN_VIEWS = 50, 250


@dataclass(frozen=True)
class Readings:
    """`delays` has the milliseconds for each event in each tab."""

    delays: list[float]
    steps_per_second: float
    cpu_percent: float
    kilobytes_per_second: float


def run(plan: Plan) -> list[Section]:
    members, most_tabs = plan.size((50, 20), quick=(4, 3))
    views = {
        "1": [""],
        str(most_tabs): [""] * most_tabs,
        f"{most_tabs}, each with another transcript open": [f"member=member-{n + 1}" for n in range(most_tabs)],
    }
    with Model() as model, serving(plan.data(), model) as server:
        cookie = server.sign_in()
        results = {name: _measure(plan, server, model, cookie, members, queries) for name, queries in views.items()}
    rows = [["Open tabs", "Median", "95th percentile", "Steps a second", "Server's CPU", "Sent to each tab"]]
    for name, one in results.items():
        delays = (amount(ms, "ms") for ms in (median(one.delays), percentile(one.delays, 95)))
        load = amount(one.steps_per_second), amount(one.cpu_percent, "%"), amount(one.kilobytes_per_second, "kB/s")
        rows.append([name, *delays, *load])
    _, alike, differing = (percentile(one.delays, 95) for one in results.values())
    targets = [
        Target(f"95th percentile, with {most_tabs} tabs", alike, MOST_MS, "ms"),
        Target(f"95th percentile, with {most_tabs} different views", differing, MOST_MS_FOR_OWN_VIEWS, "ms"),
    ]
    return [Section(f"Event to browser, with {members} active members", rows, targets)]


def _unhurried(prompt: Prompt) -> Answer:
    """The first call is cut short at random, so that the members do not move in step."""
    return read_a_file(prompt, CALL_SECONDS * (1 if prompt.step else random.random()))


def _measure(plan: Plan, server: Server, model: Model, cookie: str, members: int, queries: list[str]) -> Readings:
    job = model.expect(Job(plan.rounds + 1, members, _unhurried, gate=threading.Event()))
    server.start_team(job, plan.workspace)
    model.wait_for(job, server.program, step=0)
    with tabs.opened(server.link, cookie, f"/teams/{job.name}", queries) as open_tabs:
        characters, cpu, began = open_tabs[0].characters, server.program.cpu_seconds(), job.open_gate()
        seconds = model.wait_for(job, server.program) - began
        characters, cpu = open_tabs[0].characters - characters, server.program.cpu_seconds() - cpu
        server.finish(job, model)
        events = _while_all_were_active(server, job)
        delays = [(tab.wait_for(seq) - at) * 1000 for tab in open_tabs for seq, at in events.items()]
    require(min(delays) > 0, "A tab drew an event before it happened.")
    return Readings(delays, job.steps * members / seconds, cpu / seconds * 100, characters / seconds / 1000)


def _while_all_were_active(server: Server, job: Job) -> dict[int, float]:
    """The times of the tool calls, each of which the flow draws, by their events' numbers."""
    first_to_end = min(job.asked[member, job.steps] for member in job.members)
    events = server.get(f"/teams/{job.name}/events", type=EventType.TOOL_CALLED)["items"]
    times = {event["seq"]: datetime.fromisoformat(event["at"]).timestamp() for event in events}
    return {seq: at for seq, at in times.items() if at < first_to_end}
