"""What members and people send: messages, broadcasts, plans and shutdown requests."""

from collections.abc import Sequence
from typing import Any

from agents.actions import mail
from agents.actions.authority import require_alive, require_lead, require_manager, require_right, require_run_here
from agents.actions.guards import note_progress
from agents.actions.lifecycle import revive
from agents.actions.members import room_left
from agents.actions.pictures import keep
from agents.actions.questions import close_question, raise_question
from agents.core.errors import Conflict, Forbidden, InvalidArgument, NotFound
from agents.core.events import EventType
from agents.core.phases import Phase, require_phase
from agents.core.pictures import Fitted
from agents.core.schema import MAX_TEXT
from agents.core.states import (
    APPROVE,
    LIVE,
    REJECT,
    MemberStatus,
    MessageType,
    QuestionKind,
    QuestionStatus,
    Right,
    TeamStatus,
    Topology,
)
from agents.core.tools.orchestration import SendTo
from agents.models import Member, Message, Question, Team
from agents.outbox import locked, publish
from agents.queries.members import find_member
from agents.queries.people import Actor, Person


def send(actor: Actor, team: Team, to: str, text: str, *, pictures: Sequence[Fitted] = (), **columns: Any) -> Message:
    """`to` is a member's name, `*` for everyone, or `human`. `columns` are stored with the message."""
    with locked(team) as team:
        require_right(actor, team, Right.APPROVER)
        require_alive(team)
        _require_text(text)
        recipient = _recipient(actor, team, to)
        if isinstance(actor, Member):
            _require_open_line(actor, recipient)
            if recipient == actor.parent:
                actor.change(messaged_parent=True)
        else:
            _heed_person(team, recipient)
        message_type = MessageType.BROADCAST if recipient == mail.EVERYONE else MessageType.MESSAGE
        return mail.post_as(actor, team, recipient, text, message_type, pictures=keep(team, pictures), **columns)


def relay(lead: Member, team: Team, spec: SendTo) -> Message:
    """The topology decides whether it appears to come from the member that the lead speaks for."""
    with locked(team) as team:
        require_lead(lead, team)
        if spec.sender and spec.sender.strip().lower() in (mail.HUMAN, mail.SYSTEM):
            raise Forbidden(f"An agent can never speak as {spec.sender}.")
        origin = find_member(team, spec.sender) if spec.sender else lead
        as_peer = {
            Topology.PARENT_CHILD: False,
            Topology.PEER: spec.attribution != "orchestrator",
            Topology.MIXED: spec.attribution == "peer",
        }[Topology(team.topology)]
        if origin == lead or not as_peer:
            return send(lead, team, spec.to, spec.text)
        if origin.team_id != team.pk:
            raise Forbidden(f"from: {origin} is in another team, so you cannot speak for it.")
        recipient = _recipient(origin, team, spec.to)
        _require_open_line(origin, recipient)
        return mail.post(team, origin, recipient, spec.text, author=lead)


def request_shutdown(actor: Actor, member: Member, reason: str = "") -> Message:
    with locked(member) as member:
        require_manager(actor, member)
        require_run_here(member.team)
        if not member.live or member == actor:
            raise Conflict(f"{member.name} cannot be asked to shut down: it is {member.status}, or it is you.")
        return mail.post_as(
            actor, member.team, member, reason, MessageType.SHUTDOWN_REQUEST, **_new_request("shutdown", member.team)
        )


def answer_shutdown(member: Member, request_id: str | None, *, approved: bool, reason: str) -> Message:
    """After an approval, the caller ends the member."""
    with locked(member) as member:
        request = _open_request(member, MessageType.SHUTDOWN_REQUEST, request_id)
        if not approved:
            _require_text(reason, "Say in `text` why you must go on.")
        request.change(is_open=False)
        message_type = MessageType.SHUTDOWN_APPROVED if approved else MessageType.SHUTDOWN_REJECTED
        to = request.author or mail.HUMAN
        member.change(messaged_parent=member.messaged_parent or to == member.parent)
        return mail.post(member.team, member, to, reason, message_type, request_id=request.request_id)


def submit_plan(member: Member, plan: str) -> Message:
    """Its parent or a person may answer, whoever is first. A new plan takes the place of an open one."""
    with locked(member) as member:
        _require_text(plan, "Put the plan in `text`.")
        for older in member.written.filter(type=MessageType.PLAN_APPROVAL_REQUEST, is_open=True):
            _close_plan(older)
        team, to = member.team, mail.superior_of(member)
        request = mail.post(team, member, to, plan, MessageType.PLAN_APPROVAL_REQUEST, **_new_request("plan", team))
        member.change(messaged_parent=True)
        if to == mail.HUMAN or team.root.settings.human_input_mode != "NEVER":
            raise_question(member, QuestionKind.PLAN, plan, header="Plan", plan=request)
        return request


