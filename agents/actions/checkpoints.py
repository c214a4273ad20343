"""Checkpoints are bookmarks in the log. Recovery never depends on one."""

from datetime import datetime

from agents.actions.authority import require_lead
from agents.core.events import EventType
from agents.core.states import Right
from agents.core.text import counted
from agents.models import Event, Member, Team
from agents.models.base import timestamp
from agents.outbox import locked, record
from agents.queries.memory import context_entries, latest_checkpoint
from agents.queries.people import Actor

_STRUCTURE = (
    EventType.SPAWNED,
    EventType.EXITED,
    EventType.TOPOLOGY_CHANGED,
    EventType.CHAT_STARTED,
    EventType.CHAT_ENDED,
    EventType.DESTROYED,
)
_CONTENT = (EventType.MESSAGE, EventType.CONTEXT_UPDATED, EventType.MEMORY_WRITTEN)
_TRIGGERS = {"auto": _STRUCTURE, "per_turn": (*_STRUCTURE, *_CONTENT), "manual": ()}


def checkpoint(actor: Actor, team: Team) -> Event:
    with locked(team) as team:
        require_lead(actor, team, Right.APPROVER)
        return save_checkpoint(team, "manual")


def checkpoint_if_due(team: Team) -> None:
    frequency, latest = team.root.settings.checkpoint_frequency, latest_checkpoint(team)
    seen = latest.data["tallies"] if latest else {}
    if any(team.tallies.get(trigger, 0) > seen.get(trigger, 0) for trigger in _TRIGGERS[frequency]):
        save_checkpoint(team, frequency)


def save_checkpoint(team: Team, reason: str) -> Event:
    number, chat = team.tallies.get(EventType.CHECKPOINT, 0) + 1, team.chats.last()
    return record(
        team,
        EventType.CHECKPOINT,
        f"Checkpoint {number}",
        number=number,
        reason=reason,
        roster=[{"name": one.name, "role": one.role, "status": one.status} for one in team.members.all()],
        topology=team.topology,
        message_count=team.tallies.get(EventType.MESSAGE, 0),
        last_speaker=chat.last_speaker.name if chat and chat.last_speaker else None,
        context=context_entries(team),
        tallies={trigger: team.tallies.get(trigger, 0) for trigger in _TRIGGERS["per_turn"]},
    )


def log_resume(team: Team, down_since: datetime | None = None) -> None:
    with locked(team) as team:
        latest = latest_checkpoint(team)
        members = [{"name": member.name, "outcome": _outcome(member)} for member in team.members.all() if member.live]
        text = f"Resumed {counted(len(members), 'member')} after a restart"
        facts = {"checkpoint": latest and latest.seq, "members": members, "down_since": timestamp(down_since)}
        record(team, EventType.RESUMED, text, lane="", about="", **facts)


def _outcome(member: Member) -> str:
    return "respawned" if lost_its_conversation(member) else "resumed"


def lost_its_conversation(member: Member) -> bool:
    return member.model_calls.exists() and not member.conversations.filter(entries__isnull=False).exists()
