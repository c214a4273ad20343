"""Runs a check in a clean copy of its commit, which has its own packages, caches and /tmp, and is then deleted."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from agents.actions import checks
from agents.core.checks import CheckReason, CheckTrouble
from agents.core.states import APPROVE, QuestionStatus
from agents.core.text import clip
from agents.core.tools.workspace import Bash
from agents.leases.checks import CheckLease
from agents.models import Question
from agents.permissions.gate import Command
from agents.permissions.gate import Verdict as Ruled
from agents.queries import gate
from agents.queries.attempts import Attempt
from agents.queries.folders import data_dir, folder_in, sandboxed, team_checkout, view_of
from agents.repository.readying import SETUP_SECONDS
from agents.workspace.checks import copies, snapshots
from agents.workspace.checks.commands import what_was_not_found
from agents.workspace.disk import delete_folder
from agents.workspace.git.worktree import Worktree
from agents.workspace.installs.furnishing import Furnisher
from agents.workspace.installs.inventory import Inventory, checkout_inventory
from agents.workspace.shell import commands, scratch
from agents.workspace.shell.commands import CommandResult


@dataclass(frozen=True)
class Verdict:
    exit_code: int | None = None
    output: str = ""
    trouble: CheckTrouble | None = None
    cause: str = ""


class NeedsConsent(Exception):
    """Its arguments are the paragraphs of the card."""


class _Stopped(Exception):
    """The run has its verdict without its command."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


def run_in_a_copy(lease: CheckLease, original: Worktree) -> Verdict:
    place = _copies_dir() / f"{lease.run.pk}-{lease.token}"
    with _lock(place):
        copy = _Copy(lease, original, place)
        try:
            return copy.check()
        except _Stopped as stopped:
            return stopped.verdict
        finally:
            scratch.clear(copy.folder.scratch)
            _delete(place)


def clear_abandoned_copies() -> None:
    """Deletes those that killed workers left."""
    for lock in _copies_dir().glob("*.lock"):
        with suppress(Timeout), _lock(lock.with_suffix("")).acquire(blocking=False):
            _delete(lock.with_suffix(""))


def _copies_dir() -> Path:
    return data_dir() / "checks"


def _lock(place: Path) -> FileLock:
    return FileLock(place.with_suffix(".lock"))


def _delete(place: Path) -> None:
    delete_folder(place)
    place.with_suffix(".lock").unlink(missing_ok=True)


