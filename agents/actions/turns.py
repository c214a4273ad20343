"""What happens when a member ends its turn."""

from agents.actions import chats, git_jobs, ledger, mail, summaries
from agents.actions.checkpoints import checkpoint_if_due
from agents.actions.lifecycle import leave
from agents.actions.requests import cut_short
from agents.actions.status import set_status, wake
from agents.core.errors import Conflict
from agents.core.states import UNFINISHED, DetailKind, FinishStatus, MemberStatus, MessageType, TeamStatus
from agents.core.text import storable
from agents.core.tools.orchestration import Finish
from agents.models import Member, Task, Team, ToolCall
from agents.models.step_reads import current_task
from agents.queries.fates import went_wrong
from agents.queries.folders import folder_of
from agents.queries.members import has_child_at_work, has_open_plan, has_waking_mail, is_awaited

TERMINATED = "The team was stopped."


def end_turn(member: Member, words: str) -> None:
    """Going idle and looking for mail share this transaction, so no wake-up is lost."""
    words, task = storable(words.strip()), current_task(member)
    member.change(last_words=words, cut_short="", cut_short_detail="", was_asked_to_go_on=False)
    if member.is_lead and words:
        summaries.take_final_words(member, words)
    git_jobs.save_work(member, words, merge=task is None)
    set_status(member, MemberStatus.IDLE)
    if not chats.take_reply(member, words) and not is_awaited(member):
        _report(member, words)
    if member.is_lead:
        checkpoint_if_due(member.team)
    if member.team.status == TeamStatus.TERMINATED:  # by this lead, which was left to finish its turn
        leave(member, MemberStatus.STOPPED, TERMINATED, kind=DetailKind.TERMINATED, quietly=True)
    elif has_waking_mail(member):
        wake(member)
    elif task and not has_child_at_work(member) and not has_open_plan(member):
        _chase(member, task)


def finish(lead: Member, verdict: Finish, call: ToolCall) -> None:
    """Ends the lead's turn with its verdict on the goal. The caller holds the lock."""
    same_reply = lead.calls.filter(reply=call.reply_id, reply__isnull=False, pk__lt=call.pk)
    failed = next(filter(went_wrong, same_reply), None)
    if failed and verdict.status == FinishStatus.ACHIEVED:
        raise Conflict(f"You wrote this before you knew that {failed} would fail. Read its result, then finish.")
    ledger.answer(call, {"status": verdict.status})
    summary = folder_of(lead).secrets().hidden_in(verdict.summary).strip()
    summaries.conclude(lead.team, verdict.status, summary)
    if lead.capabilities.takes_prompts:  # Its runner ends the turn, once its agent has stopped.
        return
    for later in ledger.unfinished_calls(lead):
        cut_short(later, "swarm_finish ended your turn")
    end_turn(lead, concluding_words(lead.team))


def concluding_words(team: Team) -> str:
    """Gives the lead's report of what it gave `swarm_finish`."""
    status = team.finish_status
    return team.summary if status == FinishStatus.ACHIEVED else f"{status.capitalize()}: {team.summary}"


def owes_a_report(member: Member, *, is_first_reply: bool) -> bool:
    """Whether ending this turn in silence would leave a person or a join with nothing at all."""
    if member.was_asked_to_go_on or has_waking_mail(member):
        return False
    if member.is_lead:
        return is_first_reply and bool(member.team.goal.strip()) and not member.team.summary
    waits = member.messaged_parent or has_child_at_work(member) or has_open_plan(member)
    one_off = member.runs.filter(status__in=UNFINISHED, lasting=False).select_related("join").first()
    return one_off is not None and not one_off.join.task_numbers and not waits


def _report(member: Member, words: str) -> None:
    if not words:
        return
    superior = mail.superior_of(member)
    mail.post(member.team, member, superior, words, MessageType.IDLE_NOTIFICATION, wakes=not member.messaged_parent)


def _chase(member: Member, task: Task) -> None:
    if task.reminders == 0:
        mail.notify(
            member,
            f"Task {task} is still open. Finish it and mark it completed with task_update. If you cannot, say why, "
            "and end your turn.",
        )
    elif task.reminders == 1:
        mail.tell_parent(member, f"{member.name} has gone idle twice with task {task} still open.")
    task.change(reminders=min(task.reminders + 1, 2))
