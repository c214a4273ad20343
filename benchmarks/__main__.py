"""`python -m benchmarks [NAMES…]` prints Markdown, and its progress on standard error. See docs/performance.md."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Annotated

import typer

from benchmarks import machine, peer_environment
from benchmarks.entrants import Rival
from benchmarks.plan import Plan
from benchmarks.report import Section, progress, tally
from benchmarks.seeding import EMPTY


class Part(StrEnum):
    """Each is a module of `benchmarks.parts`, with a function `run` and, if it needs data, a `RECIPE`."""

    STEPS = auto()
    CONCURRENCY = auto()
    APPROVAL = auto()
    LIVE = auto()
    WAITING = auto()
    STARTUP = auto()
    WORKERS = auto()
    CHANGES = auto()
    TEAMS = auto()
    PAGES = auto()
    RECEIPT = auto()
    SEARCH = auto()
    REQUESTS = auto()
    MANY_TEAMS = auto()
    MANY_CALLS = auto()
    LONG_BOARD = auto()

    @property
    def module(self) -> ModuleType:
        return import_module(f"benchmarks.parts.{self}")


CONTESTS = {Part.STEPS, Part.CONCURRENCY, Part.APPROVAL}

Names = Annotated[list[Part] | None, typer.Argument(help="The parts to run; by default, all.")]
Rounds = Annotated[int | None, typer.Option(min=1, help="How often to measure: 5 times, or once with --quick.")]
Quick = Annotated[bool, typer.Option("--quick", help="Use small sizes, only to see that it all works.")]
Beside = Annotated[list[Rival] | None, typer.Option(help="Who else takes part; by default, all. It can be repeated.")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def benchmark(names: Names = None, rounds: Rounds = None, quick: Quick = False, beside: Beside = None) -> None:
    """Measure Swarmweb, beside a bare SDK loop, LangGraph and DBOS where they do the same work."""
    parts, rivals = names or list(Part), set(beside or Rival) - {Rival.NOBODY}
    with _timed("the whole run"), TemporaryDirectory(prefix="swarmweb-benchmark-") as scratch:
        plan = Plan(Path(scratch), rounds or (1 if quick else 5), quick, rivals)
        _introduce(plan, with_peers=bool(rivals and CONTESTS.intersection(parts)))
        with _timed("writing the data"):
            plan.write_seeds(getattr(part.module, "RECIPE", EMPTY) for part in parts)
        reports = {part: _run(part, plan) for part in parts}
        print(f"\n{tally([section for sections in reports.values() for section in sections])}", flush=True)
    if broken := [part for part, sections in reports.items() if not sections]:
        print(f"These parts gave no figure: {', '.join(broken)}.")
        raise typer.Exit(1)


def _introduce(plan: Plan, *, with_peers: bool) -> None:
    print(f"## Figures\n\n{machine.description()}", flush=True)
    if with_peers:
        print(f"Peers: {peer_environment.versions()}.")
    print(f"Rounds: {plan.rounds}. A figure is the median, with the lowest and the highest in brackets.", flush=True)
    if plan.quick:
        print("This is a quick run. The targets are meant for larger sizes, so its verdicts do not count.")


def _run(part: Part, plan: Plan) -> list[Section]:
    """A part that breaks gives nothing, and does not cost the others their figures."""
    try:
        with _timed(part):
            sections: list[Section] = part.module.run(plan)
    except Exception:
        traceback.print_exc()
        return []
    for section in sections:
        print(f"\n{section}", flush=True)
    return sections


@contextmanager
def _timed(name: str) -> Iterator[None]:
    progress(f"Began {name}")
    began = time.monotonic()
    yield
    progress(f"Finished {name} in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    app()
