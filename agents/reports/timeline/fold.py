"""Turns the events of a team and its sub-teams, in the order of their happening, into each member's spans.

It also keeps, for each member, the chain of causes that led to its present work. A member is woken in the transaction
of whatever woke it, so the cause is the latest deed before that which can wake anyone. The critical path is the chain
of the member that worked last.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any

from agents.core.checks import CheckReason
from agents.core.drivers import DRIVERS, driver_for
from agents.core.events import EventType
from agents.core.states import IN_TURN, LIVE, MemberStatus, RequestStatus, TeamStatus
from agents.core.text import headline
from agents.core.timeline import WORKING, Milestone, SpanKind, milliseconds
from agents.core.tools.reported import LAUNCH_TOOLS
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.duration import AWAITED_CHECKS, Logged, is_work
from agents.reports.timeline.lives import PAUSED, QUEUED, Life, Scene
from agents.reports.timeline.tracks import Doing, Leg, Row, Track, Who, first_leg

LONGEST_LABEL = 120
# A shorter delay before a step or a command counts as part of it.
NOTICEABLE = 1_000
SHORTEST_LULL = 60_000

_FOR_A_TEAMMATE = Doing(SpanKind.TEAMMATE)
_KINDS_OF_TOOLS = {"run_check": SpanKind.CHECK, **dict.fromkeys(LAUNCH_TOOLS, SpanKind.TEAMMATE)}
# A member that waits in one of these waits for its own check or merge, and no teammate ends the wait.
_WAITS_ALONE = ("run_check", "task_update")


class Fold:
    def __init__(self, team_id: int, origin: int) -> None:
        self.team_id, self.origin = team_id, origin
        self.now = self._stirred = origin  # The latest event, and the latest that was no restart.
        self.lives: dict[tuple[int, str], Life] = {}
        self.work_times = array("q")
        self.work_legs: list[Leg] = []
        self.lulls: list[tuple[int, int]] = []  # Long stretches in which nobody worked.
        self._scenes: dict[int, Scene] = defaultdict(Scene)
        self._team_ids: dict[str, int] = {}
        self._checks: dict[tuple[str, str], Life] = {}
        self._in_turn = 0
        self._last_at_work: Life | None = None
        self._cause: Life | None = None  # None stands for a person.

    def feed(self, event: Logged) -> None:
        if event.type == EventType.IMPORTED:  # More may be imported later, from before this moment.
            self._scenes[event.team_id].imported_at = milliseconds(event.at)
            return
        before = self.now
        if not event.data.get("by_import"):
            self.now = max(before, milliseconds(event.at))
        life = _HANDLERS[event.type](self, event)
        if life and is_work(event):
            self._note_work(life)
        if event.type != EventType.RESUMED:
            self._stirred = self.now
        if self.now - before >= SHORTEST_LULL:
            self._note_lull(before)

    def _life(self, event: Logged, name: str) -> Life | None:
        own_name, _, team = name.partition("@")
        return self.lives.get((self._team_ids.get(team, 0) if team else event.team_id, own_name))

    def _note_work(self, life: Life) -> None:
        if life.leg is None:
            self._hand_over(life)
        assert life.leg
        self._last_at_work = life
        self.work_times.append(self.now)
        self.work_legs.append(life.leg)

    def _hand_over(self, life: Life) -> None:
        life.leg = self._leg_to(life)

    def _leg_to(self, life: Life) -> Leg:
        """What a person starts follows the team's last work, so the path has no hole."""
        cause = self._cause if self._cause and self._cause.leg else self._last_at_work
        assert cause and cause.leg
        if cause is life:
            return cause.leg
        cause.cut(self.now)
        sums = cause.leg.sums_until(Row(cause.track, cause.doing()), self.now)
        return Leg(life.track, self.now, cause.leg, cause.leg.depth + 1, sums)

    def _note_lull(self, since: int) -> None:
        """Keeps the longest part of the time between two events in which nobody worked, if that is long."""
        busy = [(self.now, self.now)]
        for life in self.lives.values():
            row = Row(life.track, life.doing())
            for index in range(row.index_at(since), row.last + 1):
                if row.doing_of(index).kind in WORKING:
                    busy.append((row.start_of(index), row.end_of(index, self.now)))
        start, end, reached = since, since, since
        for began, ended in sorted(busy):
            if began - reached > end - start:
                start, end = reached, began
            reached = max(reached, ended)
        if end - start >= SHORTEST_LULL:
            is_continued = self.lulls and start - self.lulls[-1][1] <= 5 * NOTICEABLE
            self.lulls.append((self.lulls.pop()[0] if is_continued else start, end))

    def _members_of(self, scene: Scene) -> list[Life]:
        return [life for life in self.lives.values() if life.scene is scene]

    # Each of the rest takes one type of event, and gives the member whose work it may be.

    def team_created(self, event: Logged) -> None:
        state, scene = event.data["team"], self._scenes[event.team_id]
        scene.name, self._team_ids[state["name"]] = state["name"], event.team_id
        scene.is_retold = state["status"] == TeamStatus.PAUSED and bool(state.get("source"))
        scene.is_paused = state["status"] == TeamStatus.PAUSED and not scene.is_retold

    def team_status(self, event: Logged) -> None:
        scene = self._scenes[event.team_id]
        is_taken_up = scene.imported_at is not None and self.now >= scene.imported_at
        for life in self._members_of(scene):
            if life.in_turn and is_taken_up:
                life.cut(self._stirred)
                life.track.write(PAUSED, self.now)
                life.calls, life.running = {}, None
            elif life.in_turn:
                life.cut(self.now)
        if event.type == EventType.DESTROYED:
            scene.is_paused, scene.is_stopped = False, True
            return
        was_held = scene.is_paused or scene.is_stopped or is_taken_up
        scene.is_paused = not was_held if scene.is_retold else event.data["team"]["status"] == TeamStatus.PAUSED
        scene.is_stopped, scene.imported_at = False, None if is_taken_up else scene.imported_at

    def team_rested(self, event: Logged) -> None:
        if event.team_id == self.team_id:
            self._cause = None

    def restarted(self, event: Logged) -> None:
        """An older log does not say when the server went down. Those at work were then cut off at the last event."""
        scene, is_known = self._scenes[event.team_id], "down_since" in event.data
        since = _time_in(event.data, "down_since") if is_known else self._stirred
        if since is None or scene.is_paused:
            return
        for life in self._members_of(scene):
            if life.status in (LIVE if is_known else (MemberStatus.ACTIVE,)):
                life.cut(min(max(since, self._stirred), self.now))
                life.track.write(Doing(SpanKind.DOWN, event=event.seq), self.now)

    def member_changed(self, event: Logged) -> Life:
        state = event.data["member"]
        life = self.lives.get((event.team_id, state["name"])) or self._admit(event, state)
        status, waiting_for = state["status"], state["waiting_for"] or ""
        was_in_turn, was_doing = life.in_turn, life.doing()
        is_new_state = (status, waiting_for) != (life.status, life.waiting_for)
        was_waiting = not was_in_turn or (life.status == MemberStatus.WAITING and was_doing.kind == SpanKind.TEAMMATE)
        if is_new_state and status in IN_TURN and was_waiting:
            self._wake(life, was_doing)
        setup = self._setup_after(event, life)
        if is_new_state or setup != life.setup:
            if setup and not life.setup and life.takes_steps and life.status == MemberStatus.ACTIVE:
                self._wait_to_start(life)
            else:
                life.move_on(self.now)
            life.event = event.seq
        life.status, life.waiting_for, life.setup = status, waiting_for, setup
        life.status_at, life.has_detail = state["status_at"], bool(state["detail"])
        if change := life.in_turn - was_in_turn:
            self._in_turn += change
            if life.parent:
                life.parent.busy_children += change
        if change < 0:
            life.calls, life.running = {}, None
        if change < 0 or (is_new_state and life.in_turn and life.doing().kind == SpanKind.TEAMMATE):
            self._cause = life
        return life

    def _admit(self, event: Logged, state: dict[str, Any]) -> Life:
        scene, name = self._scenes[event.team_id], state["name"]
        shown = name if event.team_id == self.team_id else f"{name}@{scene.name}"
        track = Track(
            Who(shown, name, scene.name, state["role"], state["color"]), self.now if self.lives else self.origin
        )
        takes_steps = DRIVERS[state.get("driver") or driver_for(None)].has_conversation
        life = Life(track, scene, self._life(event, state["parent"] or ""), takes_steps)
        if not self.lives:
            life.leg, self._last_at_work = first_leg(track), life
        if state["is_lead"]:
            scene.lead = life
        self.lives[event.team_id, name] = life
        return life

    def _wake(self, life: Life, was_doing: Doing) -> None:
        """Ends a rest or a wait for teammates. A member that waited for a person keeps the chain that it had."""
        track = life.track
        if life.status == MemberStatus.ERROR and life.leg:
            track.write(Doing(SpanKind.PERSON, "Failed, until it was retried", life.event), self.now)
            return
        was_answered = track.doings and track.doings[-1].kind == SpanKind.PERSON and self.now - track.since < NOTICEABLE
        if (was_doing.kind == SpanKind.PERSON or was_answered) and not life.in_turn and life.leg:
            return
        if self._cause is None and not self._in_turn:  # Nobody has been waiting for a teammate until now.
            for other in self.lives.values():
                other.cut(self.now)
        elif was_doing == Doing(SpanKind.IDLE) and self._cause not in (None, life):
            track.write(_FOR_A_TEAMMATE, self.now)
        life.cut(self.now)
        life.check = life.unreported = None
        self._hand_over(life)

    def _wait_to_start(self, life: Life) -> None:
        """Accounts for the time until a command or the set-up began, in which no step or call can have run."""
        if life.doing().kind not in (SpanKind.TOOL, SpanKind.MODEL):
            life.cut(self.now)
        elif self.now - life.track.since >= NOTICEABLE:
            life.track.write(QUEUED, self.now)

    def _setup_after(self, event: Logged, life: Life) -> Doing | None:
        """In an older log, set-up is the only thing that gives a member a detail and leaves `status_at` as it was."""
        state, milestone = event.data["member"], event.data.get("milestone")
        is_same_state = (state["status"], state["status_at"]) == (life.status, life.status_at)
        if milestone == Milestone.SETUP_BEGAN or (is_same_state and state["detail"] and not life.has_detail):
            return Doing(SpanKind.SETUP, _label(event), event.seq)
        return life.setup if is_same_state and state["detail"] else None

    def model_answered(self, event: Logged) -> Life | None:
        life = self._life(event, event.lane)
        if life is None or event.data.get("correction") or not life.takes_steps:
            return life
        doing, began = life.doing(), _time_in(event.data, "started_at")
        is_a_failed_try = doing.kind == SpanKind.BACKOFF and not (began and event.data["tokens"]["output"])
        if life.in_turn and not is_a_failed_try:
            if began and (doing.kind != SpanKind.MODEL or began - life.track.since >= NOTICEABLE):
                life.track.write(QUEUED if doing.kind == SpanKind.MODEL else doing, min(began, self.now))
            life.track.write(life.thinking(is_answered=True), self.now)
        life.steps += 1
        return life

    def call_changed(self, event: Logged) -> Life | None:
        life, call = self._life(event, event.lane), event.data["call"]
        if life is None:
            return None
        if event.type == EventType.TOOL_STARTED:
            self._wait_to_start(life)
            asked = life.calls.get(call) or Doing(SpanKind.TOOL, event=event.seq, call=call)
            life.running = asked._replace(label=_label(event))  # A person may have edited it.
            return life
        if life.in_turn and (life.doing().call == call or not life.takes_steps):
            life.cut(self.now)
        elif life.in_turn:
            life.move_on(self.now)
        if event.type == EventType.TOOL_FINISHED:
            if call in life.lone_calls and life.status == MemberStatus.WAITING:
                self._cause = life
            life.lone_calls.discard(call)
            if self._has_awaited_a_child(life, life.calls.pop(call, None)):
                life.cut(self.now)
                self._hand_over(life)
            life.running = None if life.running and life.running.call == call else life.running
        else:
            kind = _KINDS_OF_TOOLS.get(event.data["tool"], SpanKind.TOOL)
            life.calls[call] = Doing(kind, _label(event), event.seq, call)
            if event.data["tool"] in _WAITS_ALONE:
                life.lone_calls.add(call)
        return life

    def _has_awaited_a_child(self, life: Life, call: Doing | None) -> bool:
        """A session stays active while its subagent works, and the call that launched it ends with its result."""
        child = self._cause
        if not (call and call.kind == SpanKind.TEAMMATE and child and child.parent is life):
            return False
        return not child.in_turn and (child.event or 0) > (call.event or 0)

    def card_changed(self, event: Logged) -> None:
        card = event.data.get("request") or event.data["question"]
        life = self._life(event, card["member"])
        if life is None or ("kind" in card and CARD_KINDS[card["kind"]].is_news):
            return
        is_pending = card["status"] == RequestStatus.PENDING
        if is_pending == (event.subject in life.cards):
            return
        if is_pending and not life.in_turn:
            self._wake(life, life.doing())
        if life.status != MemberStatus.ACTIVE:
            life.cut(self.now)
        if is_pending:
            life.cards[event.subject] = Doing(
                SpanKind.PERSON,
                _label(event),
                event.seq,
                card.get("call"),
                card=f"{event.subject.split(':')[0]}:{card['id']}",
            )
        else:
            del life.cards[event.subject]
            self._cause = life

    def deed(self, event: Logged) -> Life | None:
        """A message, or a change to the board. A join writes in the name of its parent, which only waits."""
        life = self._life(event, event.lane)
        if event.lane == "human" or (life is None and "@" in event.lane):
            self._cause = None
        elif life and event.type != EventType.TASK_UPDATED:
            if life.unreported and not life.in_turn:
                life.track.write(_FOR_A_TEAMMATE, life.unreported.start)
                life.track.write(Doing(SpanKind.MODEL, "From its mail to its reply", event.seq), self.now)
                life.leg, life.unreported = life.unreported, None
            if life.status == MemberStatus.ACTIVE or (life.scene.is_retold and not life.in_turn):
                self._cause = life
        return life or self._last_at_work

    def mail_read(self, event: Logged) -> None:
        life = self._life(event, event.lane)
        if life and life.scene.is_retold and not life.in_turn and not life.unreported:
            life.unreported = self._leg_to(life)
            if life.unreported is life.leg:  # It worked last itself, so it has waited for nobody.
                life.cut(self.now)

    def check_started(self, event: Logged) -> Life | None:
        """A run is drawn on the row of the member whose work it checks, or else on the lead's."""
        reason, by = str(event.data.get("reason")), str(event.data.get("by") or "")
        life = (self._life(event, by) if reason != CheckReason.REST else None) or self._scenes[event.team_id].lead
        if life is None or reason not in AWAITED_CHECKS:
            return None
        if not life.in_turn and life.status != MemberStatus.ERROR:
            self._wake(life, life.doing())
        life.cut(self.now)
        life.check = Doing(SpanKind.CHECK, headline(str(event.data.get("command", "")), LONGEST_LABEL), event.seq)
        self._checks[reason, by] = life
        return life

    def check_ended(self, event: Logged) -> Life | None:
        check = event.data["check"]
        if life := self._checks.pop((check["reason"], check["by"] or ""), None):
            if life.check:
                life.check = life.check._replace(event=event.seq)  # This one tells the result.
            life.cut(self.now)
            life.check, self._cause = None, life
        return life or self._last_at_work


