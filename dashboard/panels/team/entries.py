"""How each event is drawn in the flow, and which events share a row."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from operator import itemgetter
from typing import Literal

from agents.core.checks import RunStatus
from agents.core.events import EventType, Kind
from agents.core.outcomes import outcome_in
from agents.core.search import Phrase
from agents.core.states import MemberStatus, MessageType, RequestStatus, RunEnding
from agents.core.text import counted, headline
from agents.core.timeline import Milestone, milliseconds
from agents.models import Event
from agents.queries.fates import Fate, FateKind
from agents.queries.reach import missed_by_message, missed_in_words
from agents.queries.took import Took, call_took
from agents.reports import flow
from agents.reports.search import excerpts
from dashboard.panels.page import Page
from dashboard.render.marks import tool_icon

MOST_IN_A_ROW = 6
# Characters of an entry that the narrowest lane has room for. A match beyond them gets a line of its own.
SURELY_SHOWN = 16

Shape = Literal["card", "band", "ask", "tool", "marker", "rule"]

# An icon, and a class for its tone.
_MARKERS: dict[str, tuple[str, str]] = {
    EventType.CREATED: ("teams", ""),
    EventType.IMPORTED: ("download", ""),
    EventType.DESTROYED: ("stopped", "bad"),
    EventType.TEAM_STATUS: ("power", ""),
    EventType.TEAM_DONE: ("idle", ""),
    EventType.STALLED: ("error", "bad"),
    EventType.WARNING: ("error", "bad"),
    EventType.CHECK_OVERRIDDEN: ("merge", "bad"),
    EventType.PHASE_TRANSITION: ("flag", ""),
    EventType.TOPOLOGY_CHANGED: ("teams", ""),
    EventType.CHECKPOINT: ("checkpoint", ""),
    EventType.RESUMED: ("retry", ""),
    EventType.SPAWNED: ("spawn", "strong"),
    EventType.RESPAWNED: ("retry", ""),
    EventType.PLANNED: ("task", ""),
    EventType.IDLE: ("idle", ""),
    EventType.INTERRUPTED: ("pause", ""),
    EventType.PROCESS_ENDED: ("terminal", ""),
    EventType.TASK_CREATED: ("task", ""),
    EventType.TASK_UPDATED: ("in-progress", ""),
    EventType.TASK_COMPLETED: ("completed", "good strong"),
    EventType.QUESTION_RESOLVED: ("message", ""),
    EventType.GRANT_CHANGED: ("shield", ""),
    EventType.CHAT_STARTED: ("users", ""),
    EventType.CHAT_ENDED: ("users", ""),
    EventType.CONTEXT_UPDATED: ("memory", ""),
    EventType.MEMORY_WRITTEN: ("memory", ""),
    EventType.CONTEXT_DELETED: ("trash", ""),
    EventType.MEMORY_DELETED: ("trash", ""),
    EventType.STAGE_STARTED: ("play", ""),
    EventType.STAGE_ENDED: ("stopped", ""),
    EventType.COMMITTED: ("commit", ""),
    EventType.MERGED: ("merge", "good"),
    EventType.PUSHED: ("arrow-up", ""),
    EventType.PULL_REQUEST: ("branch", ""),
}
_MILESTONES: dict[str, tuple[str, str]] = {
    Milestone.SETUP_BEGAN: ("folder", ""),
    Milestone.SETUP_ENDED: ("folder", ""),
    Milestone.BACKOFF_BEGAN: ("retry", "bad"),
    Milestone.BACKOFF_ENDED: ("play", ""),
}
_SEEN_BY_EFFECT = {
    *("task_create", "task_update", "send_message", "spawn_agents", "swarm_spawn", "swarm_send_to", "swarm_ask_user"),
    *("swarm_set_context", "swarm_memory_write", "swarm_start_chat", "swarm_checkpoint", "swarm_finish"),
}
_FOLDERS = re.compile(r"^((?:\w+:? |Edited and approved )?(?:Read|Write|Edit) )\S*/(?=[^/\s]+$)")
_TASK = re.compile(r"^(\w+) task #")
_PERSON = {"color": "plain", "icon": "person"}
_PARTIES = {"human": "You", "system": "Swarmweb", "*": "everyone", "group": "the group"}


@dataclass(unsafe_hash=True)
class Entry:
    """`lane` and `to` count from 1. A message reads as `who`, `word`, `other`: lead to coder.

    It is not changed once it is in a row, and is then the key to that row's HTML.
    """

    seq: int
    at: datetime
    kind: str
    shape: Shape
    who: str
    color: str
    lane: int | None
    icon: str
    text: str
    tone: str = ""
    word: str = "to"
    other: str = ""
    note: str = ""
    missed: str = ""
    found: str = ""
    to: int | None = None
    link: str = ""
    is_open: bool = False
    took: Took | None = None

    @property
    def long_text(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text

    @property
    def short_text(self) -> str:
        return self.text.replace("`", "") if self.shape in ("card", "band") else brief(self.text)

    @property
    def place(self) -> str:
        """For `data-vars`. A pending request sits at the end of its route."""
        return f"lane:{(self.to if self.shape == 'ask' else self.lane) or 1}"

    @property
    def is_small(self) -> bool:
        return self.shape in ("tool", "marker")


class Drawing:
    """Turns a window's events into entries, with what had become of each by the position that the page shows."""

    def __init__(self, page: Page, events: Sequence[Event], lanes: Sequence[str], phrase: Phrase) -> None:
        self.page, self.events, self.phrase = page, events, phrase
        self.found = excerpts(events, phrase) if phrase else {}
        self.lanes = {name: number for number, name in enumerate(lanes, 1)}
        self.members = {member["name"]: member for member in page.roster}
        by = page.end_time if page.at else None
        asked = [event for event in events if event.kind == Kind.REQUEST]
        self.asked_calls = {event.call for event in asked if event.call}
        self.settled = flow.last_settled(page.team, [event.subject for event in asked], page.end)
        self.fates = flow.call_fates([event.call for event in events if event.call])
        self.by = by
        self.readers = flow.readers([event.data["id"] for event in events if event.kind == Kind.GROUP], by)
        letters = [event.data["id"] for event in events if event.type == EventType.MESSAGE]
        self.missed = {} if page.at else missed_by_message(letters)  # Only how each copy stands now is stored.

    def rows(self) -> list[tuple[Entry, ...]]:
        rows: list[tuple[Entry, ...]] = []
        opened, link_to = self.page.number("event"), self.page.link(event=0).removesuffix("0")
        for event, at in self._as_they_happened():
            entry = self._entry(event)
            entry.at = at
            entry.link, entry.is_open = entry.link or f"{link_to}{event.seq}", event.seq == opened
            if rows and _fits(entry, rows[-1]):
                rows[-1] += (entry,)
            else:
                rows.append((entry,))
        return rows

    def _as_they_happened(self) -> list[tuple[Event, datetime]]:
        """Gives each event with its time. A call is logged when it is asked for, but is drawn where it began to run."""
        shown = [event for event in self.events if event.kind != Kind.TOOL or not self._is_drawn_otherwise(event)]
        reached = list(accumulate((milliseconds(event.at) for event in shown), max))
        placed = []
        for index, event in enumerate(shown):
            place, at = (index, 0), event.at
            if (began := self._beginning(event)) and milliseconds(began) > reached[index]:
                place, at = (bisect_right(reached, milliseconds(began)) - 1, milliseconds(began)), began
            elif self._is_queued(event):
                place = (len(shown), 0)
            placed.append((place, event, at))
        return [(event, at) for _, event, at in sorted(placed, key=itemgetter(0))]

    def _beginning(self, event: Event) -> datetime | None:
        """None unless its call had begun by the position that the page shows. A team tool ends as it begins."""
        fate = self.fates.get(event.call or 0)
        if not fate or self._is_pending(event):
            return None
        began = fate.call.started_at or (fate.call.finished_at if fate.has_run else None)
        return began if began and not (self.by and began > self.by) else None

    def _is_queued(self, event: Event) -> bool:
        fate = self.fates.get(event.call or 0)
        return bool(fate and fate.kind == FateKind.QUEUED and not self.by and not self._is_pending(event))

    def _is_pending(self, event: Event) -> bool:
        return event.kind == Kind.REQUEST and self.settled.get(event.subject, 0) < event.seq

    def _is_drawn_otherwise(self, called: Event) -> bool:
        """A request stands for its call as well, and so does a team tool's effect, unless a filter could hide that."""
        call = called.data["call"]
        fate = self._final_fate(call)
        succeeded = called.data["tool"] in _SEEN_BY_EFFECT and fate is not None and fate.has_run
        return call in self.asked_calls or (succeeded and not self.page.query.keys() & {"kind", "q"})

    def _entry(self, event: Event) -> Entry:
        looks, lane = self.members.get(event.lane, _PERSON), self.lanes.get(event.lane)
        who, text = party(event.lane), headline(event.text, 160)
        decided = event.data.get("request") or event.data.get("question") or {}
        if event.lane == "human" and (by := decided.get("decided_by")) and by != self.page.person.name:
            who, text = by, f"{text} (by {by})"
        shape: Shape = "marker" if lane else "rule"
        entry = Entry(event.seq, event.at, event.kind, shape, who, looks["color"], lane, looks["icon"], text)
        if event.type == EventType.MESSAGE:
            self._as_message(entry, event)
        elif self._is_pending(event):
            self._as_pending(entry, event)
        elif event.call:
            self._as_call(entry, event, event.call)
        else:
            entry.icon, entry.tone = _marker_looks(event)
        if self.phrase and not self.phrase.is_in(entry.short_text[:SURELY_SHOWN]):
            entry.found = self.found[event.seq]
        return entry

    def _final_fate(self, call: int) -> Fate | None:
        """None unless the call had ended by the position that the page shows."""
        fate = self.fates.get(call)
        ended = fate.call.finished_at if fate else None
        return fate if ended and (not self.by or ended <= self.by) else None

    def _as_call(self, entry: Entry, event: Event, call: int) -> None:
        """The event has the words of what was asked for, which a person may have edited since."""
        entry.shape, entry.icon = "tool", tool_icon(event.data.get("request", event.data)["tool"])
        if (known := self.fates.get(call)) and known.call.edited_input is not None:
            entry.text, entry.tone = headline(f"Edited: {known.call}", 160), "edited"
        entry.took = call_took(known.call, self.by) if known else None
        entry.note = known.label if known and self._is_queued(event) else ""
        if known and known.call.unasked:
            entry.text = headline(f"Unasked: {entry.text}", 160)
        if not (fate := self._final_fate(call)) or (fate.has_run and not fate.failed):
            return
        entry.note = "Failed" if fate.has_run else fate.label
        if fate.call.exit_code == 0 and fate.call.pipeline_exit_code:
            entry.note = "Pipeline failed"
        if fate.kind == FateKind.RAN_IN_PART:
            entry.text, entry.tone, entry.icon, entry.note = f"{fate.label}: {entry.text}", "in-part", "pause", ""
        elif fate.failed or fate.kind == FateKind.UNKNOWN:
            entry.tone, entry.icon = "failed not-run" if fate.kind == FateKind.NOT_RUN else "failed", "error"
        else:
            entry.tone = "not-run"

    def _as_message(self, entry: Entry, event: Event) -> None:
        entry.shape, entry.other = "card", party(event.recipient)
        if event.lane == "human" and event.data["author"] not in ("human", self.page.person.name):
            entry.who = event.data["author"]
        if event.data["type"] not in (MessageType.MESSAGE, MessageType.BROADCAST):
            entry.note = event.data["type"].replace("_", " ").capitalize()
        entry.text = entry.text or entry.note
        if pictures := event.data.get("pictures"):
            entry.text = f"[{counted(len(pictures), 'picture')}] {entry.text}"
        entry.missed = missed_in_words(self.missed.get(event.data["id"], {}))
        if event.kind == Kind.GROUP:
            read, sent = self.readers.get(event.data["id"], (0, 0))
            entry.shape, entry.note = "band", f"Read by {read} of {sent}" if sent else ""
        elif entry.lane:
            entry.to = self.lanes.get(event.recipient) if event.recipient != event.lane else None
        else:  # Swarmweb itself and other teams have no lane.
            entry.who, entry.word, entry.other = entry.other, "from", entry.who
            entry.icon, entry.lane = "message", self.lanes.get(event.recipient, 1)

    def _as_pending(self, entry: Entry, event: Event) -> None:
        subject = event.subject.partition(":")[0]
        entry.shape, entry.icon, entry.to = "ask", "waiting", self.lanes["human"]
        if not self.page.at:
            cards = {"request": None, "question": None, subject: event.data[subject]["id"]}
            entry.link = self.page.link(event=None, **cards)


