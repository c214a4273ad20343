from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.actions import chats
from agents.core.tools.orchestration import NextTurn, StartChat
from agents.models import Chat
from agents.models.base import State
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class ChatReply(Output):
    speaker: str
    reply: str
    error: str | None = None


class ChatOut(Output):
    id: int
    started_seq: int = Field(description="Its messages are those to `group` after this event.")
    topic: str
    speaker_selection: str
    max_turns: int
    max_rounds: int | None
    termination_message: str
    turns: int
    rounds: int
    turns_wanted: int = Field(description="0 unless turns are being taken.")
    replies: list[ChatReply] = Field(description="Of the turns that were last asked for.")
    end_reason: str = Field(description="Empty while it goes on.")
    created_at: datetime


@router.get("/teams/{team}/chats", response=Page[ChatOut])
def list_chats(request: Request, team: str, paging: Query[Paging]) -> State:
    """List a team's group chats, oldest first. Only the last can be going on."""
    return paging.of(access.get_team(request.auth, team).chats.all())


@router.post("/teams/{team}/chats", response={201: ChatOut})
def start_chat(request: Request, team: str, body: StartChat) -> Chat:
    """Start a group chat. Nobody speaks until turns are asked for."""
    return chats.start_chat(request.auth, access.get_team(request.auth, team), body)


@router.post("/teams/{team}/chats/turns", response=ChatOut)
def take_turns(request: Request, team: str, body: NextTurn = NextTurn()) -> Chat:
    """Ask for turns in the chat. It answers at once, and the replies follow."""
    return chats.take_turns(request.auth, access.get_team(request.auth, team), body)


@router.post("/teams/{team}/chats/stop", response=ChatOut)
def stop_chat(request: Request, team: str) -> Chat:
    """Stop the chat."""
    return chats.stop_chat(request.auth, access.get_team(request.auth, team))
