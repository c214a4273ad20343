"""Makes a member's folder ready for work: its worktree is checked out, given its copies, and set up.

Checking out is quick, and any caller may do it. The rest can take minutes, so only a member's runner does it, where a
person can watch it and end it. A lock for each worktree keeps that to one runner, and holds up no commit or merge.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from django.conf import settings
from django.utils import timezone
from filelock import FileLock, Timeout

from agents.actions import git_jobs, lifecycle, setups
from agents.actions.status import set_status, wait
from agents.core.abort import Abort, Aborted
from agents.core.errors import Refusal, Unavailable
from agents.core.states import MemberStatus, Progress, Wait
from agents.core.text import clip
from agents.core.tools.workspace import Bash
from agents.core.waits import waiting
from agents.models import Checkout, Member, Team
from agents.models.step_reads import checkout_of
from agents.outbox import fresh, locked, warn
from agents.queries.folders import disk_is_full, folder_in, git_lock_path, sandboxed, view_of, worktrees_dir
from agents.queries.members import is_paused
from agents.repository import relocating
from agents.repository.job_records import on_its_branch
from agents.repository.jobs import run_jobs
from agents.repository.member_jobs import commit_shared_work
from agents.repository.setup_inputs import changed_inputs
from agents.workspace.disk import delete_folder
from agents.workspace.folder import Folder
from agents.workspace.git import kept, worktrees
from agents.workspace.git.lock import git_lock
from agents.workspace.git.worktree import Worktree
from agents.workspace.installs.furnishing import Furnisher
from agents.workspace.installs.inventory import Inventory, checkout_inventory
from agents.workspace.shell import commands

SETUP_SECONDS = 1800
# A teammate's preparation is awaited this long on a thread, and after that by a stored time.
PATIENCE_SECONDS = 2
LOOK_AGAIN = timedelta(seconds=5)

COPYING = "Copying the checkout's installed packages."
BEING_CHECKED = "Work that goes into it is being checked."
SETTING_UP = "Running the setup command."


class Runner(Protocol):
    """What readying needs of a member's lease."""

    member: Member
    abort: Abort

    def fenced(self) -> AbstractContextManager[Member]: ...

    def showing_output(self) -> AbstractContextManager[Callable[[str], None]]: ...


def ready_folder(runner: Runner) -> Folder:
    """The member's folder, ready for work. Raises Aborted if the member has been left waiting, or has failed."""
    while True:
        checkout = _checked_out(runner.member)
        folder = _existing_folder(runner.member, checkout)
        if checkout and runner.member.team.root.check_command:
            _wait_for_merges(runner, checkout)
        if not checkout or checkout.furnished:
            return folder
        with _preparing(runner, checkout):
            _prepare(runner, checkout)


def _wait_for_merges(runner: Runner, checkout: Checkout) -> None:
    """A check can take minutes, so the member holds no thread meanwhile. The end of the merge wakes it."""
    if runner.member.capabilities.is_supervised:
        return
    with runner.fenced() as member:
        if is_awaited := git_jobs.awaits_merge(checkout):
            wait(member, Wait.FOLDER, detail=BEING_CHECKED, until=timezone.now() + LOOK_AGAIN)
        elif member.waiting_for == Wait.FOLDER and checkout.furnished:
            set_status(member, MemberStatus.ACTIVE)
    if is_awaited:
        raise Aborted


def checked_out_folder(member: Member) -> tuple[Folder, bool]:
    """The member's folder with its tracked files, and whether it has all the rest too."""
    checkout = _checked_out(member)
    awaits_merge = checkout and member.team.root.check_command and git_jobs.awaits_merge(checkout)
    return _existing_folder(member, checkout), not checkout or (checkout.furnished and not awaits_merge)


def external_folder(member: Member) -> tuple[Folder, bool]:
    """As `checked_out_folder`, for an external member's request. Any slow part is left to its runner."""
    checkout = _checked_out(member)
    folder = _existing_folder(member, checkout)
    if not checkout or checkout.furnished:
        return folder, True
    inventory = _inventory(checkout)
    with locked(member) as member:
        checkout = fresh(checkout)
        secrets = checkout.given_secrets or checkout.team.settings.secret_files
        if not (inventory.installs or inventory.files or inventory.fault or secrets or checkout.team.setup):
            _hand_over(checkout)
        elif member.brings_its_process:  # A backend's runner is busy with its process.
            setups.hand_to_runner(member, checkout)
    return folder, checkout.furnished


