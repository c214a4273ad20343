"""Logs a message and puts a copy in each recipient's mail."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.utils import timezone

from agents.actions.status import wake
from agents.core.events import EventType
from agents.core.states import ABSENCES, DeliveryStatus, MemberStatus, MessageType, Route, TeamStatus
from agents.core.text import counted, headline, storable
from agents.models import Delivery, Member, Message, Team
from agents.models.step_reads import deliveries_of
from agents.outbox import record
from agents.queries.people import Actor

HUMAN, SYSTEM, GROUP, EVERYONE = "human", "system", "group", "*"

_MEANT_TO_BE_READ = (MessageType.MESSAGE, MessageType.BROADCAST, MessageType.PLAN_APPROVAL_REQUEST)

# A member, or one of the names above.
Party = Member | str


def post(
    team: Team,
    sender: Party,
    to: Party,
    text: str,
    message_type: MessageType = MessageType.MESSAGE,
    *,
    wakes: bool = True,
    author: Member | None = None,
    by: str = "",
    **protocol: Any,
) -> Message:
    """`author` is the member that wrote it in another's name, and `by` is the person behind `human`."""
    author = author or (sender if isinstance(sender, Member) else None)
    message = Message.objects.create(
        team=team,
        seq=team.last_seq + 1,
        type=message_type,
        route=_route(sender, to),
        sender=_name(sender, team),
        author=author,
        to=_name(to, team),
        text=storable(text),
        **protocol,
    )
    _log(team, message, sender, to, by)
    for party in (sender, to):
        if isinstance(party, Member) and party.team_id != team.pk:
            _log(party.team, message, sender, to, by)
    for member in _recipients(team, sender, to):
        add_copy(message, member, wakes=wakes)
        if wakes:
            wake(member)
    return message


def add_copy(message: Message, member: Member, *, wakes: bool) -> None:
    """A member that has left gets a copy too, which says why it was not reached."""
    status = DeliveryStatus.QUEUED if member.live else DeliveryStatus.UNDELIVERABLE
    reason = ABSENCES.get(member.status, "")
    Delivery.objects.create(message=message, member=member, status=status, reason=reason, wakes=wakes)


def post_as(
    actor: Actor, team: Team, to: Party, text: str, message_type: MessageType = MessageType.MESSAGE, **options: Any
) -> Message:
    if isinstance(actor, Member):
        return post(team, actor, to, text, message_type, **options)
    return post(team, HUMAN, to, text, message_type, by=actor.name, **options)


def notify(member: Member, text: str, *, wakes: bool = True) -> Message:
    """A note from Swarmweb itself."""
    return post(member.team, SYSTEM, member, text, wakes=wakes)


def tell_parent(member: Member, text: str) -> None:
    post(member.team, SYSTEM, superior_of(member), text)


def superior_of(member: Member) -> Party:
    """Its nearest forebear that is still there to read mail, or else the person."""
    parent = member.parent
    while parent and not parent.live and parent.status != MemberStatus.ERROR:
        parent = parent.parent
    return parent or HUMAN


def related(one: Member, other: Member) -> bool:
    return one.parent_id == other.pk or other.parent_id == one.pk


def _name(party: Party, team: Team) -> str:
    return party if isinstance(party, str) else party.name_in(team.pk)


def _route(sender: Party, to: Party) -> Route:
    if GROUP in (sender, to) or to == EVERYONE:
        return Route.GROUP
    if HUMAN in (sender, to):
        return Route.HUMAN
    if isinstance(sender, Member) and isinstance(to, Member) and not related(sender, to):
        return Route.PEER
    return Route.PARENT_CHILD


def _recipients(team: Team, sender: Party, to: Party) -> Sequence[Member]:
    """Everyone includes those that failed or were stopped, but not those that finished their work and left."""
    if to == EVERYONE:
        return [member for member in team.members.exclude(status=MemberStatus.COMPLETED) if member != sender]
    return [to] if isinstance(to, Member) else []


def _log(team: Team, message: Message, sender: Party, to: Party, by: str) -> None:
    data: dict[str, Any] = {
        "id": message.pk,
        "from": _name(sender, team),
        "to": _name(to, team),
        "route": message.route,
        "text": message.text,
        "type": message.type,
        "author": message.author.name_in(team.pk) if message.author else by or message.sender,
        "request_id": message.request_id or None,
        "approve": message.approve,
        **({"pictures": message.pictures} if message.pictures else {}),
    }
    record(team, EventType.MESSAGE, message.text, lane=_name(sender, team), **data)


def take_mail(member: Member, only: Collection[int] | None = None) -> list[Message]:
    """The caller appends these to the member's conversation in the same transaction, or has its word for `only`."""
    return _move(member, DeliveryStatus.QUEUED, DeliveryStatus.DELIVERED, EventType.MAIL_DELIVERED, only)


def bounce_mail(member: Member) -> None:
    """Marks the unread mail of a member that has left, and tells the agents who wrote it, who were told `queued`."""
    bounced = _move(member, DeliveryStatus.QUEUED, DeliveryStatus.UNDELIVERABLE, EventType.MAIL_UNDELIVERABLE)
    if member.team.status == TeamStatus.TERMINATED:
        return
    by_author: dict[Member, list[Message]] = defaultdict(list)
    for message in bounced:
        if message.type in _MEANT_TO_BE_READ and message.author and message.author.live:
            by_author[message.author].append(message)
    for author, messages in by_author.items():
        quoted = "\n".join(f"- {headline(message.text or message.type, 200)}" for message in messages)
        whom = f"{member.name_in(author.team_id)} ({ABSENCES[member.status]})"
        # One that wrote to it alone may be waiting for the answer. Its parent hears of its leaving anyway.
        wakes = author != member.parent and any(message.to != EVERYONE for message in messages)
        notify(author, f"Not delivered to {whom}, which left before it had read:\n{quoted}", wakes=wakes)


def requeue_mail(member: Member) -> None:
    """A member that comes back gets what it missed."""
    for delivery in deliveries_of(member, DeliveryStatus.UNDELIVERABLE):
        delivery.change(status=DeliveryStatus.QUEUED, reason="")


def _move(
    member: Member, old: DeliveryStatus, new: DeliveryStatus, event_type: EventType, only: Collection[int] | None = None
) -> list[Message]:
    deliveries = [copy for copy in deliveries_of(member, old) if only is None or copy.message_id in only]
    is_read = new == DeliveryStatus.DELIVERED
    outcome = {"delivered_at": timezone.now()} if is_read else {"reason": ABSENCES[member.status]}
    for delivery in deliveries:
        delivery.change(status=new, **outcome)
    if deliveries:
        ids = [delivery.message_id for delivery in deliveries]
        record(member.team, event_type, f"{counted(len(ids), 'message')} {new}", lane=member.name, messages=ids)
    return [delivery.message for delivery in deliveries]
