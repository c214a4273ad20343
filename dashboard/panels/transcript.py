"""One member's conversation, opened by `?member=NAME`. `?steps=NAME:N` holds it at step N and those just before.

`?given=NAME` shows the system prompt and the tools in place of the steps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import Count, F, Sum

from agents.core.states import GONE, CallStatus, MemberStatus, Progress, TeamStatus
from agents.core.text import clip
from agents.models import AgentSession, Checkout, Event, Member, ToolCall, preferences
from agents.models.step_reads import current_task
from agents.queries.members import find_member, model_of
from agents.queries.processes import live_processes
from agents.queries.standing import member_sentence
from agents.reports.transcript import (
    Doing,
    Heard,
    Step,
    context_of,
    conversation_starts,
    doings_of,
    given_to,
    transcript_of,
    unread_mail,
)
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.tabs.calls import ShownCall
from dashboard.render.arguments import pretty_json

STEPS = 10
# A step that holds more than this is whole in its plain text.
SHOWN_CHARACTERS = 4_000
SHOWN_CALLS = 15
SHOWN_MAIL = 8
# For the calls of all the steps shown. A diff takes as much as two more calls.
ROOM_FOR_CALLS = 30

_FAILURES = {
    "aborted": "This step was cut short, and nothing of its reply was kept.",
    "max_tokens": "The reply was too long, so nothing of it was kept.",
    "refusal": "The model declined to go on.",
    "model_context_window_exceeded": "The conversation had grown too long for the model.",
}


@dataclass(frozen=True)
class ShownStep:
    step: Step
    heard: list[Heard]
    thinking: str
    text: str
    failure: str
    calls: list[ShownCall]
    is_cut: bool
    folded_link: str = ""


@panel("transcript", "transcript/panel.html")
def transcript(page: Page) -> Context:
    member = find_member(page.team, page.query["member"])
    tokens = F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens") + F("output_tokens")
    usage = member.model_calls.aggregate(steps=Count("id"), tokens=Sum(tokens, default=0))
    may_steer = page.may_approve and page.at is None and member.team.status != TeamStatus.TERMINATED
    server = preferences()
    return {
        "member": member,
        "at_home": member.team_id == page.team.pk,
        "sentence": member_sentence(member),
        "sets_up": page.at is None and Checkout.objects.filter(preparer=member, setup=Progress.RUNNING).exists(),
        "processes": live_processes().filter(member=member) if page.at is None else [],
        "task": current_task(member),
        "usage": usage,
        "session": AgentSession.objects.filter(member=member).first() if member.capabilities.takes_prompts else None,
        "model": model_of(member, server),
        "models": sorted(server.price_table),
        "may_steer": may_steer,
        "may_stop": may_steer and not member.team.is_only_observed,
        "may_tell": may_steer and member.capabilities.reads_mail,
        "may_set_model": may_steer and page.is_owner and member.capabilities.has_conversation,
        "may_renew_token": may_steer and page.is_owner and member.brings_its_process,
        "is_gone": member.status in GONE,
        **(_window(page, member, usage["steps"]) if _has_steps(member) else _doings(page, member)),
    }


def _has_steps(member: Member) -> bool:
    """An import brings a member's calls and mail, but not its conversation."""
    return member.capabilities.has_conversation and (not member.source_id or member.conversations.exists())


def _doings(page: Page, member: Member) -> Context:
    """Each call counts as a step."""
    until = None if page.at is None else page.end_time
    total = (member.calls.filter(created_at__lte=until) if until else member.calls).count()
    last = _last_shown(page, member, total)
    doings = doings_of(member, max(last - STEPS, 0), last, until=until, limit=2 * SHOWN_MAIL)
    is_speaking = member.capabilities.takes_prompts and member.status == MemberStatus.ACTIVE
    return {
        "doings": [_shown_doing(one, page.person.name) for one in doings],
        "streams": is_speaking and page.at is None and last == total,
        **_paging(page, member, last, total),
    }


