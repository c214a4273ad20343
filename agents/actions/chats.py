"""The group chat. Its state is stored, and `advance_chat` takes whatever step follows from it."""

import random
from collections.abc import Sequence

from agents.actions import ledger, mail
from agents.actions.authority import require_alive, require_lead
from agents.actions.questions import close_question, raise_question, require_someone_to_ask
from agents.core.errors import Conflict, InvalidArgument, Unavailable
from agents.core.events import EventType
from agents.core.outcomes import CHAT_ENDINGS
from agents.core.states import CONTINUE, DeliveryStatus, MemberStatus, QuestionKind, Right
from agents.core.text import as_json, clip
from agents.core.tools.orchestration import NextTurn, StartChat
from agents.models import Chat, Member, Team, ToolCall
from agents.outbox import locked, record, unsettle, warn
from agents.queries.members import find_member
from agents.queries.memory import context_entries, open_chat, search_memories
from agents.queries.people import Actor


def start_chat(actor: Actor, team: Team, spec: StartChat) -> Chat:
    with locked(team) as team:
        require_lead(actor, team, Right.APPROVER)
        require_alive(team)
        if running := open_chat(team):
            raise Conflict(f"A chat is already going on, about: {running}. Take its turns until it ends.")
        settings = team.root.settings
        chat = team.chats.create(
            started_seq=team.last_seq,
            topic=spec.topic,
            speaker_selection=spec.speaker_selection or settings.speaker_selection,
            max_turns=spec.max_turns or settings.max_turns,
            max_rounds=spec.max_rounds or settings.max_rounds,
            termination_message=spec.termination_message or "",
        )
        text = f"Chat started: {chat.topic}"
        record(team, EventType.CHAT_STARTED, text, topic=chat.topic, speaker_selection=chat.speaker_selection)
        return chat


def take_turns(actor: Actor, team: Team, spec: NextTurn, call: ToolCall | None = None) -> Chat:
    with locked(team) as team:
        require_lead(actor, team, Right.APPROVER)
        chat = _require_chat(team)
        if chat.turns_wanted:
            raise Conflict("Turns of this chat are already being taken. Wait for them to end.")
        speaker = _chosen_speaker(chat, spec)
        chat.change(call=call, turns_wanted=spec.turns, replies=[], next_speaker=speaker)
        if call:
            ledger.leave_open(call)
        unsettle(team)
        return chat


def stop_chat(actor: Actor, team: Team) -> Chat:
    with locked(team) as team:
        require_lead(actor, team, Right.APPROVER)
        chat = _require_chat(team)
        end_chat(chat, "operator-stopped")
        return chat


def end_chat(chat: Chat, reason: str) -> None:
    chat.change(end_reason=reason)
    words = f"Chat ended: {CHAT_ENDINGS[reason]}"
    record(chat.team, EventType.CHAT_ENDED, words, reason=reason, turns=chat.turns)
    _hand_back(chat)


def chat_awaiting(member: Member) -> Chat | None:
    """The chat in which the member has been told that it has the floor."""
    open_chats = Chat.objects.filter(team=member.team_id, end_reason="")
    return open_chats.filter(floor__member=member, floor__status=DeliveryStatus.DELIVERED).first()


def take_reply(member: Member, words: str) -> bool:
    """If the member has the floor, its final text is its turn in the chat."""
    if chat := chat_awaiting(member):
        mail.post(member.team, member, mail.GROUP, words)
        _count_turn(chat, member, {"reply": words})
    return chat is not None


def advance_chat(team: Team) -> None:
    chat = team.chats.filter(end_reason="", turns_wanted__gt=0).first()
    if not chat or _turn_is_under_way(chat):
        return
    if chat.call and chat.call.finished:  # the lead was interrupted
        _hand_back(chat)
    elif chat.question:
        _follow_answer(chat)
    elif len(chat.replies) >= chat.turns_wanted or (chat.replies and _lead_is_wanted(chat)):
        if not (_stop_reason(chat) and _stops(chat)):  # The last of these turns may have been the chat's last.
            _hand_back(chat)
    elif not _stops(chat):
        _open_floor(chat)


def _require_chat(team: Team) -> Chat:
    if chat := open_chat(team):
        return chat
    raise Unavailable("No chat is going on. Start one with swarm_start_chat.")


def _speakers(chat: Chat) -> list[Member]:
    return [member for member in chat.team.members.filter(is_lead=False) if member.live]


def _available(chat: Chat) -> list[Member]:
    return [member for member in _speakers(chat) if member.status != MemberStatus.WAITING]


def _chosen_speaker(chat: Chat, spec: NextTurn) -> Member | None:
    if spec.speaker:
        speaker = find_member(chat.team, spec.speaker)
        if speaker not in _available(chat):
            names = ", ".join(member.name for member in _available(chat)) or "nobody"
            raise InvalidArgument(f"speaker: {speaker.name} cannot speak now. Those who can: {names}.")
        return speaker
    if chat.speaker_selection == "auto" and not _stop_reason(chat):
        raise InvalidArgument("speaker: this chat's selection is auto, so name the speaker.")
    if chat.speaker_selection == "manual":
        require_someone_to_ask(chat.team)
    return None


