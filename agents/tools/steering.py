"""The tools with which a lead watches and steers its team."""

from agents.actions import chats, checkpoints, controls, lifecycle, turns
from agents.core.phases import Phase
from agents.core.tools.orchestration import Finish, Interrupt, NextTurn, NoArguments, SetTopology, StartChat
from agents.models import Member, ToolCall, preferences
from agents.models.base import State, timestamp
from agents.queries.card_kinds import awaited_questions
from agents.queries.members import find_member, model_of, reachable
from agents.tools.tool import tool


@tool(NoArguments, lead_only=True, reads=True)
def swarm_list_children(member: Member, arguments: NoArguments, call: ToolCall) -> State:
    team, server = member.team, preferences()
    others = [other for other in reachable(team) if other not in (member, member.parent)]
    pending = awaited_questions().filter(team=team)
    return {
        "members": [
            {"name": one.name_in(team.pk), "role": one.role, "status": one.status}
            | {"model": model_of(one, server) if one.capabilities.has_conversation else None}
            for one in others
        ],
        "topology": team.topology,
        "pending_questions": [{"request_id": str(one), "by": one.member.name, "question": one.text} for one in pending],
    }


@tool(SetTopology, lead_only=True)
def swarm_set_topology(member: Member, arguments: SetTopology, call: ToolCall) -> State:
    return {"mode": controls.set_topology(member, member.team, arguments.mode).topology}


@tool(Interrupt, lead_only=True)
def swarm_interrupt(member: Member, arguments: Interrupt, call: ToolCall) -> State:
    if arguments.name is None:
        return {"interrupted": [other.name for other in lifecycle.interrupt_all(member, member.team)]}
    other = find_member(member.team, arguments.name)
    was_at_work = other.in_turn and other != member
    lifecycle.interrupt(member, other)
    return {"interrupted": [other.name] if was_at_work else []}


@tool(NoArguments, lead_only=True, reads=True)  # so that it can be repeated
def swarm_terminate(member: Member, arguments: NoArguments, call: ToolCall) -> State:
    return {"status": controls.terminate(member, member.team).status}


@tool(Finish, lead_only=True, reads=True)  # so that a lead that has stopped its team can still report
def swarm_finish(member: Member, arguments: Finish, call: ToolCall) -> None:
    turns.finish(member, arguments, call)


@tool(NoArguments, lead_only=True)
def swarm_checkpoint(member: Member, arguments: NoArguments, call: ToolCall) -> State:
    saved = checkpoints.checkpoint(member, member.team)
    counts = {"message_count": saved.data["message_count"], "role_count": len(saved.data["roster"])}
    return {"saved_at": timestamp(saved.at), **counts}


@tool(StartChat, lead_only=True, from_phase=Phase.PRE_ALPHA)
def swarm_start_chat(member: Member, arguments: StartChat, call: ToolCall) -> State:
    chat = chats.start_chat(member, member.team, arguments)
    return {"speaker_selection": chat.speaker_selection, "max_turns": chat.max_turns, "max_rounds": chat.max_rounds}


@tool(NextTurn, lead_only=True, awaits_answer=True)
def swarm_next_turn(member: Member, arguments: NextTurn, call: ToolCall) -> None:
    chats.take_turns(member, member.team, arguments, call)
