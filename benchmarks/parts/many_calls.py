"""How a team's tabs and the overview grow with its calls, and for how long deleting it keeps other writers out."""

import sqlite3
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from agents.core.events import EventType
from benchmarks.growth import Reading, compared, in_turns, page_reading
from benchmarks.model import Job, Model
from benchmarks.parts.receipt import RECIPE
from benchmarks.plan import Plan
from benchmarks.processes import require, until
from benchmarks.report import Section, Target, amount
from benchmarks.server import Server, serving
from swarmweb.folder import DataFolder
from tests.harness.scripted import Answer, Prompt, call, say, use

__all__ = ["RECIPE", "run"]

TEAMS = ("few-calls", "many-calls")
MOST_RATIO, MOST_HOLD_MS = 1.5, 100
PROBE_SECONDS = 0.001

_prices = count(3)


def run(plan: Plan) -> list[Section]:
    calls, rounds = plan.size(RECIPE.full, quick=RECIPE.quick), plan.rounds * plan.size(3, quick=1)
    data, sizes = plan.data(RECIPE), [f"{calls // 10:,} calls", f"{calls:,} calls"]
    with Model() as model, serving(data, model) as server:
        server.sign_in()
        server.page("/teams/few-calls/cost")  # The first page of all loads the templates.
        timelines = [page_reading(server, f"/teams/{team}/timeline", "coder-1") for team in TEAMS]
        cold = [read() for read in timelines]
        figures = {
            "Changes after an edit": in_turns([_changes(server, model, team) for team in TEAMS], rounds),
            "Cost": in_turns([page_reading(server, f"/teams/{team}/cost", "coder-1") for team in TEAMS], rounds),
            "The timeline": in_turns(timelines, rounds),
        }
        overview = [page_reading(server, "/", "few-calls")]
        with_many = in_turns(overview, rounds)
        seconds, hold = _delete(server, DataFolder(data.folder).database, "many-calls")
        figures["The overview"] = in_turns(overview, rounds) + with_many
    tabs = compared("A long team's pages", sizes, figures, MOST_RATIO)
    first = ["The timeline, at its first view after a start", *(amount(ms, "ms") for ms in cold)]
    rows = [["In all", "Longest hold of the write lock"], [amount(seconds, "s"), amount(hold, "ms")]]
    return [
        Section(tabs.title, [*tabs.rows, first], tabs.targets),
        Section(f"Deleting a team of {calls:,} calls", rows, [Target("The longest hold", hold, MOST_HOLD_MS, "ms")]),
    ]


def _changes(server: Server, model: Model, team: str) -> Reading:
    """Before each reading, a member edits a file and ends its turn, and its work is committed."""
    job = model.expect(Job(steps=sys.maxsize, script=_edit_and_rest, name=team))
    server.client.patch(f"/teams/{team}/settings", json={"settings": {"mode": "accept-edits"}}).raise_for_status()

    def have_it_edited() -> None:
        commits = _commits(server, job)
        server.post(f"/teams/{team}/messages", {"to": "coder-1", "text": "Edit."})
        until(lambda: _commits(server, job) > commits and server.get(f"/teams/{team}")["done"])

    return page_reading(server, f"/teams/{team}/changes", "part_0.py", before=have_it_edited)


def _edit_and_rest(prompt: Prompt) -> Answer:
    if "Edit." not in prompt.news:
        return say("")
    return use(call("write_file", path="part_0.py", content=f"PRICE = {next(_prices)}\n"))


def _commits(server: Server, job: Job) -> int:
    return int(server.get(f"/teams/{job.name}/events", type=EventType.COMMITTED, limit=1)["count"])


def _delete(server: Server, database: Path, team: str) -> tuple[float, float]:
    """Gives the seconds that it took, and the most milliseconds for which another writer was kept out."""
    began = time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        deleting = thread.submit(server.client.delete, f"/teams/{team}", params={"confirm": team})
        hold = _longest_hold(database, deleting)
    require(deleting.result().is_success, f"The team was not deleted: {deleting.result().text}")
    return time.monotonic() - began, hold * 1000


def _longest_hold(database: Path, work: "Future[Any]") -> float:
    longest, last_free = 0.0, time.monotonic()
    with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as connection:
        while not work.done():
            time.sleep(PROBE_SECONDS)
            try:
                connection.execute("BEGIN IMMEDIATE").execute("ROLLBACK")
            except sqlite3.OperationalError:
                continue
            longest, last_free = max(longest, time.monotonic() - last_free), time.monotonic()
    return longest
