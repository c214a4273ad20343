from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.models.base import State
from agents.queries.inbox import Card, cards_for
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
