"""What the fold knows of one member, and what that says the member is doing."""

from dataclasses import dataclass, field

from agents.core.states import IN_TURN, MemberStatus, Wait
from agents.core.timeline import WORKING, SpanKind
from agents.reports.timeline.tracks import Doing, Leg, Track

MOMENT = 250  # milliseconds

_WAITS: dict[str, tuple[SpanKind, str]] = {
    Wait.CAP: (SpanKind.BACKOFF, "The server's spending cap"),
    Wait.APPROVAL: (SpanKind.PERSON, "An approval"),
    Wait.ANSWER: (SpanKind.PERSON, "An answer"),
    Wait.TOP_UP: (SpanKind.PERSON, "More budget"),
    Wait.LOOP_GUARD: (SpanKind.PERSON, "The loop guard"),
    Wait.TEAMMATES: (SpanKind.TEAMMATE, ""),
    Wait.BUDGET: (SpanKind.TEAMMATE, "The budget that others' calls reserve"),
    Wait.RATE_LIMIT: (SpanKind.BACKOFF, "Rate limit"),
    Wait.RETRY: (SpanKind.BACKOFF, "Model errors"),
    Wait.ACCOUNT: (SpanKind.BACKOFF, "The provider's set-up or credit"),
    Wait.FOLDER: (SpanKind.SETUP, "Waiting for its folder"),
}
_ENDINGS: dict[str, str] = {
    MemberStatus.ERROR: "Failed",
    MemberStatus.STOPPED: "Stopped",
    MemberStatus.COMPLETED: "Finished",
}
PAUSED, QUEUED = Doing(SpanKind.PAUSED), Doing(SpanKind.IDLE, "Waiting to start")


@dataclass
class Scene:
    """What holds for all the members of one team. An import is `retold`: each of its events calls the team paused."""

    name: str = ""
    is_retold: bool = False
    is_paused: bool = False
    is_stopped: bool = False
    imported_at: int | None = None
    lead: "Life | None" = None


@dataclass(eq=False)
class Life:
    track: Track
    scene: Scene
    parent: "Life | None"
    takes_steps: bool
    status: str = MemberStatus.IDLE
    status_at: str = ""
    waiting_for: str = ""
    has_detail: bool = False
    event: int | None = None  # The one that gave it this state.
    steps: int = 0
    busy_children: int = 0
    setup: Doing | None = None
    check: Doing | None = None
    running: Doing | None = None
    calls: dict[int, Doing] = field(default_factory=dict)  # Its unfinished calls, in order.
    lone_calls: set[int] = field(default_factory=set)  # Those of them that can wait, though for no teammate.
    cards: dict[str, Doing] = field(default_factory=dict)  # Its pending requests and questions, by subject.
    leg: Leg | None = None  # How the critical path would reach it.
    unreported: Leg | None = None  # The same, for a turn that an import only shows by its mail.

    @property
    def in_turn(self) -> bool:
        return self.status in IN_TURN

    def doing(self) -> Doing:
        if self.setup:
            return self.setup
        if self.status == MemberStatus.ACTIVE:
            return self.running or (PAUSED if self.scene.is_paused else self._next_call() or self.thinking())
        if self.status == MemberStatus.WAITING:
            return self._waiting()
        if resting := next(iter(self.cards.values()), self.check):
            return resting
        if self.status == MemberStatus.IDLE and self.busy_children:
            return Doing(SpanKind.TEAMMATE)
        ending = _ENDINGS.get(self.status, "")
        return Doing(SpanKind.IDLE, ending, self.event if ending else None)

    def thinking(self, *, is_answered: bool = False) -> Doing:
        """Another program reports only its calls, so the time between them is taken to be its model's.

        An import does not say which program ran a member, so its steps are numbered only once one is recorded.
        """
        if self.takes_steps and (is_answered or self.steps or not self.scene.is_retold):
            return Doing(SpanKind.MODEL, f"Step {self.steps + 1}", step=self.steps + 1)
        return Doing(SpanKind.MODEL)

    def cut(self, time: int) -> None:
        """Writes what it has been doing until then. This comes before any change to its state."""
        if time > self.track.since:
            self.track.write(self.doing(), time)

    def move_on(self, time: int) -> None:
        """As `cut`, at an event of its own that ends no step and no call.

        The events of one transaction are moments apart. Those moments go to the span before, and start no new one.
        """
        track, doing = self.track, self.doing()
        last = track.doings[-1] if track.doings else None
        is_between_steps = self.status == MemberStatus.ACTIVE and not (self.running or self.setup)
        if not (last and time - track.since < MOMENT and (is_between_steps or doing.kind == last.kind)):
            self.cut(time)
        elif last.kind in WORKING or doing.kind == last.kind:
            track.write(last, time)

    def _next_call(self) -> Doing | None:
        return next(iter(self.calls.values()), None)

    def _waiting(self) -> Doing:
        kind, label = _WAITS.get(self.waiting_for, (SpanKind.PERSON, ""))
        if kind == SpanKind.PERSON:
            return next(iter(self.cards.values()), Doing(kind, label, self.event))
        if self.waiting_for == Wait.TEAMMATES and (call := self._next_call()):
            return call if call.call in self.lone_calls else call._replace(kind=kind)
        if self.waiting_for == Wait.FOLDER and self.has_detail:  # Only the wait for a checked merge has one.
            return self.check or Doing(SpanKind.CHECK, "A merge is being checked", self.event)
        return PAUSED if self.scene.is_paused else Doing(kind, label, self.event)
