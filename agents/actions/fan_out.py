"""Starts children whose results their parent awaits. `joins` sees them through."""

from collections.abc import Sequence
from typing import Any

from agents.actions import ledger
from agents.actions.assignment import hand_out_tasks
from agents.actions.authority import require_lead, require_manager
from agents.actions.members import add_member, free_name, require_spawnable
from agents.actions.tasks import create_task
from agents.core.roles import DEFAULT_ROLE
from agents.core.states import UNFINISHED, Progress
from agents.core.teams import MemberSpec
from agents.core.text import headline
from agents.core.tools.orchestration import SpawnParallel, SpawnSwarm
from agents.core.tools.team import SpawnInline, TaskCreate
from agents.models import Join, Member, Team, ToolCall
from agents.outbox import locked, unsettle
from agents.queries.joins import join_results
from agents.queries.members import find_member, find_role
from agents.queries.people import Actor, Person


def spawn_inline(member: Member, spec: SpawnInline, call: ToolCall) -> Join:
    with locked(member) as member:
        may_spawn = () if member.is_lead else member.definition.may_spawn
        role = spec.role or next(iter(may_spawn), DEFAULT_ROLE)
        name = free_name(member.team, "helper")
        child = MemberSpec(name=name, role=role, prompt=spec.prompt, message=spec.message, model=spec.model)
        return open_join(member, member.team, [child], call)


def spawn_parallel(actor: Actor, team: Team, spec: SpawnParallel, call: ToolCall | None = None) -> Join:
    with locked(team) as team:
        require_lead(actor, team)
        children: list[MemberSpec] = []
        for task in spec.tasks:
            name = free_name(team, find_role(task.mode, team).name.lower(), [child.name for child in children])
            children.append(MemberSpec(name=name, role=task.mode, message=task.message, worktree=task.worktree))
        options = {"concurrent": spec.concurrent, "abort_on_failure": spec.abort_on_child_failure}
        return open_join(actor, team, children, call, **options)


def spawn_swarm(actor: Actor, team: Team, spec: SpawnSwarm, call: ToolCall | None = None) -> Join:
    with locked(team) as team:
        require_lead(actor, team)
        drafts = [TaskCreate(subject=headline(text, 200), description=text) for text in spec.task_list]
        numbers = [create_task(actor, team, draft).number for draft in drafts]
        workers = [MemberSpec(name=worker.name, role=worker.mode) for worker in spec.workers]
        join = open_join(actor, team, workers, call, task_numbers=numbers)
        for run, worker in zip(join.runs.all(), spec.workers, strict=True):
            run.change(member=add_member(team, run.spec, join.parent, worker.color or ""), status=Progress.RUNNING)
        return join


def wait_for(member: Member, names: Sequence[str], call: ToolCall) -> None:
    """Join again with unfinished fan-outs, and with lasting children that are in the middle of a turn."""
    with locked(member) as member:
        named = [find_member(member.team, name) for name in names]
        for child in named:
            require_manager(member, child)
        ledger.leave_open(call)
        hand_out_tasks(member.team)  # tasks from this very reply put children to work
        joins = member.joins.filter(status__in=UNFINISHED, by_person=False)
        for join in joins.filter(runs__member__in=named).distinct() if named else joins:
            join.change(call=call)
        others = named or [child for child in member.children.all() if child.in_turn]
        others = [child for child in others if child != member and not child.runs.filter(join__call=call).exists()]
        if others:
            join = member.joins.create(team=member.team, call=call)
            for child in others:
                join.runs.create(spec=MemberSpec(name=child.name), member=child, lasting=True, status=Progress.RUNNING)
        elif not call.joins.exists():
            ledger.answer(call, join_results(member.joins.filter(by_person=False).reverse()[:1]))


def open_join(actor: Actor, team: Team, children: Sequence[MemberSpec], call: ToolCall | None, **options: Any) -> Join:
    """The children of a person's join report to the lead in the topology, but their results go to the person."""
    require_spawnable(actor, team, children)
    parent = actor if isinstance(actor, Member) else team.lead
    return add_join(parent, children, call, by_person=isinstance(actor, Person), **options)


def add_join(parent: Member, children: Sequence[MemberSpec], call: ToolCall | None, **options: Any) -> Join:
    join = parent.joins.create(team=parent.team, call=call, **options)
    for child in children:
        join.runs.create(spec=child)
    if call:
        ledger.leave_open(call)
    unsettle(parent.team)
    return join
