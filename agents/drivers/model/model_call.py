"""One model call: what comes before it, and what each way of ending it leads to."""

from dataclasses import dataclass

from django.utils import timezone

from agents.actions import guards, lifecycle, model_faults, spend, turns
from agents.actions.questions import hold
from agents.actions.status import call_again_now, set_status
from agents.core.abort import Aborted
from agents.core.errors import NotFound, Unavailable
from agents.core.events import EventType
from agents.core.model_faults import HANDLING, MODEL_WAITS, ModelFault, Remedy
from agents.core.prices import MAX_OUTPUT_TOKENS, Reported
from agents.core.states import MemberStatus
from agents.drivers.model import caching, conversations
from agents.drivers.model.conversations import History
from agents.drivers.model.watching import WatchedCall, watching
from agents.leases.lease import Lease
from agents.llm.messages import THINKING_BLOCKS, Endpoint, Failure, Json, Reply, Request, with_request_id
from agents.llm.meter import Meter
from agents.models import Conversation, Entry, Member, ModelCall, preferences
from agents.models.base import row_by_id
from agents.outbox import fresh, locked, record
from agents.queries.key import configured_endpoint
from agents.queries.members import model_of
from agents.tools import admit_calls
from agents.tools.admit_calls import Screened
from agents.tools.run_calls import Plan

# A cut reply is paid for and dropped, so its member gets this many times the room, and keeps it.
MORE_ROOM = 4

_WHOLE = ("tool_use", "end_turn", "stop_sequence", "pause_turn")


@dataclass(frozen=True)
class Reservation:
    """A model call whose worst case has been reserved against the budget. A demo team has no `endpoint`."""

    paid: ModelCall
    conversation: Conversation
    endpoint: Endpoint | None
    follows_a_fault: bool
    cache_for_an_hour: bool
    effort: str


@dataclass(frozen=True)
class Answer:
    """What came of a model call, with the gate's verdicts on its tool calls."""

    reservation: Reservation
    reply: Reply | Failure
    reported: Reported
    screened: list[Screened]


def reserve(member: Member, conversation: Conversation) -> Reservation | None:
    """Checks the limits, appends the member's news and reserves the cost. With None, the member waits."""
    endpoint = configured_endpoint()
    if not endpoint and not member.team.kind.is_scripted:
        model_faults.wait_for_a_key(member)
        return None
    guards.check_repeats(member)
    guards.check_for_ring(member)
    if member.blocked_by:
        hold(member, member.blocked_by)
        return None
    server = preferences()
    model = model_of(member, server)
    if not member.team.kind.is_scripted and model_faults.waits_with_the_others(member, model):
        return None
    if endpoint and not member.team.kind.is_scripted:
        conversations.move_to(conversation, endpoint.service)
    conversations.catch_up(member, conversation)
    caching.note_wait(conversation)
    price = server.price_of(model)
    for_an_hour = caching.an_hour_pays(member, conversation, price)
    paid = spend.reserve(member, model, price.writing_for_an_hour() if for_an_hour else price, conversation.most_tokens)
    if paid is None:
        return None
    if member.fault == ModelFault.CAP:
        model_faults.end_trouble(member)
    if member.waiting_for not in MODEL_WAITS:  # Otherwise it is shown as waiting until the model answers.
        set_status(member, MemberStatus.ACTIVE)
    effort = server.effort_of(member.definition.tier)
    return Reservation(paid, conversation, endpoint if paid.billed else None, bool(member.fault), for_an_hour, effort)


def ask(lease: Lease, reservation: Reservation, history: History) -> Answer:
    """Streams the model's reply and screens its tool calls, with no lock held."""
    paid, conversation = reservation.paid, reservation.conversation
    history.update(conversation)
    request = Request(
        paid.model,
        conversation.system,
        history.tools,
        history.messages,
        paid.max_tokens,
        reservation.cache_for_an_hour,
        reservation.effort,
    )
    meter = Meter(paid.max_tokens, reservation.endpoint.billing_region if reservation.endpoint else "")
    call = WatchedCall(lease, paid, meter, reservation.follows_a_fault)
    try:
        reply = _stream(call, reservation.endpoint or _demo_endpoint(), request)
        screened = _screen(lease, reply) if isinstance(reply, Reply) and not conversation.closing else []
    except Exception:
        charge_anyway(paid, call.meter.reported)
        raise
    return Answer(reservation, reply, call.meter.reported, screened)


