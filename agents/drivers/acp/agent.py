"""One running agent: its process, its connection and its session. Each fault is raised with its cause."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from django.conf import settings
from filelock import FileLock, Timeout

from agents.core.abort import Abort, Aborted
from agents.core.errors import Unavailable
from agents.core.text import clip
from agents.core.waits import waiting
from agents.drivers.acp.messages import AgentError, Message, Update
from agents.drivers.acp.presets.catalog import preset_of
from agents.drivers.acp.presets.preset import SERVER, Start
from agents.llm.messages import Json
from agents.models import Backend
from agents.workspace.folder import Folder
from agents.workspace.shell import agent_process, toolchains, unconfined
from agents.workspace.shell.agent_process import AgentFolders, Program
from agents.workspace.shell.commands import CommandResult, Setting
from agents.workspace.shell.descriptors import out_of_the_way
from agents.workspace.shell.environment import inherited

if TYPE_CHECKING:
    from agents.drivers.acp.connection import Connection

POLL_SECONDS = 0.1
STARTING_SECONDS = 180
EXIT_SECONDS = 3
SHOWN_OUTPUT = 2_000

_PYTHON = Path(sys.executable).resolve()
_BRIDGE = "bridge.py"


class Agent:
    def __init__(
        self,
        backend: Backend,
        folder: Folder,
        connection: "Connection",
        messages: SimpleQueue[Message],
        process: Future[CommandResult],
    ) -> None:
        self.backend, self.folder, self.preset = backend, folder, preset_of(backend)
        self.connection, self._messages, self._process = connection, messages, process
        self.session_id = ""
        self.has_given_a_cost = False
        self._about: Json = {}

    @property
    def title(self) -> str:
        """Its name and version, as it gives them."""
        about = self._about.get("agentInfo", {})
        return f"{about.get('title') or about.get('name') or self.backend} {about.get('version', '')}".strip()

    @property
    def has_exited(self) -> bool:
        return self._process.done() or bool(self.connection.fault)

    def can(self, *capability: str) -> bool:
        found = self._about.get("agentCapabilities", {})
        for name in capability[:-1]:
            found = found.get(name, {})
        return found.get(capability[-1]) not in (None, False)

    def greet(self, abort: Abort) -> None:
        self._about = self._started(self.connection.initialize(), abort)
        if (spoken := self._about["protocolVersion"]) != 1:
            raise self.failure(f"speaks version {spoken} of the protocol, and Swarmweb speaks version 1.")

    def open_session(self, abort: Abort, token: str = "", earlier: str = "") -> None:
        """Takes up the `earlier` session if the agent still has it, and otherwise begins one."""
        cwd, servers = self.preset.cwd(self.folder.root.resolve()), [self._team_tools(token)] if token else []
        how = "resume" if self.can("sessionCapabilities", "resume") else "load" if self.can("loadSession") else ""
        if earlier and how:
            opening = self._awaited(self.connection.open_session(how, cwd, servers, earlier), abort)
            if not isinstance(error := opening.exception(), AgentError) or error.needs_sign_in:
                self.answer_in(opening)
                self.session_id = earlier
                self._forget_replay()
                return
        self.session_id = self._started(self.connection.open_session("new", cwd, servers), abort)["sessionId"]

    @waiting()
    def receive(self, seconds: float = POLL_SECONDS) -> list[Message]:
        """Gives all that has come, waiting that long for the first."""
        messages = []
        with suppress(Empty):
            messages.append(self._messages.get(timeout=seconds))
            messages += [self._messages.get() for _ in range(self._messages.qsize())]
        return list(map(self._with_notices_as_thoughts, messages))

    def answer_in(self, asked: Future[Json]) -> Json:
        """Gives the answer to a request that is done, or whose agent has exited."""
        try:
            return asked.result(0)
        except AgentError as error:
            said = clip(str(error), SHOWN_OUTPUT)
            if error.needs_sign_in:
                advice = f"Give its backend {self.preset.key_variables}, under Settings > Backends."
                raise self.failure(f"needs a sign-in: {said.rstrip('.')}. {advice}") from None
            raise self.failure(f"answered with an error: {said}") from None
        except (ConnectionError, TimeoutError):
            raise self.failure(self._how_it_ended()) from None

    def failure(self, what: str) -> Unavailable:
        return Unavailable(self.folder.secrets().hidden_in(f"The backend {self.backend} {what}".strip()))

    def _with_notices_as_thoughts(self, message: Message) -> Message:
        """So a program's own warning is shown, and is never taken for the member's report."""
        if (
            isinstance(message, Update)
            and message.kind == "agent_message_chunk"
            and self.preset.is_notice(message.body)
        ):
            return Update(message.body | {"sessionUpdate": "agent_thought_chunk"})
        return message

    def _forget_replay(self) -> None:
        """A loaded session tells its history again, of which only the latest cost can be news."""
        replay = self.receive(0)
        costs = [one for one in replay if isinstance(one, Update) and "cost" in one.body]
        for message in replay:
            if not isinstance(message, Update) or (costs and message is costs[-1]):
                self._messages.put(message)

    def _started(self, asked: Future[Json], abort: Abort) -> Json:
        return self.answer_in(self._awaited(asked, abort))

    @waiting()
    def _awaited(self, asked: Future[Json], abort: Abort) -> Future[Json]:
        deadline = time.monotonic() + STARTING_SECONDS
        while not wait([asked], POLL_SECONDS).done:
            if abort.is_set:
                raise Aborted
            if self._process.done() and not wait([asked], EXIT_SECONDS).done:
                raise self.failure(self._how_it_ended())
            if time.monotonic() > deadline:
                raise self.failure(f"did not answer within {STARTING_SECONDS} s. Does its command start an ACP agent?")
        return asked

    @waiting()
    def _how_it_ended(self) -> str:
        if self.connection.fault:
            return f"{self.connection.fault}. An ACP agent may write nothing else on its standard output."
        try:
            ended = self._process.result(EXIT_SECONDS)
        except TimeoutError:
            return "closed its standard output."
        ending = (
            f"ran out of room. {ended.out_of_room}" if ended.out_of_room else f"exited with code {ended.exit_code}."
        )
        return f"{ending} {clip(ended.output.strip(), SHOWN_OUTPUT)}"

    def _team_tools(self, token: str) -> Json:
        url = _tools_url(self.backend)
        if self.can("mcpCapabilities", "http"):
            headers = [{"name": "Authorization", "value": f"Bearer {token}"}]
            return {"type": "http", "name": SERVER, "url": url, "headers": headers}
        variables = [{"name": "SWARMWEB_TOOLS", "value": url}, {"name": "SWARMWEB_TOKEN", "value": token}]
        script = str(AgentFolders.of(self.folder).given / _BRIDGE)
        return {"name": SERVER, "command": str(_PYTHON), "args": ["-I", script], "env": variables}


@contextmanager
def started(backend: Backend, folder: Folder, setting: Setting, abort: Abort) -> Iterator[Agent]:
    """Starts the agent and greets it. It and all its children are dead once the block has ended."""
    with waiting():
        from agents.drivers.acp.connection import connected

    program, ending, messages = _program(backend, folder), Abort(), SimpleQueue[Message]()
    with ExitStack() as held, ExitStack() as agents_ends:
        held.enter_context(_alone(AgentFolders.of(folder), abort))
        (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
        pipes = out_of_the_way(its_input), out_of_the_way(its_output)
        for pipe in pipes:
            agents_ends.callback(os.close, pipe)
        connection = held.enter_context(connected(from_it, to_it, messages))
        launch = held.enter_context(agent_process.prepared(folder, program, setting, pipes, abort))
        # Bubblewrap dies with the thread that starts it, so that thread follows it to its end.
        keeper = held.enter_context(ThreadPoolExecutor(1, "agent-process"))
        held.callback(ending.set)
        closing = held.enter_context(agents_ends.pop_all())
        process = keeper.submit(agent_process.run, folder, launch, folder.secrets(), ending, closing.close)
        agent = Agent(backend, folder, connection, messages, process)
        agent.greet(abort)
        yield agent


def is_installed(command: str, path: str = "") -> bool:
    """Whether the command's program is on this machine. One whose name bash has to work out is taken to be."""
    program = os.path.expanduser(unconfined.program_of(command))  # noqa: PTH111 (it never raises)
    return "$" in program or command.startswith("cd ") or bool(shutil.which(program, path=path or inherited()["PATH"]))


