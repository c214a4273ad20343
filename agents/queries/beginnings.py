"""How a team began: its first members, their mail, its playbook and its starting commit, all read from its records."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Q, QuerySet

from agents.core.errors import Refusal
from agents.core.events import EventType
from agents.core.roles import PRESETS
from agents.core.teams import MemberSpec
from agents.models import Member, Message, PlaybookRun, Run, Team
from agents.queries.folders import team_checkout
from agents.queries.people import Person
from agents.workspace.git.worktree import Start


@dataclass(frozen=True)
class StartingPoint:
    """`start` is None if the team works in place. `fault` says why no other team can start from it."""

    start: Start | None
    fault: str = ""


def runs_of(person: Person, root: Team) -> QuerySet[Team]:
    """Lists the first team with this goal and its reruns, as far as the person sees them."""
    first = root.rerun_of or root.pk
    return person.teams().filter(Q(pk=first) | Q(rerun_of=first))


def starting_point(root: Team) -> StartingPoint:
    """It runs git, to see that the repository still has the commit."""
    checkout = team_checkout(root)
    if not (checkout and checkout.worktree):
        return StartingPoint(None)
    start = checkout.worktree.start
    try:
        is_there = checkout.worktree.persons_git().find_commit(start.commit)
    except Refusal as refusal:
        return StartingPoint(start, refusal.message)
    gone = f"The commit {start.commit[:7]}, from which {root.name} started, is no longer in the repository."
    return StartingPoint(start, "" if is_there else gone)


def founding_options(root: Team) -> dict[str, Any]:
    """Its budget, phase and topology when it was created, since top-ups and later phases belong to it alone."""
    created = root.events.filter(type=EventType.CREATED).first()
    state = created.data["team"] if created else root.state()
    budget = Decimal(f"{state['budget_usd'] or root.budget_usd:.8f}")
    return {"budget_usd": budget, "phase": state["phase"], "topology": state["topology"]}


def founders_of(root: Team) -> list[MemberSpec]:
    """Lists the members that it had before its first message, each with its own first mail.

    They are as they were then, but for a model that a person has since put in another's place.
    """
    first_mail = root.messages.values_list("seq", flat=True).first() or root.last_seq + 1
    spawned = [event.data["member"] for event in root.events.filter(type=EventType.SPAWNED, seq__lt=first_mail)]
    states = {state["name"]: state for state in spawned}
    of_stages = Run.objects.filter(join__team=root).exclude(member=None).values("member")
    members = root.members.filter(name__in=states).exclude(pk__in=of_stages).select_related("backend")
    own_worktrees = set(root.checkouts.values_list("member", flat=True))
    letters = _opening_mail(root)
    if goal := _goal_mail(root):
        letters = [letter for letter in letters if letter != goal]
    mail = {letter.to: letter.text for letter in reversed(letters) if letter.sender == "human"}
    return [_as_spec(one, states[one.name], mail.get(one.name, ""), one.pk in own_worktrees) for one in members]


def preset_of(founders: list[MemberSpec]) -> str | None:
    roster = {member.name: member.role for member in founders}
    return next((name for name, roles in PRESETS.items() if roles == roster), None)


def first_playbook(root: Team) -> PlaybookRun | None:
    """The playbook that was given the goal, if the lead was not."""
    return root.playbook_runs.order_by("pk").first() if root.goal.strip() and not _goal_mail(root) else None


def issue_as_given(root: Team) -> str:
    """The text of its issue as the team got it, whatever has been written there since."""
    if run := first_playbook(root):
        return run.task.removeprefix(root.goal).strip()
    return next((letter.text for letter in _opening_mail(root) if letter.sender == "system"), "")


def _opening_mail(root: Team) -> list[Message]:
    """What was sent before any member had taken a step or written."""
    letters = root.messages.all()
    if stepped_at := root.model_calls.values_list("started_at", flat=True).first():
        letters = letters.filter(created_at__lte=stepped_at)
    if written := root.messages.exclude(author=None).values_list("seq", flat=True).first():
        letters = letters.filter(seq__lt=written)
    return list(letters)


def _goal_mail(root: Team) -> Message | None:
    return root.messages.filter(sender="human", to=root.lead.name, text=root.goal).first()


def _as_spec(member: Member, state: dict[str, Any], message: str, has_worktree: bool) -> MemberSpec:
    return MemberSpec.parse(
        {name: state[name] for name in ("name", "role", "plan_required")}
        | {"prompt": member.prompt, "message": message, "worktree": "auto" if has_worktree else None}
        | {"model": member.model if member.model and member.capabilities.has_conversation else None}
        | {"backend": member.backend.name if member.backend else None, "external": member.brings_its_process}
    )
