"""What the server's key has paid, by day, project, team, model and person, to lay beside the provider's bill."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, get_args

from django.db.models import Q, Sum
from django.db.models.functions import Coalesce
from pydantic import Field

from agents.core.days import DAY, ZoneName, day_of, start_of
from agents.core.errors import InvalidArgument
from agents.core.prices import SMALLEST_USD
from agents.core.schema import Schema, Text
from agents.models import SpendLine
from agents.queries.people import Person
from agents.queries.projects import projects_of
from agents.reports.spreadsheets import csv_lines

Dimension = Literal["day", "project", "team", "model", "person"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2999, 12, 31)

Day = Annotated[date, Field(ge=FIRST_DAY, le=LAST_DAY)]


class SpendFilter(Schema):
    since: Day | None = Field(None, description="The first day.")
    until: Day | None = Field(None, description="The last day.")
    tz: ZoneName = Field("UTC", description="The time zone of the days, such as Asia/Kolkata.")
    project: Text = Field("", description="A project's name.")
    team: Text = ""
    model: Text = ""
    person: Text = Field("", description="Who started the team.")


@dataclass(frozen=True)
class Sums:
    """`cache_write_1h_tokens` is part of `cache_write_tokens`, and the last two amounts are parts of `cost_usd`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    cost_usd: Decimal = Decimal(0)
    estimated_usd: Decimal = Decimal(0)
    guessed_usd: Decimal = Decimal(0)

    @classmethod
    def of(cls, parts: Iterable["Sums"]) -> "Sums":
        columns: list[Any] = [sum(column) for column in zip(*(vars(part).values() for part in parts), strict=True)]
        return cls(*columns)

    @property
    def cache_hit_rate(self) -> float:
        prompt = self.input_tokens + self.cache_read_tokens + self.cache_write_tokens
        return self.cache_read_tokens / prompt if prompt else 0.0


class Heading(NamedTuple):
    """What a row of the bill is for. Whatever the bill is not divided by is None."""

    day: date | None = None
    project: str | None = None
    team: str | None = None
    team_deleted: bool | None = None
    model: str | None = None
    person: str | None = None


Bill = dict[Heading, Sums]

_FIGURES = [field.name for field in fields(Sums)]


def bill_of(person: Person, wanted: SpendFilter) -> Bill:
    """Gives the spend that the person may see, divided in every way, with the earliest day first.

    Only an administrator sees that of deleted teams, since nobody else has a right in one.
    """
    if wanted.since and wanted.until and wanted.until < wanted.since:
        raise InvalidArgument("the last day comes before the first.", field="until")
    lines = SpendLine.objects.filter(billed=True).annotate(its_project=Coalesce("project__name", "project_name"))
    narrowing = {
        "team__in": None if person.is_admin else person.teams(),
        "quarter__gte": wanted.since and start_of(wanted.since, wanted.tz),
        "quarter__lt": wanted.until and start_of(wanted.until + DAY, wanted.tz),
        "team_name__iexact": wanted.team or None,
        "model": wanted.model or None,
        "person": wanted.person or None,
    }
    lines = lines.filter(Q(**{lookup: value for lookup, value in narrowing.items() if value is not None}))
    labels = _labels_of_namesakes(person)
    if wanted.project:
        labelled = [pk for pk, label in labels.items() if label == wanted.project]
        lines = lines.filter(Q(its_project=wanted.project) | Q(project__in=labelled))
    columns = ("quarter", "project", "its_project", "team_name", "team", "model", "person")
    rows = lines.order_by().values_list(*columns).annotate(**{f"all_{name}": Sum(name) for name in _FIGURES})
    parts: dict[Heading, list[Sums]] = defaultdict(list)
    for quarter, project_id, name, team, team_id, model, who, *figures in rows:
        project = labels.get(project_id, name)
        heading = Heading(day_of(quarter, wanted.tz), project, team, team_id is None, model, who)
        parts[heading].append(Sums(*map(_exact, figures)))
    return {heading: Sums.of(parts[heading]) for heading in sorted(parts)}


def _labels_of_namesakes(person: Person) -> dict[int, str]:
    """A project is named after its folder, so two may share a name. Their paths keep their figures apart."""
    projects = list(projects_of(person).values_list("pk", "name", "workspace"))
    counts = Counter(name for _, name, _ in projects)
    return {pk: f"{name} ({workspace})" for pk, name, workspace in projects if counts[name] > 1}


def divided(bill: Bill, by: Sequence[Dimension]) -> Bill:
    """Sums a bill over all other dimensions. Days stay in order, and within one the dearest comes first."""
    kept = [*by, "team_deleted"] if "team" in by else by
    parts: dict[Heading, list[Sums]] = defaultdict(list)
    for heading, sums in bill.items():
        parts[Heading(**{name: getattr(heading, name) for name in kept})].append(sums)
    rows = [(heading, Sums.of(group)) for heading, group in parts.items()]
    return dict(sorted(rows, key=lambda row: (row[0].day or FIRST_DAY, -row[1].cost_usd)))


def as_records(bill: Bill) -> list[dict[str, Any]]:
    return [heading._asdict() | vars(sums) for heading, sums in bill.items()]


def as_csv(bill: Bill, zone: str) -> Iterator[str]:
    rows = ([str(heading.day), zone, *heading[1:], *vars(sums).values()] for heading, sums in bill.items())
    return csv_lines(["day", "time_zone", *Heading._fields[1:], *_FIGURES], rows)


def _exact(figure: Any) -> Any:
    return figure.quantize(SMALLEST_USD) if isinstance(figure, Decimal) else figure  # SQLite adds in floating point
