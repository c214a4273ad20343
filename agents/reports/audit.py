"""Who decided what, when, and under which rule."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

from django.db.models import Case, CharField, F, Q, QuerySet, Value, When
from pydantic import Field

from agents.core.events import EventType, Kind
from agents.core.grants import Ending
from agents.core.schema import Instant, Line, Schema
from agents.core.text import storable
from agents.core.tools.registry import tool_names
from agents.core.tools.reported import READING_TOOLS, SEARCH_TOOLS
from agents.models import Event, PermissionRequest, Question, Team, ToolCall
from agents.models.base import timestamp
from agents.queries.fates import fate_of
from agents.reports.spreadsheets import csv_lines

BATCH = 500

_ENDINGS = {Ending.TIME: "Its time ran out.", Ending.SPEND: "Its limit on spend was reached."}

DecisionKind = Literal["request", "answer", "grant", "call", "merge"]
DecisionOutcome = Literal[
    "approved",
    "rejected",
    "cancelled",
    "expired",
    "answered",
    "granted",
    "ended",
    "allowed",
    "denied",
    "forced",
    "unasked",
]
Key = tuple[datetime, DecisionKind, int]


class AuditFilter(Schema):
    kind: DecisionKind | None = Field(
        None, description="A `call` is one that a rule or the mode decided, or that an agent made unasked."
    )
    outcome: DecisionOutcome | None = None
    member: Line | None = Field(None, description="A name, or `name@team`.")
    by: Line | None = Field(None, description="The name of the person who decided.")
    since: Instant | None = None
    until: Instant | None = None


@dataclass(frozen=True)
class Decision:
    """`by` is empty where no person decided. `reason` is theirs, or the gate's, or the answer to a question.

    `fate` is what became of the call, if the decision was about one, and `fate_text` says that in words.
    """

    at: datetime
    kind: DecisionKind
    id: int
    team: str
    member: str
    what: str
    outcome: str
    by: str = ""
    rule: str = ""
    reason: str = ""
    tool: str = ""
    input: Any = None
    edited_input: Any = None
    fate: str = ""
    fate_text: str = ""


class Audit:
    """Decisions, newest first. It can be counted, sliced and paginated like a queryset."""

    def __init__(self, teams: QuerySet[Team] | Iterable[Team], wanted: AuditFilter | None = None) -> None:
        wanted = wanted or AuditFilter()
        first, *others = (
            _narrowed(source.rows(wanted).filter(team__in=teams), kind, wanted)
            for kind, source in _SOURCES.items()
            if wanted.kind in (None, kind)
        )
        self._keys: QuerySet[Any, Key] = first.union(*others, all=True).order_by("-moment", "source", "-row")

    def count(self) -> int:
        return self._keys.count()

    def __getitem__(self, window: slice) -> list[Decision]:
        return _load(list(self._keys[window]))

    def __iter__(self) -> Iterator[Decision]:
        keys = list(self._keys)
        for start in range(0, len(keys), BATCH):
            yield from _load(keys[start : start + BATCH])


def as_csv(decisions: Iterable[Decision]) -> Iterator[str]:
    return csv_lines((field.name for field in fields(Decision)), (_record(one).values() for one in decisions))


def as_json_lines(decisions: Iterable[Decision]) -> Iterator[str]:
    return (json.dumps(_record(decision)) + "\n" for decision in decisions)


def _record(decision: Decision) -> dict[str, Any]:
    return vars(decision) | {"at": timestamp(decision.at)}


def _narrowed(rows: QuerySet[Any], kind: str, wanted: AuditFilter) -> QuerySet[Any, Any]:
    tests = {"ending": wanted.outcome, "moment__gte": wanted.since, "moment__lte": wanted.until}
    rows = rows.filter(**{test: value for test, value in tests.items() if value})
    if wanted.member:
        name, _, team = wanted.member.strip().partition("@")
        named = Q(member__name__iexact=name) & (Q(member__team__name__iexact=team) if team else Q())
        rows = rows.none() if kind in ("grant", "merge") else rows.filter(named)
    rows = rows.annotate(source=Value(kind, CharField()), row=F("pk"))
    return rows.order_by().values_list("moment", "source", "row")


def _load(keys: list[Key]) -> list[Decision]:
    loaded = {
        kind: source.rows(AuditFilter()).in_bulk([row for _, its_kind, row in keys if its_kind == kind])
        for kind, source in _SOURCES.items()
    }
    return [_SOURCES[kind].describe(loaded[kind][row]) for _, kind, row in keys if row in loaded[kind]]


def _decided(rows: QuerySet[Any], wanted: AuditFilter) -> QuerySet[Any]:
    rows = rows.filter(decided_by__iexact=wanted.by) if wanted.by else rows
    rows = rows.annotate(moment=F("decided_at"), ending=F("status"))
    return rows.exclude(decided_at=None)


def _requests(wanted: AuditFilter) -> QuerySet[PermissionRequest]:
    return _decided(PermissionRequest.objects.select_related("team", "member", "call__member"), wanted)


def _answers(wanted: AuditFilter) -> QuerySet[Question]:
    return _decided(Question.objects.select_related("team", "member"), wanted)


def _grants(wanted: AuditFilter) -> QuerySet[Event]:
    """Grants are read from the log, because only the log says who ended one."""
    events = Event.objects.filter(kind=Kind.MARKER, type=EventType.GRANT_CHANGED).select_related("team")
    events = events.filter(by__iexact=storable(wanted.by)) if wanted.by else events
    return events.annotate(moment=F("at"), ending=F("variant"))


def _forced_merges(wanted: AuditFilter) -> QuerySet[Event]:
    events = Event.objects.filter(kind=Kind.MARKER, type=EventType.CHECK_OVERRIDDEN).select_related("team")
    events = events.filter(by__iexact=storable(wanted.by)) if wanted.by else events
    return events.annotate(moment=F("at"), ending=F("variant"))


def _calls(wanted: AuditFilter) -> QuerySet[ToolCall]:
    """Reads that pass by default are no decision. A call can be denied even after a person approved it."""
    calls = ToolCall.objects.none() if wanted.by else ToolCall.objects.all()
    denied = Q(gate_outcome="deny")
    by_default = Q(tool__in=[*tool_names("reads"), *READING_TOOLS, *SEARCH_TOOLS], gate_rule="")
    ending = Case(
        When(denied, then=Value("denied")), When(unasked=True, then=Value("unasked")), default=Value("allowed")
    )
    return (
        calls.filter(denied | ((Q(gate_outcome="allow", request=None) | Q(unasked=True)) & ~by_default))
        .select_related("team", "member", "request")
        .annotate(moment=F("created_at"), ending=ending)
    )


def _about_call(call: ToolCall) -> dict[str, Any]:
    fate = fate_of(call)
    asked = {"what": str(call), "tool": call.tool, "input": call.input, "edited_input": call.edited_input}
    return asked | {"fate": fate.kind, "fate_text": fate.sentence}


def _request_decision(request: PermissionRequest) -> Decision:
    assert request.decided_at
    return Decision(
        at=request.decided_at,
        kind="request",
        id=request.pk,
        team=request.team.name,
        member=request.member.name,
        outcome=request.status,
        by=request.decided_by,
        rule=request.rule,
        reason=request.reason,
        **_about_call(request.call),
    )


def _answer_decision(question: Question) -> Decision:
    assert question.decided_at
    return Decision(
        at=question.decided_at,
        kind="answer",
        id=question.pk,
        team=question.team.name,
        member=question.member.name,
        what=question.text,
        outcome=question.status,
        by=question.decided_by,
        reason=question.answer,
    )


def _grant_decision(event: Event) -> Decision:
    return Decision(
        at=datetime.fromisoformat(event.data.get("ended_at") or event.at.isoformat()),
        kind="grant",
        id=event.data["id"],
        team=event.team.name,
        member="",
        what="Away mode" if event.data["away"] else f"Always allow, for a {event.data['scope']}",
        outcome=event.variant,
        by=event.by,
        rule=", ".join(event.data["rules"]),
        reason=_ENDINGS.get(event.data.get("ending"), ""),
    )


def _merge_decision(event: Event) -> Decision:
    return Decision(
        at=event.at,
        kind="merge",
        id=event.seq,
        team=event.team.name,
        member="",
        what="Merge without a passed check",
        outcome=event.variant,
        by=event.by,
        reason=event.text,
    )


def _call_decision(call: ToolCall) -> Decision:
    verdict = call.verdict
    return Decision(
        at=call.created_at,
        kind="call",
        id=call.pk,
        team=call.team.name,
        member=call.member.name,
        outcome="unasked" if not verdict else "denied" if verdict.outcome == "deny" else "allowed",
        rule=verdict.all_rules if verdict else "",
        reason=verdict.reason if verdict else "Its agent did not ask.",
        **_about_call(call),
    )


@dataclass(frozen=True)
class _Source:
    """`rows` are annotated with `moment` and `ending`."""

    rows: Callable[[AuditFilter], QuerySet[Any]]
    describe: Callable[[Any], Decision]


_SOURCES: dict[DecisionKind, _Source] = {
    "request": _Source(_requests, _request_decision),
    "answer": _Source(_answers, _answer_decision),
    "grant": _Source(_grants, _grant_decision),
    "call": _Source(_calls, _call_decision),
    "merge": _Source(_forced_merges, _merge_decision),
}
