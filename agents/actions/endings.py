"""Keeps on a root team's row when its work ended, and whether that needs a person."""

from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from agents.actions.authority import require_right
from agents.core.events import EventType
from agents.core.outcomes import CauseKind, Outcome
from agents.core.states import Right
from agents.models import Member, Team
from agents.outbox import locked, publish
from agents.queries.people import Person

# A person rejected the gate, and an unknown outcome has a card of its own.
_KNOWN_TO_PEOPLE = (CauseKind.GATE_REJECTED, CauseKind.UNKNOWN_OUTCOME)
_JUST_UNDER_A_MILLISECOND = timedelta(microseconds=999)


def store_outcome(team: Team, outcome: Outcome | None) -> None:
    """A cause that was not there before is a new failure, even if an earlier one was dismissed."""
    known, faults = _faults_in(team.logged_outcome), _faults_in(outcome)
    team.change(logged_outcome=outcome)
    if team.parent_id:
        return
    if outcome:
        team.change(ended_at=last_stirred(team))
        ask_for_refresh(team)
    if not faults or team.stopped_by or team.reopened_at:
        team.change(failed_at=None)
    elif faults - known:
        # A person's Stop dismisses all that came before it, and its outcome is known only after the last commit.
        team.change(failed_at=team.ended_at if team.is_stopped else timezone.now())


def adopt_outcome(root: Team, outcome: Outcome) -> None:
    """Stores the outcome of a team that ended before outcomes were kept. It is no news, so nothing is logged."""
    root.change(logged_outcome=None)
    store_outcome(root, outcome)
    root.change(failed_at=root.failed_at and root.ended_at)


def last_stirred(root: Team) -> datetime:
    members = Member.objects.filter(team__in=root.family())
    at: datetime = members.aggregate(at=Max("status_at", default=root.created_at))["at"]
    return at


def ask_for_refresh(team: Team) -> None:
    """Has the sweep start `repository.refreshing` for the team, since git cannot be asked under the lock."""
    team.root.change(refresh_due_at=timezone.now())


def dismiss_failures(person: Person, team: Team, up_to: datetime | None = None) -> Team:
    """Takes a team's failures out of everyone's inbox. `up_to` is the time of the latest that the person was shown."""
    with locked(team.root) as root:
        require_right(person, root, Right.APPROVER)
        # REST gives times to the millisecond, and the failure that was shown must be covered.
        up_to = up_to + _JUST_UNDER_A_MILLISECOND if up_to and up_to < timezone.now() else timezone.now()
        if not root.dismissed_at or root.dismissed_at < up_to:
            root.change(dismissed_at=up_to)
            publish(root, EventType.TEAM_UPDATED, f"Failures dismissed by {person.name}", by=person.name)
        return root


def _faults_in(outcome: Outcome | None) -> set[tuple[CauseKind, str | None]]:
    causes = outcome.causes if outcome else ()
    return {(cause.kind, cause.member) for cause in causes if cause.kind not in _KNOWN_TO_PEOPLE}
