"""What every preset defines, and how an agent that has none is started and read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from agents.drivers.acp.agent_calls import AgentCall
from agents.llm.messages import Json
from agents.workspace.shell.agent_process import AgentFolders, Program

# The name under which an agent knows our MCP endpoint.
SERVER = "swarmweb"

_OURS = re.compile(rf"(mcp[_.]+)?{SERVER}[_./:]+\w+|\w+ \({SERVER} MCP Server\)")


@dataclass(frozen=True, kw_only=True)
class Start:
    """What an agent is about to be started with. `command`, `model` and `variables` are its backend's."""

    command: str
    model: str
    variables: Mapping[str, str]
    root: Path
    folders: AgentFolders
    tools_url: str

    @property
    def project_folders(self) -> list[Path]:
        """The working folder, and those above it in its repository, in all of which an agent looks for its files."""
        places = [self.root, *self.root.parents]
        return places[: next((at for at, place in enumerate(places) if (place / ".git").exists()), 0) + 1]


@dataclass(frozen=True, kw_only=True)
class Preset:
    title: str
    command: str
    install: str  # a command that installs it
    model_example: str
    key_variables: str  # completes "Give its backend ..."
    program: Callable[[Start], Program]  # It may refuse, if the agent could not be made to ask.
    cwd: Callable[[Path], str]  # the working folder, as a session is given it
    is_team_call: Callable[[AgentCall], bool]  # It must not be swayed by anything that a model writes.
    translate: Callable[[AgentCall], AgentCall]  # into the shape that `deeds.py` reads
    always_asks: bool  # So a call that fails before it has asked did not run.
    settling_seconds: float  # how long after a request the rest of its call's details may take to come
    is_notice: Callable[[Json], bool] = lambda chunk: False  # whether the program wrote these words, and not its model


OTHER = Preset(
    title="The agent",
    command="",
    install="",
    model_example="",
    key_variables="the variable that holds its key",
    program=lambda start: Program(command=start.command, variables=start.variables),
    cwd=str,
    is_team_call=lambda call: call.kind == "other" and not call.diffs and bool(_OURS.fullmatch(call.name)),
    translate=lambda call: call,
    always_asks=False,
    settling_seconds=0.2,
)
