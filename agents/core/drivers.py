"""What each driver, and each kind of team, can do.

Code outside `agents.drivers` asks these, and never which driver or kind it has. No field has a default, so a new
driver or kind has to answer every question.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agents.core.states import Driver, Protocol, Source


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a driver can do. `member.capabilities` gives it."""

    runs_in: str  # completes "Runs in ..."
    idle_sentence: str
    provider: str  # `gen_ai.provider.name` in traces
    has_conversation: bool  # our runner calls its model, so we choose the model and store the conversation
    takes_prompts: bool  # our runner prompts its program, which calls a model of its own and ends the turn
    runs_tools_here: bool  # if not, it reports its calls, and we never open the paths in them
    is_confined: bool  # its commands run in our sandbox, without the network unless they ask for it
    shares_sandbox: bool  # its whole program runs in our sandbox, so its commands have its network and credentials
    reports_cost: bool
    reads_mail: bool
    can_be_interrupted: bool
    takes_edited_calls: bool
    has_token: bool  # it signs in to the members' API
    is_supervised: bool  # a runner watches its process during a turn, and fails it if it goes silent
    edits_unseen: bool  # its process works in the team's folder, and may change files without reporting a call

    @property
    def is_driven(self) -> bool:
        """Whether a runner of ours takes its turns forward, so that it is due whenever it is active."""
        return self.has_conversation or self.takes_prompts


DRIVERS: dict[str, Capabilities] = {
    Driver.MODEL: Capabilities(
        runs_in="Swarmweb",
        idle_sentence="Idle until it gets mail or a task.",
        provider="anthropic",
        has_conversation=True,
        takes_prompts=False,
        runs_tools_here=True,
        is_confined=True,
        shares_sandbox=False,
        reports_cost=True,
        reads_mail=True,
        can_be_interrupted=True,
        takes_edited_calls=True,
        has_token=False,
        is_supervised=False,
        edits_unseen=False,
    ),
    Driver.EXTERNAL: Capabilities(
        runs_in="its own process",
        idle_sentence="Idle until it gets mail or a task.",
        provider="external",
        has_conversation=False,
        takes_prompts=False,
        runs_tools_here=False,
        is_confined=False,
        shares_sandbox=False,
        reports_cost=False,
        reads_mail=True,
        can_be_interrupted=True,
        takes_edited_calls=True,
        has_token=True,
        is_supervised=True,
        edits_unseen=True,
    ),
    Driver.HOOKS: Capabilities(
        runs_in="Claude Code",
        idle_sentence="Idle in Claude Code.",
        provider="anthropic",
        has_conversation=False,
        takes_prompts=False,
        runs_tools_here=False,
        is_confined=False,
        shares_sandbox=False,
        reports_cost=False,
        reads_mail=False,
        can_be_interrupted=True,
        takes_edited_calls=True,
        has_token=False,
        is_supervised=False,
        edits_unseen=False,
    ),
    Driver.ACP: Capabilities(
        runs_in="its own agent",
        idle_sentence="Idle until it gets mail or a task.",
        provider="acp",
        has_conversation=False,
        takes_prompts=True,
        runs_tools_here=False,
        is_confined=False,
        shares_sandbox=True,
        reports_cost=True,
        reads_mail=True,
        can_be_interrupted=True,
        takes_edited_calls=False,
        has_token=False,
        is_supervised=False,
        edits_unseen=True,
    ),
}


def drivers_that(test: Callable[[Capabilities], bool]) -> list[Driver]:
    """Lists the drivers that pass the test, for a query's `driver__in`."""
    return [driver for driver in Driver if test(DRIVERS[driver])]


def driver_for(protocol: str | None) -> Driver:
    """Chooses the driver of a member whose program speaks this protocol, or that has no program."""
    return Driver.MODEL if protocol is None else Driver.ACP if protocol == Protocol.ACP else Driver.EXTERNAL


@dataclass(frozen=True, kw_only=True)
class TeamKind:
    """What a team can do, given where it came from. `team.kind` gives it."""

    tag: str  # shown beside its name
    runs_here: bool  # if not, it mirrors a session of another program, which hands out the work and pays for it
    has_folder: bool  # its workspace is a folder on this server, which we may open
    awaits_folder: bool  # it stays as its source left it, until a person gives it a workspace
    is_scripted: bool  # its model is the demo's script, which needs no key

    @property
    def can_run_again(self) -> bool:
        return self.has_folder and not self.is_scripted


_MADE_HERE = TeamKind(tag="", runs_here=True, has_folder=True, awaits_folder=False, is_scripted=False)
_DEMO = TeamKind(tag="Demo", runs_here=True, has_folder=True, awaits_folder=False, is_scripted=True)
_SESSION = TeamKind(tag="Claude Code", runs_here=False, has_folder=False, awaits_folder=False, is_scripted=False)
_IMPORT = TeamKind(tag="Imported", runs_here=True, has_folder=False, awaits_folder=True, is_scripted=False)
_RESUMED_IMPORT = replace(_IMPORT, has_folder=True, awaits_folder=False)


def team_kind(source: str, *, has_workspace: bool, demo: bool) -> TeamKind:
    if source in MIRRORED_SOURCES:
        return _SESSION
    if not has_workspace:
        return _IMPORT
    return _RESUMED_IMPORT if source else _DEMO if demo else _MADE_HERE


# The sources of the teams that do not run here, for a query's `source__in`.
MIRRORED_SOURCES = (Source.SESSION,)
