"""How quickly teams react on the embedded server: `python -m benchmarks.teams`. The model is scripted."""

import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urljoin

import httpx2

from agents.llm.scripted import Answer, Prompt, ScriptedServer, call, say, use
from benchmarks.server import new_token, running

ROUNDS = 5
CHILDREN, CHILD_SECONDS = 4, 2
TEAMS_AT_THE_KILL = 6
STEPS = 100


@dataclass
class Model:
    """What it answers depends on the start of the team's name. `asked` has the times of each lead's requests."""

    asked: dict[str, list[float]] = field(default_factory=dict)

    def __call__(self, prompt: Prompt) -> Answer:
        if prompt.member != "lead":
            return say("Done.", delay=CHILD_SECONDS)
        self.asked.setdefault(prompt.team, []).append(time.monotonic())
        if prompt.team.startswith("endless"):
            return say("This reply never ends.", hold=threading.Event())
        if prompt.team.startswith("steps") and prompt.step < STEPS:
            return use(call("read_file", path="README", limit=prompt.step + 1))
        if prompt.team.startswith("fan") and not prompt.step:
            return use(call("spawn_parallel_tasks", tasks=[{"message": "Go."}] * CHILDREN))
        return say("Done.")


@dataclass
class Bench:
    model: Model
    server: ScriptedServer
    workspace: Path
    token: str
    link: str = ""

    def post(self, path: str, body: Any = None) -> None:
        headers = {"Authorization": f"Bearer {self.token}"}
        address = urljoin(self.link, f"/api/v1{path}")
        httpx2.post(address, json=body, headers=headers, timeout=60, trust_env=False).raise_for_status()

    def run_team(self, name: str, requests: int) -> list[float]:
        """Start a team, and give the times of that many of its lead's requests."""
        self.post("/teams", {"name": name, "workspace": str(self.workspace), "goal": "Go.", "budget_usd": 1000})
        until(lambda: len(self.model.asked.get(name, ())) >= requests)
        return self.model.asked[name]

    def fan_out(self, number: int) -> float:
        before, after = self.run_team(f"fan-{number}", 2)
        return after - before

    def step(self, number: int) -> float:
        times = self.run_team(f"steps-{number}", STEPS + 1)
        return (times[-1] - times[0]) / STEPS

    def interrupt(self, number: int) -> float:
        self.run_team(name := f"endless-interrupted-{number}", 1)
        hung_up, started = self.server.hang_ups, time.monotonic()
        self.post(f"/teams/{name}/members/lead/interrupt")
        until(lambda: self.server.hang_ups > hung_up)
        return time.monotonic() - started

    def recovery(self, data: Path, variables: dict[str, str]) -> float:
        self.model.asked.clear()
        with running(data, **variables):
            up = time.monotonic()
            until(lambda: sum(name.startswith("endless") for name in list(self.model.asked)) == TEAMS_AT_THE_KILL)
            return time.monotonic() - up


def until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.005)


def report(name: str, measure: Callable[[int], float]) -> None:
    times = [measure(number) * 1000 for number in range(ROUNDS)]
    print(f"| {name} | {statistics.median(times):,.0f} ms | {max(times):,.0f} ms |", flush=True)


def run(folder: Path) -> None:
    data, workspace, model = folder / "data", folder / "workspace", Model()
    workspace.mkdir()
    (workspace / "README").write_text("A line.\n")
    with ScriptedServer(model, record=False) as server:
        variables = {"ANTHROPIC_API_KEY": server.api_key, "ANTHROPIC_BASE_URL": server.url}
        bench = Bench(model, server, workspace, new_token(data))
        print("| What | Median | Slowest |\n|---|---|---|")
        with running(data, **variables) as bench.link:
            bench.run_team("warm-up", 1)
            report(f"{CHILDREN} parallel children of {CHILD_SECONDS} s each", bench.fan_out)
            report("One step that reads a file", bench.step)
            report("Interrupt, until the stream is closed", bench.interrupt)
            for number in range(TEAMS_AT_THE_KILL):
                bench.run_team(f"endless-{number}", 1)
        report(f"After `kill -9`, until {TEAMS_AT_THE_KILL} teams move", lambda _: bench.recovery(data, variables))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        run(Path(scratch))
