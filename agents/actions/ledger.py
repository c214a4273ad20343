"""Writes tool calls' results, and moves their member on."""

from functools import partial
from typing import Any

from django.utils import timezone

from agents.actions import file_writes
from agents.actions.status import set_status, wait
from agents.core.errors import Refusal
from agents.core.events import EventType
from agents.core.reach import reach_of
from agents.core.states import CallStatus, MemberStatus, QuestionStatus, Wait
from agents.core.text import as_json, clip, digest
from agents.models import Member, Task, ToolCall
from agents.models.step_reads import unreported_calls
from agents.outbox import after_commit, broadcast, locked, record, unsettle
from agents.queries.folders import folder_of, sandboxed

# Cut before it is first sent, because a conversation can never be trimmed afterwards.
MAX_RESULT_CHARACTERS = 100_000


def enter(member: Member, **columns: Any) -> ToolCall:
    if not member.capabilities.runs_tools_here:
        columns |= _without_secrets(member, columns)
    reach = reach_for(member, columns["tool"], columns["input"])
    call = ToolCall.objects.create(team=member.team, member=member, reach=reach, **columns)
    gated = call.verdict.model_dump(include={"outcome", "rule", "reason"}) if call.verdict else None
    record(member.team, EventType.TOOL_CALLED, str(call), lane=member.name, call=call.pk, tool=call.tool, gate=gated)
    return call


def reach_for(member: Member, tool: str, arguments: Any) -> str:
    if member.capabilities.shares_sandbox and sandboxed():
        return reach_of(tool, {"network": True}, confined=True)
    return reach_of(tool, arguments, confined=member.capabilities.is_confined and sandboxed())


def _without_secrets(member: Member, columns: dict[str, Any]) -> dict[str, Any]:
    """Another program reads files itself, so its calls can hold secrets, which our own members never get to see."""
    secrets = folder_of(member).secrets().sensitive
    shown = secrets.hidden_throughout(columns["input"])
    if shown == columns["input"]:
        return {}
    quoting = {name: columns[name] for name in ("verdict", "preview") if columns.get(name)}
    hidden = {
        name: value.model_validate(secrets.hidden_throughout(value.model_dump(mode="json")))
        for name, value in quoting.items()
    }
    return hidden | {"input": shown, "secret_input": columns["input"]}


def unfinished_calls(member: Member) -> list[ToolCall]:
    return [call for call in unreported_calls(member) if not call.finished]


def finish(call: ToolCall, result: str, status: CallStatus = CallStatus.DONE, *, exit_code: int | None = None) -> None:
    """Store a result that came from a file, a command or another program, with its secrets hidden."""
    _store(call, folder_of(call.member).secrets().hidden_in(result), status, exit_code)


def _store(call: ToolCall, result: str, status: CallStatus, exit_code: int | None = None, **refusal: str) -> None:
    member = call.member
    if call.edited_input is not None and status == CallStatus.DONE:
        result = f"{edit_notice(call)}\n\n{result}"
    result = clip(result, MAX_RESULT_CHARACTERS)
    reported = not member.capabilities.has_conversation  # Without one, there is nothing to report the result to.
    columns = {"refusal_code": "", "refusal": ""} | refusal
    call.change(
        status=status, result=result, exit_code=exit_code, finished_at=timezone.now(), reported=reported, **columns
    )
    if status == CallStatus.DONE:
        file_writes.note_edit(call)
    mark = digest([call.tool, call.input, result])
    member.change(last_call=mark, repeats=member.repeats + 1 if mark == member.last_call else 1)
    record(call.team, EventType.TOOL_FINISHED, f"{call}: {status}", lane=member.name, call=call.pk, status=status)
    refresh_card(call)
    proceed(member)
    if call.reply_id and Task.objects.filter(drafted_in=call.reply_id).exists():
        unsettle(call.team)  # they may now be free to hand out


def refresh_card(call: ToolCall) -> None:
    """Has the inbox, which routine events pass by, show the new fate of a call that a person decided."""
    if call.gate_outcome == "ask" or call.edited_input is not None:
        after_commit(partial(broadcast.team_changed, call.root_team_id, routine=False))


def edit_notice(call: ToolCall) -> str:
    used = folder_of(call.member).secrets().sensitive.hidden_throughout(call.edited_input)
    return (
        "A person changed this call before approving it. That was deliberate, so do not retry your original. "
        f"The arguments that were used: {clip(as_json(used), 10_000)}"
    )


def answer(call: ToolCall, result: Any, *, exit_code: int | None = None) -> None:
    _store(call, as_json(result), CallStatus.DONE, exit_code)


def refuse(call: ToolCall, refusal: Refusal, status: CallStatus = CallStatus.FAILED) -> None:
    message = clip(folder_of(call.member).secrets().hidden_in(refusal.message), 30_000)
    _store(call, _refusal_result(call, refusal.code, message), status, refusal_code=refusal.code, refusal=message)


def _refusal_result(call: ToolCall, code: str, message: str) -> str:
    told = message if call.edited_input is None else f"{message} {edit_notice(call)}"
    return as_json({"code": code, "message": told} | ({"output": call.printed} if call.printed else {}))


def keep_printed(call: ToolCall, printed: str) -> None:
    """Stores what a command had printed when it was cut short. Its runner has lost the lease, so this needs none.

    An interrupt writes the call's result before the command is dead. If the model has yet to read it, it gains this.
    """
    printed = folder_of(call.member).secrets().hidden_in(printed.rstrip())
    with locked(call) as call:
        call.change(printed=printed)
        if call.finished and not call.reported:
            call.change(result=clip(_refusal_result(call, call.refusal_code, call.refusal), MAX_RESULT_CHARACTERS))
        after_commit(partial(broadcast.team_changed, call.root_team_id, routine=False))


def leave_open(call: ToolCall) -> None:
    call.change(status=CallStatus.OPEN, started_at=timezone.now())
    unsettle(call.team)
    proceed(call.member)


def proceed(member: Member) -> None:
    """Our calls run in order, so the first unfinished one decides whether the member can go on."""
    if not member.in_turn:
        return
    calls = unfinished_calls(member)
    first = next(
        (call for call in calls if member.capabilities.runs_tools_here or call.status != CallStatus.READY), None
    )
    if first and first.status == CallStatus.ASKING:
        wait(member, Wait.APPROVAL)
    elif member.blocked_by_id and not member.team.kind.runs_here:
        wait(member, Wait.ANSWER)  # A session has no runner to find the card again.
    elif first and first.status == CallStatus.OPEN:
        asked = first.questions.filter(status=QuestionStatus.PENDING).exists()
        wait(member, Wait.ANSWER if asked else Wait.TEAMMATES)
    else:
        set_status(member, MemberStatus.ACTIVE)
