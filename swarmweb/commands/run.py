"""The command that runs one team in a terminal."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from swarmweb import startup
from swarmweb.commands.options import THREADS, DataDir
from swarmweb.shutdown import STOP_SIGNALS, exit_now, exit_on_signals

COULD_NOT_START, INTERRUPTED = 2, 130

app = typer.Typer()


def _above_zero(seconds: float | None) -> float | None:
    if seconds is not None and not seconds > 0:
        raise typer.BadParameter("Give a number of seconds above zero.")
    return seconds


Goal = Annotated[str, typer.Argument(metavar="GOAL", help="What the team is to do.")]
Workspace = Annotated[Path, typer.Option(metavar="DIR", help="The project's folder.")]
Playbook = Annotated[str | None, typer.Option(metavar="SLUG", help="Run its stages, with the goal as their task.")]
Budget = Annotated[str, typer.Option(metavar="USD", help="Only a backend's agent can pass it.")]
Allow = Annotated[
    list[str] | None, typer.Option(metavar="RULE", help="Allow such calls, as in 'Bash(pytest *)'. Repeat it for more.")
]
Check = Annotated[str, typer.Option(metavar="COMMAND", help="Verify the work with it, as in 'make test'.")]
Backend = Annotated[str, typer.Option(metavar="NAME", help="Run the members on this registered backend.")]
Timeout = Annotated[float | None, typer.Option(metavar="S", callback=_above_zero, help="Stop after so many seconds.")]
Wait = Annotated[bool, typer.Option("--wait", help="Let a person answer in a browser, in place of refusing.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="For the pages, with --wait and no server. 0 is any.")]


@app.command()
@startup.plain_errors(COULD_NOT_START)
def run(
    goal: Goal,
    workspace: Workspace = Path(),
    playbook: Playbook = None,
    budget: Budget = "10",
    allow: Allow = None,
    check: Check = "",
    backend: Backend = "",
    timeout: Timeout = None,
    wait: Wait = False,
    as_json: AsJson = False,
    port: Port = 0,
    data_dir: DataDir = None,
) -> None:
    """Run a team to its end, and print its summary, branch and cost.

    Exit status: 0 done, 1 failed, 2 could not start, 3 over budget, 4 timed out, 5 check failed, 130 interrupted.
    """
    exit_on_signals(INTERRUPTED)
    startup.load_django()
    from agents.queries.people import Person
    from swarmweb import database
    from swarmweb.headless.run import Order, Run

    order = Order(goal, workspace, playbook, budget, allow or [], timeout, wait, as_json, port, check, backend)
    headless = Run(Person(database.prepare()), order, THREADS)
    for number in (*STOP_SIGNALS, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, headless.interrupt)
    exit_now(headless.carry_out())
