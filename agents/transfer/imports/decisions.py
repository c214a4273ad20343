"""Imported calls, requests, questions and spending. A call is finished and reported from the first, so none can run."""

from decimal import Decimal
from typing import Any

from agents.core.errors import InvalidArgument
from agents.core.events import EventType
from agents.core.prices import MAX_TOKENS
from agents.core.states import UNFINISHED_CALL, CallStatus, QuestionStatus, RequestStatus
from agents.core.tools.reported import command_in
from agents.models import ModelCall, PermissionRequest, Question, Task, Team, ToolCall
from agents.models.base import timestamp
from agents.outbox import publish, record
from agents.permissions.gate import Verdict
from agents.transfer.formats import facts, older
from agents.transfer.formats.entries import Entry
from agents.transfer.imports.register import Register
from agents.workspace.edits import Change

MOST_SPENT = 1_000_000

NEVER_BEGAN = "The team was exported before this call had a result, so it was called off."
MAY_HAVE_RUN = "The team was exported while this command ran. Check what it did before you repeat it."


def write_call(register: Register, team: Team, entry: Entry, fact: facts.CallFact) -> None:
    verdict = fact.verdict or fact.gate
    call = ToolCall.objects.create(
        team=team,
        member=register.member(team, entry.lane),
        task=register.find(Task, team.pk, fact.task),
        tool_use_id=f"imported-{fact.call}",
        tool=fact.tool,
        input={} if fact.input is None else fact.input,
        verdict=Verdict.parse(verdict.model_dump()) if verdict else None,
        preview=Change(**fact.preview.model_dump()) if fact.preview else None,
        status=CallStatus.CANCELLED,
        result=NEVER_BEGAN,
        reported=True,
        created_at=entry.at,
        finished_at=entry.at,
    )
    register.link(call, fact.call)
    gate = fact.gate and fact.gate.model_dump(exclude={"parts"})
    record(team, entry.type, entry.text or str(call), lane=call.member.name, call=call.pk, tool=call.tool, gate=gate)


def write_call_news(register: Register, team: Team, entry: Entry, fact: facts.CallNews) -> None:
    call, data = _call(register, team, fact.call), dict(entry.remarks)
    if entry.type == EventType.TOOL_STARTED:
        call.change(status=CallStatus.UNKNOWN, result=MAY_HAVE_RUN, started_at=entry.at)
    elif entry.type == EventType.TOOL_FINISHED:
        data["status"] = CallStatus.CANCELLED if fact.status in UNFINISHED_CALL else fact.status
        ended = min(fact.finished_at or entry.at, entry.at)
        call.change(status=data["status"], result=fact.result, exit_code=fact.exit_code, finished_at=ended)
        call.change(**older.refusal_columns(fact) | fact.given("refusal", "printed", "started_at"))
    record(team, entry.type, entry.text or str(call), lane=register.name(team, entry.lane), call=call.pk, **data)


def _call(register: Register, team: Team, name: str) -> ToolCall:
    call = register.find(ToolCall, name)
    if call is None or call.team_id != team.pk:
        raise InvalidArgument(f"no earlier line makes the call {name}")
    return call


def write_request(register: Register, team: Team, entry: Entry, fact: facts.RequestFact) -> None:
    """A rejection binds nothing here."""
    call = _call(register, team, fact.call)
    if not isinstance(call.input, dict):
        raise InvalidArgument(f"the input of the call {fact.call} must be an object, in {{ }}")
    request = PermissionRequest.objects.filter(call=call).first() or register.link(
        PermissionRequest.objects.create(
            team=team, member=call.member, call=call, created_at=fact.created_at or entry.at
        ),
        fact.id,
    )
    call.change(edited_input=fact.edited_input)
    call.change(verdict=_fit_for_a_card(call))
    request.change(
        refused_before=register.find(PermissionRequest, fact.refused_before),
        rule=fact.rule or "",
        **{name: getattr(fact, name) for name in ("status", "said", "sandboxed", "reason")},
        **_decision(entry, fact, is_pending=fact.status == RequestStatus.PENDING),
    )
    publish(request, entry.type, entry.text or str(request), lane=register.name(team, entry.lane))


def _fit_for_a_card(call: ToolCall) -> Verdict:
    """A card draws a command from its verdict's parts, so those must be the command."""
    verdict, command = call.verdict or Verdict(outcome="ask", reason=""), command_in(call.tool, call.arguments)
    if command is None or "".join(part.text for part in verdict.parts) == command:
        return verdict
    return Verdict.parse(verdict.model_dump() | {"parts": [{"text": command, "outcome": "ask"}]})


def write_question(register: Register, team: Team, entry: Entry, fact: facts.QuestionFact) -> None:
    question = register.find(Question, team.pk, fact.id)
    if question is None:
        question = Question.objects.create(
            team=team,
            member=register.member(team, fact.member),
            number=team.questions.count() + 1,
            text=fact.question,
            created_at=fact.created_at or entry.at,
            **{name: getattr(fact, name) for name in ("kind", "header", "options")},
        )
        register.link(question, team.pk, fact.id)
    decision = _decision(entry, fact, is_pending=fact.status == QuestionStatus.PENDING)
    question.change(status=fact.status, answer=fact.answer or "", **decision)
    publish(question, entry.type, entry.text or question.text, lane=register.name(team, entry.lane))


def _decision(entry: Entry, fact: facts.Decided, *, is_pending: bool) -> dict[str, Any]:
    return {"decided_by": fact.decided_by or "", "decided_at": None if is_pending else fact.decided_at or entry.at}


def write_usage(register: Register, team: Team, entry: Entry, fact: facts.UsageFact) -> None:
    member, cost = register.member(team, entry.lane), fact.cost_usd.quantize(Decimal("1e-8"))
    if team.root.cost_usd + cost > MOST_SPENT:
        raise InvalidArgument(f"cost_usd: a team's costs add up to at most ${MOST_SPENT:,}")
    tokens = {f"{name}_tokens": count for name, count in fact.tokens}
    marks = {"estimated": fact.estimated, "price_guessed": fact.price_guessed}
    if fact.correction and (last := member.model_calls.last()):
        sums = {name: min(getattr(last, name) + count, MAX_TOKENS) for name, count in tokens.items()}
        last.change(cost_usd=last.cost_usd + cost, **sums, **marks)
    else:
        paid = ModelCall.objects.create(
            team=team,
            member=member,
            task=register.find(Task, team.pk, fact.task),
            model=fact.model,
            max_tokens=0,
            cost_usd=cost,
            outcome="end_turn",
            completed=True,
            started_at=min(fact.started_at or entry.at, entry.at),
            settled_at=min(fact.settled_at or entry.at, entry.at),
            **tokens,
            **marks,
        )
        register.link(paid, fact.model_call)
    member.change(cost_usd=member.cost_usd + cost)
    payer: Team | None = team
    while payer:
        payer.change(cost_usd=payer.cost_usd + cost)
        payer = payer.parent
    data = fact.model_dump(exclude={"task", "model_call", "cost_usd", "started_at", "settled_at"})
    data |= {"started_at": timestamp(fact.started_at)} if fact.started_at else {}
    record(
        team, entry.type, entry.text, lane=member.name, **data, cost_usd=float(cost), team_cost_usd=float(team.cost_usd)
    )
