"""What every tool defines, and the definition of a team tool."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

from agents.actions import ledger
from agents.actions.authority import require_alive
from agents.core.errors import Forbidden
from agents.core.phases import Phase, require_phase
from agents.core.pictures import Fitted
from agents.core.schema import Schema
from agents.core.states import CallStatus
from agents.core.tools.intent import END_TURN, as_meant, parse_team_call
from agents.core.tools.registry import ToolFacts
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.models import Member, ToolCall
from agents.models.base import State
from agents.outbox import fresh
from agents.queries.attempts import Attempt
from agents.queries.mcp import Toolbox
from agents.queries.members import is_paused
from agents.tools.schemas import Bare, Compact
from agents.workspace.edits import Change, SeenOf
from agents.workspace.excerpts import Excerpt
from agents.workspace.folder import Folder

PROMPTS = Path(__file__).parent / "prompts"

A = TypeVar("A", bound=Schema)
C = TypeVar("C")

# What a member or its team must have for a team tool to be of any use: roles to spawn, a role whose work is to
# direct others, a check, or people to ask.
Requirement = Literal["spawning", "managing", "check", "people"]


@dataclass(frozen=True)
class Output:
    """What a call gave. `path` and `excerpt` record which file it read or wrote, for the check of later writes."""

    text: str
    exit_code: int | None = None
    pipeline_exit_code: int | None = None
    path: str = ""
    excerpt: Excerpt | None = None
    pictures: tuple[Fitted, ...] = ()
    is_progress: bool = False
    is_no_repeat: bool = False  # It did something new, even if its result is the same as the last one's.


@dataclass(frozen=True, kw_only=True)
class Tool(ToolFacts, ABC):
    """A tool, as `admit_calls` and `run_calls` see it."""

    repeatable: bool  # Whether a call may run again after a crash. If not, its outcome is then reported as unknown.

    @abstractmethod
    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        """What the model of such a member is told of this tool: nothing, if it is not offered."""

    def as_meant(self, arguments: Any) -> Any:
        """A model's arguments in this tool's own terms. The ledger stores these."""
        return arguments

    @abstractmethod
    def require_usable(self, member: Member, name: str) -> None:
        """Refuses a member whose role, plan or team does not allow the tool now."""

    @abstractmethod
    def carry_out(self, lease: Lease, call: ToolCall, context: Any) -> Output | None:
        """Runs a started call with no lock held. Gives None if the tool has stored all that there is to store."""


@dataclass(frozen=True, kw_only=True)
class GatedTool(Tool, Generic[C]):
    """A tool that acts outside our tables, so the gate judges each of its calls."""

    uses_folder: ClassVar[bool]

    @abstractmethod
    def attempt(self, folder: Folder, name: str, arguments: Any) -> Attempt:
        """Puts a call into the gate's terms."""

    def preview_of(
        self, folder: Folder, arguments: Any, earlier: Sequence[Any], seen_of: SeenOf | None
    ) -> Change | None:
        """The change that a call would make to a file, after the calls whose parsed arguments are `earlier`."""
        return None

    @abstractmethod
    def context(self, call: ToolCall, folder: Folder) -> C:
        """Reads what `carry_out` needs, in the transaction that starts the call."""


@dataclass(frozen=True, kw_only=True)
class OwnTool(Tool, Generic[A]):
    """A tool whose schema and description are ours. The description is read from prompts/NAME.md at start-up."""

    schema: type[A]
    description: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "description", (PROMPTS / f"{self.name}.md").read_text("utf-8").strip())
        if unknown := {self.label[1], *self.fields} - {"", *self.schema.model_fields}:
            raise TypeError(f"The label or fields of {self.name} name arguments that it lacks: {sorted(unknown)}.")

    def parse(self, arguments: Any) -> A:
        return self.schema.parse(arguments)

    def as_meant(self, arguments: Any) -> Any:
        return as_meant(self.schema, arguments)

    def definition(self, style: type[Compact] = Compact) -> Json:
        schema = self.schema.model_json_schema(schema_generator=style)
        return {"name": self.name, "description": self.description, "input_schema": schema}


# Gives the result, or None if it has left the call open or has finished it itself.
Effect = Callable[[Member, A, ToolCall], State | None]


@dataclass(frozen=True, kw_only=True)
class TeamTool(OwnTool[A]):
    """A tool that changes only our own tables. Its actions check authority, so the gate does not judge it."""

    effect: Effect[A]
    lead_only: bool
    reads: bool
    from_phase: Phase
    requires: Requirement | None
    may_end_turn: bool
    awaits_answer: bool  # Its result is what a person or another member said, so the turn goes on until that is read.

    def parse(self, arguments: Any) -> A:
        return parse_team_call(self.schema, arguments)

    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        if self.lead_only and not is_lead:
            return []
        definition = self.definition(Compact if is_lead else Bare)  # A lead uses these tools most, and workers least.
        if self.may_end_turn:
            definition["input_schema"]["properties"][END_TURN] = {"type": "boolean"}
        return [definition]

    def require_usable(self, member: Member, name: str) -> None:
        if self.lead_only and not member.is_lead:
            raise Forbidden(f"Only the lead has {name}. Ask for what you need with send_message.")
        if not self.reads:
            require_alive(member.team)
        require_phase(member.team.phase, name, self.from_phase)

    def carry_out(self, lease: Lease, call: ToolCall, context: None) -> None:
        """Takes a transaction of its own, so that a refusal undoes what the effect wrote and nothing else."""
        with lease.fenced():
            call = fresh(call)
            if call.status == CallStatus.READY and not is_paused(call.team):
                self.apply(call)

    def apply(self, call: ToolCall) -> None:
        """Has the effect and stores the result, under the caller's lock. They commit together, or not at all."""
        self.require_usable(call.member, self.name)
        if (result := self.effect(call.member, self.parse(call.input), call)) is not None:
            ledger.answer(call, result)


def tool(
    schema: type[A],
    *,
    lead_only: bool = False,
    reads: bool = False,
    from_phase: Phase = Phase.PLANNING,
    requires: Requirement | None = None,
    may_end_turn: bool = False,
    awaits_answer: bool = False,
) -> Callable[[Effect[A]], TeamTool[A]]:
    """Defines a team tool, named after the function. One that `reads` also works in a terminated team."""
    return lambda effect: TeamTool(
        name=effect.__name__,
        schema=schema,
        access="team",
        label=(effect.__name__, ""),
        icon="tool",
        wants_to="use a tool",
        fields={},
        repeatable=True,  # A crash undoes the effect along with the result.
        effect=effect,
        lead_only=lead_only,
        reads=reads,
        from_phase=from_phase,
        requires=requires,
        may_end_turn=may_end_turn,
        awaits_answer=awaits_answer,
    )