def _stream(call: WatchedCall, endpoint: Endpoint, request: Request) -> Reply | Failure:
    from agents.llm import client  # loaded by the loop

    try:
        with watching(call), call.lease.feed.streaming("model") as show:
            return client.call(endpoint, request, call.hang_up, show, call.meter)
    except Aborted:
        if call.lease.abort.is_set:
            raise
        return Failure(ModelFault.SILENCE, "The model service sent nothing for minutes, so the call was ended.")


def charge_anyway(paid: ModelCall, reported: Reported) -> None:
    """Charges a call whose reply will not be stored. It needs no lease, since the money is spent whoever has it."""
    try:
        with locked(paid) as stored:
            spend.settle_late(stored, reported)
    except NotFound:
        spend.settle_after_deletion(paid, reported)


def _demo_endpoint() -> Endpoint:
    from agents.demo.model import demo_endpoint

    return demo_endpoint()


def store(member: Member, answer: Answer) -> Plan | None:
    """Settles the cost, and stores the reply with its calls or acts on the failure. Gives the first call's plan."""
    paid, conversation, reply = fresh(answer.reservation.paid), fresh(answer.reservation.conversation), answer.reply
    if isinstance(reply, Failure):
        spend.settle(paid, str(reply), answer.reported, of=conversation)
        if answer.reservation.endpoint and _has_changed(member, answer.reservation):
            model_faults.count(paid, reply.kind)  # The failure says nothing of the next call, which is made at once.
            call_again_now(member)
        else:
            _after_failure(member, conversation, paid, reply)
    else:
        spend.settle(paid, str(reply.stop_reason), answer.reported, completed=bool(reply.stop_reason), of=conversation)
        if member.fault or member.waiting_for in MODEL_WAITS:
            model_faults.end_trouble(member)
        _after_reply(member, conversation, paid, reply, answer.screened)
    return answer.screened[0].plan if answer.screened else None


def _has_changed(member: Member, reservation: Reservation) -> bool:
    """Whether the provider, its key or the model was replaced while the call was under way."""
    return (configured_endpoint(), model_of(member, preferences())) != (reservation.endpoint, reservation.paid.model)


def _blocks(reply: Reply, kind: str) -> list[Json]:
    return [block for block in reply.content if block.get("type") == kind]


def _words(reply: Reply, kind: str = "text") -> str:
    return "\n\n".join(block.get(kind) or "" for block in _blocks(reply, kind)).strip()


def _screen(lease: Lease, reply: Reply) -> list[Screened]:
    blocks = _blocks(reply, "tool_use")
    if reply.stop_reason != "tool_use":
        refusal = Unavailable(f"Not run, because the reply ended with {reply.stop_reason}. Call it again if needed.")
        return [Screened(block, refusal=refusal) for block in blocks]
    member = row_by_id(Member, lease.member.pk)
    return admit_calls.screen(member, blocks) if member else []


def _after_reply(
    member: Member, conversation: Conversation, paid: ModelCall, reply: Reply, screened: list[Screened]
) -> None:
    ids = [item.block["id"] for item in screened]
    if conversation.closing:
        _after_notes(member, conversation, paid, reply)
    elif reply.stop_reason in _WHOLE and len(set(ids)) == len(ids):
        _keep(member, conversation, paid, reply, screened)
    elif reply.stop_reason == "max_tokens":
        _after_cut_reply(member, conversation, paid, reply)
    else:
        _after_failure(member, conversation, paid, _failure_in(reply, paid.model))


def _failure_in(reply: Reply, model: str) -> Failure:
    if reply.stop_reason == "model_context_window_exceeded":
        kind, message = ModelFault.OVERFLOW, f"The conversation is too long for {model}."
    elif reply.stop_reason in (*_WHOLE, "schema_enforcement_failed", None):
        kind, message = ModelFault.UNUSABLE, f"The model's reply was unusable ({reply.stop_reason})."
    elif reply.stop_reason == "refusal":
        advice = f"Retry it on another model, since {model} will go on declining this conversation."
        kind, message = ModelFault.REJECTED, f"The model declined to go on (refusal). {advice} {reply.detail}".strip()
    else:
        kind = ModelFault.REJECTED
        message = f"The model stopped for a reason that Swarmweb does not know: {reply.stop_reason}."
    return Failure(kind, message, request_id=reply.request_id)


