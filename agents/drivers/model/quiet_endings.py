"""Ends a turn without a last model call, when the reply's calls asked for that and nothing came of them to be read."""

from agents.actions import chats, turns
from agents.core.states import IN_TURN, CallStatus, DeliveryStatus
from agents.core.tools.intent import END_TURN
from agents.drivers.model import conversations
from agents.models import Conversation, Delivery, Member, ToolCall
from agents.queries.fates import went_wrong
from agents.queries.members import has_child_at_work, has_open_plan
from agents.tools.catalog import team_tool


def end_turn_if_asked(member: Member, conversation: Conversation, finished: list[ToolCall]) -> bool:
    """`finished` are the calls of its last reply. Their results are appended now, so the wish counts only once."""
    if not any(map(_asks_to_end, finished)) or any(map(_needs_reading, finished)):
        return False
    if _was_not_heard(member, finished[0]) or _is_still_needed(member):
        return False
    conversations.append_results(member, conversation)
    turns.end_turn(member, "")
    return True


def _asks_to_end(call: ToolCall) -> bool:
    return bool(team_tool(call.tool)) and call.status == CallStatus.DONE and call.input.get(END_TURN) in (True, "true")


def _needs_reading(call: ToolCall) -> bool:
    tool = team_tool(call.tool)
    return went_wrong(call) or call.edited_input is not None or bool(tool and tool.awaits_answer)


def _was_not_heard(member: Member, first: ToolCall) -> bool:
    """Whether mail of this reply missed someone, whose answer the member would then await for ever."""
    sent = Delivery.objects.filter(message__author=member, message__created_at__gte=first.created_at)
    return sent.filter(status=DeliveryStatus.UNDELIVERABLE).exists()


def _is_still_needed(member: Member) -> bool:
    """A helper, or a chat's speaker, must give its answer. A lead that nobody will wake must give its verdict."""
    if chats.chat_awaiting(member):
        return True
    if not member.is_lead:
        return turns.owes_a_report(member, is_first_reply=False)
    others = member.team.members.filter(status__in=IN_TURN).exclude(pk=member.pk)
    return not (others.exists() or has_child_at_work(member) or has_open_plan(member))
