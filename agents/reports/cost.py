"""What a team and its sub-teams have spent, on what, and how long they have waited for people.

It reads the spend lines, so its cost does not grow with the number of calls.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Left
from django.utils import timezone

from agents.core.days import DAY, QUARTER
from agents.core.prices import SMALLEST_USD
from agents.core.purposes import PURPOSES
from agents.core.text import headline
from agents.models import Delivery, Member, ModelCall, SpendLine, Team
from agents.queries.subtree import name_from, subtree_ids
from agents.queries.waits import Waiting, waiting_in

K = TypeVar("K", bound=Hashable)
Line = dict[str, Any]

MAX_POINTS = 300
# A team with more calls has its curve drawn from the spend lines, by quarters of an hour.
MOST_CALLS_READ = 1_000

_UNITS = (timedelta(seconds=1), timedelta(minutes=1), QUARTER, timedelta(hours=1), DAY)
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
_MONEY = ("cost_usd", "estimated_usd", "guessed_usd", *(f"{purpose}_usd" for purpose in PURPOSES))
_FIGURES = ("calls", *_MONEY, *_TOKENS)
_TASK = ("task__number", "task__title", "task__team__name")


@dataclass(frozen=True)
class Spend:
    """Both rates run from 0 to 1. A call that was cut off is estimated, and one whose model has no price is guessed."""

    name: str
    calls: int
    cost_usd: float
    estimated_usd: float
    estimated_share: float
    guessed_usd: float
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    cache_hit_rate: float
    color: str = ""


@dataclass(frozen=True)
class SpentOn:
    """`output_usd` includes reading earlier replies. `unknown_usd` was imported without its conversation."""

    prompts_usd: float
    results_usd: float
    mail_usd: float
    output_usd: float
    unknown_usd: float


@dataclass(frozen=True)
class Point:
    """What was spent in the second, minute, quarter of an hour, hour or day from `at`, and in all by its end."""

    at: datetime
    cost_usd: float
    total_usd: float


@dataclass(frozen=True)
class CostReport:
    """Each breakdown adds up to the total, and has the dearest first. `outside_tasks` divides "No task" by member."""

    budget_usd: float
    total: Spend
    spent_on: SpentOn
    over_time: list[Point]
    by_member: list[Spend]
    by_task: list[Spend]
    outside_tasks: list[Spend]
    by_model: list[Spend]
    waiting: Waiting


NO_TASK = "No task"


def cost_report(team: Team, *, now: datetime | None = None) -> CostReport:
    """What still waits for a person is counted up to `now`."""
    teams = subtree_ids(team)
    stored = SpendLine.objects.filter(member__team__in=teams).order_by()
    sums = {f"all_{name}": Sum(name) for name in _FIGURES}
    lines = list(stored.values("member", "model", *_TASK).annotate(**sums))
    members = _members(teams)
    total = _summed(lines)

    def name_of(member: Member) -> str:
        return name_from(team, member.name, member.team.name)

    by_member = _grouped(lines, lambda line: members[line["member"]])
    untasked = _grouped((line for line in lines if not line["task__number"]), lambda line: members[line["member"]])
    return CostReport(
        budget_usd=float(team.root.budget_usd),
        total=_spend(team.name, total),
        spent_on=_spent_on(total),
        over_time=_over_time(teams, stored, total["calls"]),
        by_member=_dearest_first(_spend(name_of(one), sums, one.color) for one, sums in by_member.items()),
        by_task=_dearest_first(_spend(*pair) for pair in _grouped(lines, lambda line: _task_name(team, line)).items()),
        outside_tasks=_dearest_first(
            _spend(f"{name_of(one)}: {_work_of(one, len(members))}", sums, one.color) for one, sums in untasked.items()
        ),
        by_model=_dearest_first(_spend(*pair) for pair in _grouped(lines, lambda line: line["model"]).items()),
        waiting=waiting_in(teams, now or timezone.now()),
    )


def _members(teams: list[int]) -> dict[int, Member]:
    first_mail = Delivery.objects.filter(member=OuterRef("pk")).order_by("pk").values_list(Left("message__text", 200))
    members = Member.objects.filter(team__in=teams).select_related("team")
    shown = members.only("name", "color", "is_lead", "team__name").annotate(first_mail=Subquery(first_mail[:1]))
    return {member.pk: member for member in shown}


def _work_of(member: Member, team_size: int) -> str:
    """Says what a member did while it held no task. A teammate is known by what it was first told."""
    if member.is_lead:
        return "planning, handing out work and reviewing it" if team_size > 1 else "working on the goal"
    told = headline(vars(member)["first_mail"] or "", 80)
    return f"outside its tasks, first told “{told}”" if told else "outside its tasks"


def _task_name(team: Team, line: Line) -> str:
    number, title, its_team = (line[column] for column in _TASK)
    return f"#{name_from(team, str(number), its_team)} {title}" if number else NO_TASK


def _grouped(lines: Iterable[Line], key: Callable[[Line], K]) -> dict[K, Counter[str]]:
    groups: dict[K, list[Line]] = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    return {name: _summed(group) for name, group in groups.items()}


def _summed(lines: list[Line]) -> Counter[str]:
    return Counter({name: sum(line[f"all_{name}"] for line in lines) for name in _FIGURES})


def _dearest_first(rows: Iterable[Spend]) -> list[Spend]:
    return sorted(rows, key=lambda row: (-row.cost_usd, row.name))


def _spend(name: str, sums: Counter[str], color: str = "") -> Spend:
    prompt = sums["input_tokens"] + sums["cache_read_tokens"] + sums["cache_write_tokens"]
    return Spend(
        name=name,
        calls=sums["calls"],
        cost_usd=_dollars(sums["cost_usd"]),
        estimated_usd=_dollars(sums["estimated_usd"]),
        guessed_usd=_dollars(sums["guessed_usd"]),
        estimated_share=float(sums["estimated_usd"] / sums["cost_usd"]) if sums["cost_usd"] else 0.0,
        cache_hit_rate=sums["cache_read_tokens"] / prompt if prompt else 0.0,
        color=color,
        **{name: sums[name] for name in _TOKENS},
    )


def _spent_on(total: Counter[str]) -> SpentOn:
    known = [_exact(total[f"{purpose}_usd"]) for purpose in PURPOSES]
    return SpentOn(*map(float, [*known, _exact(total["cost_usd"]) - sum(known)]))


def _exact(money: Decimal | int) -> Decimal:
    return Decimal(money).quantize(SMALLEST_USD)  # SQLite adds in floating point


def _dollars(money: Decimal | int) -> float:
    return float(_exact(money))


def _over_time(teams: list[int], lines: QuerySet[SpendLine], calls: int) -> list[Point]:
    if calls <= MOST_CALLS_READ:
        settled = ModelCall.objects.filter(team__in=teams).exclude(settled_at=None).order_by()
        charges: list[Any] = sorted(settled.values_list("settled_at", "cost_usd"))
    else:
        charges = sorted(lines.values_list("quarter").annotate(Sum("cost_usd")))
    span = charges[-1][0] - charges[0][0] if charges else timedelta()
    unit = next((unit for unit in _UNITS if span < unit * MAX_POINTS), DAY)
    periods: dict[datetime, Decimal] = defaultdict(Decimal)
    for at, cost in charges:
        periods[at - (at - at.replace(hour=0, minute=0, second=0, microsecond=0)) % unit] += cost
    points, total = [], Decimal(0)
    for at, cost in periods.items():
        total += cost
        points.append(Point(at, _dollars(cost), _dollars(total)))
    return points
