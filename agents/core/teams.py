"""What a person says when creating or changing a team."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, field_validator, model_validator
from pydantic_core import PydanticKnownError

from agents.core.phases import Phase
from agents.core.pictures import Attached
from agents.core.roles import DEFAULT_ROLE, Tier
from agents.core.schema import ExactLine, ExactWords, Line, MemberName, Number, Schema, TeamName, Text
from agents.core.states import Topology

MAX_MEMBERS = 5_000
MAX_NESTING = 3
MAX_VARIABLE = 100_000

Mode = Literal["ask", "accept-edits", "sandboxed"]
SpeakerSelection = Literal["round_robin", "random", "auto", "manual"]
ModelId = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=200)]
Budget = Annotated[Decimal, Field(ge=0, le=1_000_000, decimal_places=8)]
RuleList = Annotated[list[Annotated[str, Field(max_length=2_000)]], Field(max_length=2_000)]
Command = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=4_000)]
Revision = Annotated[int, Field(ge=0, le=2**31 - 1)]
_VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=200)]
_VariableValue = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=MAX_VARIABLE)]
Variables = Annotated[dict[_VariableName, _VariableValue], Field(max_length=200)]


class Rules(Schema):
    allow: RuleList = []
    ask: RuleList = []
    deny: RuleList = []

    def plus(self, *, allow: Iterable[str] = (), ask: Iterable[str] = (), deny: Iterable[str] = ()) -> "Rules":
        """These rules, and then those of the given ones that are new."""
        added = {"allow": allow, "ask": ask, "deny": deny}
        return Rules.parse({name: [*dict.fromkeys([*texts, *added[name]])] for name, texts in self})


class TeamSettings(Schema):
    max_members: int = Field(64, ge=1, le=MAX_MEMBERS, description="Live members at one time.")
    backend: Text = Field("", max_length=50, description="The backend of members that name none, and no model.")
    auto_assign: bool = Field(True, description="Hand pending tasks to idle members.")
    human_input_mode: Literal["ALWAYS", "TERMINATE", "NEVER"] = Field(
        "TERMINATE", description="When a chat asks a person. Under NEVER, agents cannot ask questions."
    )
    mode: Mode = Field("ask", description="What is allowed without asking.")
    isolation: Literal["worktree", "none"] = Field("worktree", description="`none` works in the checkout itself.")
    member_worktrees: bool = Field(False, description="Give each new member that edits a worktree of its own.")
    check_retries: int = Field(3, ge=0, le=100, description="How often a failed check is sent back to the lead.")
    check_timeout: int = Field(1800, ge=1, le=3600, description="Seconds after which the check is ended.")
    allow_network: bool = Field(False, description="Let allowed commands use the network without asking.")
    request_expiry: Number | None = Field(None, description="Seconds until an undecided request is rejected.")
    variables: Variables = Field({}, description="Environment variables for commands.")
    secret_files: list[ExactLine] = Field(
        [], max_length=100, description="Untracked secret files that commands may read."
    )
    mcp_servers: list[Line] = Field([], max_length=100, description="The MCP servers whose tools members get.")
    readable_folders: list[ExactLine] = Field([], max_length=100, description="More folders that the sandbox shows.")
    observe_only: bool = Field(False, description="For a Claude Code session: show its calls, and decide none.")
    models: dict[Tier, ModelId] = Field({}, description="Models for tiers L, M and S, in place of the server's.")
    max_tokens: int = Field(128_000, ge=2_000, le=128_000, description="The longest reply.")
    silence_limit: Number = Field(300, description="Seconds without a report before an external member fails.")
    context_limit: Number = Field(150_000, description="Tokens at which a member starts a new conversation.")
    ring_messages: Number = Field(20, description="Messages without progress before the loop guard asks.")
    repeated_calls: int = Field(10, ge=2, le=1000, description="Equal calls and results before the loop guard asks.")
    checkpoint_frequency: Literal["auto", "per_turn", "manual"] = Field("auto", description="When to checkpoint.")
    memory_max_entries: Number = Field(200, description="How many of the latest memories are searched.")
    memory_query_limit: Number = Field(5, description="How many memories a search gives.")
    transcript_window: Number = Field(10, description="Group messages shown to a chat's speaker.")
    speaker_selection: SpeakerSelection = Field("round_robin", description="How a chat picks its speaker.")
    max_turns: Number = Field(50, description="Turns after which a chat stops.")
    max_rounds: Number | None = Field(None, description="Rounds after which a chat stops.")


class MemberSpec(Schema):
    name: MemberName
    role: Line = DEFAULT_ROLE
    prompt: Text = Field("", description="Added to its system prompt.")
    message: Text = Field("", description="Its first mail. Without one it is idle until it gets mail or a task.")
    model: ModelId | None = Field(None, description="A tier (L, M or S) or a model's id. By default, its role's tier.")
    worktree: ExactLine | None = Field(None, description="`auto` or a branch name, for a git worktree of its own.")
    plan_required: bool = Field(False, description="It cannot edit until its plan is approved.")
    backend: Line | None = Field(None, description="A registered command that takes its turns.")
    external: bool = Field(False, description="Only for people: a process of theirs takes its turns.")

    @model_validator(mode="after")
    def _has_one_driver(self) -> Self:
        if self.model and (self.external or self.backend):
            raise ValueError("model: an external member's process chooses its own, so leave it out")
        return self


class TeamSpec(Schema):
    name: TeamName
    project: Number | None = Field(None, description="A project's id. Its settings fill in what is left out here.")
    project_revision: Revision | None = Field(
        None, description="The one that you read. It is required if neither you nor an administrator chose them."
    )
    workspace: Annotated[ExactWords, Field(max_length=4096)] = Field(
        "", validate_default=True, description="It is required, unless you give `project`."
    )
    goal: Text = Field("", description="An issue's address, with nothing else, brings in that issue.")
    pictures: Attached = []
    issue_digest: Line | None = Field(None, description="From `GET /issue`. If the issue has changed since, 409.")
    members: list[MemberSpec] = Field([], max_length=MAX_MEMBERS)
    preset: Line | None = Field(None, description="Members to start with, in place of `members`.")
    playbook: Line | None = Field(
        None, description="A playbook's slug. It runs stage by stage, with `goal` as its task."
    )
    phase: Phase = Phase.ALPHA
    topology: Topology = Topology.MIXED
    budget_usd: Budget = Decimal(10)
    permissions: Rules = Rules()
    settings: TeamSettings = TeamSettings()
    base: ExactLine | None = Field(
        None, description="The branch or commit to start from; by default the checkout's HEAD."
    )
    include_uncommitted: bool | None = Field(None, description="By default, only if the playbook needs it.")
    setup: Text = Field("", description="A command that prepares each new worktree, in place of copied packages.")
    check: Command = Field("", description="A command, such as `make test`, with which Swarmweb verifies the work.")

    @field_validator("workspace", mode="wrap")
    @classmethod
    def _has_a_folder(cls, given: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if given == "" and info.data.get("project") is None:
            raise PydanticKnownError("missing")
        return given if given == "" else validate(given)


class TeamChanges(Schema):
    """Only what is given changes, in `settings` too."""

    budget_usd: Budget | None = None
    setup: Text | None = Field(None, description="A changed command runs in each worktree. Empty means none.")
    check: Command | None = Field(None, description="A changed command makes earlier results stale. Empty means none.")
    permissions: Rules | None = None
    settings: TeamSettings | None = None
