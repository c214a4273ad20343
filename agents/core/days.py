"""Days and months in a time zone, and the quarters of an hour by which spend is stored.

Every zone in use is a whole number of quarters from UTC, and changes its clocks on one. So a quarter is never split
between two days.
"""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from agents.core.text import headline

QUARTER = timedelta(minutes=15)
DAY = timedelta(days=1)


@cache
def zone_names() -> dict[str, str]:
    """Gives each zone's name, by its lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def known_zone(typed: str) -> str:
    """Gives a zone's proper name, which may be typed in any case, and with spaces."""
    if name := zone_names().get(typed.strip().replace(" ", "_").lower()):
        return name
    raise ValueError(f"{headline(typed)!r} is no time zone. Give one such as UTC or Europe/Berlin")


ZoneName = Annotated[str, Field(max_length=100), AfterValidator(known_zone)]


def quarter_of(moment: datetime) -> datetime:
    moment = moment.astimezone(UTC)
    return moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0)


def day_of(moment: datetime, zone: str) -> date:
    return moment.astimezone(ZoneInfo(zone)).date()


def start_of(day: date, zone: str) -> datetime:
    """Gives the day's first moment. That is also right where the clocks skip midnight, or pass it twice."""
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def month_after(day: date) -> date:
    """Gives the first day of the next month."""
    return (day.replace(day=28) + 4 * DAY).replace(day=1)
