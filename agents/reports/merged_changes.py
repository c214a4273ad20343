"""What each of a project's merged changes took. The figures are read from receipts, and never from a team's calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Coalesce

from agents.core.text import headline
from agents.models import Team
from agents.queries.decisions import count_decisions
from agents.queries.subtree import subtree_ids
from agents.reports.timeline import duration_of
from agents.repository.receipts import merge_receipts

MOST_CHANGES = 30


@dataclass(frozen=True)
class MergedChange:
    """`number` is that of its receipt. A merge that was made elsewhere, such as a pull request's, has none."""

    team: str
    number: int | None
    subject: str
    at: datetime
    cost_usd: float
    seconds: float
    decisions: int


def merged_changes_of(roots: QuerySet[Team]) -> list[MergedChange]:
    """Lists the latest merged changes of these teams, oldest first."""
    receipted = Max("frozen_receipts__merged_at", filter=Q(frozen_receipts__number__isnull=False))
    merged = roots.annotate(latest=Coalesce(receipted, "merged_at")).exclude(latest=None).order_by("-latest")
    keys = merged.values_list("pk", "created_at", "latest", "title")[:MOST_CHANGES]
    return sorted((change for key in keys for change in _changes(*key)), key=lambda change: change.at)[-MOST_CHANGES:]


@lru_cache(maxsize=1024)
def _changes(team_id: int, _created_at: datetime, latest: datetime, title: str) -> list[MergedChange]:
    """A merge's figures do not change, so they are kept until the team's next. A restore may reuse a team's id."""
    if (team := Team.objects.filter(pk=team_id).first()) is None:
        return []
    if changes := list(_from_receipts(team)):
        return changes
    subject = title or headline(team.issue_title or team.goal, 200) or team.name
    figures = float(team.cost_usd), duration_of(team), count_decisions(subtree_ids(team))
    return [MergedChange(team.name, None, subject, latest, *figures)]


def _from_receipts(team: Team) -> Iterator[MergedChange]:
    """A receipt counts from the team's start, so a later merge gets what was added since the one before."""
    cost, seconds, decisions, merged_at = 0.0, 0.0, 0, None
    for frozen in merge_receipts(team).defer("work").order_by("number"):
        receipt = frozen.receipt
        began = max(seconds, _taken_up_again(team, merged_at, frozen.merged_at)) if merged_at else 0
        figures = (
            max(receipt.cost_usd - cost, 0),
            max(receipt.seconds - began, 0),
            max(receipt.decisions - decisions, 0),
        )
        yield MergedChange(team.name, frozen.number, receipt.subject, frozen.merged_at, *figures)
        cost, seconds, decisions, merged_at = receipt.cost_usd, receipt.seconds, receipt.decisions, frozen.merged_at


def _taken_up_again(team: Team, after: datetime, before: datetime) -> float:
    """Gives the team's age at a person's first message between two merges. The days of rest until then are no work."""
    between = team.messages.filter(sender="human", created_at__range=(after, before))
    written_at = between.values_list("created_at", flat=True).first()
    return (written_at - team.created_at).total_seconds() if written_at else 0
