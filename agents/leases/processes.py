"""Keeps this worker's background processes: runs each, stores its output, and ends it when its row says so.

A member with a live process takes all its steps in the worker that keeps it. So whatever its tools need is in here.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from weakref import WeakValueDictionary

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connections
from django.utils import timezone

from agents.actions import process_writes, processes
from agents.core.abort import Abort, Aborted
from agents.core.errors import InternalError, NotFound, Refusal
from agents.core.processes import ProcessEnding
from agents.core.text import storable
from agents.core.tools.workspace import Bash
from agents.core.waits import waiting
from agents.leases.lease import Lease, expiry, watcher
from agents.models import BackgroundProcess, Member, Team, ToolCall
from agents.outbox import after_commit, broadcast, fresh, locked, writing
from agents.queries.processes import live_processes
from agents.workspace.folder import Folder
from agents.workspace.shell import commands
from agents.workspace.shell.commands import CommandResult, Setting
from agents.workspace.shell.network import Network
from agents.workspace.shell.output import Printed, ProcessOutput
from agents.workspace.stamps import Stamps, stamps_in

logger = logging.getLogger(__name__)

WATCH_SECONDS = 0.2
LOOK_SECONDS = 1.0
# In a large folder looks are further apart, so that they take no more than this share of the time.
LOOKING_SHARE = 0.05
RETRY_SECONDS = 0.5

_keepers: dict[int, "Keeper"] = {}
_networks: WeakValueDictionary[int, Network] = WeakValueDictionary()
_changed = threading.Condition()


def start(lease: Lease, call: ToolCall, folder: Folder, command: Bash, setting: Setting) -> BackgroundProcess:
    """Returns once the process runs. If that fails or is called off, nothing is left running."""
    if setting.sandboxed and not command.network:
        network = _networks[call.member_id] = setting.network or Network()
        setting = replace(setting, network=network)
    with lease.fenced():
        process = processes.begin(fresh(call), call.arguments["command"], expiry())
    keeper = Keeper(process, folder)
    with _changed:
        _keepers[process.pk] = keeper
    threading.Thread(target=keeper.keep, args=[command, setting], name="process", daemon=True).start()
    with lease.abort.calling(keeper.abort.set), waiting():
        keeper.is_past_its_start.wait()
    if keeper.abort.is_set and (lease.abort.is_set or watcher.is_closed):
        raise Aborted
    if keeper.refusal:
        raise keeper.refusal
    return process


def network_of(member: Member) -> Network | None:
    """The network that the member's sandboxed processes run in, while there are any."""
    return _networks.get(member.pk)


def keeper_of(process: BackgroundProcess) -> "Keeper | None":
    return _keepers.get(process.pk)


def close(seconds: float) -> None:
    """Ends all of this worker's processes, and waits a while for that to be stored."""
    with _changed:
        for keeper in _keepers.values():
            keeper.end(ProcessEnding.SERVER_STOPPED)
        _changed.wait_for(lambda: not _keepers, seconds)


