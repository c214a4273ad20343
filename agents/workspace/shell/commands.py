"""Runs one command, in a process group that never outlives the function that started it."""

import errno
import math
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from agents.core.abort import Abort, Aborted, CutShort
from agents.core.errors import InvalidArgument, Unavailable
from agents.core.tools.workspace import Bash
from agents.core.waits import waiting
from agents.workspace.folder import Folder
from agents.workspace.shell import pipelines, sandbox, scratch
from agents.workspace.shell.descriptors import in_a_file
from agents.workspace.shell.disk_guard import DiskGuard
from agents.workspace.shell.environment import environment
from agents.workspace.shell.network import Network
from agents.workspace.shell.output import CommandOutput, KeptFile
from agents.workspace.shell.unconfined import is_out_of_reach

POLL_SECONDS = 0.05
DRAIN_SECONDS = 2.0

# Standard input is a pipe that only we hold open. However we die it closes, and the watchdog ends its group.
_WATCHDOG = """
exec 3<&0 </dev/null
(trap '' HUP INT TERM; { read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &)
exec "$@" 3<&-
"""


@dataclass(frozen=True)
class CommandResult:
    """How a command ended. One that timed out has no exit code. `out_of_room` says what it filled, if anything."""

    output: str
    exit_code: int | None
    timed_out: bool
    out_of_room: str = ""
    pipeline_exit_code: int | None = None  # Of a pipeline's first program, if that failed.

    def report(self, *advice: str) -> str:
        ending = "Timed out and was ended. Give a longer timeout if it needs one, or run it in the background."
        ending = ending if self.timed_out else f"Exit code {self.exit_code}."
        ending += pipelines.in_words(self.pipeline_exit_code)
        ending += f" The command ran out of room. {self.out_of_room}" if self.out_of_room else ""
        return f"{self.output.rstrip() or '[No output.]'}\n[{' '.join([ending, *advice])}]"


@dataclass(frozen=True)
class Setting:
    """What a command runs with. In the sandbox, one that does not ask for the network gets `network`, if any."""

    sandboxed: bool
    variables: Mapping[str, str]
    view: sandbox.View = field(default_factory=sandbox.View)
    network: Network | None = None

    def kept_file(self, folder: Folder) -> KeptFile:
        return KeptFile(folder.tmp, sandbox.TMP if self.sandboxed else folder.tmp)


class Output(Protocol):
    def add(self, chunk: bytes) -> None: ...

    def finish(self) -> None: ...

    def text(self) -> str: ...


@dataclass(frozen=True)
class Launch:
    """`release` lets go of the command's folders once it is dead, so that the guard can clear them."""

    words: list[str]
    cwd: Path
    variables: Mapping[str, str]
    descriptors: tuple[int, ...] = ()
    watch: pipelines.Watch = field(default_factory=lambda: pipelines.Watch({}))
    release: Callable[[], None] = lambda: None


@waiting()
def run(
    folder: Folder,
    args: Bash,
    setting: Setting,
    *,
    abort: Abort,
    on_output: Callable[[str], None],
    keeps_output: bool = False,
) -> CommandResult:
    """Run a command to its end or its time limit, or raise Aborted. Either way its process group is dead by then.

    With `keeps_output`, output that is too long to give whole is also put in the folder's /tmp.
    """
    limits = iter([args.timeout])
    with _prepared(folder, args, setting, abort) as launch, closing(setting.kept_file(folder)) as file:
        output = CommandOutput(folder.secrets(), on_output, file if keeps_output else None)
        return see_through(folder, launch, abort, output, lambda: next(limits, None))


@waiting()
def run_in_background(
    folder: Folder, args: Bash, setting: Setting, *, abort: Abort, output: Output, on_start: Callable[[], None]
) -> CommandResult:
    """`run`, with no time limit. Bubblewrap dies with the thread that starts it, so this needs a thread of its own."""

    def endless() -> float:
        on_start()
        return math.inf

    with _prepared(folder, args, setting, abort) as launch:
        return see_through(folder, launch, abort, output, endless)


def keep_running(
    folder: Folder, args: Bash, *, variables: Mapping[str, str], abort: Abort, chore: Callable[[], float]
) -> CommandResult:
    """`run`, with no sandbox, no time limit and only these variables.

    `chore` is done meanwhile, and gives the seconds until it is next.
    """
    launch = Launch(shell_words(folder, args.command), folder.root, variables)
    return see_through(folder, launch, abort, CommandOutput(folder.secrets(), lambda _: None), chore)