def brief(words: str) -> str:
    """For a narrow place: a file loses its folders, and a task the word before its number."""
    return _TASK.sub(r"\1 #", _FOLDERS.sub(r"\1", words))


def party(name: str) -> str:
    return _PARTIES.get(name, name)


def _marker_looks(event: Event) -> tuple[str, str]:
    if "milestone" in event.data:
        return _MILESTONES.get(str(event.data["milestone"]), ("info", ""))
    if event.type == EventType.EXITED:
        status = event.data["member"]["status"]
        return status, "bad" if status == MemberStatus.ERROR else ""
    if outcome := outcome_in(event.data) if event.subject == "team" else None:
        return (
            ("completed", "good") if outcome.is_verified else ("idle", "") if outcome.is_success else ("error", "bad")
        )
    if event.type == EventType.CHECK_ENDED:
        return "flask", {RunStatus.PASSED: "good", RunStatus.FAILED: "bad"}.get(event.data["check"]["status"], "")
    if event.type == EventType.STAGE_ENDED and event.data.get("ending") == RunEnding.DONE:
        return "check", ""
    if event.type == EventType.PERMISSION_RESOLVED:
        return ("check", "good") if event.data["request"]["status"] == RequestStatus.APPROVED else ("close", "bad")
    return _MARKERS.get(event.type, ("question" if event.kind == Kind.REQUEST else "info", ""))


def _fits(entry: Entry, row: Sequence[Entry]) -> bool:
    """Small markers of one second stand side by side."""
    same_second = int(entry.at.timestamp()) == int(row[0].at.timestamp())
    free = all(other.is_small and other.lane != entry.lane for other in row)
    return entry.is_small and same_second and free and len(row) < MOST_IN_A_ROW
