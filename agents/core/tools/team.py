"""Arguments of the tools with which members coordinate."""

from typing import Annotated, Any, Literal

from pydantic import Field

from agents.core.roles import DEFAULT_ROLE
from agents.core.schema import Line, Number, Schema, TeamName, Text, Words
from agents.core.states import Priority, TaskStatus
from agents.core.teams import MemberSpec, ModelId

TaskIds = Annotated[list[Number], Field(max_length=1000)]
Metadata = Annotated[dict[str, Any], Field(max_length=100)]


class TaskCreate(Schema):
    subject: Line
    description: Text = ""
    priority: Priority = Priority.MEDIUM
    blocked_by: TaskIds = []
    metadata: Metadata = {}


class TaskGet(Schema):
    task_id: Number


class TaskChanges(Schema):
    status: TaskStatus | None = None
    owner: str | None = Field(None, max_length=120, description="A member's name, or an empty text to release it.")
    subject: Line | None = None
    description: Text | None = None
    priority: Priority | None = None
    add_blocked_by: TaskIds = []
    add_blocks: TaskIds = []
    remove_blocked_by: TaskIds = []
    metadata: Metadata = Field({}, description="Merged in; null removes a key.")
    result: Text | None = Field(None, description="What was done, for whoever depends on this task.")


class TaskUpdate(TaskChanges, TaskGet):
    pass


class TaskList(Schema):
    status: TaskStatus | None = None


class SendMessage(Schema):
    type: Literal[
        "message",
        "broadcast",
        "shutdown_request",
        "shutdown_approved",
        "shutdown_rejected",
        "plan_approval_request",
        "plan_approval_response",
    ] = "message"
    to: Line | None = Field(None, description="A member's name, or `human`.")
    text: Text = ""
    request_id: Line | None = Field(None, description="The request that a response answers.")
    approve: bool | None = Field(None, description="For plan_approval_response.")


class SpawnAgents(Schema):
    agents: list[MemberSpec] = Field(min_length=1, max_length=100)


class SpawnInline(Schema):
    prompt: Text = Field(description="Added to the helper's system prompt.")
    message: Words = Field(description="What to do, with all that it needs to know.")
    role: Line | None = Field(None, description=f"By default the first that you may spawn; for a lead, {DEFAULT_ROLE}.")
    model: ModelId | None = None


class TeamCreate(Schema):
    name: TeamName
    goal: Words
    members: list[MemberSpec] = Field([], max_length=100, description="The first is its lead.")


class TeamDelete(Schema):
    name: Line | None = Field(None, description="A sub-team; by default your own team.")