def _keep(member: Member, conversation: Conversation, paid: ModelCall, reply: Reply, screened: list[Screened]) -> None:
    member.change(failures=0)
    # The API refuses an empty message, and one that is only thinking has nothing for later steps to build on.
    if any(block.get("type") not in THINKING_BLOCKS for block in reply.content):
        entry = Entry.objects.create(conversation=conversation, role="assistant", content=reply.content)
        paid.change(reply=entry)
        conversation.change(
            counted_tokens=max(1, reply.usage.prompt + reply.usage.output),
            uncounted_bytes=0,
            parts=list(conversation.makeup.answered(reply.usage)),
            replied_at=timezone.now(),
        )
        admit_calls.enter(member, entry, screened, _words(reply) or _words(reply, "thinking"))
    goes_on = reply.stop_reason == "pause_turn" or (reply.stop_reason == "tool_use" and screened)
    if goes_on:
        return
    if not _words(reply) and turns.owes_a_report(member, is_first_reply=not conversation.counted_tokens):
        member.change(was_asked_to_go_on=True)
        conversations.add_note(conversation, "empty_reply")
    else:
        turns.end_turn(member, _words(reply))


def _after_notes(member: Member, conversation: Conversation, paid: ModelCall, reply: Reply) -> None:
    """Closes the conversation with the member's notes, or asks for them again. The words before a call are no notes."""
    words = _words(reply)
    if words and reply.stop_reason in ("end_turn", "stop_sequence", "model_context_window_exceeded"):
        conversation.change(notes=words)
    elif model_faults.count(paid, ModelFault.NO_NOTES) < HANDLING[ModelFault.NO_NOTES].tries:
        if reply.stop_reason == "max_tokens":
            conversation.change(notes=words)  # Half of them is better than none, if no others come.
            _give_more_room(member, paid)
        conversations.add_note(conversation, "notes_again")
        return
    conversation.change(closed=True)
    member.change(failures=0)


def _after_cut_reply(member: Member, conversation: Conversation, paid: ModelCall, reply: Reply) -> None:
    """Discards a reply that hit max_tokens, since a cut call can parse as a plausible partial one."""
    _give_more_room(member, paid)
    if model_faults.count(paid, ModelFault.CUT) < HANDLING[ModelFault.CUT].tries:
        conversations.add_note(conversation, "cut_reply", max_tokens=reply.usage.output)
    else:
        cause = f"Its replies keep being cut off, last at {reply.usage.output:,} tokens (max_tokens)."
        lifecycle.fail(member, with_request_id(f"{cause} Give it a smaller task, and retry it.", reply.request_id))


def _give_more_room(member: Member, paid: ModelCall) -> None:
    member.change(reply_room=max(member.reply_room, min(MORE_ROOM * paid.max_tokens, MAX_OUTPUT_TOKENS)))


def _after_failure(member: Member, conversation: Conversation, paid: ModelCall, failure: Failure) -> None:
    remedy = HANDLING[failure.kind].remedy
    if remedy in (Remedy.TIME, Remedy.SETTING):
        model_faults.back_off(paid, failure)
    elif remedy == Remedy.NEW_CONVERSATION:
        _start_afresh(member, conversation, paid, failure)
    else:
        model_faults.count(paid, failure.kind)
        lifecycle.fail(member, str(failure))


def _start_afresh(member: Member, conversation: Conversation, paid: ModelCall, failure: Failure) -> None:
    """Closes the conversation. The member fails if the new one meets the same fault before it has had a reply."""
    if failure.kind == ModelFault.BAD_HISTORY and conversation.counted_tokens:
        record(member.team, EventType.RESPAWNED, str(failure), lane=member.name, name=member.name)
    conversation.change(closed=True)
    model_faults.end_trouble(member)
    if model_faults.count(paid, failure.kind) >= HANDLING[failure.kind].tries:
        lifecycle.fail(member, str(failure))
