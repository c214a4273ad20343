from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.actions import answers
from agents.core.schema import Schema, Words
from agents.core.states import QuestionKind, QuestionStatus
from agents.models import Question
from agents.models.base import State
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class QuestionOut(Output):
    id: int
    request_id: str = Field(description="What the agents call it, such as `hitl-1`.")
    team: str
    member: str
    kind: QuestionKind
    header: str
    question: str
    options: list[str]
    status: QuestionStatus
    answer: str | None
    decided_by: str | None
    created_at: datetime
    decided_at: datetime | None


class Answer(Schema):
    answer: Words


@router.get("/questions", response=Page[QuestionOut])
def list_questions(
    request: Request, paging: Query[Paging], status: QuestionStatus | None = None, team: str = ""
) -> State:
    """List questions, oldest first: agents' own, plans, stage gates, top-ups, loops and chats.

    `team` takes in its sub-teams.
    """
    rows = Question.objects.filter(team__in=access.teams_under(request.auth, team)).select_related("team", "member")
    return paging.of(rows.filter(status=status) if status else rows, Question.state)


@router.get("/questions/{int:id}", response=QuestionOut)
def get_question(request: Request, id: int) -> State:
    """Get a question."""
    return access.get_question(request.auth, id).state()


@router.post("/questions/{int:id}/answer", response=QuestionOut)
def answer_question(request: Request, id: int, body: Answer) -> State:
    """Answer a question. The first answer wins.

    A gate or a chat takes only its options. For a plan, anything but `Approve` goes back as feedback.
    """
    return answers.answer(request.auth, access.get_question(request.auth, id), body.answer).state()
