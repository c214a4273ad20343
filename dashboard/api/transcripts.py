from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import Field, model_validator

from agents.core.states import CallStatus
from agents.models import ToolCall
from agents.models.base import State
from agents.permissions.gate import Ruling
from agents.queries.fates import fate_of
from agents.reports.transcript import Heard, transcript_of
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.permissions import FateOut
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class GateOut(Output):
    outcome: Ruling
    rule: str
    reason: str


class CallOut(Output):
    id: int
    tool: str
    input: Any
    edited_input: Any
    verdict: GateOut | None
    status: CallStatus
    fate: FateOut
    result: str
    pictures: list[str] = Field(description="The digests of those in its result, or in its rejection.")
    printed: str = Field(description="What a command had printed when it was cut short.")
    exit_code: int | None
    pipeline_exit_code: int | None = Field(description="Of a pipeline's first program, if that failed.")
    in_background: bool = Field(description="It started a background process, which has the exit code.")
    started_at: datetime | None
    finished_at: datetime | None

    @model_validator(mode="before")
    @classmethod
    def _with_fate(cls, call: Any) -> Any:
        return (
            vars(call) | {"fate": fate_of(call), "pictures": call.pictures or []}
            if isinstance(call, ToolCall)
            else call
        )


class ModelCallOut(Output):
    model: str
    cost_usd: float
    estimated: bool
    price_guessed: bool
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    started_at: datetime
    settled_at: datetime | None


class StepOut(Output):
    number: int
    heard: list[Heard] = Field(description="The mail and notes that it read first.")
    thinking: str
    text: str
    calls: list[CallOut]
    running: bool
    failure: str = Field(description="Why the model gave no reply, if it gave none.")
    model_call: ModelCallOut


@router.get("/teams/{team}/members/{name}/transcript", response=Page[StepOut])
def get_transcript(request: Request, team: str, name: str, paging: Query[Paging]) -> State:
    """List a member's steps, oldest first: what it read, what it replied and what its calls did."""
    member = access.get_member(request.auth, team, name)
    count = member.model_calls.count()
    end = min(paging.offset + paging.limit, count)
    steps = transcript_of(member, before=end + 1, limit=end - paging.offset).steps if end > paging.offset else []
    return {"items": steps, "count": count}


@router.get("/teams/{team}/members/{name}/calls", response=Page[CallOut])
def list_calls(request: Request, team: str, name: str, paging: Query[Paging]) -> State:
    """List a member's tool calls, oldest first. One that runs in another program has these, and no steps."""
    return paging.of(access.get_member(request.auth, team, name).calls.select_related("request"))
