"""The tools with which members speak to each other and to people."""

from agents.actions import ledger, lifecycle, mail, messages, questions
from agents.core.errors import InvalidArgument
from agents.core.states import MemberStatus
from agents.core.tools.orchestration import AskUser, SendTo
from agents.core.tools.team import SendMessage
from agents.models import Member, Message, ToolCall
from agents.models.base import State
from agents.queries.members import find_member
from agents.queries.reach import not_reached
from agents.tools.tool import tool


@tool(SendMessage, may_end_turn=True)
def send_message(member: Member, arguments: SendMessage, call: ToolCall) -> State | None:
    receipt = _receipt(_send(member, arguments))
    if arguments.type != "shutdown_approved":
        return receipt
    ledger.answer(call, receipt)
    lifecycle.leave(member, MemberStatus.COMPLETED, quietly=True)
    return None


def _send(member: Member, arguments: SendMessage) -> Message:
    team, text, request_id = member.team, arguments.text, arguments.request_id
    match arguments.type:
        case "message":
            return messages.send(member, team, _addressee(arguments), text)
        case "broadcast":
            return messages.send(member, team, mail.EVERYONE, text)
        case "shutdown_request":
            return messages.request_shutdown(member, find_member(team, _addressee(arguments)), text)
        case "shutdown_approved" | "shutdown_rejected":
            approved = arguments.type == "shutdown_approved"
            return messages.answer_shutdown(member, request_id, approved=approved, reason=text)
        case "plan_approval_request":
            return messages.submit_plan(member, text)
        case "plan_approval_response":
            if arguments.approve is None:
                raise InvalidArgument("approve: say true or false.")
            return messages.answer_plan(member, request_id, approved=arguments.approve, feedback=text)


def _addressee(arguments: SendMessage) -> str:
    if not arguments.to:
        raise InvalidArgument(f"to: a {arguments.type} needs a member's name.")
    return arguments.to


def _receipt(message: Message) -> State:
    copies = {copy.member.name_in(message.team_id): copy.status for copy in message.deliveries.all()}
    receipt: State = {"to": message.to, "recipients": copies}
    if missed := not_reached(message):
        receipt["not_reached"] = missed
    return receipt | {"request_id": message.request_id} if message.request_id else receipt


@tool(SendTo, lead_only=True, may_end_turn=True)
def swarm_send_to(member: Member, arguments: SendTo, call: ToolCall) -> State:
    message = messages.relay(member, member.team, arguments)
    return _receipt(message) | {"from": message.sender}


@tool(AskUser, requires="people", awaits_answer=True)
def swarm_ask_user(member: Member, arguments: AskUser, call: ToolCall) -> None:
    questions.ask_user(member, arguments, call)
