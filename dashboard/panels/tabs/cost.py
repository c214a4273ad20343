"""What a team has spent, as charts."""

from dataclasses import dataclass
from math import ceil, floor, log10

from agents.core.purposes import apportion
from agents.core.text import in_a_list
from agents.models import Member
from agents.queries.external import prompted_members
from agents.reports.cost import NO_TASK, Point, Spend, SpentOn, cost_report
from agents.reports.flow import time_of
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

BARS = 25
TABLE_ROWS = 20
# The chart's own units. It is stretched to fit, so its labels are HTML.
WIDTH, HEIGHT = 1000, 100

_PURPOSES = {
    "prompts_usd": ("Prompts and tools", "blue", "System prompts, tool definitions and notes"),
    "results_usd": ("Tool results", "cyan", "Files, searches and commands' output"),
    "mail_usd": ("Mail", "orange", "The goal, tasks and messages"),
    "output_usd": ("Output", "purple", "Replies and thinking, written and read again"),
    "unknown_usd": ("Not recorded", "plain", "An agent reported only the sum, or an import lacked the conversation"),
}


@dataclass(frozen=True)
class Part:
    """`shown` and `percent` are rounded so that the parts add up to the total as it is shown."""

    name: str
    color: str
    meaning: str
    shown: str
    percent: int
    start: float
    length: float


@dataclass(frozen=True)
class Bar:
    """Lengths are percentages of the longest bar. The part from `measured` to `length` is estimated."""

    name: str
    color: str
    calls: int
    cost_usd: float
    estimated_usd: float
    length: float
    measured: float


@dataclass(frozen=True)
class Curve:
    line: str
    ticks: list[float]
    first: Point
    last: Point
    rows: list[Point]

    @property
    def time_style(self) -> str:
        return "date" if (self.last.at - self.first.at).total_seconds() > 6 * 3600 else "clock"


@panel("cost", "tabs/cost/tab.html")
def cost(page: Page) -> Context:
    # Open waits count up to the latest event, since a panel must not depend on the clock.
    report = cost_report(page.team, now=time_of(page.team, page.team.last_seq))
    work = [*(row for row in report.by_task if row.name != NO_TASK), *report.outside_tasks]
    breakdowns = {
        "member": report.by_member,
        "task": sorted(work, key=lambda row: -row.cost_usd),
        "model": report.by_model,
    }
    agents = prompted_members(page.team)
    return {
        "report": report,
        "reporting": _names([one for one in agents if one.agent_session.reports_cost]),
        "silent": _names([one for one in agents if not one.agent_session.reports_cost]),
        "total": report.total,
        "guessed": [row for row in report.by_model if row.guessed_usd],
        "cache_hits": f"{report.total.cache_hit_rate:.0%}",
        "still_waiting": page.sentence.pending,
        "purposes": _parts(report.spent_on, report.total.cost_usd) if report.total.cost_usd else [],
        "curve": _curve(report.over_time) if report.total.cost_usd else None,
        "breakdowns": [(noun, _bars(rows)) for noun, rows in breakdowns.items()],
    }


def _names(members: list[Member]) -> str:
    return in_a_list([member.name for member in members]) if members else ""


def _parts(spent_on: SpentOn, total: float) -> list[Part]:
    amounts = {name: usd for name, usd in vars(spent_on).items() if usd or name != "unknown_usd"}
    weights = [round(usd * 10**8) for usd in amounts.values()]
    places = 4 if total < 0.005 else 2
    units = apportion(int(f"{total:.{places}f}".replace(".", "")), weights)
    lengths = [hundredths / 100 for hundredths in apportion(10_000, weights)]
    return [
        Part(*_PURPOSES[name], f"${unit / 10**places:,.{places}f}", percent, round(sum(lengths[:at]), 2), lengths[at])
        for at, (name, unit, percent) in enumerate(zip(amounts, units, apportion(100, weights), strict=True))
    ]


def _bars(rows: list[Spend]) -> list[Bar]:
    """The cheapest are summed into one, so that the bars still add up to the total."""
    groups = [[row] for row in rows] if len(rows) <= BARS + 1 else [*([row] for row in rows[:BARS]), rows[BARS:]]
    longest = max((sum(row.cost_usd for row in group) for group in groups), default=0) or 1
    return [_bar(group, longest) for group in groups]


def _bar(group: list[Spend], longest: float) -> Bar:
    spent, guessed = sum(row.cost_usd for row in group), sum(row.estimated_usd for row in group)
    name, color = (group[0].name, group[0].color) if len(group) == 1 else (f"{len(group)} others", "")
    length, measured = (round(100 * amount / longest, 2) for amount in (spent, spent - guessed))
    return Bar(name, color or "plain", sum(row.calls for row in group), spent, guessed, length, measured)


def _curve(points: list[Point]) -> Curve:
    first, last = points[0], points[-1]
    top, span = round_up(last.total_usd), (last.at - first.at).total_seconds() or 1
    steps = "".join(
        f"H{WIDTH * (point.at - first.at).total_seconds() / span:.1f}V{HEIGHT * (1 - point.total_usd / top):.1f}"
        for point in points
    )
    rows = points[:: -ceil(len(points) / TABLE_ROWS)][::-1]
    return Curve(f"M0 {HEIGHT}{steps}H{WIDTH}", [top, top / 2, 0], first, last, rows)


def round_up(amount: float) -> float:
    """To a sum whose half is also round, and at least two cents."""
    unit = 10.0 ** floor(log10(max(amount, 0.02)))
    return next(unit * factor for factor in (2, 4, 6, 8, 10) if unit * factor >= amount)
