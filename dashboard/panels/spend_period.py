"""Reads the period, the time zone and the filters of the Spend page from its address."""

from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from agents.core.days import DAY, day_of, known_zone
from agents.core.errors import InvalidArgument
from agents.core.text import headline
from agents.reports.spend import DIMENSIONS, FIRST_DAY, LAST_DAY, SpendFilter
from dashboard.panels.page import Page

PERIODS = {"7d": "7 days", "30d": "30 days", "month": "This month", "last-month": "Last month"}
USUAL_PERIOD = "30d"
MOST_DAYS = 366


@dataclass(frozen=True)
class Choice:
    """`period` is empty if the address has days of its own. `faults` says what in the address was passed over."""

    period: str
    first: date
    last: date
    today: date
    wanted: SpendFilter
    faults: list[str]

    @property
    def days(self) -> list[date]:
        return [self.first + number * DAY for number in range((self.last - self.first).days + 1)]


def choice_in(page: Page) -> Choice:
    """A fault in the address leaves the page usable, since its fields are how a person would mend it."""
    faults, period = [], page.query.get("period", USUAL_PERIOD)
    try:
        zone = known_zone(page.query.get("tz", "UTC"))
    except ValueError as error:
        zone = "UTC"
        faults.append(f"{error}.")
    today = day_of(timezone.now(), zone)
    if period not in PERIODS:
        faults.append(f"{headline(period)!r} is no period.")
        period = USUAL_PERIOD
    first, last = _days_of(period, today)
    if "since" in page.query or "until" in page.query:
        try:
            (first, last), period = _own_days(page, today), ""
        except InvalidArgument as fault:
            faults.append(fault.message)
    names = {name: page.query[name] for name in DIMENSIONS[1:] if name in page.query}
    wanted = SpendFilter.parse({"since": first, "until": last, "tz": zone, **names})
    return Choice(period, first, last, today, wanted, faults)


def _days_of(period: str, today: date) -> tuple[date, date]:
    end_of_last_month = today.replace(day=1) - DAY
    return {
        "7d": (today - 6 * DAY, today),
        "30d": (today - 29 * DAY, today),
        "month": (today.replace(day=1), today),
        "last-month": (end_of_last_month.replace(day=1), end_of_last_month),
    }[period]


def _own_days(page: Page, today: date) -> tuple[date, date]:
    last = _day(page, "until") or today
    first = _day(page, "since") or max(last - 29 * DAY, FIRST_DAY)
    if last < first:
        raise InvalidArgument("The last day comes before the first.")
    if (last - first).days >= MOST_DAYS:
        raise InvalidArgument(f"The page shows at most {MOST_DAYS} days at once.")
    return first, last


def _day(page: Page, name: str) -> date | None:
    if (typed := page.query.get(name)) is None:
        return None
    try:
        if FIRST_DAY <= (day := date.fromisoformat(typed.strip())) <= LAST_DAY:
            return day
    except ValueError:
        pass
    raise InvalidArgument(f"{headline(typed)!r} is no day. Give one such as {FIRST_DAY.replace(year=2026)}.")
