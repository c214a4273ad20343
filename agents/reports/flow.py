"""Reads for the flow and the topology. Each walks an index for a bounded stretch, however long the log is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet

from agents.actions.mail import EVERYONE, GROUP
from agents.core.events import Kind
from agents.core.search import Phrase
from agents.core.states import IN_TURN, UNFINISHED_CALL, CallStatus, DeliveryStatus
from agents.models import Delivery, Event, Member, ModelCall, Team, ToolCall
from agents.models.base import State
from agents.queries.fates import FATE_COLUMNS, Fate, fate_of
from agents.reports.history import states_at
from agents.reports.search import holding

WINDOW = 100
MOST_COUNTED = 999
CHECKPOINT_MARKS = 12

FLOW_KINDS = [kind for kind in Kind if kind != Kind.BOOKKEEPING]


@dataclass(frozen=True)
class Sieve:
    """Which events to show. An empty field lets all through."""

    kind: str = ""
    member: str = ""
    phrase: Phrase = field(default_factory=Phrase)

    def __bool__(self) -> bool:
        return bool(self.kind or self.member or self.phrase)


@dataclass(frozen=True)
class Window:
    """`total` is None past MOST_COUNTED. `newest` has the numbers of the latest matches, wherever the window is."""

    events: list[Event]
    has_earlier: bool
    has_later: bool
    total: int | None
    newest: list[int]


def window(team: Team, sieve: Sieve, end: int, near: int | None) -> Window:
    """The matches up to event `end`: the latest, or those on either side of `near`."""
    sources, total = _sources(team, sieve), _tallied(team, sieve, end)
    newest = _matches(sources, end, 1, WINDOW + 1 if total is not None and near is None else MOST_COUNTED + 1)
    if total is None and len(newest) <= MOST_COUNTED:
        total = len(newest)
    before, after, room = newest, [], WINDOW
    if near is not None:
        room = WINDOW // 2
        before = _matches(sources, min(near, end), 1, room + 1) if near else []
        after = _matches(sources, near + 1, end, room + 1) if near < end else []
    numbers = sorted(before[:room] + after[:room])
    return Window(
        list(team.events.filter(seq__in=numbers).order_by("seq")),
        len(before) > room,
        len(after) > room,
        total,
        newest,
    )


def _sources(team: Team, sieve: Sieve) -> list[QuerySet[Event]]:
    """A member's events come from several indexes. An OR of them would sort all of its history."""
    events = team.events.filter(kind=sieve.kind) if sieve.kind else team.events.exclude(kind=Kind.BOOKKEEPING)
    if sieve.phrase:
        events = events.filter(holding(sieve.phrase))
    if not sieve.member:
        return [events]
    own = [events.filter(lane=sieve.member), events.filter(recipient=sieve.member)]
    return [*own, *_heard_with_others(team, events, sieve.member)] if team.tallies.get(Kind.GROUP) else own


def _heard_with_others(team: Team, events: QuerySet[Event], name: str) -> list[QuerySet[Event]]:
    """The broadcasts that the member got a copy of, and what was said in group chats since it joined."""
    copies = Delivery.objects.filter(message__team=team, message__seq=OuterRef("seq"), member__name=name)
    joined = team.events.filter(subject=f"member:{name}").values("seq")[:1]
    return [events.filter(Exists(copies), recipient=EVERYONE), events.filter(recipient=GROUP, seq__gt=joined)]


def _matches(sources: list[QuerySet[Event]], start: int, stop: int, limit: int) -> list[int]:
    """The first numbers met on the way from `start` to `stop`, which may be backwards."""
    backwards = stop < start
    stretches = (source.filter(seq__range=sorted((start, stop))) for source in sources)
    ordered = (stretch.order_by("-seq" if backwards else "seq").values_list("seq", flat=True) for stretch in stretches)
    return sorted({seq for numbers in ordered for seq in numbers[:limit]}, reverse=backwards)[:limit]


def _tallied(team: Team, sieve: Sieve, end: int) -> int | None:
    if sieve.member or sieve.phrase or end < team.last_seq:
        return None
    return sum(team.tallies.get(kind, 0) for kind in ([sieve.kind] if sieve.kind else FLOW_KINDS))


