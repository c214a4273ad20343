"""Stores the runs of a team's check, and their results. `repository.checks` carries them out."""

from typing import Any

from django.utils import timezone

from agents.actions import ledger
from agents.actions.authority import require_right, require_workspace
from agents.actions.questions import close_question, raise_question
from agents.core.checks import CheckReason, CheckTrouble, RunStatus
from agents.core.errors import InvalidArgument, Unavailable
from agents.core.events import EventType
from agents.core.states import QuestionKind, Right
from agents.core.text import clip, storable
from agents.models import CheckRun, Member, Team, ToolCall
from agents.models.base import State
from agents.outbox import after_commit, broadcast, locked, nudge, record, unsettle
from agents.queries.checks import end_of_output, result_on, unfinished_runs
from agents.queries.folders import team_checkout
from agents.queries.people import Person


def queue(root: Team, reason: CheckReason, **details: Any) -> CheckRun:
    run = root.check_runs.create(command=root.check_command, reason=reason, **details)
    nudge("check", run.pk)
    unsettle(root)
    return run


def begin(root: Team, commit: str) -> None:
    """Has the check run on the commit that the team began with."""
    queue(root, CheckReason.START, commit=commit, of_team=True)


def change_check(root: Team, command: str) -> bool:
    """Ends the old command's runs, and gives the team new tries. Gives whether the command is new."""
    command = storable(command).strip()
    if command == root.check_command:
        return False
    if not root.kind.runs_here:
        raise InvalidArgument(f"nothing of {root.name} runs here, so it can have none.", field="check")
    cancel_runs(root, "A person changed the team's check. Call run_check again.")
    root.change(check_command=command, check_tries=0, check_ended_at=None, tree="", looked_at=None)
    if command and (commit := _starting_commit(root)):
        begin(root, commit)
    unsettle(root)
    return True


def _starting_commit(root: Team) -> str | None:
    """A team that works in place has one only if it had a check from the start."""
    if (checkout := team_checkout(root)) and (worktree := checkout.worktree):
        return (*worktree.former_bases, worktree.base)[0]
    starts = root.check_runs.filter(reason=CheckReason.START, imported=False)
    return starts.values_list("commit", flat=True).first()


def reconsider(person: Person, root: Team) -> None:
    """New rules, variables, time limit or setup may be what a run that waits, or that could not judge, was missing."""
    if not root.check_command or root.kind.awaits_folder:
        return
    for run in unfinished_runs(root).exclude(card=None):
        assert run.card
        close_question(run.card)
    if (result := result_on(root, root.tree)) and result.trouble and not root.is_stopped:
        run_again(person, root)


def run_again(person: Person, team: Team) -> CheckRun:
    """Runs the check on the team's present files, although they may have a result. A second press adds nothing."""
    with locked(team.root) as root:
        require_right(person, root, Right.APPROVER)
        require_workspace(root)
        if not root.check_command:
            raise Unavailable(f"{root.name} has no check. An owner can give it one in Team settings.")
        asked = unfinished_runs(root).filter(reason=CheckReason.PERSON).first()
        return asked or queue(root, CheckReason.PERSON, by=person.name, of_team=True)


def run_for(member: Member, call: ToolCall) -> None:
    """Leaves the call open until the check has a result on the member's files."""
    root = member.team.root
    if not root.check_command:
        raise Unavailable("This team has no check. Only a person can give it one.")
    queue(root, CheckReason.MEMBER, by=member.name_in(root.pk), call=call)
    ledger.leave_open(call)


def note_tree(root: Team, tree: str) -> None:
    """Stores which tree the team's files are, which is what makes a result present or stale."""
    root.check_runs.filter(tree=tree, of_team=False).update(of_team=True)
    root.change(tree=tree, tree_at=timezone.now())
    unsettle(root)
    root_id = root.pk
    after_commit(lambda: broadcast.team_changed(root_id, routine=False))


def reuse(run: CheckRun, result: CheckRun) -> None:
    """Gives whoever waits the result that its tree has already. The run that is not needed leaves no row."""
    if run.of_team:
        result.change(of_team=True, commit=run.commit)
    if run.reason == CheckReason.START:
        result.change(reason=CheckReason.START)
    _pass_on(run, result)
    CheckRun.objects.filter(pk=run.pk).delete()


def start(run: CheckRun) -> None:
    run.change(status=RunStatus.RUNNING, started_at=timezone.now(), output="")
    facts: State = {"commit": run.commit, "command": run.command, "reason": run.reason, "by": run.by}
    record(run.team, EventType.CHECK_STARTED, f"{run} started", **facts)


def put_back(run: CheckRun) -> None:
    """Lets go of a run that has to wait, or to start again."""
    run.change(status=RunStatus.PENDING, started_at=None, leased_until=None)


def ask(run: CheckRun, *paragraphs: str) -> None:
    """The run waits behind a card, whose answer holds for this run alone."""
    text = "\n\n".join([*paragraphs, "If you reject it, these files stay unverified."])
    run.change(card=raise_question(run.team.lead, QuestionKind.CHECK, text, header="Check"))
    put_back(run)


def finish(run: CheckRun, exit_code: int | None, output: str, trouble: CheckTrouble | None, cause: str) -> None:
    status = RunStatus.PASSED if exit_code == 0 and not trouble else RunStatus.FAILED
    run.change(exit_code=exit_code, output=storable(output), trouble=trouble or "", cause=clip(storable(cause), 1_000))
    _end(run, status)
    _pass_on(run, run)


def cancel_runs(root: Team, why: str) -> bool:
    """Gives whether there were any."""
    runs = list(unfinished_runs(root))
    for run in runs:
        cancel(run, why)
    return bool(runs)


def cancel(run: CheckRun, why: str) -> None:
    """Raising the token ends its command."""
    run.change(lease_token=run.lease_token + 1)
    if run.card:
        close_question(run.card)
    _end(run, RunStatus.CANCELLED)
    if run.call and not run.call.finished:
        ledger.refuse(run.call, Unavailable(why))
    nudge("git", run.team_id)


def _end(run: CheckRun, status: RunStatus) -> None:
    run.change(status=status, finished_at=timezone.now(), leased_until=None)
    words = f"{run} failed. {run.ending}" if status == RunStatus.FAILED else f"{run} {status}"
    record(run.team, EventType.CHECK_ENDED, words, check=run.logged_state())


def _pass_on(run: CheckRun, result: CheckRun) -> None:
    if run.call and not run.call.finished:
        exit_code = 0 if result.status == RunStatus.PASSED else result.exit_code or None  # 0 stands only for a pass.
        ledger.answer(run.call, _for_a_member(result), exit_code=exit_code)
    nudge("git", run.team_id)  # A merge may be waiting.
    unsettle(run.team)


def _for_a_member(result: CheckRun) -> State:
    told = {"command": result.command, "status": result.status, "exit_code": result.exit_code}
    return told | ({"cause": result.cause} if result.cause else {}) | {"output": end_of_output(result)}
