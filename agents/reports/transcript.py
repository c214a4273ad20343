"""A member's conversations as steps: what it read, what it replied and what its calls did."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from agents.core.events import NARRATION
from agents.core.states import DeliveryStatus
from agents.models import Entry, Event, Member, Message, ModelCall, ToolCall

PAGE = 20

Doing = ToolCall | Message | Event

_MAIL = re.compile(r'<mail from="(?P<sender>[^"]*)" type="(?P<type>[^"]*)"[^>\n]*>\n(?P<text>.*)\n</mail>', re.DOTALL)
_NOTE = re.compile(r"<swarmweb>\n(?P<text>.*)\n</swarmweb>", re.DOTALL)


@dataclass(frozen=True)
class Heard:
    """Mail, or a `note` from Swarmweb itself."""

    sender: str
    type: str
    text: str
    pictures: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return self.type.replace("_", " ")


@dataclass(frozen=True)
class Step:
    """`model_call` holds the tokens and the cost. Each of `calls` has its verdict, its result and any `request`."""

    number: int
    model_call: ModelCall
    heard: list[Heard]
    thinking: str
    text: str
    calls: list[ToolCall]

    @property
    def running(self) -> bool:
        return self.model_call.settled_at is None

    @property
    def failure(self) -> str:
        """Why the model gave no reply. Ending a turn in silence is no failure."""
        call = self.model_call
        return "" if self.running or call.reply_id or call.outcome == "end_turn" else call.outcome or "aborted"

    @property
    def prompt_tokens(self) -> int:
        return _prompt_tokens(self.model_call)


@dataclass(frozen=True)
class Transcript:
    """`steps` are oldest first. Pass `earlier` as `before` to page back. `unanswered` was read after the last step."""

    steps: list[Step]
    earlier: int | None
    unanswered: list[Heard]


@dataclass(frozen=True)
class ContextUse:
    """At `limit` tokens, the member starts a new conversation from a summary."""

    tokens: int
    limit: int

    @property
    def percent(self) -> int:
        return round(100 * self.tokens / max(self.limit, 1))


@dataclass(frozen=True)
class Given:
    """What a conversation began with, exactly as it was sent."""

    system: str
    tools: list[dict[str, Any]]
    at: datetime


def transcript_of(member: Member, *, before: int | None = None, limit: int = PAGE) -> Transcript:
    """The latest steps whose numbers, which count from 1, are below `before`."""
    total = member.model_calls.count()
    end = total if before is None else min(max(before - 1, 0), total)
    start = max(end - limit, 0)
    model_calls = list(member.model_calls.select_related("reply")[max(start - 1, 0) : end])
    previous = model_calls.pop(0) if start else None
    heard, unanswered = _heard_by_call(member, model_calls, previous, end == total)
    calls = _calls_by_reply(member, model_calls)
    steps = [
        Step(number, one, heard[one.pk], _said(one, "thinking"), _said(one, "text"), calls[one.reply_id])
        for number, one in enumerate(model_calls, start + 1)
    ]
    return Transcript(steps, start + 1 if start else None, unanswered)


def doings_of(member: Member, start: int, end: int, *, until: datetime | None, limit: int) -> list[Doing]:
    """Gives calls `start` to `end`, with the mail and the words among them, for a member with no conversation here."""
    first = max(start - 1, 0)
    calls = list(member.calls.select_related("request")[first : end + 1])
    mail = Message.objects.filter(Q(author=member) | Q(pk__in=member.mail.values("message")), team=member.team_id)
    bounds = {"lte": until} if until else {}
    if len(calls) > end - first:
        bounds["lt"] = calls.pop().created_at
    if start:
        bounds["gte"] = calls.pop(0).created_at
    letters = mail.filter(**{f"created_at__{test}": at for test, at in bounds.items()}).reverse()[:limit]
    doings: list[Doing] = [*calls, *list(letters)[::-1]]
    if any(map(member.team.tallies.get, NARRATION)):
        words = member.team.events.filter(lane=member.name, type__in=NARRATION).order_by("-seq")
        doings += list(words.filter(**{f"at__{test}": at for test, at in bounds.items()})[: 2 * limit])[::-1]
    return sorted(doings, key=lambda one: one.at if isinstance(one, Event) else one.created_at)


def conversation_starts(member: Member) -> list[int]:
    """The number of each conversation's first step."""
    earlier = member.model_calls.filter(started_at__lt=OuterRef("created_at")).order_by().values("member")
    steps = Subquery(earlier.annotate(count=Count("id")).values("count"))
    return sorted(set(member.conversations.annotate(first=Coalesce(steps, 0) + 1).values_list("first", flat=True)))


