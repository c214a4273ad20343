"""The shapes of a team's timeline: what each member did at each moment, and which of it the run had to wait for."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class SpanKind(StrEnum):
    MODEL = "model"
    TOOL = "tool"
    SETUP = "setup"
    CHECK = "check"
    PERSON = "person"
    TEAMMATE = "teammate"
    BACKOFF = "backoff"
    PAUSED = "paused"
    DOWN = "down"  # The server was.
    IDLE = "idle"


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one member's life. A member's spans follow each other with no gap and no overlap."""

    member: str
    kind: SpanKind
    start: datetime
    end: datetime
    label: str = ""
    event: int | None = None  # The number of the event that began it.
    call: int | None = None  # The tool call that ran, or that waited for a person.

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()
