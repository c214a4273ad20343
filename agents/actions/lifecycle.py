"""Interrupts, stops, fails and revives members."""

from agents.actions import git_jobs, ledger, mail, processes, spend
from agents.actions.authority import lane_of, require_lead, require_manager, require_not_terminated
from agents.actions.members import room_left
from agents.actions.questions import close_question
from agents.actions.requests import cut_short
from agents.actions.status import launch, set_status, wake
from agents.actions.tasks import release_tasks
from agents.core.errors import Conflict, Unavailable
from agents.core.events import EventType
from agents.core.processes import ProcessEnding
from agents.core.states import (
    GONE,
    CutShort,
    DeliveryStatus,
    DetailKind,
    MemberStatus,
    MessageType,
    QuestionStatus,
    Right,
    TeamStatus,
    Wait,
)
from agents.models import AgentSession, Checkout, Member, Message, Team
from agents.models.step_reads import checkout_of
from agents.outbox import locked, record
from agents.queries.card_kinds import CARD_KINDS, kinds_that
from agents.queries.members import has_waking_mail, is_awaited
from agents.queries.people import Actor, Person
from agents.queries.processes import live_processes


def interrupt(actor: Actor, member: Member) -> Member:
    """Abort its turn and leave it idle with its history. Its open question stays, and the answer comes as mail."""
    with locked(member) as member:
        require_manager(actor, member)
        if not member.capabilities.can_be_interrupted:
            raise Unavailable(f"{member.name} runs in {member.capabilities.runs_in}, which cannot be interrupted.")
        if member.in_turn and member != actor:
            by = lane_of(actor, member.team)
            record(member.team, EventType.INTERRUPTED, f"Interrupted by {by}", lane=member.name, by=by)
            member.change(interrupted=True)
            # Its unread mail would only start that again.
            was_preparing = _waits_for_its_folder(member) or _waits_for_its_agent(member)
            starting = live_processes().filter(member=member, call__finished_at=None)  # It would never learn its id.
            processes.end(starting, ProcessEnding.STOPPED, by=by)
            break_off(member, f"you were interrupted by {by}")
            if has_waking_mail(member) and not was_preparing:
                wake(member)
        return member


def _waits_for_its_folder(member: Member) -> bool:
    checkout = checkout_of(member)
    if not checkout or checkout.furnished:
        return False
    is_asking = member.blocked_by is not None and CARD_KINDS[member.blocked_by.kind].prepares_folder
    return is_asking or checkout.preparer_id is not None or member.waiting_for == Wait.FOLDER


def _waits_for_its_agent(member: Member) -> bool:
    """The mail in a prompt stays unread until the agent's first word."""
    if not member.capabilities.takes_prompts or member.status != MemberStatus.ACTIVE:
        return False
    has_answered = AgentSession.objects.filter(member=member, is_prompted=True)
    return member.detail_kind == DetailKind.PREPARING or not has_answered.exists()


def interrupt_all(actor: Actor, team: Team) -> list[Member]:
    with locked(team) as team:
        require_lead(actor, team, Right.APPROVER)
        at_work = [member for member in team.members.all() if member.in_turn and member != actor]
        return [interrupt(actor, member) for member in at_work if member.capabilities.can_be_interrupted]


def stop(actor: Actor, member: Member) -> Member:
    """End it at once, without calling the model."""
    with locked(member) as member:
        require_manager(actor, member)
        if member.status not in GONE:
            leave(
                member,
                MemberStatus.STOPPED,
                f"Stopped by {lane_of(actor, member.team)}.",
                quietly=not member.team.kind.runs_here,
            )
        return member


def retry(person: Person, member: Member) -> Member:
    """A failed member takes up its turn again. One that had ended comes back idle, with its history."""
    with locked(member) as member:
        require_manager(person, member)
        require_not_terminated(member.team)
        if member.live:
            raise Conflict(f"{member.name} is {member.status}, so there is nothing to retry.")
        if room_left(member.team) < 1:
            raise Unavailable("The team has no room for another live member. Raise max_members, or stop one.")
        revive(member)
        return member