class _Copy:
    def __init__(self, lease: CheckLease, original: Worktree, place: Path) -> None:
        self._lease, self._run, self._root, self._place = lease, lease.run, lease.run.team, place
        self._original, self._copy = original, copies.planned_copy(original, place)
        shared = folder_in(self._root, team_checkout(self._root))
        self.folder = replace(
            shared,
            root=self._copy.folder,
            worktree=self._copy,
            user=f"{self._root.pk}/check-{place.name}",
            own_caches=place / "caches",
        )
        starts = self._root.check_runs.filter(reason=CheckReason.START, imported=False, command=self._run.command)
        self._is_persons_code = starts.filter(tree=self._run.tree).exists()

    def check(self) -> Verdict:
        if not sandboxed():
            self._require_leave_to_run_unconfined()
        with self._lease.fenced() as run:
            checks.start(run)
        settings = self._root.settings
        with self._lease.showing_output() as show:
            problems = self._prepare(show)
            ended = self._execute(self._run.command, settings.check_timeout, show, network=settings.allow_network)
        # The copy will be gone, and a member can open a relative path in its own folder.
        output = ended.output.replace(f"{self.folder.root}/", "")
        verdict = Verdict(ended.exit_code, "".join(f"[{problem}]\n" for problem in problems) + output)
        if ended.timed_out:
            cause = f"It was ended after {settings.check_timeout:,} seconds, which is the team's check_timeout."
            return replace(verdict, trouble=CheckTrouble.TIMED_OUT, cause=cause)
        if ended.out_of_room:
            return replace(verdict, trouble=CheckTrouble.UNAVAILABLE, cause=f"It ran out of room. {ended.out_of_room}")
        if line := what_was_not_found(ended.exit_code, output):
            return replace(verdict, trouble=CheckTrouble.NOT_FOUND, cause=f"It found nothing to run: {line}")
        return verdict

    def _prepare(self, show: Callable[[str], None]) -> list[str]:
        """Agents' code gets no network that nobody gave it.

        So packages are fetched by the setup of the person's own commit, which is then repeated offline on the files
        to check. Only if that fails is a person asked.
        """
        setup, commit = self._root.setup, self._run.commit
        is_direct = not setup or not sandboxed() or self._is_persons_code or self._is_allowed(setup, network=True)
        self._check_out(commit if is_direct else self._original.base)
        furnisher = Furnisher(self.folder, self._place / "copying", self._lease.abort)
        furnisher.furnish(self._inventory(), with_installs=not setup, secrets=self._root.settings.secret_files)
        ended = self._execute(setup, SETUP_SECONDS, show, network=True) if setup else None
        if ended and ended.exit_code == 0 and not is_direct:
            self._check_out(commit)
            ended = self._execute(setup, SETUP_SECONDS, show, network=False)
            if ended.exit_code != 0:
                self._ask(
                    "The check needs the setup command, which failed without the network on files that agents have "
                    "changed. With the network, it may run their code:",
                    clip(setup, 2_000),
                    f"It ended like this:\n{ended.output.strip()[-1_000:]}",
                )
        if ended and ended.exit_code != 0:
            cause = "The team's setup command failed in the check's copy."
            raise _Stopped(Verdict(ended.exit_code, ended.output, CheckTrouble.SETUP, cause))
        return furnisher.problems

    def _check_out(self, commit: str) -> None:
        source = self._original.persons_git() if self._root.branch else self._original.repository
        copies.check_out(self._copy, source, commit)

    def _inventory(self) -> Inventory:
        """It comes from the person's checkout, and never from a worktree, where agents install what they like."""
        if self._root.branch:
            return checkout_inventory(self._original.checkout, data_dir())
        git = snapshots.on_files(self._original, self._copy.record / "index")
        return checkout_inventory(self._original.checkout, data_dir(), git)

    def _execute(self, command: str, seconds: int, show: Callable[[str], None], *, network: bool) -> CommandResult:
        return commands.run(
            self.folder,
            Bash(command=command, timeout=seconds, network=network),
            commands.Setting(sandboxed(), self._root.settings.variables, view_of(self._root)),
            abort=self._lease.abort,
            on_output=show,
        )

    def _require_leave_to_run_unconfined(self) -> None:
        """The person's own commit holds no agent's code, so only a rule that denies the command stops that run."""
        wanted = [command for command in (self._root.setup, self._run.command) if command]
        for verdict in map(self._judged, wanted):
            if verdict.outcome == "deny":
                raise _Stopped(Verdict(trouble=CheckTrouble.REFUSED, cause=f"It was not run. {verdict.reason}"))
        if not (self._is_persons_code or all(map(self._is_allowed, wanted))):
            self._ask(
                "There is no sandbox on this machine, so the check would run agents' code with your rights:",
                clip("\n".join(wanted), 2_000),
                f"The files are those of the commit {self._run.commit[:7]}. "
                "A rule that allows the command would let it run without asking.",
            )

    def _judged(self, command: str, *, network: bool = False) -> Ruled:
        resolve = folder_in(self._root, team_checkout(self._root)).resolve
        attempt = Attempt(Command(command, network), resolve, f"check {self._run.pk}")
        return gate.judge(self._root.lead, attempt, by_role=False)

    def _is_allowed(self, command: str, *, network: bool = False) -> bool:
        return self._answer() == APPROVE or self._judged(command, network=network).outcome == "allow"

    def _answer(self) -> str | None:
        card = Question.objects.filter(pk=self._run.card_id or 0, status=QuestionStatus.ANSWERED).first()
        return card.answer if card else None

    def _ask(self, *paragraphs: str) -> None:
        if self._answer() is None:
            raise NeedsConsent(*paragraphs)
        raise _Stopped(Verdict(trouble=CheckTrouble.REFUSED, cause="It was not run, since its card was rejected."))
