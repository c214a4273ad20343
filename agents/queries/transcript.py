"""A member's conversations as steps: what it read, what it replied and what its calls did."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from agents.models import Entry, Member, ModelCall, ToolCall

PAGE = 20

_MAIL = re.compile(r'<mail from="(?P<sender>[^"]*)" type="(?P<type>[^"]*)"[^>\n]*>\n(?P<text>.*)\n</mail>', re.DOTALL)
_NOTE = re.compile(r"<swarmweb>\n(?P<text>.*)\n</swarmweb>", re.DOTALL)


@dataclass(frozen=True)
class Heard:
    """Mail, or a `note` from Swarmweb itself."""

    sender: str
    type: str
    text: str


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
        """Why the model gave no reply, if it gave none."""
        return "" if self.running or self.model_call.reply_id else self.model_call.outcome or "aborted"


@dataclass(frozen=True)
class Transcript:
    """`steps` are oldest first. Pass `earlier` as `before` to page back. `unanswered` was read after the last step."""

    steps: list[Step]
    earlier: int | None
    unanswered: list[Heard]


def transcript_of(member: Member, *, before: int | None = None, limit: int = PAGE) -> Transcript:
    """The latest steps whose numbers, which count from 1, are below `before`."""
    total = member.model_calls.count()
    end = total if before is None else min(max(before - 1, 0), total)
    start = max(end - limit, 0)
    model_calls = list(member.model_calls.select_related("reply")[max(start - 1, 0) : end])
    previous = model_calls.pop(0) if start else None
    heard, unanswered = _heard_by_call(member, model_calls, previous.settled_at if previous else None, end == total)
    calls = _calls_by_reply(member, model_calls)
    steps = [
        Step(number, one, heard[one.pk], _said(one, "thinking"), _said(one, "text"), calls[one.reply_id])
        for number, one in enumerate(model_calls, start + 1)
    ]
    return Transcript(steps, start + 1 if start else None, unanswered)


def _heard_by_call(
    member: Member, model_calls: list[ModelCall], after: datetime | None, to_the_end: bool
) -> tuple[dict[int, list[Heard]], list[Heard]]:
    """An entry was read by the first call that ended after it was written."""
    window = Q(created_at__gt=after) if after else Q()
    if not to_the_end:
        window &= Q(created_at__lte=model_calls[-1].settled_at) if model_calls else Q(pk__in=[])
    heard: dict[int, list[Heard]] = defaultdict(list)
    unanswered: list[Heard] = []
    for entry in Entry.objects.filter(window, conversation__member=member, role="user"):
        reader = next((one for one in model_calls if not one.settled_at or one.settled_at >= entry.created_at), None)
        (heard[reader.pk] if reader else unanswered).extend(map(_heard, _texts(entry.content, "text")))
    return heard, unanswered


def _calls_by_reply(member: Member, model_calls: list[ModelCall]) -> dict[int | None, list[ToolCall]]:
    calls: dict[int | None, list[ToolCall]] = defaultdict(list)
    replies = [one.reply_id for one in model_calls if one.reply_id]
    for call in member.calls.filter(reply__in=replies).select_related("request"):
        calls[call.reply_id].append(call)
    return calls


def _heard(text: str) -> Heard:
    if mail := _MAIL.fullmatch(text):
        return Heard(**mail.groupdict())
    note = _NOTE.fullmatch(text)
    return Heard("system", "note", note["text"] if note else text)


def _said(model_call: ModelCall, block_type: str) -> str:
    return "\n\n".join(_texts(model_call.reply.content, block_type)) if model_call.reply else ""


def _texts(blocks: list[dict[str, Any]], block_type: str) -> list[str]:
    return [block[block_type] for block in blocks if block["type"] == block_type and block[block_type]]