def _turn_is_under_way(chat: Chat) -> bool:
    if not chat.floor:
        return False
    speaker = chat.floor.member
    if not speaker.in_turn:
        why = speaker.detail or "It was interrupted."
        warn(chat.team, f"{speaker.name} gave no reply in the chat. {why}", lane=speaker.name)
        _count_turn(chat, speaker, {"reply": "", "error": why})
    return speaker.in_turn


def _count_turn(chat: Chat, speaker: Member, outcome: dict[str, str]) -> None:
    spoken = {*chat.spoke_this_round, speaker.pk}
    round_over = spoken >= {member.pk for member in _available(chat)}
    chat.change(
        floor=None,
        turns=chat.turns + 1,
        rounds=chat.rounds + round_over,
        spoke_this_round=[] if round_over else sorted(spoken),
        last_speaker=speaker,
        last_reply=outcome["reply"],
        replies=[*chat.replies, {"speaker": speaker.name, **outcome}],
    )


def _lead_is_wanted(chat: Chat) -> bool:
    """To name the next speaker, or to read what a person has written."""
    from_person = chat.team.lead.mail.filter(status=DeliveryStatus.QUEUED, message__sender=mail.HUMAN)
    return chat.speaker_selection == "auto" or bool(chat.call and from_person.exists())


def _stop_reason(chat: Chat) -> str:
    conditions = {
        "no-roles": not _speakers(chat),
        "max-turns": chat.turns >= chat.max_turns,
        "max-rounds": chat.max_rounds and chat.rounds >= chat.max_rounds,
        "termination-message": chat.termination_message and chat.termination_message in chat.last_reply,
    }
    return next((reason for reason, holds in conditions.items() if holds), "")


def _stops(chat: Chat) -> bool:
    """End the chat or ask a person, if either is due before the next turn."""
    reason, mode = _stop_reason(chat), chat.team.root.settings.human_input_mode
    if reason != "no-roles" and chat.confirmed_turn == chat.turns:
        return False
    if reason and (reason == "no-roles" or mode != "TERMINATE"):
        end_chat(chat, reason)
    elif reason:
        _ask(chat, QuestionKind.CHAT, f"The chat is about to stop ({reason}). Give it one more turn?")
    elif mode == "ALWAYS" and chat.rounds and not chat.spoke_this_round:
        _ask(chat, QuestionKind.CHAT, f"Round {chat.rounds} of the chat is over. Go on?")
    else:
        return False
    return True


def _ask(chat: Chat, kind: QuestionKind, text: str, options: Sequence[str] = ()) -> None:
    chat.change(question=raise_question(chat.team.lead, kind, text, options, header=str(chat), call=chat.call))
    if chat.call:
        ledger.proceed(chat.team.lead)


def _follow_answer(chat: Chat) -> None:
    question = chat.question
    if not question or question.pending:
        return
    chat.change(question=None)
    if question.kind == QuestionKind.SPEAKER:
        chat.change(next_speaker=next((one for one in _available(chat) if one.name == question.answer), None))
    elif question.answer == CONTINUE:
        chat.change(confirmed_turn=chat.turns)
    else:
        end_chat(chat, _stop_reason(chat) or "operator-stopped")
    if chat.call:
        ledger.proceed(chat.team.lead)
    unsettle(chat.team)


def _open_floor(chat: Chat) -> None:
    available = _available(chat)
    if not available:
        _hand_back(chat, note="Every member is waiting for something, so nobody could speak. Try again later.")
    elif chat.next_speaker not in available and chat.speaker_selection == "manual":
        _ask(chat, QuestionKind.SPEAKER, "Who speaks next?", [member.name for member in available])
    else:
        speaker = chat.next_speaker if chat.next_speaker in available else _pick(chat, available)
        assert speaker
        cue = mail.notify(speaker, _cue(chat))
        chat.change(floor=cue.deliveries.get(), next_speaker=None)


def _pick(chat: Chat, available: list[Member]) -> Member:
    if chat.speaker_selection == "random":
        return random.choice([member for member in available if member != chat.last_speaker] or available)
    return next((member for member in available if member.pk > (chat.last_speaker_id or 0)), available[0])


def _cue(chat: Chat) -> str:
    team = chat.team
    said = team.messages.filter(to=mail.GROUP, seq__gt=chat.started_seq).reverse()[
        : team.root.settings.transcript_window
    ]
    sections = {
        "Context variables": context_entries(team),
        "Memories": [entry["text"] for entry in search_memories(team, f"{chat.topic} {chat.last_reply}")],
        "Said so far, by teammates": [{"speaker": one.sender, "text": clip(one.text, 8_000)} for one in said][::-1],
    }
    return "\n\n".join(
        [
            f"It is your turn in a group chat. The topic: {chat.topic}",
            *(f"{title}: {as_json(items)}" for title, items in sections.items() if items),
            "Your final text goes to the group. Add something new, and be brief.",
        ]
    )


def _hand_back(chat: Chat, **remarks: str) -> None:
    """End the turns that were asked for, and give the lead their replies."""
    if chat.question:
        close_question(chat.question)
    if chat.call and not chat.call.finished:
        ending = {"end_reason": chat.end_reason} if chat.end_reason else {}
        ledger.answer(chat.call, {"turns": chat.replies, "ended": bool(chat.end_reason), **ending, **remarks})
    chat.change(call=None, turns_wanted=0, question=None, floor=None)