def _tools_url(backend: Backend) -> str:
    return f"{backend.variables.get('SWARMWEB_URL', settings.PUBLIC_URL).rstrip('/')}/api/v1/mcp"


def _program(backend: Backend, folder: Folder) -> Program:
    preset = preset_of(backend)
    unconfined.require_own_code(backend.command, folder)
    if not is_installed(backend.command, backend.variables.get("PATH", "")):
        advice = f"Install it with `{preset.install}`" if preset.install else "Install it"
        missing = f"{unconfined.program_of(backend.command)} is not installed, or not on the server's PATH"
        raise Unavailable(f"The backend {backend} was not started: {missing}. {advice}, or give its full path.")
    start = Start(
        **{name: getattr(backend, name) for name in ("command", "model", "variables")},
        root=folder.root.resolve(),
        folders=AgentFolders.of(folder),
        tools_url=_tools_url(backend),
    )
    program = preset.program(start)
    return replace(
        program,
        given_files={**program.given_files, _BRIDGE: Path(__file__).with_name(_BRIDGE).read_text()},
        readable=[*program.readable, *map(Path, backend.folders)],
        programs=list(toolchains.needed_by([_PYTHON])),
    )


@contextmanager
def _alone(folders: AgentFolders, abort: Abort) -> Iterator[None]:
    """Waits for the member's previous agent, which has a moment to end its turn after it is interrupted."""
    folders.top.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folders.top / "lock")
    with waiting():
        while not (lock.is_locked or abort.is_set):
            with suppress(Timeout):
                lock.acquire(timeout=POLL_SECONDS)
    try:
        if abort.is_set:
            raise Aborted
        yield
    finally:
        lock.release()
