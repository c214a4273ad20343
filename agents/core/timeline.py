"""The shapes of a team's timeline: what each member did at each moment, and which of it the run had to wait for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from agents.core.text import duration

_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)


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


WORKING = frozenset({SpanKind.MODEL, SpanKind.TOOL, SpanKind.SETUP, SpanKind.CHECK})

# Each kind's name in a legend, and in a sentence.
KIND_WORDS: dict[SpanKind, tuple[str, str]] = {
    SpanKind.MODEL: ("Model", "the model"),
    SpanKind.TOOL: ("Commands", "commands"),
    SpanKind.SETUP: ("Set-up", "set-up"),
    SpanKind.CHECK: ("Check", "the check"),
    SpanKind.PERSON: ("Waiting for you", "waiting for you"),
    SpanKind.TEAMMATE: ("Waiting for a teammate", "waiting for teammates"),
    SpanKind.BACKOFF: ("Back-off", "back-off"),
    SpanKind.PAUSED: ("Paused", "paused"),
    SpanKind.DOWN: ("Server down", "the server down"),
    SpanKind.IDLE: ("Idle", "idle"),
}


class Milestone(StrEnum):
    """A change in a member's state that the flow shows. Its event holds it as `milestone`."""

    SETUP_BEGAN = "setup-began"
    SETUP_ENDED = "setup-ended"
    BACKOFF_BEGAN = "backoff-began"
    BACKOFF_ENDED = "backoff-ended"


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one member's life. A member's spans follow each other with no gap and no overlap."""

    member: str  # One of a sub-team is `name@sub-team`.
    kind: SpanKind
    start: datetime
    end: datetime
    label: str = ""
    event: int | None = None  # The number of the event that began it, in the log of the member's own team.
    call: int | None = None  # The tool call that ran, or that waited for a person.
    step: int | None = None  # The number of the member's model call, as its transcript counts them.

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


def milliseconds(moment: datetime) -> int:
    """A timeline counts whole milliseconds since 1970, which is what an export keeps, so its sums are exact."""
    return (moment - _EPOCH) // _MILLISECOND


def moment_at(time: int) -> datetime:
    return _EPOCH + time * _MILLISECOND


def whole_parts(totals: Mapping[SpanKind, float]) -> list[tuple[SpanKind, int]]:
    """Gives the totals in whole seconds, largest first, rounded so that they add up to the duration as it is shown."""
    parts = {kind: int(seconds) for kind, seconds in totals.items()}
    spare = int(round(sum(totals.values()), 3)) - sum(parts.values())
    for kind in sorted(totals, key=lambda kind: parts[kind] - totals[kind])[:spare]:
        parts[kind] += 1
    return [(kind, parts[kind]) for kind in sorted(totals, key=lambda kind: -totals[kind]) if parts[kind]]


def path_in_words(totals: Mapping[SpanKind, float]) -> str:
    """Gives `4m 42s: the model 2m 20s, commands 1m 41s, waiting for you 41s.`"""
    parts = whole_parts(totals)
    listed = ", ".join(f"{KIND_WORDS[kind][1]} {duration(seconds)}" for kind, seconds in parts)
    return f"{duration(sum(seconds for _, seconds in parts))}: {listed}." if parts else "Under a second."
