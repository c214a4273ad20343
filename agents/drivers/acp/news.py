"""Puts a prompt together: a new session's instructions, what became of calls, and the member's mail."""

from base64 import b64encode
from dataclasses import dataclass

from agents.actions import mail, repository_files
from agents.core.events import EventType
from agents.core.pictures import name_of
from agents.core.states import CallStatus, DeliveryStatus
from agents.core.text import clip, digest
from agents.drivers.acp import sessions
from agents.drivers.acp.agent import Agent
from agents.drivers.model import prompting
from agents.drivers.model.conversations import Opening
from agents.llm.messages import Json
from agents.models import Member, Message, Picture, ToolCall
from agents.models.step_reads import deliveries_of
from agents.outbox import record

LONGEST_RESULT = 30_000


@dataclass(frozen=True)
class News:
    """Nothing of it counts as read until the agent has answered, so a kill before then loses none of it."""

    blocks: list[Json]
    letters: list[Message]
    calls: list[ToolCall]
    roster_digest: str


def gather(member: Member, agent: Agent, opening: Opening | None) -> News:
    """`opening` is given if the session is new. The caller holds the lock."""
    session, roster = sessions.session_of(member), prompting.roster(member)
    calls = list(member.calls.filter(pk__in=session.owed))
    letters = [copy.message for copy in deliveries_of(member, DeliveryStatus.QUEUED)]
    blocks = _briefing(member, opening, goes_on=bool(session.session_id)) if opening else []
    if opening or digest(roster) != session.roster_digest:
        blocks.append(roster)
    if calls or session.is_prompted:
        blocks.append(prompting.note("agent_calls", calls=map(_told, calls), was_cut_short=session.is_prompted))
        blocks += _pictures(member, agent, [picture for call in calls for picture in call.pictures or ()])
    for letter in letters:
        blocks += [prompting.letter(letter, member), *_pictures(member, agent, letter.pictures or [])]
    if not letters:
        blocks.append(prompting.note("empty_reply" if member.was_asked_to_go_on and not calls else "agent_goes_on"))
    return News(blocks, letters, calls, digest(roster))


def mark_read(member: Member, agent: Agent, news: News) -> None:
    session = sessions.session_of(member)
    if session.session_id not in ("", agent.session_id):
        words = "Began a new session, since its agent no longer has the last"
        record(member.team, EventType.CONVERSATION_STARTED, words, lane=member.name, name=member.name)
    session.change(session_id=agent.session_id, roster_digest=news.roster_digest, is_prompted=True)
    sessions.settle(member, news.calls)
    mail.take_mail(member, only={letter.pk for letter in news.letters})


def _briefing(member: Member, opening: Opening, *, goes_on: bool) -> list[Json]:
    files = repository_files.follow(member.team.root, opening.files)
    instructions = prompting.note(
        "agent_briefing", instructions=prompting.system_prompt(member, files, opening.playbooks)
    )
    return [instructions, prompting.recap(member, "")] if goes_on else [instructions]


def _told(call: ToolCall) -> Json:
    return {
        "name": str(call),
        "is_allowed": call.status == CallStatus.READY,
        "result": clip(call.result, LONGEST_RESULT),
    }


def _pictures(member: Member, agent: Agent, digests: list[str]) -> list[Json]:
    if not agent.can("promptCapabilities", "image"):
        why = "your agent takes only text"
        return [prompting.note("picture_left_out", name=name_of(one), why=why) for one in digests]
    stored = Picture.objects.filter(team=member.root_team_id, digest__in=digests)
    return [{"type": "image", "data": b64encode(one.data).decode(), "mimeType": one.media_type} for one in stored]
