"""The server's caps on spend, and the day or month that each covers."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from agents.core.days import DAY, day_of, month_after, start_of


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"


@dataclass(frozen=True)
class Cap:
    """The most that calls which begin from `start` until before `end` may cost."""

    period: Period
    usd: Decimal
    zone: str
    start: datetime
    end: datetime

    @classmethod
    def at(cls, now: datetime, period: Period, usd: Decimal, zone: str) -> "Cap":
        today = day_of(now, zone)
        first, after = (today, today + DAY) if period == Period.DAY else (today.replace(day=1), month_after(today))
        return cls(period, usd, zone, start_of(first, zone), start_of(after, zone))

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    @property
    def name(self) -> str:
        return "daily cap" if self.period == Period.DAY else "monthly cap"

    @property
    def refusal(self) -> str:
        """Says why a member waits, and until when."""
        day = day_of(self.end, self.zone)
        return (
            f"The next step could pass the server's {self.name} of ${self.usd:,.2f}. "
            f"A new {self.period} begins on {day.day} {day:%B}, at midnight in {self.zone}."
        )
