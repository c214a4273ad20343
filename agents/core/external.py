"""What an external member's process sends, and what an administrator says of a backend."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from agents.core.schema import ExactLine, Line, Schema, Text
from agents.core.states import Protocol
from agents.core.teams import Variables

# Less than the minute after which proxies and MCP clients commonly give up.
LONGEST_WAIT = 50
_ONLY_FOR_ACP = ("preset", "model", "folders")

PresetName = Literal["opencode", "gemini", "codex"]
CallId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.:-]*$", max_length=200)]
MailIds = Annotated[list[Annotated[int, Field(ge=1, le=2**63 - 1)]], Field(max_length=1000)]
Seconds = Annotated[float, Field(ge=0, le=LONGEST_WAIT, description="How many seconds the answer may be held.")]


class TeamCall(Schema):
    id: CallId | None = Field(None, description="Your name for this call. A repeat with it gives the same call.")
    tool: Line
    input: dict[str, Any] = {}


class Proposal(TeamCall):
    """Something that you will carry out yourself, if it is allowed."""

    reason: Text = Field("", description="Why it is needed. The person who decides reads this.")
    cwd: ExactLine | None = Field(None, description="Your copy of the working folder, if it is at another path.")


class Report(Schema):
    result: Text = Field("", description="What it printed or gave.")
    failed: bool = False


class Acknowledgement(Schema):
    ack: MailIds = Field([], description="The ids of the mail that you need not be given again.")


class TurnEnd(Acknowledgement):
    text: Text = Field("", description="Your report, which goes to your parent. With none, nobody is woken.")


class BackendSpec(Schema):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=50)]
    protocol: Protocol = Field(Protocol.REST, description="`acp` is an agent that Swarmweb prompts.")
    preset: PresetName | None = Field(None, description="For `acp`. By default it follows from the command.")
    command: Text = Field(
        "", max_length=10_000, description="For bash, which starts in the member's folder. A preset has its own."
    )
    model: Text = Field("", max_length=200, description="For a preset: the model, as its agent names it.")
    folders: list[ExactLine] = Field(
        [], max_length=100, description="For `acp`: more files and folders that the sandbox lets it read."
    )
    purpose: Annotated[Text, Field(max_length=300, description="A few words, from which a lead chooses a backend.")] = (
        ""
    )
    variables: Variables = Field({}, description="Environment variables for the command.")

    @model_validator(mode="after")
    def _fits_its_protocol(self) -> Self:
        if self.protocol != Protocol.ACP and (given := [one for one in _ONLY_FOR_ACP if getattr(self, one)]):
            raise ValueError(f"{given[0]}: it is only for a backend whose protocol is acp")
        if not (self.command.strip() or self.preset):
            raise ValueError("command: it is required")
        return self