def awaits_preparation(member: Member) -> bool:
    """Whether the member's worktree is checked out, but not yet ready."""
    checkout = checkout_of(member)
    return bool(checkout and checkout.ready and not checkout.furnished and not is_paused(member.team))


def planned_path(checkout: Checkout) -> Path:
    return checkout.worktree.path if checkout.worktree else worktrees_dir() / f"{checkout.team.name}--{checkout.pk}"


def clear_abandoned_copies() -> None:
    """Delete the half-made copies that killed workers left."""
    for scratch in _scratch_dir().glob("*"):
        with suppress(Timeout), _lock(scratch.name).acquire(blocking=False):
            delete_folder(scratch)


def _existing_folder(member: Member, checkout: Checkout | None) -> Folder:
    folder = folder_in(member.team, checkout, member)
    if not folder.root.is_dir():
        raise Unavailable(f"The folder {folder.root} is gone. Put it back, then retry.")
    return folder


def _checked_out(member: Member) -> Checkout | None:
    """The member's worktree, with every earlier commit and merge done."""
    checkout = checkout_of(member)
    if checkout and checkout.inherited:
        relocating.claim(checkout)
        checkout.refresh_from_db()
    if checkout and git_jobs.next_job(member.team):
        run_jobs(checkout.team_id, wait=True)
        if disk_is_full():
            raise Aborted
        checkout.refresh_from_db()
    return _check_out(checkout) if checkout and not _is_there(checkout) else checkout


def _is_there(checkout: Checkout) -> bool:
    worktree = checkout.worktree
    return bool(checkout.ready and worktree and worktree.is_recorded and worktree.folder.is_dir())


def _check_out(checkout: Checkout) -> Checkout:
    with git_lock(git_lock_path(checkout.team_id)):
        checkout.refresh_from_db()
        if _is_there(checkout):
            return checkout
        if not (checkout.ready and checkout.worktree and checkout.worktree.folder.is_dir()):
            checkout = _mark_bare(checkout)
        worktree = on_its_branch(checkout) if checkout.worktree else _cut(checkout)
        worktrees.restore(worktree)
        with locked(checkout) as checkout:
            checkout.change(worktree=worktree, ready=True)
    return checkout


def _mark_bare(checkout: Checkout) -> Checkout:
    """This comes before the folder is made, so that after a crash a bare one is not taken for a ready one."""
    worktree = checkout.worktree
    with locked(checkout) as checkout:
        checkout.change(ready=False, furnished=False, setup=Progress.QUEUED)
        if not (worktree and worktree.path.is_dir()):
            # Kept files come back with the folder, and they are agents' work.
            checkout.change(handed_over_at=timezone.now() if worktree and kept.has_files(worktree) else None)
    return checkout


def _cut(checkout: Checkout) -> Worktree:
    """A member's worktree, from the team's branch with all that is in the shared folder."""
    workspace, path, shared = Path(checkout.team.workspace), planned_path(checkout), commit_shared_work(checkout)
    return worktrees.create(workspace, path, checkout.wanted_branch, base=shared.tip())


def _scratch_dir() -> Path:
    return worktrees_dir().with_name("copying")


def _lock(checkout_id: int | str) -> FileLock:
    return FileLock(Path(settings.DATA_DIR) / "locks" / f"setup-{checkout_id}")


@contextmanager
def _preparing(runner: Runner, checkout: Checkout) -> Iterator[None]:
    """Holds the worktree's lock. A refusal fails the member, since no call of its own could mend it."""
    lock = _lock(checkout.pk)
    try:
        with waiting():
            lock.acquire(timeout=0 if runner.member.waiting_for == Wait.FOLDER else PATIENCE_SECONDS)
    except Timeout:
        with runner.fenced() as member:
            if member.capabilities.is_supervised:
                member.change(due_at=timezone.now() + LOOK_AGAIN)
            else:
                wait(member, Wait.FOLDER, until=timezone.now() + LOOK_AGAIN)
        raise Aborted from None
    try:
        yield
    except Refusal as refusal:
        if not disk_is_full():
            with runner.fenced() as member:
                lifecycle.fail(member, refusal.message)
        raise Aborted from None
    finally:
        try:
            with locked(runner.member) as member:
                setups.end_preparing(member, fresh(checkout))
        finally:
            lock.release()


