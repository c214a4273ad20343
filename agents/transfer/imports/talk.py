"""Imported mail, chats, variables and memories."""

from agents.actions.checkpoints import save_checkpoint
from agents.actions.mail import add_copy
from agents.core.events import EventType
from agents.core.states import ABSENCES, Absence, DeliveryStatus
from agents.core.text import counted
from agents.models import Member, Memory, Message, Task, Team
from agents.outbox import record
from agents.queries.memory import next_memory_number, open_chat
from agents.transfer.formats import facts, older
from agents.transfer.formats.entries import EVERYONE, GROUP, HUMAN, Entry
from agents.transfer.imports.register import Register


def write_message(register: Register, team: Team, entry: Entry, fact: facts.MessageFact) -> None:
    """One between two teams is in both logs, and is one row."""
    message = register.find(Message, fact.id) or _add_message(register, team, entry, fact)
    sender, author = register.name(team, fact.sender), fact.author or fact.sender
    data = {"id": message.pk, "from": sender, "to": register.name(team, fact.to), "route": fact.route}
    data |= {"text": fact.text, "type": fact.type, "author": register.name(team, author) if message.author else author}
    data |= {"request_id": message.request_id or None, "approve": fact.approve}
    data |= {"pictures": fact.pictures} if fact.pictures else {}
    record(team, EventType.MESSAGE, fact.text, lane=sender, about="", **data)


def _add_message(register: Register, team: Team, entry: Entry, fact: facts.MessageFact) -> Message:
    """A plan or a shutdown request no longer awaits its response."""
    author = register.party(team, fact.author or fact.sender)
    message = Message.objects.create(
        team=team,
        seq=team.last_seq + 1,
        sender=register.name(team, fact.sender),
        to=register.name(team, fact.to),
        author=author if isinstance(author, Member) and fact.sender != HUMAN else None,
        request_id=(fact.request_id or "")[:40],
        about_task=register.find(Task, team.pk, fact.task),
        created_at=entry.at,
        pictures=fact.pictures or None,
        **{name: getattr(fact, name) for name in ("type", "route", "text", "approve")},
        **older.comment_columns(fact),
    )
    for member in _recipients(register, team, fact):
        add_copy(message, member, wakes=fact.wakes)
    if fact.to == GROUP and message.author and (chat := open_chat(team)):
        chat.change(turns=chat.turns + 1, last_speaker=message.author, last_reply=fact.text)
    return register.link(message, fact.id)


def _recipients(register: Register, team: Team, fact: facts.MessageFact) -> list[Member]:
    if fact.recipients is None and fact.to == EVERYONE:
        return [member for member in team.members.all() if member.live and member.source_id != fact.sender]
    parties = (register.party(team, name) for name in ([fact.to] if fact.recipients is None else fact.recipients))
    return list(dict.fromkeys(party for party in parties if isinstance(party, Member)))


def write_delivery(register: Register, team: Team, entry: Entry, fact: facts.MailFact) -> None:
    member = register.member(team, entry.lane)
    ids = [message.pk for name in fact.messages if (message := register.find(Message, name))]
    is_read = entry.type == EventType.MAIL_DELIVERED
    status = DeliveryStatus.DELIVERED if is_read else DeliveryStatus.UNDELIVERABLE
    reason = "" if is_read else ABSENCES.get(member.status, Absence.ENDED)
    member.mail.filter(message__in=ids).update(status=status, reason=reason, delivered_at=entry.at if is_read else None)
    record(team, entry.type, f"{counted(len(ids), 'message')} {status}", lane=member.name, messages=ids)


def start_chat(register: Register, team: Team, entry: Entry, fact: facts.ChatStart) -> None:
    if earlier := open_chat(team):
        earlier.change(end_reason="operator-stopped")
    team.chats.create(
        **fact.model_dump() | {"max_turns": fact.max_turns or team.root.settings.max_turns},
        started_seq=team.last_seq,
        created_at=entry.at,
    )
    record(team, entry.type, entry.text, topic=fact.topic, speaker_selection=fact.speaker_selection)


def end_chat(register: Register, team: Team, entry: Entry, fact: facts.ChatEnd) -> None:
    if chat := open_chat(team):
        chat.change(end_reason=fact.reason[:30], turns=fact.turns or chat.turns)
    record(team, entry.type, entry.text, reason=fact.reason, turns=chat.turns if chat else fact.turns)


def write_variable(register: Register, team: Team, entry: Entry, fact: facts.VariableFact) -> None:
    by = register.name(team, fact.by)
    team.variables.update_or_create(key=fact.key, defaults={"value": fact.value, "by": by, "updated_at": entry.at})
    record(team, entry.type, entry.text, lane=by, key=fact.key, value=fact.value, by=by)


def write_memory(register: Register, team: Team, entry: Entry, fact: facts.MemoryFact) -> None:
    values = {"text": fact.text, "tags": fact.tags, "by": (by := register.name(team, fact.by))}
    memory = team.memories.create(number=next_memory_number(team), created_at=entry.at, **values)
    record(team, entry.type, entry.text, lane=by, about="", id=str(memory), **values)
    register.link(memory, team.pk, fact.id)


def delete_variable(register: Register, team: Team, entry: Entry, fact: facts.VariableDeletion) -> None:
    team.variables.filter(key=fact.key).delete()
    record(team, entry.type, entry.text, lane=HUMAN, key=fact.key, by=fact.by)


def delete_memory(register: Register, team: Team, entry: Entry, fact: facts.MemoryDeletion) -> None:
    if memory := register.find(Memory, team.pk, fact.id):
        record(team, entry.type, f"Deleted {memory}", lane=HUMAN, id=str(memory), by=fact.by)
        memory.delete()


def write_checkpoint(register: Register, team: Team, entry: Entry, fact: facts.CheckpointFact) -> None:
    save_checkpoint(team, fact.reason)


def write_remark(register: Register, team: Team, entry: Entry, fact: facts.Remark | facts.GrantFact) -> None:
    data = entry.remarks | fact.model_dump(exclude_unset=True)
    if entry.type == EventType.MERGED:
        data["work"] = older.git_work(entry)
    record(team, entry.type, entry.text, lane=register.name(team, entry.lane), **data)
