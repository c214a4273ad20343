"""What a runner does for a member whose agent speaks ACP: starts the agent, and prompts it whenever the member is due.

The lease lasts as long as the agent, so whatever fences out the runner ends the agent. The next runner loads its
session again, and tells it what became of its calls.
"""

import time
from dataclasses import replace

from django.conf import settings
from django.utils import timezone

from agents.actions import grants, guards, ledger, model_faults, setups, spend
from agents.actions.questions import hold
from agents.actions.status import call_runner
from agents.core.abort import Aborted
from agents.core.errors import Refusal, Unavailable
from agents.core.states import CallStatus, Protocol, Wait
from agents.drivers.acp import call_rows, news, sessions
from agents.drivers.acp.agent import Agent, started
from agents.drivers.acp.prompts import Prompt, take_usage
from agents.drivers.model.conversations import read_opening
from agents.drivers.process import team_calls
from agents.drivers.process.tokens import replace_token
from agents.leases.lease import Lease, release
from agents.models import Backend, Member
from agents.queries import gate
from agents.queries.folders import disk_is_full, sandboxed, view_of
from agents.queries.members import is_paused
from agents.repository.readying import ready_folder
from agents.tools.catalog import team_tool
from agents.workspace.shell.commands import Setting

IDLE_POLL_SECONDS = 0.2
STARTING = "Starting its agent."


def take_turns(lease: Lease) -> None:
    with lease.fenced() as member:
        call_rows.give_up_on_running(member, "Its agent was stopped during this call")
    if _may_prompt(lease):
        try:
            _run_agent(lease)
        except Refusal:
            with lease.fenced() as member:
                call_rows.give_up_on_running(member, "Its agent failed during this call")
            raise
    with lease.fenced() as member:
        release(member)
        if member.is_due and not is_paused(member.team) and not disk_is_full():
            call_runner(member)


def _run_agent(lease: Lease) -> None:
    """Returns once the agent has had nothing to do for a while, since each takes hundreds of megabytes.

    It also returns if the agent's sandbox or variables are out of date, so that the next runner starts it afresh.
    """
    folder = ready_folder(lease)
    with lease.fenced() as member:
        backend, token, earlier = _backend_of(member), replace_token(member), sessions.session_of(member).session_id
        member.change(seen_at=timezone.now())
        setups.show_progress(member, STARTING)
        view = replace(view_of(member.team), readable=gate.readable_by(member, folder))
    setting, built_from = Setting(sandboxed(), member.team.root.settings.variables, view), _surroundings(member)
    with started(backend, folder, setting, lease.abort) as agent:
        agent.open_session(lease.abort, token, earlier)
        with lease.fenced() as member:
            if member.detail == STARTING:
                setups.show_progress(member, "")
            if agent.session_id != earlier:
                sessions.session_of(member).change(cost_usd=0, context_used=0)
        while _awaits_work(lease, agent):
            ready_folder(lease)
            opening = None if agent.session_id == earlier else read_opening(lease)
            with lease.fenced() as member:
                if _surroundings(member) != built_from:
                    return
                given = news.gather(member, agent, opening)
            Prompt(lease, agent, given).see_through()
            earlier = agent.session_id


def _surroundings(member: Member) -> tuple[object, ...]:
    """What people have decided that an agent is started with, and that cannot change while it runs."""
    chosen, rules = member.team.root.settings, member.team.root.permissions
    reading = [[rule for rule in kind if rule.startswith("Read")] for kind in (rules.allow, rules.ask, rules.deny)]
    return chosen.variables, chosen.readable_folders, chosen.secret_files, reading


def _backend_of(member: Member) -> Backend:
    if not member.backend or member.backend.protocol != Protocol.ACP:
        raise Unavailable("Its backend has been removed. Add another member in its place.")
    return member.backend


def _awaits_work(lease: Lease, agent: Agent) -> bool:
    """Says whether there is something to prompt the agent with, before it has been idle for too long."""
    deadline, seconds = time.monotonic() + settings.AGENT_IDLE_SECONDS, 0.0
    while True:
        for message in agent.receive(seconds):
            take_usage(lease.member, agent, message)
        if lease.abort.is_set:
            raise Aborted
        if seconds and (agent.has_exited or time.monotonic() > deadline):
            return False
        member = Member.objects.select_related("team").filter(pk=lease.member.pk).first()
        if member and member.is_due and not is_paused(member.team) and _may_prompt(lease):
            return True
        seconds = IDLE_POLL_SECONDS


def _may_prompt(lease: Lease) -> bool:
    """Checks the limits. With False, the member is left idle or waiting."""
    for call in ledger.unfinished_calls(lease.member):
        if team_tool(call.tool):  # It was made while the team was paused.
            team_calls.advance(call)
    with lease.fenced() as member:
        if is_paused(member.team) or disk_is_full() or not member.is_due:
            return False
        if not member.in_turn or any(call.status != CallStatus.READY for call in ledger.unfinished_calls(member)):
            ledger.proceed(member)
            member.change(due_at=None)
            return False
        return _is_within_limits(member)


def _is_within_limits(member: Member) -> bool:
    guards.check_repeats(member)
    guards.check_for_ring(member)
    if member.blocked_by:
        hold(member, member.blocked_by)
        member.change(due_at=None)
    elif spend.is_spent(member.team.root):
        spend.hold_while_spent(member)
    elif not grants.pauses_at_limit(member.team):
        if member.waiting_for == Wait.CAP:
            model_faults.end_trouble(member)
        return True
    return False