def _prepare(runner: Runner, checkout: Checkout) -> None:
    """Leaves the worktree unfurnished if the team's settings changed meanwhile, so that it is prepared once more."""
    with runner.fenced() as member:
        checkout = fresh(checkout)
        if checkout.furnished or not checkout.ready:
            return
        team = checkout.team
        command, secrets = team.setup, team.settings.secret_files
        # Recorded first, so that one that is copied just before a crash can still be taken back.
        checkout.change(given_secrets=sorted({*checkout.given_secrets, *secrets}))
        setups.begin_preparing(member, checkout, "")
    _furnish(runner, team, checkout)
    if command and checkout.setup != Progress.DONE and _may_set_up(runner, checkout, command):
        _set_up(runner, team, checkout)
    with runner.fenced():
        checkout = fresh(checkout)
        checkout.change(given_secrets=secrets)
        if checkout.team.setup == command:
            checkout.change(setup=Progress.DONE)
            if checkout.team.settings.secret_files == secrets:
                _hand_over(checkout)


def _hand_over(checkout: Checkout) -> None:
    checkout.change(furnished=True, setup=Progress.DONE, handed_over_at=checkout.handed_over_at or timezone.now())


def _inventory(checkout: Checkout) -> Inventory:
    folder = folder_in(checkout.team, checkout)
    assert folder.worktree
    top = folder.worktree.checkout
    return checkout_inventory(top, folder.data_dir) if top.is_dir() else Inventory()


def _furnish(runner: Runner, team: Team, checkout: Checkout) -> None:
    """A setup command makes its own installs, and may not expect to find any."""
    inventory, secrets = _inventory(checkout), team.settings.secret_files
    if inventory.installs and not team.setup:
        with runner.fenced() as member:
            setups.begin_preparing(member, fresh(checkout), COPYING)
    furnisher = Furnisher(folder_in(team, checkout), _scratch_dir() / str(checkout.pk), runner.abort)
    furnisher.take_back(set(checkout.given_secrets) - set(secrets))
    furnisher.furnish(inventory, with_installs=not team.setup, secrets=secrets)
    if furnisher.problems:
        with runner.fenced() as member:
            warn(member.team, clip(" ".join(furnisher.problems), 2_000), lane=member.name)


def _may_set_up(runner: Runner, checkout: Checkout, command: str) -> bool:
    inputs = changed_inputs(checkout, command)
    if inputs is None:
        return True
    with runner.fenced() as member:
        allowed = setups.consent(member, inputs.state, inputs.changed)
    if allowed is None:
        raise Aborted
    return allowed


def _set_up(runner: Runner, team: Team, checkout: Checkout) -> None:
    with runner.fenced() as member:
        fresh(checkout).change(setup=Progress.RUNNING)
        setups.begin_preparing(member, fresh(checkout), SETTING_UP)
    folder, view = folder_in(team, checkout), view_of(team)
    try:
        with runner.showing_output() as show:
            outcome = commands.run(
                folder,
                Bash(command=team.setup, timeout=SETUP_SECONDS, network=True),
                commands.Setting(sandboxed(), team.settings.variables, view),
                abort=runner.abort,
                on_output=show,
            )
        if outcome.exit_code != 0:
            ending = f"ran for {SETUP_SECONDS // 60} minutes, and was ended" if outcome.timed_out else "failed"
            report = outcome.output if outcome.timed_out else outcome.report()
            raise Unavailable(
                f"The team's setup command {ending}. An owner can correct it in Team settings.\n{clip(report, 2_000)}"
            )
    except Refusal:
        with runner.fenced():
            fresh(checkout).change(setup=Progress.FAILED)
        raise
