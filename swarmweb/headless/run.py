"""Starts the team, follows it to its end, and leaves its work on its branch."""

import logging
import signal
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from time import monotonic, sleep

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone

from agents.actions import answers, controls, git_jobs, teams
from agents.core.errors import NotFound, Refusal
from agents.core.states import TeamStatus
from agents.core.teams import TeamSpec
from agents.core.text import headline
from agents.models import Member, Team, preferences
from agents.models.providers import chosen_provider
from agents.outbox import locked
from agents.queries.key import configured_endpoint
from agents.queries.people import Person
from agents.repository.jobs import run_jobs
from dashboard.render.text import spelled_out
from swarmweb.folder import DataFolder
from swarmweb.headless import terminal
from swarmweb.headless.endings import Ending, ending_of
from swarmweb.headless.hosting import Host, is_served
from swarmweb.shutdown import exit_now

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1
SUSPICIOUS_DELAY = timedelta(seconds=15)
# 2 is for a command that could not start.
EXIT_STATUSES = {"done": 0, "failed": 1, "over_budget": 3, "timed_out": 4, "check_failed": 5, "interrupted": 130}

_OPTIONS = {
    "goal": "GOAL",
    "workspace": "--workspace",
    "playbook": "--playbook",
    "budget_usd": "--budget",
    "check": "--check",
    "settings.backend": "--backend",
    "permissions.allow": "--allow",
}


@dataclass(frozen=True)
class Order:
    """What the command line asked for."""

    goal: str
    workspace: Path
    playbook: str | None
    budget: str
    allow: list[str]
    timeout: float | None
    wait: bool
    as_json: bool
    port: int
    check: str = ""
    backend: str = ""


class Run:
    def __init__(self, person: Person, order: Order, threads: int) -> None:
        self._person = person
        self._order = order
        self._host = Host(person, attended=order.wait, port=order.port, threads=threads)
        self._progress = terminal.Progress()
        self._signal: signal.Signals | None = None
        self._missed_workers = False

    def interrupt(self, number: int, _: object = None) -> None:
        """A signal's handler. A second one does not wait for the work to be committed."""
        if self._signal and number == signal.SIGINT:
            exit_now(EXIT_STATUSES["interrupted"])
        self._signal = signal.Signals(number)

    def carry_out(self) -> int:
        """Runs the team to its end, and gives the exit status."""
        _require_agents(self._order)
        self._host.prepare()
        team = _create_team(self._person, self._order)
        terminal.tell(f"Started {team.name}, with a budget of ${team.budget_usd:.2f}. Ctrl-C stops it.")
        try:
            ending = self._follow(team)
            self._wind_up(team, ending)
        except (NotFound, Team.DoesNotExist, Member.DoesNotExist):
            ending = Ending("failed", "The team was deleted.")
        terminal.print_result(terminal.result_of(team, ending), as_json=self._order.as_json)
        return EXIT_STATUSES[ending.result]

    def _follow(self, team: Team) -> Ending:
        timeout, began, news = self._order.timeout, monotonic(), True
        while not self._signal:
            try:
                self._host.attend_to(team)
                if (self._progress.catch_up(list(team.family())) or news) and (ending := self._take_stock(team)):
                    return ending
                # The last steps of a terminated or a deleted team log nothing.
                news = team.status == TeamStatus.TERMINATED or not team.family().exists()
                self._look_for_workers(team)
            except (OperationalError, InterfaceError) as error:
                logger.warning("Waiting for the database: %s", headline(str(error), 200))
                connection.close()
                news = True
                sleep(1)
            if timeout and monotonic() - began > timeout:
                return Ending("timed_out", f"It had not finished after {timeout:g} s.")
            sleep(POLL_SECONDS)
        return Ending("interrupted", f"It was stopped by {self._signal.name}.")

    def _take_stock(self, team: Team) -> Ending | None:
        if not self._order.wait:
            answers.refuse_what_waits(self._person, team)
        team.refresh_from_db()
        return ending_of(team, attended=self._order.wait)

    def _look_for_workers(self, team: Team) -> None:
        if settings.REDIS_URL and not self._missed_workers:
            overdue = team.members.filter(lease_token=0, due_at__lt=timezone.now() - SUSPICIOUS_DELAY)
            if overdue.exists():
                self._missed_workers = True
                terminal.tell("No worker has taken the team up. Is `swarmweb worker` running, with the same variables?")

    def _wind_up(self, team: Team, ending: Ending) -> None:
        """The worktrees go, since no server may be left to remove them later."""
        if ending.result != "done":
            controls.terminate(self._person, team)
        self._host.stop_agents()
        with locked(team) as fresh:
            git_jobs.retire(fresh.checkouts.all())
        run_jobs(team.pk, wait=True)
        self._host.send_last_notifications()
        self._progress.catch_up(list(team.family()))
        team.refresh_from_db()


def _require_agents(order: Order) -> None:
    """A server or a worker has a key of its own."""
    if not preferences().swarms_enabled:
        raise ImproperlyConfigured("The master switch is off, so no agent can run. It is under Settings > General.")
    if not (is_served() or configured_endpoint() or order.backend or preferences().team_defaults.backend):
        raise ImproperlyConfigured(chosen_provider().problem)


def _create_team(person: Person, order: Order) -> Team:
    if not order.goal.strip():
        raise ImproperlyConfigured("GOAL: say what the team is to do.")
    typed = str(order.workspace)
    spec = {
        "goal": order.goal,
        "check": order.check,
        "workspace": typed if typed.startswith("~") else str(order.workspace.absolute()),
        "playbook": order.playbook,
        "budget_usd": order.budget.strip().removeprefix("$"),
        "permissions": {"allow": order.allow},
        "settings": ({} if order.wait else {"human_input_mode": "NEVER"})
        | ({"backend": order.backend} if order.backend else {}),
    }
    try:
        with DataFolder(settings.DATA_DIR).lock("naming"):  # Two runs with one goal would pick one name.
            return teams.create_team(person, TeamSpec.parse({"name": teams.suggest_name(order.goal), **spec}))
    except Refusal as refusal:
        option = _OPTIONS.get(refusal.field)
        message = f"{option}: {refusal.problem_in_words}" if option else refusal.message
        raise ImproperlyConfigured(spelled_out(headline(message, 1000))) from refusal
