"""Runs another program's agent as a whole, with two pipes in the place of its input and output.

The agent itself gets only its backend's variables, and nothing in the working folder decides what it loads. Its
commands get the project's programs and the team's variables from a script that bash reads first.
"""

import math
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from agents.core.abort import Abort
from agents.core.errors import Forbidden
from agents.core.secrets import Secrets
from agents.core.tools.workspace import Bash
from agents.workspace.disk import delete_folder
from agents.workspace.files import write_bytes
from agents.workspace.folder import Folder
from agents.workspace.shell import commands, sandbox, scratch, strays, toolchains, unconfined
from agents.workspace.shell.descriptors import in_a_file
from agents.workspace.shell.environment import environment
from agents.workspace.shell.output import CommandOutput
from agents.workspace.shell.sandbox import Access, Mounts, StandIn

_ANY_USER = ("--unshare-user", "--uid", "1000", "--gid", "1000")


@dataclass(frozen=True)
class AgentFolders:
    """One member's agent's folders. It can write in `home` and `state`, and only read what it is `given`."""

    top: Path

    @classmethod
    def of(cls, folder: Folder) -> "AgentFolders":
        return cls(folder.scratch.with_name(scratch.AGENT + folder.scratch.name))

    @property
    def home(self) -> Path:
        return self.top / "home"

    @property
    def state(self) -> Path:
        return self.top / "state"

    @property
    def given(self) -> Path:
        return self.top / "given"


@dataclass(frozen=True, kw_only=True)
class Program:
    """How to start an agent. Files are named from their folder.

    `masks` are the project's files from which the agent would load code. The sandbox shows that text in the place of
    each, or an empty folder. Where it cannot, the agent is not started.
    """

    command: str
    variables: Mapping[str, str] = field(default_factory=dict)
    given_files: Mapping[str, str] = field(default_factory=dict)
    state_files: Mapping[str, str] = field(default_factory=dict)  # They are written again at each start.
    readable: Sequence[Path] = ()  # More that the sandbox shows, such as the agent's own configuration.
    programs: Sequence[Path] = ()  # What it may have to start, beyond what its command names.
    masks: Mapping[Path, str] = field(default_factory=dict)
    nests_a_sandbox: bool = False  # It starts bubblewrap itself, which root cannot do without its capabilities.


def own_variables(folder: Folder, program: Program) -> dict[str, str]:
    return unconfined.with_script_folders(unconfined.variables_for(folder, {}, program.variables), program.command)


@contextmanager
def prepared(
    folder: Folder, program: Program, setting: commands.Setting, pipes: tuple[int, int], abort: Abort
) -> Iterator[commands.Launch]:
    """Lays out the agent's folders and its sandbox. It will read the first of `pipes`, and write to the second."""
    folders, (reading, writing) = AgentFolders.of(folder), pipes
    _require_maskable(program, sandboxed=setting.sandboxed)
    with ExitStack() as held:
        with commands.refusing_faults():
            held.enter_context(scratch.held(folder.scratch))
            folder.tmp.mkdir(mode=0o700, exist_ok=True)
            variables = own_variables(folder, program) | {"TMPDIR": str(folder.tmp)}
            _lay_out(folders, program, _script_for_commands(folder, program, setting, variables))
            opening = f"exec <&{reading} >&{writing} {reading}<&- {writing}>&-"
            script = shlex.quote(str(folders.given / "commands.sh"))
            words = commands.shell_words(folder, f"{opening}\nexport BASH_ENV={script}\n{program.command}")
            variables["SHELL"] = words[0]
            if setting.sandboxed:
                view, args = (
                    _view(folder, program, setting.view, variables),
                    Bash(command=program.command, network=True),
                )
                options = held.enter_context(sandbox.options(folder, args, view, variables, abort))
                user = _ANY_USER if program.nests_a_sandbox and os.getuid() == 0 else ()
                file = held.enter_context(in_a_file([*options, *user]))
                words = [sandbox.program(), "--args", str(file), "--", *words]
                launch = commands.Launch(words, Path("/"), {}, (file, *pipes), release=held.close)
            else:
                variables |= held.enter_context(strays.marked())
                launch = commands.Launch(words, folder.root, variables, pipes, release=held.close)
        yield launch


def run(
    folder: Folder, launch: commands.Launch, secrets: Secrets, abort: Abort, on_start: Callable[[], None]
) -> commands.CommandResult:
    """Runs it until it exits or `abort` is set. The result's output is its standard error."""

    def endless() -> float:
        on_start()
        return math.inf

    return commands.see_through(folder, launch, abort, CommandOutput(secrets, lambda _: None), endless)


def _lay_out(folders: AgentFolders, program: Program, script: str) -> None:
    delete_folder(folders.given)
    for place in (folders.home, folders.state, folders.given):
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
    masks = {_mask_name(path): text for path, text in program.masks.items()}
    for name, text in {**program.given_files, **masks, "commands.sh": script}.items():
        write_bytes(folders.given, name, text.encode())
    for name, text in program.state_files.items():
        sandbox.make_way_to(folders.state, Path(name), for_folder=False)
        write_bytes(folders.state, name, text.encode())


def _mask_name(path: Path) -> str:
    return f"mask-{scratch.name_for(path)}"


def _require_maskable(program: Program, *, sandboxed: bool) -> None:
    """A link may lead elsewhere in the sandbox than it does here."""
    for path in program.masks:
        if any(step.is_symlink() for step in (path, *path.parents)):
            why = "It is reached through a link, which the sandbox cannot hide."
        elif path.exists() and not sandboxed:
            why = "Only the sandbox can hide it, and there is none here."
        else:
            continue
        raise Forbidden(f"The agent was not started, since {path} could make it run code without asking. {why}")


def _script_for_commands(
    folder: Folder, program: Program, setting: commands.Setting, agents_own: Mapping[str, str]
) -> str:
    """It acts only in `bash -c`, so a script that merely starts the agent is left alone.

    The backend's variables are unset, so that a command does not print or use the agent's key by accident.
    """
    places = {name: value for name, value in program.variables.items() if name in ("PATH", "HOME")}
    wanted = environment(folder, {**places, **setting.variables})
    unwanted = ["BASH_ENV", *(name for name in agents_own if name not in wanted and name not in ("TMPDIR", "SHELL"))]
    exports = (f"export {shlex.quote(f'{name}={value}')}" for name, value in wanted.items() if name != "TMPDIR")
    return "\n".join(['[ -n "${BASH_EXECUTION_STRING:-}" ] || return 0', f"unset {shlex.join(unwanted)}", *exports, ""])


def _view(folder: Folder, program: Program, view: sandbox.View, variables: Mapping[str, str]) -> sandbox.View:
    folders = AgentFolders.of(folder)
    more: Mounts = {path: Access.READ for path in program.readable if path.exists()}
    more |= {folders.state: Access.WRITE, folders.given: Access.READ}
    for path in filter(Path.exists, program.masks):
        more[path] = Access.HIDDEN if path.is_dir() else StandIn(folders.given / _mask_name(path), Access.READ)
    home = Path(variables.get("HOME", "/")).resolve()
    if "HOME" in program.variables and home.is_dir() and not Path.home().resolve().is_relative_to(home):
        more[home] = Access.WRITE  # An administrator has given the agent a home of its own.
    searched = {name: variables[name] for name in variables if name == "PATH" or name in program.variables}
    named = unconfined.files_named_by(program.command, searched)
    programs = toolchains.needed_by(path for path in named if unconfined.is_out_of_reach(str(path), folder))
    return replace(view, home=folders.home, programs=[*programs, *program.programs], more=more)
