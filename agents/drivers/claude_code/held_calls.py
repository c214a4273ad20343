"""A session's tool calls: the answer before each, and its result afterwards.

A call's `started_at` is when Claude Code was let go ahead. One with no verdict was left to Claude Code's own rules.
"""

import secrets
from datetime import timedelta

from django.utils import timezone

from agents.actions import ledger, mail, requests
from agents.core.errors import Unavailable
from agents.core.events import EventType
from agents.core.states import CallStatus, Driver, MemberStatus, RequestStatus, TeamStatus
from agents.core.text import headline
from agents.core.tools.reported import FETCHING_TOOLS
from agents.drivers import reported_calls
from agents.drivers.claude_code import own_checks, prompts, roster, turns
from agents.drivers.claude_code.answers import answer_for
from agents.drivers.claude_code.hook_events import Answer, HookEvent, deny, id_of
from agents.models import Member, Team, ToolCall
from agents.models.step_reads import current_task
from agents.outbox import locked, publish, warn
from agents.permissions.gate import Fetching
from agents.permissions.reported import Place, is_risky
from agents.permissions.rules import WebRule
from agents.queries import gate
from agents.queries.attempts import Attempt, place_of, reported_attempt, reported_preview
from agents.queries.folders import folder_of
from agents.queries.sessions import UNDECIDED, must_wait

TEAM_STOPPED = "A person stopped this session in Swarmweb. Its calls are denied until its team is reopened there."
INTERRUPTED = "A person interrupted this turn in Swarmweb."
STILL_PAUSED = "This session is paused in Swarmweb, and the call did not run."
NO_LONGER_ALLOWED = "What allowed this call ended while it waited, so it did not run. Make it again to ask a person."


def before_call(team: Team, event: HookEvent, within: float) -> Answer | ToolCall:
    """The answer, or else the call, which may wait `within` seconds for one."""
    with locked(team) as team:
        turns.resume_session(team)
        if team.status == TeamStatus.TERMINATED:
            return {} if team.is_only_observed else deny(TEAM_STOPPED, end_turn=True)
        member = roster.speaker_of(team, event)
        if not team.is_only_observed and (halt := _halt(member)):
            return halt
        prompts.note_movement(member, event)
        turns.begin(member)
        call = _known(team, event) or _enter(member, event, within)
        if (call.tool, call.unmasked_input) != (event.tool_name, event.tool_input) and not team.is_only_observed:
            return deny("This tool_use_id was already used for another call.")
        _ask_again_if_withdrawn(call, within)
        _start_if_due(call, within)
        return call if must_wait(call) else answer_for(call, event)


def after_waiting(call: ToolCall, event: HookEvent) -> Answer:
    """What is still undecided now is denied, before Claude Code's own time-out could let it through.

    A question that nobody has answered goes back to its terminal, as does any call of a session that is now observed.
    """
    with locked(call) as call:
        if call.status == CallStatus.OPEN or (call.status == CallStatus.ASKING and call.team.is_only_observed):
            _leave_to_claude_code(call)
        if call.status == CallStatus.ASKING:
            call.request.change(expires_at=timezone.now())
            requests.expire(call.request)
        elif must_wait(call):
            requests.call_off(call, Unavailable(STILL_PAUSED))
        if call.team.status == TeamStatus.TERMINATED and not call.started_at:
            return deny(TEAM_STOPPED, end_turn=True)
        _start_if_due(call, None)
        if must_wait(call):  # Claude Code's request is being answered now, and cannot be held a second time.
            requests.call_off(call, Unavailable(NO_LONGER_ALLOWED))
        return (call.status == CallStatus.CANCELLED and _halt(call.member)) or answer_for(call, event)


def hang_up(call: ToolCall) -> None:
    with locked(call) as call:
        if not (call.finished or call.started_at):
            reported_calls.abandon(call)


def withdraw_all() -> None:
    """A held request does not outlive its server, so nobody would hear these decided."""
    for call in ToolCall.objects.filter(status__in=UNDECIDED, member__driver=Driver.HOOKS):
        hang_up(call)


def after_call(member: Member, event: HookEvent, *, failed: bool) -> ToolCall:
    call = _known(member.team, event) or _enter(member, event, None)
    reported_calls.withdraw(call)
    if call.finished and not call.started_at and not call.questions.exists():
        warning = f"Claude Code ran {call} without approval. Its hook failed open, as it does before version 2.1.295."
        warn(member.team, warning, lane=call.member.name)
    if not call.started_at or call.status in (CallStatus.READY, CallStatus.CANCELLED):
        call.change(started_at=call.started_at or call.created_at)
        reported_calls.correct_preview(call, event.tool_response)
        ledger.finish(call, event.error if failed else event.result, CallStatus.FAILED if failed else CallStatus.DONE)
    return call


