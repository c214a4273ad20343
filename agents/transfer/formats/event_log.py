"""Reads our own export: an event on each line, with its team, its words and what the tables add to it."""

from typing import Any

from pydantic import Field

from agents.core.errors import InvalidArgument
from agents.core.events import EventType
from agents.core.pictures import fit_base64, name_of
from agents.core.states import Source
from agents.core.text import headline
from agents.formats.documents import validated
from agents.transfer.formats import facts
from agents.transfer.formats.entries import Entry, History
from agents.transfer.formats.facts import Count, Fact, Label, Moment, Name, TeamFact, Text

# Raised only for a change that an older reader would get wrong. Every later version reads every earlier one.
VERSION = 1

T = EventType

# By the key in `data` that holds the object's state.
_STATES: dict[str, tuple[type[Fact], tuple[EventType, ...]]] = {
    "team": (
        TeamFact,
        (
            *(T.CREATED, T.DESTROYED, T.TEAM_STATUS, T.TEAM_DONE, T.TEAM_UPDATED, T.STALLED, T.IMPORTED),
            *(T.PHASE_TRANSITION, T.TOPOLOGY_CHANGED),
        ),
    ),
    "member": (facts.MemberFact, (T.SPAWNED, T.MEMBER_UPDATED, T.IDLE, T.EXITED)),
    "task": (facts.TaskFact, (T.TASK_CREATED, T.TASK_UPDATED, T.TASK_COMPLETED)),
    "request": (facts.RequestFact, (T.PERMISSION_REQUESTED, T.PERMISSION_UPDATED, T.PERMISSION_RESOLVED)),
    "question": (facts.QuestionFact, (T.QUESTION_ASKED, T.QUESTION_RESOLVED)),
    "check": (facts.CheckFact, (T.CHECK_ENDED,)),
}
_STATE_KEYS = {event_type: key for key, (_, types) in _STATES.items() for event_type in types}
_OTHERS: dict[EventType, type[Fact]] = {
    T.MESSAGE: facts.MessageFact,
    **dict.fromkeys([T.MAIL_DELIVERED, T.MAIL_UNDELIVERABLE], facts.MailFact),
    T.TOOL_CALLED: facts.CallFact,
    **dict.fromkeys([T.TOOL_STARTED, T.TOOL_FINISHED, T.TOOL_CHECKED], facts.CallNews),
    T.USAGE: facts.UsageFact,
    T.CHAT_STARTED: facts.ChatStart,
    T.CHAT_ENDED: facts.ChatEnd,
    T.CONTEXT_UPDATED: facts.VariableFact,
    T.MEMORY_WRITTEN: facts.MemoryFact,
    T.CONTEXT_DELETED: facts.VariableDeletion,
    T.MEMORY_DELETED: facts.MemoryDeletion,
    T.CHECKPOINT: facts.CheckpointFact,
    T.GRANT_CHANGED: facts.GrantFact,
    T.PUSHED: facts.PushFact,
    T.PULL_REQUEST: facts.PullRequestFact,
}
# The rest of the events' data, which is only ever shown.
_REMARKS = frozenset(
    {
        *("by", "changes", "summary", "cost_usd", "old", "new", "mode", "checkpoint", "members", "message", "user"),
        *("right", "name", "playbook", "stage", "results", "tasks", "commit", "branch", "workspace", "entries"),
        *("status", "tree", "target"),
        *("work", "ending", "ends_turn", "milestone", "down_since", "command", "reason", "by_import"),
    }
)
# What an export lacks if it is from an older version, or has lost its last line.
_NO_APPENDIX = (
    "its runs, its members' replies and its diffs, which this export lacks",
    "any rules, grants and variables",
)


class _Line(Fact):
    seq: Count
    at: Moment
    team: Name
    data: dict[str, Any]
    lane: Label = Field("", max_length=120)
    text: Text = ""
    more: dict[str, Any] = {}


class OwnLog:
    """Exports that were joined into one file stay apart."""

    def __init__(self) -> None:
        self.histories: list[History] = []
        self._by_team: dict[str, History] = {}

    def add(self, place: str, value: dict[str, Any]) -> None:
        _require_known(value)
        line, event_type = validated(value, _Line), EventType(value["type"])
        key = _STATE_KEYS.get(event_type, "")
        said = line.data.get(key) if key else line.data
        model = _STATES[key][0] if key else _OTHERS.get(event_type, facts.Remark)
        if not isinstance(said, dict):
            raise InvalidArgument(f"data.{key}: must be an object, in {{ }}")
        ended = {name: line.data[name] for name in ("outcome", "causes") if key == "team" and name in line.data}
        fact = validated(said | ended | line.more, model)
        entry = Entry(
            key=f"{line.team} {line.seq} {line.at.isoformat()}",
            place=place,
            team=line.team,
            type=event_type,
            at=line.at,
            fact=fact,
            text=line.text,
            lane=line.lane,
            subject=f"{line.team} {key} {said.get('id')}" if key else "",
            remarks={name: said for name, said in line.data.items() if name in _REMARKS},
        )
        history = self._history_of(entry)
        history.entries.append(entry)
        if "appendix" in line.more:
            _append(history, entry, validated(line.more["appendix"], facts.Appendix))

    def _history_of(self, entry: Entry) -> History:
        state = entry.fact if isinstance(entry.fact, TeamFact) else None
        history = self._by_team.get(entry.team) or self._by_team.get(state.parent or "" if state else "")
        if history is None:
            is_under_the_last = self.histories and not state  # a sub-team whose first line is broken
            history = (
                self.histories[-1]
                if is_under_the_last
                else History(Source.EXPORT, entry.team, left_behind=[*_NO_APPENDIX])
            )
            self.histories += [] if is_under_the_last else [history]
        self._by_team[entry.team] = history
        if state and entry.team == history.name:
            history.born, history.workspace = state.created_at, state.workspace or history.workspace
            history.branch = state.branch or history.branch
        return history


def _append(history: History, last: Entry, appendix: facts.Appendix) -> None:
    """Each row is an entry of its own, so that a bad one costs no other."""
    history.left_behind = appendix.left_behind
    parts: dict[str, Fact] = {f"{row.table} {' '.join(row.name)}": row for row in appendix.rows}
    parts |= {"the branch": facts.BranchFact(record=appendix.branch)} if appendix.branch else {}
    parts |= {name_of(digest): _picture(digest, data) for digest, data in appendix.pictures.items()}
    history.entries += [
        Entry(f"{last.key} {name}", f"{last.place}, {name}", history.name, T.IMPORTED, last.at, fact)
        for name, fact in parts.items()
    ]


def _picture(digest: str, data: str) -> facts.PictureFact:
    """It is checked as any other picture is, since it may be served and sent to a model."""
    try:
        picture = fit_base64(data, "It")
    except InvalidArgument:
        return facts.PictureFact(picture=None)
    return facts.PictureFact(picture=picture if picture.digest == digest else None)


def _require_known(value: dict[str, Any]) -> None:
    version = value.get("version")
    if type(version) is not int:
        raise InvalidArgument("version: each line needs this, as a whole number. Export the team again")
    if version > VERSION:
        raise InvalidArgument(f"version: a newer Swarmweb wrote this, in version {version}. Upgrade to import it")
    if value["type"] not in list(EventType):
        raise InvalidArgument(f"type: this Swarmweb has no {headline(str(value['type']))}. Upgrade to import it")
