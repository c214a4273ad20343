"""Records how a worktree's preparation stands: its copies, its setup command, and the card that may come first."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from agents.actions import lifecycle, mail
from agents.actions.members import room_left
from agents.actions.questions import close_question, hold, raise_question
from agents.actions.status import call_runner, launch, set_status
from agents.core.errors import InvalidArgument
from agents.core.events import EventType
from agents.core.states import (
    APPROVE,
    DetailKind,
    MemberStatus,
    Progress,
    QuestionKind,
    QuestionStatus,
    TeamStatus,
    Wait,
)
from agents.core.text import clip, counted, headline, storable
from agents.core.timeline import Milestone
from agents.models import Checkout, Member, Question, Team
from agents.models.step_reads import checkout_of
from agents.outbox import publish
from agents.queries.folders import team_checkout
from agents.queries.secrets import secrets_of

MOST_NAMED = 100


def change_setup(root: Team, command: str) -> bool:
    """A new command runs in each worktree before its next use, and the members that the old one failed go on.

    Gives whether it is new.
    """
    command = storable(command).strip()
    if command == root.setup:
        return False
    if not team_checkout(root):
        raise InvalidArgument("it is for a team in a git worktree, and this one is in none.", field="setup")
    root.change(setup=command)
    failed = Member.objects.filter(team__in=root.family(), status=MemberStatus.ERROR)
    stranded = [member for member in failed if (one := checkout_of(member)) and one.setup == Progress.FAILED]
    for checkout in root.checkouts.all():
        checkout.change(furnished=False, setup=Progress.QUEUED)
        if runner := checkout.preparer:  # Fencing it out ends the old command, which may be one that never would.
            runner.change(lease_token=runner.lease_token + 1, leased_until=None)
            call_runner(runner)
    for question in _cards(root).filter(status=QuestionStatus.PENDING):
        close_question(question)
    for member in stranded:
        if member.team.status != TeamStatus.TERMINATED and room_left(member.team) > 0:
            lifecycle.revive(member)
    return True


def furnish_again(root: Team) -> None:
    for checkout in root.checkouts.all():
        checkout.change(furnished=False)


def hand_to_runner(member: Member, checkout: Checkout) -> None:
    """Have an external member's runner prepare its folder. Its mail waits until that is over."""
    if not checkout.furnished and not member.blocked_by_id:
        checkout.change(preparer=checkout.preparer or member)
        launch(member)


def begin_preparing(member: Member, checkout: Checkout, doing: str) -> None:
    """`doing` is shown as the member's state. It is empty for a step that is too quick to tell of."""
    checkout.change(preparer=member)
    if member.waiting_for == Wait.FOLDER:
        set_status(member, MemberStatus.ACTIVE)
    if doing:
        show_progress(member, doing, _shown_command(member) if checkout.setup == Progress.RUNNING else "")


def end_preparing(member: Member, checkout: Checkout) -> None:
    """However it ended, those who waited for the folder look at it again."""
    checkout.change(preparer=None)
    if member.live and member.detail_kind == DetailKind.PREPARING:
        show_progress(member, "")
    sharing = Q(pk=checkout.member_id) if checkout.member_id else Q(team__in=checkout.team.family())
    for waiting in Member.objects.filter(sharing, waiting_for=Wait.FOLDER):
        set_status(waiting, MemberStatus.ACTIVE)


def consent(member: Member, state: str, changed: Sequence[str]) -> bool | None:
    """Whether a person lets the setup command run on the files as they are. None while the member waits to hear.

    One answer serves every worktree of the team that is in the same `state`.
    """
    card = _cards(member.team).filter(fingerprint=state).exclude(status=QuestionStatus.CANCELLED).last()
    if card and not card.pending:
        if card.answer != APPROVE:
            news = "The team's setup command was not allowed to run, so your folder may lack its packages."
            mail.notify(member, news, wakes=False)
        return card.answer == APPROVE
    if member.in_turn:  # An idle external member asks when it has a turn.
        hold(member, card or _ask(member, state, changed))
    if member.capabilities.is_supervised:
        member.change(due_at=None)
    return None


def _ask(member: Member, state: str, changed: Sequence[str]) -> Question:
    names = [clip(name, 300).replace("\n", "\\n") for name in changed[:MOST_NAMED]]
    if rest := len(changed) - len(names):
        names.append(f"and {counted(rest, 'other file')}")
    paragraphs = [
        "The setup command is due to run, with the network:",
        clip(member.team.root.setup, 2_000),
        f"It may run code from {counted(len(changed), 'file')} that agents have changed:",
        "\n".join(names),
        "If you reject it, the team goes on without it.",
    ]
    text = "\n\n".join(paragraphs)
    return raise_question(member, QuestionKind.SETUP, text, header="Setup", fingerprint=state)


def _cards(team: Team) -> QuerySet[Question]:
    return Question.objects.filter(team__in=team.family(), kind=QuestionKind.SETUP)


def _shown_command(member: Member) -> str:
    return headline(secrets_of(member.team).hidden_in(member.team.root.setup), 200)


def show_progress(member: Member, doing: str, command: str = "") -> None:
    """Shows what is being made ready for the member, as set-up. With no words, that has ended."""
    if member.detail != doing:
        member.change(detail=doing, detail_kind=DetailKind.PREPARING if doing else "")
        milestone = Milestone.SETUP_BEGAN if doing else Milestone.SETUP_ENDED
        words = f"{doing.removesuffix('.')}: {command}" if command else doing.removesuffix(".") or "Set-up ended"
        publish(member, EventType.MEMBER_UPDATED, words, lane=member.name, milestone=milestone)
