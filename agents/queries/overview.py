"""Sorts root teams into the overview's groups, from their columns. It runs no git, and reads no team's history."""

import re
from datetime import datetime

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from agents.core.drivers import MIRRORED_SOURCES
from agents.core.outcomes import OutcomeName
from agents.core.overview import Group, TeamFilter
from agents.core.states import IN_TURN, TeamStatus
from agents.core.text import storable
from agents.models import Member, Team, Visit
from agents.queries.inbox import Needs
from agents.queries.people import Person

_SEARCHED = ("name", "title", "goal", "summary", "issue_title", "branch", "project__name")


def is_open() -> Q:
    """Matches the teams whose work has not ended. An import has none until it is given a workspace."""
    is_import = Q(workspace="") & ~Q(source__in=MIRRORED_SOURCES)
    return Q(outcome_name="", done=False, stalled=False) & ~Q(status=TeamStatus.TERMINATED) & ~is_import


def awaiting_review() -> Q:
    succeeded = Q(outcome_name__in=(OutcomeName.VERIFIED, OutcomeName.FINISHED))
    return succeeded & Q(files_changed__gt=0, merged_at=None) & ~Q(workspace="")


def group_of(needs: Needs) -> Case:
    """Gives a root team's group as an expression. A card shows even in the archive, since something waits for it."""
    in_turn = Member.objects.filter(status__in=IN_TURN, team__source__in=MIRRORED_SOURCES).values("team")
    rules = {
        Group.NEEDS_YOU: Q(pk__in=needs.teams),
        Group.ARCHIVED: Q(archived_at__isnull=False),
        Group.AT_WORK: is_open() & (~Q(source__in=MIRRORED_SOURCES) | Q(pk__in=in_turn)),
        Group.MERGED: Q(merged_at__isnull=False),
        Group.TO_REVIEW: awaiting_review(),
    }
    return Case(
        *(When(rule, then=Value(group.value)) for group, rule in rules.items()), default=Value(Group.OTHER.value)
    )


def matching(teams: QuerySet[Team], wanted: TeamFilter) -> QuerySet[Team]:
    """Applies all of the filter but its group. A sub-team goes by its root's project and archiving."""
    for word in set(storable(wanted.q).split()):
        # SQLite's own search ignores the case of ASCII letters only.
        found = {f"{column}__iregex": re.escape(word) for column in _SEARCHED}
        teams = teams.filter(Q(**found, _connector=Q.OR))
    if wanted.project:
        teams = teams.filter(Q(project=wanted.project) | Q(ancestor__project=wanted.project))
    if wanted.outcome:
        teams = teams.filter(outcome_name=wanted.outcome)
    if wanted.archived is not None:
        archived = Q(archived_at__isnull=False) | Q(ancestor__archived_at__isnull=False)
        teams = teams.filter(archived if wanted.archived else ~archived)
    return teams


def grouped(teams: QuerySet[Team], needs: Needs) -> dict[Group, list[int]]:
    """Gives the ids of each group's root teams, the latest first, and those with cards before those that failed."""
    groups: dict[str, list[int]] = {group: [] for group in Group}
    roots = teams.filter(parent=None).order_by(Coalesce("merged_at", "ended_at", "created_at").desc(), "-pk")
    for team_id, group in roots.annotate(group=group_of(needs)).values_list("pk", "group"):
        groups[group].append(team_id)
    groups[Group.NEEDS_YOU].sort(key=lambda team_id: team_id not in needs.cards)
    return {group: groups[group] for group in Group}


def last_look(person: Person) -> datetime | None:
    """When their visit before the present one ended. None during their first."""
    return Visit.objects.filter(user=person.user).values_list("since", flat=True).first()