def context_of(member: Member, until: datetime | None = None) -> ContextUse | None:
    """How large its conversation is now, or was after its last reply by then. None if it had none."""
    conversations = member.conversations.defer("system", "tools")
    if not (conversation := (conversations.filter(created_at__lte=until) if until else conversations).last()):
        return None
    tokens = conversation.likely_tokens
    if until:
        paid = member.model_calls.filter(reply__conversation=conversation, settled_at__lte=until).last()
        tokens = _prompt_tokens(paid) + paid.output_tokens if paid else 0
    return ContextUse(tokens, member.team.root.settings.context_limit)


def given_to(member: Member, step: int) -> Given | None:
    """The prompt and tools of the conversation that the step belongs to. An import does not bring them."""
    began = member.model_calls.values_list("started_at", flat=True)[step - 1 : step].first() if step else None
    conversation = (member.conversations.filter(created_at__lte=began) if began else member.conversations).last()
    if not conversation or not conversation.system:
        return None
    return Given(conversation.system, json.loads(conversation.tools), conversation.created_at)


def _prompt_tokens(call: ModelCall) -> int:
    return call.input_tokens + call.cache_read_tokens + call.cache_write_tokens


def unread_mail(member: Member, limit: int) -> list[Heard]:
    """The latest that waits for its next step, oldest first."""
    waiting = Message.objects.filter(deliveries__member=member, deliveries__status=DeliveryStatus.QUEUED)
    return [Heard(one.sender, one.type, one.text, tuple(one.pictures or ())) for one in waiting.reverse()[:limit]][::-1]


def _heard_by_call(
    member: Member, model_calls: list[ModelCall], previous: ModelCall | None, to_the_end: bool
) -> tuple[dict[int, list[Heard]], list[Heard]]:
    """An entry was read by the first call that ended after it was written."""
    # The id adds nothing but speed: it lets the index skip the earlier entries.
    window = Q(created_at__gt=previous.settled_at, pk__gt=previous.reply_id or 0) if previous else Q()
    if not to_the_end:
        window &= Q(created_at__lte=model_calls[-1].settled_at) if model_calls else Q(pk__in=[])
    heard: dict[int, list[Heard]] = defaultdict(list)
    unanswered: list[Heard] = []
    for entry in Entry.objects.filter(window, conversation__member=member, role="user"):
        reader = next((one for one in model_calls if not one.settled_at or one.settled_at >= entry.created_at), None)
        (heard[reader.pk] if reader else unanswered).extend(_heard_in(entry.content))
    return heard, unanswered


def _calls_by_reply(member: Member, model_calls: list[ModelCall]) -> dict[int | None, list[ToolCall]]:
    calls: dict[int | None, list[ToolCall]] = defaultdict(list)
    replies = [one.reply_id for one in model_calls if one.reply_id]
    for call in member.calls.filter(reply__in=replies).select_related("request"):
        calls[call.reply_id].append(call)
    return calls


def _heard_in(blocks: list[dict[str, Any]]) -> list[Heard]:
    """Pictures go with the letter before the note that names them. With no letter they are a rejection's."""
    heard: list[Heard] = []
    for kind, run in groupby(blocks, itemgetter("type")):
        if kind == "text":
            heard += map(_heard, _texts(list(run), "text"))
        elif kind == "picture":
            digests = tuple(block["digest"] for block in run)
            heard[-2:] = [replace(letter, pictures=letter.pictures + digests) for letter in heard[-2:-1]]
    return heard


def _heard(text: str) -> Heard:
    if mail := _MAIL.fullmatch(text):
        return Heard(mail["sender"], mail["type"], mail["text"])
    note = _NOTE.fullmatch(text)
    return Heard("system", "note", note["text"] if note else text)


def _said(model_call: ModelCall, block_type: str) -> str:
    return "\n\n".join(_texts(model_call.reply.content, block_type)) if model_call.reply else ""


def _texts(blocks: list[dict[str, Any]], block_type: str) -> list[str]:
    return [block[block_type] for block in blocks if block["type"] == block_type and block[block_type]]