class Keeper:
    """One thread runs the process and reads its output. A second does all that may wait for the database."""

    def __init__(self, process: BackgroundProcess, folder: Folder) -> None:
        self._process, self._folder = process, folder
        self._row = live_processes().filter(pk=process.pk)
        self._ending = ProcessEnding.NEVER_STARTED
        self._stored: Printed | None = None
        self._stamps: tuple[Stamps, datetime] | None = None
        self._is_dead = threading.Event()
        self.abort = Abort()
        self.is_past_its_start, self.is_finished = threading.Event(), threading.Event()
        self.output: ProcessOutput | None = None
        self.refusal: Refusal | None = None

    def end(self, ending: ProcessEnding) -> None:
        self._ending = ending
        self.abort.set()

    def keep(self, command: Bash, setting: Setting) -> None:
        watch = threading.Thread(target=self._watch, name="process-lease", daemon=True)
        watch.start()
        try:
            ended = self._run(command, setting)
            self._is_dead.set()
            watch.join()
            self._finish(ended)
        finally:
            connections.close_all()
            with _changed:
                del _keepers[self._process.pk]
                _changed.notify_all()
            self.is_past_its_start.set()
            self.is_finished.set()

    def _run(self, command: Bash, setting: Setting) -> CommandResult | None:
        try:
            if watcher.is_closed:
                self.end(ProcessEnding.SERVER_STOPPED)
            with closing(setting.kept_file(self._folder)) as file:
                self.output = ProcessOutput(self._folder.secrets(), file, f"process-{self._process.number}.txt")
                self._look_at_files()
                return commands.run_in_background(
                    self._folder, command, setting, abort=self.abort, output=self.output, on_start=self._note_start
                )
        except Aborted:
            pass
        except Refusal as refusal:
            self.refusal = refusal
        except Exception as fault:
            logger.exception("The keeper of process %s failed.", self._process.pk)
            self.refusal = InternalError(f"It failed inside Swarmweb ({type(fault).__name__}).")
        return None

    def _note_start(self) -> None:
        if not self.abort.is_set:
            self._ending = ProcessEnding.SERVER_STOPPED  # Any other ending says so itself.
        self.is_past_its_start.set()

    def _watch(self) -> None:
        renewed = next_look = time.monotonic()
        while not self._dies_within_a_beat():
            try:
                if not self._row.filter(ending="").exists():
                    self.abort.set()
                elif self.is_past_its_start.is_set() and not self._folder.root.is_dir():
                    self.end(ProcessEnding.FOLDER_GONE)
                if time.monotonic() - renewed > settings.LEASE_SECONDS / 4:
                    with writing():
                        self._row.update(leased_until=expiry())
                    renewed = time.monotonic()
                if self.is_past_its_start.is_set() and not self.abort.is_set and next_look <= time.monotonic():
                    next_look = _paced(self._look)
            except Exception as error:
                logger.warning("A background process could not be looked after: %r", error)
        connections.close_all()

    @waiting()
    def _dies_within_a_beat(self) -> bool:
        return self._is_dead.wait(WATCH_SECONDS)

    def _look(self) -> None:
        assert self.output
        with suppress(NotFound, Team.DoesNotExist):  # Its team has been deleted.
            self.output.hide(self._folder.secrets())
            if (printed := self.output.so_far()) != self._stored:
                with locked(self._process) as process:
                    processes.note_output(process, printed)
                    after_commit(partial(broadcast.team_changed, process.root_team_id, routine=True))
                self._stored = printed
            self._look_at_files()

    def _look_at_files(self) -> None:
        began = timezone.now()
        try:
            now = stamps_in(self._folder)
        except (Refusal, OSError):  # If the folder cannot be listed, only the commits show what changed.
            return
        before, since = self._stamps or (now, began)
        changed = {
            storable(path): datetime.fromtimestamp(now[path][0] / 1e9, UTC) if path in now else None
            for path in sorted(path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
        }
        if not changed or process_writes.note(self._process, changed, since):
            self._stamps = now, began

    def _finish(self, ended: CommandResult | None) -> None:
        """Waits out an outage, since nobody else knows how the process ended."""
        while True:
            try:
                with suppress(NotFound, Team.DoesNotExist):
                    self._store_ending(ended)
                return
            except (DatabaseError, InterfaceError):
                if watcher.is_closed:
                    return
            connections.close_all()
            with waiting():
                time.sleep(RETRY_SECONDS)

    def _store_ending(self, ended: CommandResult | None) -> None:
        if self._stamps and self._folder.root.is_dir():
            self._look_at_files()
        with locked(self._process) as process:
            if self.output:
                processes.note_output(process, self.output.so_far())
            if ended is None:
                processes.finish(process, self._ending, self.refusal.message if self.refusal else "")
            else:
                ending = ProcessEnding.OUT_OF_ROOM if ended.out_of_room else ProcessEnding.EXITED
                codes = {"exit_code": ended.exit_code, "pipeline_exit_code": ended.pipeline_exit_code}
                processes.finish(process, ending, ended.out_of_room, **codes)


def _paced(look: Callable[[], None]) -> float:
    """Does it, and gives the time of the next."""
    began = time.monotonic()
    look()
    return began + max(LOOK_SECONDS, (time.monotonic() - began) / LOOKING_SHARE)
