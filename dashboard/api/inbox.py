from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import Field

from agents.actions import unknowns
from agents.models import ToolCall
from agents.models.base import State
from agents.queries.inbox import Card, cards_for, unknown_outcomes
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.permissions import PermissionOut, permission_out
from dashboard.api.questions import QuestionOut
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class CardOut(Output):
    """Equal permission requests, or else one question."""

    team: str
    requests: list[PermissionOut]
    question: QuestionOut | None
    held_members: list[str]
    held_tasks: list[int]
    created_at: datetime = Field(description="Of the oldest.")


class UnknownOutcome(Output):
    id: int
    team: str
    member: str
    tool: str
    input: Any
    started_at: datetime | None


def _unknown_out(call: ToolCall) -> State:
    names = {"team": call.team.name, "member": call.member.name}
    return {"id": call.pk, "tool": call.tool, "input": call.arguments, "started_at": call.started_at} | names


def card_out(card: Card) -> State:
    return {
        "team": card.first.team.name,
        "requests": [permission_out(asked) for asked in card.requests],
        "question": card.question and card.question.state(),
        "held_members": [member.name for member in card.held_members],
        "held_tasks": [task.number for task in card.held_tasks],
        "created_at": card.created_at,
    }


@router.get("/inbox", response=Page[CardOut])
def list_inbox(request: Request, paging: Query[Paging], team: str = "") -> State:
    """List all that waits for a person, the biggest hold-up first."""
    return paging.of(cards_for(list(access.teams_under(request.auth, team))), card_out)


@router.get("/unknown-outcomes", response=Page[UnknownOutcome])
def list_unknown_outcomes(request: Request, paging: Query[Paging], team: str = "") -> State:
    """List the commands that a crash cut short, which may have run and which nobody has checked."""
    return paging.of(unknown_outcomes(list(access.teams_under(request.auth, team))), _unknown_out)


@router.post("/unknown-outcomes/{int:id}/check", response={204: None})
def mark_checked(request: Request, id: int) -> None:
    """Say that you have checked such a command's effects, which takes it off the list."""
    unknowns.mark_checked(request.auth, access.get_call(request.auth, id))