def answer_plan(member: Member, request_id: str | None, *, approved: bool, feedback: str) -> Message:
    with locked(member) as member:
        request = _open_request(member, MessageType.PLAN_APPROVAL_REQUEST, request_id)
        _close_plan(request, APPROVE if approved else feedback or REJECT, member.name)
        return decide_plan(member, request, approved=approved, feedback=feedback)


def decide_plan(actor: Actor, request: Message, *, approved: bool, feedback: str) -> Message:
    planner = request.author
    assert planner
    request.change(is_open=False)
    if approved and planner.plan_required:
        planner.change(plan_required=False)
        publish(planner, EventType.MEMBER_UPDATED, "Plan approved", lane=planner.name)
    text = f"Your plan is {'approved' if approved else 'rejected'}. {feedback}".strip()
    response = MessageType.PLAN_APPROVAL_RESPONSE
    return mail.post_as(actor, request.team, planner, text, response, request_id=request.request_id, approve=approved)


def _close_plan(request: Message, answer: str | None = None, by: str = "") -> None:
    request.change(is_open=False)
    for question in Question.objects.filter(plan=request):
        close_question(question, answer, by)


def _new_request(kind: str, team: Team) -> dict[str, Any]:
    message_type = MessageType.PLAN_APPROVAL_REQUEST if kind == "plan" else MessageType.SHUTDOWN_REQUEST
    earlier = Message.objects.filter(team__in=team.family(), type=message_type).count()
    return {"request_id": f"{kind}-{earlier + 1}", "is_open": True}


def _open_request(member: Member, message_type: MessageType, request_id: str | None) -> Message:
    requests = Message.objects.filter(is_open=True, type=message_type, deliveries__member=member)
    by_id = {request.request_id: request for request in requests}
    if request_id in by_id:
        return by_id[request_id]
    listed = (
        f"Those open to you are: {', '.join(by_id)}." if by_id else "None is open to you: it may be answered already."
    )
    if request_id is None:
        raise InvalidArgument(f"request_id: a response must name the {message_type} that it answers. {listed}")
    raise NotFound(f"There is no open {message_type} {request_id!r}. {listed}")


def _require_text(text: str, advice: str = "Write something.") -> None:
    if not text.strip():
        raise InvalidArgument(f"text: must not be blank. {advice}")
    if len(text) > MAX_TEXT:
        raise InvalidArgument(f"text: a message holds at most {MAX_TEXT:,} characters.")


def _recipient(actor: Actor, team: Team, to: str) -> mail.Party:
    if to == mail.EVERYONE or (to.lower() == mail.HUMAN and not isinstance(actor, Person)):
        return to.lower()
    member = find_member(team, to)
    if member == actor:
        raise InvalidArgument("to: that is the sender. Name another member.")
    return member


def _require_open_line(member: Member, to: mail.Party) -> None:
    team = member.team
    if to == mail.HUMAN:
        return
    require_phase(team.phase, "send_message", Phase.PRE_ALPHA)
    if isinstance(to, Member) and to.team_id != team.pk and not mail.related(member, to):
        raise Forbidden(f"{to} is in another team. Only a sub-team's lead and its parent can message each other.")
    others = [to] if isinstance(to, Member) else [one for one in team.members.all() if one.live and one != member]
    if team.topology == Topology.PARENT_CHILD and not all(mail.related(member, other) for other in others):
        if member.is_lead and to == mail.EVERYONE:
            return
        parent = f", {member.parent.name_in(team.pk)}" if member.parent else ""
        raise Forbidden(
            f"The topology is parent-child, so you may message only your parent and your children. "
            f"Go through your parent{parent}."
        )


def _heed_person(team: Team, to: mail.Party) -> None:
    """A person's message lifts the loop guard, and brings back a member that failed or a lead that has left."""
    note_progress(team)
    for question in team.questions.filter(kind=QuestionKind.LOOP, status=QuestionStatus.PENDING):
        close_question(question)
    for member in [to] if isinstance(to, Member) else team.members.filter(repeats__gt=0):
        member.change(repeats=0)
    if to == mail.EVERYONE and not team.members.filter(status__in=LIVE).exists():
        to = team.lead
    is_wanted_back = isinstance(to, Member) and (to.status == MemberStatus.ERROR or (to.is_lead and not to.live))
    if isinstance(to, Member) and is_wanted_back and to.team.status != TeamStatus.TERMINATED and room_left(team) > 0:
        revive(to)