@contextmanager
def _prepared(folder: Folder, args: Bash, setting: Setting, abort: Abort) -> Iterator[Launch]:
    if abort.is_set:
        raise Aborted
    if setting.sandboxed and not sandbox.available():
        raise Unavailable("The sandbox does not work on this machine. Install bubblewrap, or use another mode.")
    with ExitStack() as watched, ExitStack() as held:
        with refusing_faults():
            words = shell_words(folder, args.command)
            held.enter_context(scratch.held(folder.scratch))
            folder.tmp.mkdir(exist_ok=True)
            folder.tmp.chmod(0o700)
            variables = environment(folder, {"TMPDIR": str(folder.tmp), **setting.variables})
            watch = watched.enter_context(pipelines.watching(args.command, variables))
            launch = Launch(words, folder.root, watch.variables, watch.descriptors, watch, held.close)
            if setting.sandboxed:
                options = held.enter_context(sandbox.options(folder, args, setting.view, watch.variables, abort))
                shared = None if args.network else setting.network
                file = held.enter_context(in_a_file([*options, *(shared.options if shared else [])]))
                words = [*(shared.entry if shared else []), sandbox.program(), "--args", str(file), "--", *words]
                # Until the sandbox stands, nothing may depend on the command's variables or its folder.
                launch = Launch(words, Path("/"), {}, (file, *watch.descriptors), watch, held.close)
        yield launch


def see_through(
    folder: Folder, launch: Launch, abort: Abort, output: Output, more_time: Callable[[], float | None]
) -> CommandResult:
    """Starts the process, and follows it for as long as `more_time` gives seconds. Its group is then killed."""
    guard, exit_code = DiskGuard(folder), None
    with _start(launch) as process, _Reader(process, output) as reader:
        try:
            with abort.calling(lambda: _end_group(process)):
                while exit_code is None and (seconds := more_time()) is not None:
                    exit_code = _follow(process, reader, guard, time.monotonic() + seconds)
        finally:
            _end_group(process)
        reader.drain()
    out_of_room, printed = guard.settle(launch.release), output.text()
    if abort.is_set:
        raise CutShort(printed)
    return CommandResult(printed, exit_code, exit_code is None, out_of_room, launch.watch.first_failure(printed))


class _Reader(selectors.DefaultSelector):
    """Passes what a command prints on to its output."""

    def __init__(self, process: subprocess.Popen[bytes], output: Output) -> None:
        super().__init__()
        assert process.stdout
        self.register(process.stdout, selectors.EVENT_READ)
        self._output = output
        self.is_open = True

    def read(self, seconds: float = POLL_SECONDS) -> None:
        """Take what arrives within one poll."""
        for key, _ in self.select(seconds):
            chunk = os.read(key.fd, 65536)
            self.is_open = bool(chunk)
            self._output.add(chunk)

    def drain(self) -> None:
        """Take the rest. The wait is bounded, since a daemon that left the group may hold the pipe open."""
        deadline = time.monotonic() + DRAIN_SECONDS
        while self.is_open and time.monotonic() < deadline:
            self.read()
        self._output.finish()


def shell_words(folder: Folder, command: str) -> list[str]:
    if not folder.root.is_dir():
        raise Unavailable(f"The working folder {folder.root} is gone, so nothing was run.")
    path = os.pathsep.join(entry for entry in os.get_exec_path() if is_out_of_reach(entry, folder))
    # The gate reads a command as bash does, and another shell would split some of them differently.
    if not (bash := shutil.which("bash", path=path)):
        raise Unavailable("bash is not installed on the server, so no command can run.")
    return [bash, "-c", "--", command]


def _start(launch: Launch) -> subprocess.Popen[bytes]:
    with refusing_faults():
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", *launch.words],
            cwd=launch.cwd,
            env=launch.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=launch.descriptors,
        )


@contextmanager
def refusing_faults() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidArgument(f"The command or a team variable cannot be given to a shell: {error}.") from None
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise InvalidArgument("The command is too long for a shell. Write it to a file and run that.") from None
        raise Unavailable(f"The command could not start: {error}.") from None


@waiting()
def _follow(process: subprocess.Popen[bytes], reader: _Reader, guard: DiskGuard, deadline: float) -> int | None:
    """Read until the shell exits, and give its exit code as a shell would. None if time runs out first."""
    while (code := process.poll()) is None:
        if time.monotonic() >= deadline:
            return None
        if guard.must_end(process.pid):
            _end_group(process)
        seconds = min(POLL_SECONDS, guard.seconds_to_next_look())
        if reader.is_open:
            reader.read(seconds)
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
    return code if code >= 0 else 128 - code


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):  # The second is macOS's word for a group that has died.
        os.killpg(process.pid, signal.SIGKILL)