def _halt(member: Member) -> Answer | None:
    if member.status == MemberStatus.STOPPED:
        return deny(f"{member.detail} Its calls are denied until it is brought back in Swarmweb.", end_turn=True)
    if member.interrupted:
        member.change(interrupted=False)
        return deny(INTERRUPTED, end_turn=True)
    return None


def _known(team: Team, event: HookEvent) -> ToolCall | None:
    return team.calls.filter(reply=None, tool_use_id=event.tool_use_id).first()


def _enter(member: Member, event: HookEvent, within: float | None) -> ToolCall:
    """With no time to wait, the call has already run."""
    tool, arguments, cwd = event.tool_name, event.tool_input, event.cwd
    tool_use_id, place = event.tool_use_id or secrets.token_hex(), place_of(member, cwd)
    attempt, decides = reported_attempt(tool, arguments, place), within and not member.team.is_only_observed
    if decides and _has_an_opinion(member, event, attempt, place):
        said = member.displayed.strip() or (event.argument("description") if tool in ("Bash", "PowerShell") else "")
        safeguard = own_checks.safeguard_against(event, attempt.operation, place)
        return reported_calls.ask(
            member, tool_use_id, tool, arguments, cwd=cwd, said=said, within=within, safeguard=safeguard
        )
    call = ledger.enter(
        member,
        task=current_task(member),
        tool_use_id=tool_use_id,
        tool=tool,
        input=arguments,
        cwd=cwd,
        preview=reported_preview(attempt.operation, arguments),
        status=CallStatus.READY,
    )
    if decides:
        prompts.ask(call)
    _show_message(member, event)
    return call


def _has_an_opinion(member: Member, event: HookEvent, attempt: Attempt, place: Place) -> bool:
    """On what Claude Code does unasked, only a deny or ask rule has one. On a fetch, any rule for its site has."""
    if isinstance(attempt.operation, Fetching):
        return bool(gate.judge(member, attempt).rule)
    if event.tool_name in FETCHING_TOOLS:  # Its URL cannot be read, so any deny or ask rule for sites may be meant.
        return bool(gate.policy_of(member.team).restrictions(WebRule))
    if own_checks.goes_unasked(event, attempt.operation, place):
        verdict = gate.judge_by_rules(member.team, attempt)
        return verdict.outcome != "allow" and bool(verdict.rule)
    return is_risky(event.tool_name, attempt.operation)


def _show_message(member: Member, event: HookEvent) -> None:
    text, to = event.argument("message", "content"), id_of(event.argument("to", "recipient"))
    text = folder_of(member).secrets().hidden_in(text)
    if event.tool_name == "SubagentHandback":
        roster.show_message(member.team, member, member.parent or mail.HUMAN, text)
    elif event.tool_name == "SendMessage":
        to_all = to == mail.EVERYONE or event.argument("type") == "broadcast"
        known = mail.EVERYONE if to_all else roster.known_member(member.team, to)
        roster.show_message(member.team, member, known or f"{headline(to, 64)}@claude-code", text)


def _ask_again_if_withdrawn(call: ToolCall, within: float) -> None:
    """The same id is the same request, after a hang-up or a restart too."""
    request = getattr(call, "request", None)
    was_withdrawn = request.status == RequestStatus.CANCELLED if request else call.questions.exists()
    if not (call.abandoned and was_withdrawn) or call.started_at:
        return
    call.change(status=CallStatus.ASKING, result="", finished_at=None, reported=False)
    call.change(abandoned=False, refusal_code="", refusal="")
    if not request:
        prompts.ask(call)
        return
    request.change(status=RequestStatus.PENDING, decided_at=None, expires_at=timezone.now() + timedelta(seconds=within))
    publish(request, EventType.PERMISSION_UPDATED, str(request), lane=call.member.name)
    ledger.proceed(call.member)


def _start_if_due(call: ToolCall, within: float | None) -> None:
    if call.status == CallStatus.READY and not call.started_at and not must_wait(call):
        reported_calls.start(call, within=within)


def _leave_to_claude_code(call: ToolCall) -> None:
    """Withdraws its cards and our verdict, so that Claude Code decides it, or asks in its terminal."""
    requests.close_card(call)
    call.change(status=CallStatus.READY, verdict=None)
    ledger.proceed(call.member)
