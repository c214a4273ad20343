"""The task tools."""

from agents.actions import git_jobs, ledger, tasks
from agents.core.states import GitWork, TaskStatus
from agents.core.tools.team import TaskCreate, TaskGet, TaskList, TaskUpdate
from agents.models import Checkout, Member, ToolCall
from agents.models.base import State
from agents.queries.tasks import LISTED, find_task, task_details
from agents.tools.tool import tool


@tool(TaskCreate, may_end_turn=True)
def task_create(member: Member, arguments: TaskCreate, call: ToolCall) -> State:
    return {"id": tasks.create_task(member, member.team, arguments, drafted_in=call.reply).number}


@tool(TaskGet, reads=True)
def task_get(member: Member, arguments: TaskGet, call: ToolCall) -> State:
    return task_details(find_task(member.team, arguments.task_id))


@tool(TaskUpdate, may_end_turn=True)
def task_update(member: Member, arguments: TaskUpdate, call: ToolCall) -> State | None:
    """Work in a worktree of one's own is merged first, so that the tasks that this one frees can build on it."""
    task = find_task(member.team, arguments.task_id)
    checkout = Checkout.objects.filter(member=member, ready=True).first()
    if not (checkout and arguments.status == TaskStatus.COMPLETED and task.owner == member and task.is_open):
        return tasks.apply_update(member, arguments)
    if checkout.lost_task_id:
        git_jobs.save_work(member)
    git_jobs.queue(checkout, GitWork.MERGE_BACK, member, task=task, call=call, message=git_jobs.commit_message(member))
    ledger.leave_open(call)
    return None


@tool(TaskList, reads=True)
def task_list(member: Member, arguments: TaskList, call: ToolCall) -> State:
    board = member.team.tasks.select_related("owner").prefetch_related("blocked_by")
    states = [task.state() for task in (board.filter(status=arguments.status) if arguments.status else board)]
    return {"tasks": [{key: state[key] for key in LISTED} for state in states]}
