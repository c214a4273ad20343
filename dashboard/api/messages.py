from datetime import datetime

from django.db.models import Prefetch, Q
from ninja import Query
from pydantic import Field

from agents.actions import messages
from agents.core.pictures import Attached, fit_attached
from agents.core.schema import Line, Schema, Words
from agents.core.states import Absence, DeliveryStatus, MessageType, Route
from agents.models import Delivery, Message
from agents.models.base import State
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Count, Output, Page, Paging, Router

router = Router()


class NewMessage(Schema):
    to: Line = Field(description="A member's name, or `*` for everyone.")
    text: Words
    pictures: Attached = []


class DeliveryOut(Output):
    member: str
    status: DeliveryStatus
    reason: Absence | None = Field(description="Why it is undeliverable.")
    delivered_at: datetime | None


class MessageOut(Output):
    id: int
    seq: int = Field(description="Of its event.")
    type: MessageType
    route: Route
    sender: str = Field(alias="from", description="Whom it appears to come from.")
    author: str | None = Field(description="The member that wrote it.")
    to: str
    text: str
    pictures: list[str] = Field(description="Their digests, for `GET /teams/{team}/pictures/{digest}`.")
    request_id: str | None
    is_open: bool = Field(description="A plan or shutdown request that awaits its response.")
    approve: bool | None
    created_at: datetime
    deliveries: list[DeliveryOut]


def message_out(message: Message) -> State:
    plain = ("id", "seq", "type", "route", "sender", "to", "text", "is_open", "approve", "created_at")
    return {name: getattr(message, name) for name in plain} | {
        "author": message.author and message.author.name_in(message.team_id),
        "pictures": message.pictures or [],
        "request_id": message.request_id or None,
        "deliveries": [
            {
                "member": copy.member.name_in(message.team_id),
                "status": copy.status,
                "reason": copy.reason or None,
                "delivered_at": copy.delivered_at,
            }
            for copy in message.deliveries.all()
        ],
    }


@router.post("/teams/{team}/messages", response={201: MessageOut})
def send_message(request: Request, team: str, body: NewMessage) -> State:
    """Send a message as `human`."""
    found = access.get_team(request.auth, team)
    return message_out(messages.send(request.auth, found, body.to, body.text, pictures=fit_attached(body.pictures)))


@router.get("/teams/{team}/messages", response=Page[MessageOut])
def list_messages(
    request: Request,
    team: str,
    paging: Query[Paging],
    after: Count = 0,
    type: MessageType | None = None,
    member: str | None = None,
) -> State:
    """List messages, oldest first, with the state of each recipient's copy.

    `after` is an event's `seq`. `member` keeps those that it wrote or was sent.
    """
    rows = access.get_team(request.auth, team).messages.filter(seq__gt=after).select_related("author__team")
    if type:
        rows = rows.filter(type=type)
    if member:
        party = access.get_member(request.auth, team, member)
        rows = rows.filter(Q(author=party) | Q(pk__in=party.mail.values("message")))
    copies = Prefetch("deliveries", Delivery.objects.select_related("member__team"))
    return paging.of(rows.prefetch_related(copies), message_out)


@router.get("/messages/{int:id}", response=MessageOut)
def get_message(request: Request, id: int) -> State:
    """Get a message."""
    return message_out(access.get_message(request.auth, id))
