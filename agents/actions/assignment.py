"""Hands pending tasks to idle members."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from django.db.models import QuerySet

from agents.actions import mail
from agents.actions.tasks import start
from agents.core.roles import MODES, SENIORITY_NEEDED
from agents.core.states import LIVE, CallStatus, MemberStatus, Progress, TaskStatus
from agents.core.text import clip
from agents.models import Join, Member, Run, Task, Team
from agents.models.step_reads import current_task
from agents.queries.tasks import by_urgency

_NOT_YET_RUN = (CallStatus.ASKING, CallStatus.READY, CallStatus.RUNNING)


def _free_tasks(team: Team) -> QuerySet[Task]:
    return Task.objects.filter(team=team, status=TaskStatus.PENDING).exclude(drafted_in__calls__status__in=_NOT_YET_RUN)


def hand_out_tasks(team: Team) -> None:
    """Loads only the tasks that it comes to, so that one task costs the same on a long board."""
    pending = _free_tasks(team)
    if not pending.exists():
        return
    for task in by_urgency(pending.exclude(owner=None).exclude(owner__tasks__status=TaskStatus.IN_PROGRESS)):
        if task.owner and not current_task(task.owner):  # reserved while it was blocked, or its owner was busy
            start(task, task.owner)
    offered = pending.filter(owner=None, auto_assign=True)
    idle = team.members.filter(status=MemberStatus.IDLE, is_lead=False, blocked_by=None)
    if free := sorted(idle.exclude(tasks__status=TaskStatus.IN_PROGRESS), key=_preference):
        one_offs = Run.objects.filter(join__team=team, join__status=Progress.RUNNING, lasting=False)
        joins = {run.member: run.join for run in one_offs.select_related("join", "member")}
        for task in takewhile(lambda _: free, by_urgency(offered)):
            if member := next(iter(_takers(task, free, joins)), None):
                free.remove(member)
                start(task, member)
    _tell_lead_of_strays(team, offered.filter(lead_told=False).exclude(creator__is_lead=True))


def _tell_lead_of_strays(team: Team, untold: QuerySet[Task]) -> None:
    """Wakes the lead, once, for others' tasks that no member could ever take, as in a team of one."""
    wishes = dict(untold.values_list("number", "metadata"))
    if not wishes:
        return
    others = list(team.members.filter(status__in=LIVE, is_lead=False))
    of_swarms = {number for numbers in team.joins.values_list("task_numbers", flat=True) for number in numbers}
    numbers = [one for one in wishes.keys() - of_swarms if not any(_qualifies(m, wishes[one]) for m in others)]
    if not numbers:
        return
    strays = list(by_urgency(untold.filter(number__in=numbers)))
    for task in strays:
        task.change(lead_told=True)
    listed = clip("\n".join(f"- {task}" for task in strays), 8_000)
    advice = "Claim each with task_update and do it, or spawn a member who fits."
    mail.notify(team.lead, f"No member can take these tasks from the board:\n{listed}\n{advice}")


def _preference(member: Member) -> tuple[bool, int]:
    role = member.definition
    return not role.edits, role.seniority


def _takers(task: Task, free: list[Member], joins: dict[Member | None, Join]) -> Iterable[Member]:
    """A swarm's own tasks go only to its workers, which also take any that are added later."""
    for_a_swarm = any(task.number in join.task_numbers for join in joins.values())
    for member in free:
        if join := joins.get(member):
            wanted = bool(join.task_numbers) and task.number >= join.task_numbers[0]
        else:
            wanted = task.team.root.settings.auto_assign and not for_a_swarm
        if wanted and _qualifies(member, task.metadata):
            yield member


def _qualifies(member: Member, metadata: dict[str, Any]) -> bool:
    role = str(metadata.get("role") or member.role)
    needed = SENIORITY_NEEDED.get(str(metadata.get("seniority")), 1)
    return member.role in (role, MODES.get(role)) and member.definition.seniority >= needed