def _shown_doing(doing: Doing, reader: str) -> Context:
    if isinstance(doing, ToolCall):
        return {"shown": ShownCall(doing, reader, is_reported=True)}
    if isinstance(doing, Event):
        return {"told": doing, "text": clip(str(doing.data.get("message", "")), SHOWN_CHARACTERS)}
    return {"message": doing, "text": clip(doing.text, SHOWN_CHARACTERS)}


def _window(page: Page, member: Member, total: int) -> Context:
    if page.at is not None:
        total = member.model_calls.filter(started_at__lte=page.end_time).count()
    last = _last_shown(page, member, total)
    about = {"context": context_of(member, None if page.at is None else page.end_time)}
    if page.query.get("given") == member.name:
        return about | _given(member, last)
    found, starts = transcript_of(member, before=last + 1, limit=STEPS), conversation_starts(member)
    follows = page.at is None and last == total
    link = partial(_link, page, member, total)
    return about | {
        "steps": _folded([_shown(step, page.person.name) for step in found.steps], link),
        **_paging(page, member, last, total),
        "starts": starts[1:],
        "conversations": [(first, link(first + STEPS - 1)) for first in starts] if len(starts) > 1 else [],
        "unanswered": _clipped(found.unanswered) if follows else [],
        "unread": _clipped(unread_mail(member, SHOWN_MAIL)) if follows else [],
    }


def _given(member: Member, step: int) -> Context:
    given = given_to(member, step)
    tools = [(tool, pretty_json(tool.get("input_schema", {}))) for tool in given.tools] if given else []
    return {"shows_given": True, "given": given, "tools": tools}


def _paging(page: Page, member: Member, last: int, total: int) -> Context:
    return {
        "window": f"{_held_at(page, member) or ''}@{page.at or ''}",
        "earlier": max(last - STEPS, 0),
        "earlier_link": _link(page, member, total, last - STEPS),
        "later": total - last,
        "later_link": _link(page, member, total, last + STEPS),
    }


def _link(page: Page, member: Member, total: int, step: int) -> str:
    return page.link(steps=f"{member.name}:{step}" if step < total else None)


def _last_shown(page: Page, member: Member, total: int) -> int:
    return min(_held_at(page, member) or total, total)


def _held_at(page: Page, member: Member) -> int | None:
    """It names its member, since links to another member's transcript keep the rest of the address."""
    name, _, step = page.query.get("steps", "").partition(":")
    return max(int(step), 1) if name == member.name and step.isdecimal() and len(step) < 10 else None


def _shown(step: Step, reader: str) -> ShownStep:
    calls = [ShownCall(call, reader) for call in step.calls[:SHOWN_CALLS]]
    texts = [step.text, step.thinking, *(one.text for one in step.heard)]
    too_many = len(step.calls) > SHOWN_CALLS or len(step.heard) > SHOWN_MAIL
    return ShownStep(
        step=step,
        heard=_clipped(step.heard),
        thinking=clip(step.thinking, SHOWN_CHARACTERS),
        text=clip(step.text, SHOWN_CHARACTERS),
        failure=_FAILURES.get(step.failure, step.failure),
        calls=calls,
        is_cut=too_many or max(map(len, texts)) > SHOWN_CHARACTERS or any(call.is_cut for call in calls),
    )


def _folded(steps: list[ShownStep], link: Callable[[int], str]) -> list[ShownStep]:
    """Once the newer steps have used up the room, a step only links to its calls. An unknown outcome always shows."""
    room, kept = ROOM_FOR_CALLS, []
    for shown in reversed(steps):
        if room <= 0 and shown.calls:
            unknown = [one for one in shown.calls if one.call.status == CallStatus.UNKNOWN]
            shown = replace(shown, calls=unknown, folded_link=link(shown.step.number))
        room -= sum(3 if one.call.preview else 1 for one in shown.calls)
        kept.append(shown)
    return kept[::-1]


def _clipped(heard: list[Heard]) -> list[Heard]:
    return [replace(one, text=clip(one.text, SHOWN_CHARACTERS)) for one in heard[-SHOWN_MAIL:]]