def _label(event: Logged) -> str:
    return headline(event.text, LONGEST_LABEL)


def _time_in(data: dict[str, Any], name: str) -> int | None:
    """An imported event may hold anything under that name."""
    try:
        return milliseconds(datetime.fromisoformat(data[name]))
    except (KeyError, TypeError, ValueError):
        return None


_T = EventType
_HANDLERS: dict[str, Callable[[Fold, Logged], Life | None]] = {
    _T.CREATED: Fold.team_created,
    _T.RESUMED: Fold.restarted,
    _T.USAGE: Fold.model_answered,
    _T.MAIL_DELIVERED: Fold.mail_read,
    _T.CHECK_STARTED: Fold.check_started,
    _T.CHECK_ENDED: Fold.check_ended,
    **dict.fromkeys((_T.TEAM_STATUS, _T.DESTROYED), Fold.team_status),
    **dict.fromkeys((_T.TEAM_DONE, _T.STALLED), Fold.team_rested),
    **dict.fromkeys((_T.SPAWNED, _T.MEMBER_UPDATED, _T.IDLE, _T.EXITED), Fold.member_changed),
    **dict.fromkeys((_T.TOOL_CALLED, _T.TOOL_STARTED, _T.TOOL_FINISHED), Fold.call_changed),
    **dict.fromkeys((_T.PERMISSION_REQUESTED, _T.PERMISSION_UPDATED, _T.PERMISSION_RESOLVED), Fold.card_changed),
    **dict.fromkeys((_T.QUESTION_ASKED, _T.QUESTION_RESOLVED), Fold.card_changed),
    **dict.fromkeys((_T.MESSAGE, _T.TASK_CREATED, _T.TASK_UPDATED, _T.TASK_COMPLETED), Fold.deed),
}
FOLDED_TYPES = frozenset({*_HANDLERS, _T.IMPORTED})