def time_of(team: Team, seq: int) -> datetime:
    return team.events.values_list("at", flat=True).get(seq=seq)


def next_in_flow(team: Team, seq: int) -> int | None:
    return team.events.exclude(kind=Kind.BOOKKEEPING).filter(seq__gt=seq).values_list("seq", flat=True).first()


def checkpoint_marks(team: Team) -> list[int]:
    """The last checkpoint in each stretch of the log, so that marks do not cover one another."""
    if not team.tallies.get(Kind.CHECKPOINT):
        return []
    checkpoints = team.events.filter(kind=Kind.CHECKPOINT).order_by()
    stretches = checkpoints.values(stretch=F("seq") * CHECKPOINT_MARKS / (team.last_seq + 1))
    return sorted(stretches.annotate(last=Max("seq")).values_list("last", flat=True))


def last_settled(team: Team, subjects: Sequence[str], end: int) -> dict[str, int]:
    """The event at which each of these requests and questions was last decided, up to event `end`."""
    if not subjects:
        return {}
    events = team.events.filter(subject__in=subjects).order_by().values_list("subject", "kind", "seq")
    return {subject: seq for subject, kind, seq in sorted(events) if kind == Kind.MARKER and seq <= end}


def call_fates(call_ids: Sequence[int]) -> dict[int, Fate]:
    """The calls' fates, without the arguments and results that the flow does not draw."""
    calls = ToolCall.objects.filter(pk__in=call_ids).select_related("member").order_by()
    return {call.pk: fate_of(call) for call in calls.only(*FATE_COLUMNS, "finished_at", "member__driver")}


def readers(message_ids: Sequence[int], by: datetime | None = None) -> dict[int, tuple[int, int]]:
    """For each message, how many had read it by then, and how many got it."""
    if not message_ids:
        return {}
    read = Q(delivered_at__lte=by) if by else Q(status=DeliveryStatus.DELIVERED)
    copies = Delivery.objects.filter(message__in=message_ids).order_by().values_list("message")
    counts = copies.annotate(read=Count("id", filter=read), sent=Count("id"))
    return {message_id: (read_by, sent_to) for message_id, read_by, sent_to in counts}


def roster(team: Team, members: Sequence[Member], at: int | None) -> list[State]:
    """The members' public states, now or at an event, in the order of their spawning."""
    if at is not None:
        return list(states_at(team, [member.subject for member in members], at).values())
    by_id = {member.pk: member for member in members}
    for member in members:
        if member.parent_id in by_id:
            member.parent = by_id[member.parent_id]  # Saves a query for each.
    return [member.state() for member in members]


def _under_way(team: Team) -> QuerySet[ToolCall]:
    calls = ToolCall.objects.filter(member__team=team, member__status__in=IN_TURN, reported=False)
    return (
        calls.filter(status__in=UNFINISHED_CALL)
        .only("member", "reply", "status", "tool", "input", "edited_input")
        .order_by()
    )


def current_calls(team: Team) -> dict[str, str]:
    """By member's name, the call that it is on, in words. Of another program's, which overlap, one that asks counts."""
    names = dict(team.members.filter(status__in=IN_TURN).values_list("pk", "name"))
    calls = list(_under_way(team))
    calls.sort(key=lambda call: (not call.reply_id and call.status == CallStatus.ASKING, -call.pk))
    return {names[call.member_id]: str(call) for call in calls if call.member_id in names}


def model_calls_under_way(team: Team) -> dict[str, datetime]:
    """By member's name, when its model call began."""
    calls = ModelCall.objects.filter(member__team=team, settled_at=None).order_by()
    return dict(calls.values_list("member__name", "started_at"))


def peer_pairs(team: Team, end: int) -> list[tuple[str, str]]:
    """The peers that had talked by event `end`, each pair once."""
    if not team.tallies.get(Kind.PEER):
        return []
    messages = team.events.filter(kind=Kind.PEER).order_by()
    firsts = messages.values_list("lane", "recipient").annotate(first=Min("seq"))
    return sorted({(min(one, other), max(one, other)) for one, other, first in firsts if first <= end})