def revive(member: Member, *, to_wait: bool = False) -> None:
    """With `to_wait`, the mail that it missed stays unread until something new wakes it."""
    failed, cause = member.status == MemberStatus.ERROR, member.detail
    mail.requeue_mail(member)
    if to_wait:
        member.mail.filter(status=DeliveryStatus.QUEUED).update(wakes=False)
    member.change(failures=0, fault="", fault_since=None, interrupted=False, messaged_parent=False)
    set_status(member, MemberStatus.ACTIVE if failed or has_waking_mail(member) else MemberStatus.IDLE)
    if failed and member.capabilities.reads_mail and not member.capabilities.has_conversation:
        # Its process learns of a turn only by mail.
        mail.notify(member, f"You are back in the team, after this failure: {cause}")
    if member.backend_id and member.capabilities.is_supervised:
        member.change(seen_at=None)
        launch(member)


def break_off(
    member: Member, why: str, status: MemberStatus = MemberStatus.IDLE, detail: str = "", kind: str = ""
) -> None:
    """Fence out the member's runner, and give every open call a result so that its history stays valid."""
    member.change(lease_token=member.lease_token + 1, leased_until=None, was_asked_to_go_on=False)
    _note_unfinished_turn(member, status, detail, kind)
    set_status(member, status, detail=detail, kind=kind)
    spend.settle_abandoned(member, "aborted")
    for call in ledger.unfinished_calls(member):
        cut_short(call, why)
    git_jobs.save_work(member, merge=status == MemberStatus.COMPLETED)


def _note_unfinished_turn(member: Member, status: MemberStatus, detail: str, kind: str) -> None:
    """Stores why the member's work is cut short. An idle lead has work too, while it waits for its team."""
    if status == MemberStatus.COMPLETED:
        member.change(cut_short="", cut_short_detail="")
    elif status == MemberStatus.ERROR:
        member.change(cut_short=CutShort.FAILED, cut_short_detail=detail)
    elif member.in_turn or (not member.cut_short and _waits_for_its_team(member)):
        stopped = CutShort.WITH_TEAM if kind == DetailKind.TERMINATED else CutShort.STOPPED
        how = CutShort.INTERRUPTED if status == MemberStatus.IDLE else stopped
        member.change(cut_short=how, cut_short_detail=detail)


def _waits_for_its_team(member: Member) -> bool:
    team = member.team
    has_work = bool(team.stopped_by) if team.status == TeamStatus.TERMINATED else not team.done
    return member.is_lead and has_work and member.mail.exists()


def leave(member: Member, status: MemberStatus, detail: str = "", *, kind: str = "", quietly: bool = False) -> None:
    """Take a member out of the team's work. Its parent is told, unless a join will do that."""
    processes.end(live_processes().filter(member=member), ProcessEnding.MEMBER_ENDED)
    break_off(member, detail.rstrip(".") or "you had ended", status, detail, kind)
    released = ", ".join(f"#{task.number}" for task in release_tasks(member))
    mail.bounce_mail(member)
    _withdraw_requests(member)
    member.change(blocked_by=None)
    git_jobs.retire(Checkout.objects.filter(member=member))
    if released:
        mail.notify(member, f"While you were away, these tasks were taken from you: {released}.", wakes=False)
    if not quietly and not is_awaited(member):
        verb = "failed" if status == MemberStatus.ERROR else "ended"
        tasks = f" Its tasks are back on the board: {released}." if released else ""
        mail.tell_parent(member, f"{member.name} has {verb}. {detail}{tasks}")


def fail(member: Member, cause: str, kind: str = "") -> None:
    leave(member, MemberStatus.ERROR, cause, kind=kind)


def _withdraw_requests(member: Member) -> None:
    its_own = kinds_that(lambda kind: kind.leaves_with_member)
    for question in member.questions.filter(status=QuestionStatus.PENDING, kind__in=its_own):
        close_question(question)
    open_requests = Message.objects.filter(is_open=True)
    shutdowns = open_requests.filter(deliveries__member=member, type=MessageType.SHUTDOWN_REQUEST)
    for request in [*open_requests.filter(author=member), *shutdowns]:
        request.change(is_open=False)
