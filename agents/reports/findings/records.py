"""What the finders share: one team's rows and timeline, and the other teams that the reader may learn of."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import TypedDict

from django.db.models import QuerySet, Sum

from agents.core.findings import Evidence, Finding
from agents.core.prices import Price, Reported, Usage
from agents.core.timeline import SpanKind, milliseconds
from agents.models import Member, ModelCall, Preferences, Team, ToolCall, preferences
from agents.queries.people import Person
from agents.queries.steps import steps_of
from agents.queries.subtree import subtree_ids
from agents.reports.timeline import Timeline, timeline_of
from agents.reports.timeline.tracks import KINDS

# A habit shows in a project's latest teams, and older ones would only slow the page.
EARLIER_TEAMS = 10
# Commands that took less in all cost a run little time, so their amount is the money for the steps that ran them.
NOTICEABLE_SECONDS = 10
USAGE_COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")


class OneAmount(TypedDict, total=False):
    seconds: float
    cost_usd: float


@dataclass
class Records:
    team: Team
    reader: Person | None

    @cached_property
    def team_ids(self) -> list[int]:
        return subtree_ids(self.team)

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.team)

    @cached_property
    def members(self) -> dict[int, Member]:
        return Member.objects.filter(team__in=self.team_ids).select_related("team").defer("prompt").in_bulk()

    @cached_property
    def server(self) -> Preferences:
        return preferences()

    @property
    def calls(self) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(team__in=self.team_ids)

    @property
    def neighbours(self) -> QuerySet[Team]:
        """The project's other root teams, newest first, whoever may see them. There are none without a reader."""
        root = self.team.root
        if not (self.reader and root.project_id):
            return Team.objects.none()
        return Team.objects.filter(project=root.project_id).exclude(pk=root.pk).order_by("-pk")

    @cached_property
    def earlier_team_ids(self) -> list[int]:
        """Those of the project's latest teams before this one that the reader sees, with their sub-teams."""
        if not self.reader:
            return []
        seen = self.neighbours.filter(pk__lt=self.team.root_team_id, pk__in=self.reader.teams())
        roots = list(seen.values_list("pk", flat=True)[:EARLIER_TEAMS])
        return [*roots, *Team.objects.filter(ancestor__in=roots).values_list("pk", flat=True)]

    def name_of(self, member_id: int) -> str:
        return self.members[member_id].name_in(self.team.pk)

    def step_of(self, call_id: int) -> Evidence:
        step = steps_of(self.team, [call_id])[call_id]
        return Evidence(member=step.member, step=step.number)

    def share_of(self, finding: Finding) -> float:
        """Its part of the run's duration or of its cost, which lets time be compared with money."""
        amount, whole = finding.seconds, self.timeline.seconds
        if amount is None:
            amount, whole = finding.cost_usd or 0, float(self.team.cost_usd)
        return amount / whole if whole else 0

    def on_critical_path(self, member_id: int, kind: SpanKind, start: datetime, end: datetime) -> float:
        """The seconds between those moments in which the path ran through the member's spans of that kind."""
        timeline, name = self.timeline, self.name_of(member_id)
        since, until, total = milliseconds(start), milliseconds(end), 0
        first, last = (bisect_right(timeline.legs, time, key=attrgetter("start")) for time in (since, until))
        for leg in timeline.legs[max(first - 1, 0) : last]:
            began, ended = max(since, leg.start), min(until, timeline.end_of_leg(leg))
            if leg.track.who.name == name and began < ended:
                total += timeline.rows[leg.track].sums_between(began, ended)[KINDS.index(kind)]
        return total / 1000

    def spent_on(self, calls: Sequence[ToolCall]) -> OneAmount:
        """The time that the commands ran or, if that is little, the cost of the steps that asked for them."""
        ran = ((call.started_at, call.finished_at) for call in calls)
        seconds = sum(max((end - start).total_seconds(), 0) for start, end in ran if start and end)
        steps = ModelCall.objects.filter(reply__in={call.reply_id for call in calls if call.reply_id})
        if seconds < NOTICEABLE_SECONDS and (cost := steps.aggregate(cost=Sum("cost_usd"))["cost"]):
            return {"cost_usd": float(cost)}
        return {"seconds": seconds}


def saving(price: Price, region: str, paid: Usage, instead: Usage) -> float:
    """How much less a model call would have cost with the other usage."""
    return float(price.cost(Reported(paid, region=region)) - price.cost(Reported(instead, region=region)))
