"""The tools that add members and sub-teams, and wait for them."""

from agents.actions import fan_out, members, playbooks, teams
from agents.core.phases import Phase
from agents.core.teams import MemberSpec
from agents.core.tools.orchestration import RunStage, Spawn, SpawnParallel, SpawnSwarm, WaitFor
from agents.core.tools.team import SpawnAgents, SpawnInline, TeamCreate, TeamDelete
from agents.models import Member, ToolCall
from agents.models.base import State
from agents.tools.tool import tool


def _introduced(member: Member) -> State:
    return {"id": str(member), "name": member.name, "role": member.role}


@tool(SpawnAgents, from_phase=Phase.ALPHA, requires="spawning", may_end_turn=True)
def spawn_agents(member: Member, arguments: SpawnAgents, call: ToolCall) -> State:
    return {"agents": [_introduced(child) for child in members.spawn(member, member.team, arguments.agents)]}


@tool(SpawnInline, from_phase=Phase.ALPHA, requires="spawning", awaits_answer=True)
def spawn_agent_inline(member: Member, arguments: SpawnInline, call: ToolCall) -> None:
    fan_out.spawn_inline(member, arguments, call)


@tool(TeamCreate, from_phase=Phase.PRE_ALPHA, requires="managing", may_end_turn=True)
def team_create(member: Member, arguments: TeamCreate, call: ToolCall) -> State:
    team = teams.create_sub_team(member, member.team, arguments)
    return {"name": team.name, "lead": str(team.lead)}


@tool(TeamDelete, from_phase=Phase.ALPHA, requires="managing")
def team_delete(member: Member, arguments: TeamDelete, call: ToolCall) -> State:
    team = teams.disband(member, member.team, arguments.name)
    return {"name": team.name, "status": team.status}


@tool(Spawn, lead_only=True, from_phase=Phase.ALPHA)
def swarm_spawn(member: Member, arguments: Spawn, call: ToolCall) -> State:
    return _introduced(members.spawn(member, member.team, [MemberSpec.parse(dict(arguments))])[0])


@tool(SpawnParallel, lead_only=True, from_phase=Phase.ALPHA, awaits_answer=True)
def spawn_parallel_tasks(member: Member, arguments: SpawnParallel, call: ToolCall) -> None:
    fan_out.spawn_parallel(member, member.team, arguments, call)


@tool(SpawnSwarm, lead_only=True, from_phase=Phase.ALPHA, awaits_answer=True)
def spawn_swarm(member: Member, arguments: SpawnSwarm, call: ToolCall) -> None:
    fan_out.spawn_swarm(member, member.team, arguments, call)


@tool(WaitFor, requires="spawning", awaits_answer=True)
def swarm_wait(member: Member, arguments: WaitFor, call: ToolCall) -> None:
    """Not for the lead alone, since any member's inline helper can end its join early."""
    fan_out.wait_for(member, arguments.names, call)


@tool(RunStage, lead_only=True, from_phase=Phase.ALPHA, awaits_answer=True)
def run_team_phase(member: Member, arguments: RunStage, call: ToolCall) -> None:
    playbooks.run_stage(member, member.team, arguments, call)
