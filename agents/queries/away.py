"""Absences: the away-mode grants, one for each team, that one act of leaving made."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone

from agents.core.grants import Ending
from agents.core.text import in_a_list
from agents.models import Grant, ModelCall, Team

NAMED_TEAMS = 3


@dataclass(frozen=True)
class Absence:
    """The grants of one absence that a person can see. They share their rules, their end time and their limit."""

    grants: list[Grant]

    @property
    def first(self) -> Grant:
        """One that is in force if any is, since a team can be taken out of an absence early."""
        return next((grant for grant in self.grants if grant.in_force), self.grants[0])

    @property
    def is_open(self) -> bool:
        """Its person has not said that they are back. Its grants may have run out all the same."""
        return any(grant.returned_at is None for grant in self.grants)

    @property
    def names(self) -> list[str]:
        """The teams that it still covers, or else all that it did."""
        current = [grant for grant in self.grants if grant.returned_at is None] or self.grants
        return [grant.team.name for grant in current if grant.team]

    @property
    def teams(self) -> str:
        return f"{len(self.names)} teams" if len(self.names) > NAMED_TEAMS else in_a_list(self.names)

    @property
    def all_teams(self) -> str:
        return in_a_list([grant.team.name for grant in self.grants if grant.team])

    @property
    def returned_at(self) -> datetime | None:
        return None if self.is_open else max(grant.returned_at for grant in self.grants if grant.returned_at)


def absences_of(grants: Iterable[Grant]) -> list[Absence]:
    together: dict[object, list[Grant]] = defaultdict(list)
    for grant in grants:
        together[grant.absence or grant.pk].append(grant)
    return [Absence(its_grants) for its_grants in together.values()]


def open_absence(team: Team) -> Grant | None:
    """The team's away mode, until its person is back."""
    return Grant.objects.filter(team=team.root_team_id, away=True, returned_at=None).last()


def ending_of(grant: Grant) -> tuple[Ending, datetime]:
    """Why and when a grant ran out. It may be noticed much later, as when the server was down."""
    now = timezone.now()
    spent_at = (_limit_reached_at(grant) or now) if grant.is_spent else None
    if spent_at and not (grant.expires_at and grant.expires_at <= spent_at):
        return Ending.SPEND, spent_at
    return Ending.TIME, min(grant.expires_at or now, now)


def _limit_reached_at(grant: Grant) -> datetime | None:
    assert grant.spend_limit is not None
    roots, total = [one.team_id for one in grant.together()], Decimal(0)
    calls = ModelCall.objects.filter(Q(team__in=roots) | Q(team__ancestor__in=roots), settled_at__gte=grant.created_at)
    for settled_at, cost in calls.order_by("settled_at").values_list("settled_at", "cost_usd"):
        if (total := total + cost) >= grant.spend_limit:
            return settled_at
    return None
