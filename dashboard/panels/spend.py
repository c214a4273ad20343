"""The Spend page: a chart of the days, and a table for each way of dividing the bill."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from django.urls import reverse

from agents.core.caps import Period
from agents.core.states import Wait
from agents.core.text import counted
from agents.models import Team
from agents.queries.caps import present_use
from agents.reports.spend import Bill, Dimension, Heading, Sums, bill_of, divided
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.spend_period import PERIODS, Choice, choice_in
from dashboard.panels.tabs.cost import round_up

TABLE_ROWS = 8
# The dearest models have a colour each, and the rest share the last.
COLORS = ("blue", "orange", "cyan", "pink", "plain")
MOST_LABELS = 6

_TABLES: tuple[Dimension, ...] = ("project", "team", "model", "person", "day")
_NOUNS = {"person": "people"}
_NAMELESS = {"project": "No project", "person": "A removed account"}


@dataclass(frozen=True)
class Row:
    """`share` is a percentage of the dearest row."""

    name: str
    sums: Sums
    share: float
    link: str = ""
    note: str = ""
    color: str = ""

    @property
    def tokens_in_brief(self) -> str:
        """Takes the place of the columns where the page is narrow."""
        sums = self.sums
        cache = f"cache {_brief(sums.cache_read_tokens)} read, {_brief(sums.cache_write_tokens)} new"
        return f"{_brief(sums.input_tokens)} in · {_brief(sums.output_tokens)} out · {cache}"


@dataclass(frozen=True)
class Table:
    by: Dimension
    rows: list[Row]
    is_cut: bool


@dataclass(frozen=True)
class Slice:
    """Places and lengths in the chart are percentages."""

    color: str
    top: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    cost_usd: Decimal
    left: float
    middle: float
    slices: list[Slice]


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    width: float
    ticks: list[float]
    labelled: list[Column]
    legend: list[Row]


@panel("spend", "spend/report.html")
def spend(page: Page) -> Context:
    choice = choice_in(page)
    bill = bill_of(page.person, choice.wanted)
    total, models = Sums.of(bill.values()), divided(bill, ["model"])
    colors = {heading.model: COLORS[min(place, len(COLORS) - 1)] for place, heading in enumerate(models)}
    days_gone = sum(day <= choice.today for day in choice.days)
    return {
        "choice": choice,
        "zone": choice.wanted.tz,
        "periods": PERIODS,
        "filters": [(by, page.query[by], page.link(**{by: None})) for by in _TABLES[:-1] if by in page.query],
        "csv": page.link(reverse("spend-csv"), period=None, all=None, since=choice.first, until=choice.last),
        **(_caps() if page.person.is_admin else {}),
        "total": total,
        "teams": len(divided(bill, ["team"])),
        "daily": total.cost_usd / max(days_gone, 1),
        "cache_hits": f"{total.cache_hit_rate:.0%}",
        "chart": _chart(choice, bill, colors) if total.cost_usd else None,
        "tables": [_table(page, by, bill, colors) for by in _TABLES] if bill else [],
    }


def _caps() -> Context:
    """Only administrators see these, since they tell of every team."""
    held = Team.objects.filter(members__waiting_for=Wait.CAP).distinct()
    return {
        "caps": [(use, "Today" if use.cap.period == Period.DAY else "This month") for use in present_use()],
        "held": held.values_list("name", flat=True),
    }


def _chart(choice: Choice, bill: Bill, colors: dict[str | None, str]) -> Chart:
    spent = {day: dict.fromkeys(COLORS, Decimal(0)) for day in choice.days}
    for heading, sums in bill.items():
        spent[heading.day or choice.first][colors[heading.model]] += sums.cost_usd
    top, step = round_up(float(max(sum(parts.values()) for parts in spent.values()))), 100 / len(spent)
    width = min(step * 0.7, 8)
    columns = []
    for place, (day, parts) in enumerate(spent.items()):
        slices, reached, middle = [], 0.0, (place + 0.5) * step
        for color, cost in parts.items():
            if height := 100 * float(cost) / top:
                reached += height
                slices.append(Slice(color, round(100 - reached, 2), round(height, 2)))
        columns.append(
            Column(day, sum(parts.values(), Decimal(0)), round(middle - width / 2, 3), round(middle, 2), slices)
        )
    every = -(-len(columns) // (MOST_LABELS + 1))
    return Chart(columns, round(width, 3), [top, top / 2, 0], columns[every // 2 :: every], _legend(bill, colors))


def _legend(bill: Bill, colors: dict[str | None, str]) -> list[Row]:
    legend = []
    for color in dict.fromkeys(colors.values()):
        models = [model or "" for model in colors if colors[model] == color]
        sums = Sums.of(sums for heading, sums in bill.items() if heading.model in models)
        legend.append(Row(counted(len(models), "other") if models[1:] else models[0], sums, 0, color=color))
    return legend


def _table(page: Page, by: Dimension, bill: Bill, colors: dict[str | None, str]) -> Table:
    """Past a few rows the rest are summed into one, so that the table still adds up to the total."""
    groups = list(divided(bill, [by]).items())[:: -1 if by == "day" else 1]
    dearest = max(sums.cost_usd for _, sums in groups) or 1
    is_cut = len(groups) > TABLE_ROWS + 1 and page.query.get("all") != by
    titles = dict(page.person.teams().exclude(title="").values_list("name", "title")) if by == "team" else {}
    rows = [
        Row(
            name=f"{heading.day:%a} {heading.day.day} {heading.day:%b}" if heading.day else _name(heading, by),
            sums=sums,
            share=round(float(100 * sums.cost_usd / dearest), 1),
            link=_link(page, heading, by),
            note="Deleted" if heading.team_deleted else titles.get(heading.team or "", ""),
            color=colors[heading.model] if by == "model" else "",
        )
        for heading, sums in groups[: TABLE_ROWS if is_cut else None]
    ]
    if is_cut:
        rest = groups[TABLE_ROWS:]
        name = f"{len(rest):,} {'earlier' if by == 'day' else 'other'} {_NOUNS.get(by, f'{by}s')}"
        rows.append(Row(name, Sums.of(sums for _, sums in rest), 0, page.link(all=by)))
    return Table(by, rows, is_cut)


def _brief(count: int) -> str:
    """Gives 91M for 91,020,578."""
    rounded = float(f"{count:.2g}")
    units = ((10**9, "B"), (10**6, "M"), (10**3, "k"))
    return next((f"{rounded / size:g}{unit}" for size, unit in units if rounded >= size), str(count))


def _name(heading: Heading, by: Dimension) -> str:
    return getattr(heading, by) or _NAMELESS.get(by, "Unknown")


def _link(page: Page, heading: Heading, by: Dimension) -> str:
    """A team opens its Cost tab, and any other row narrows the page to itself."""
    if by == "day":
        return page.link(period=None, since=heading.day, until=heading.day)
    if by == "team" and not heading.team_deleted:
        return reverse("team-tab", args=[heading.team, "cost"])
    return page.link(**{by: getattr(heading, by)}) if getattr(heading, by) else ""
