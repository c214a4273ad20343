"""Takes an agent through one prompt. A member's turn may take several, since only a prompt can bring it news."""

import time
from concurrent.futures import Future
from contextlib import closing, suppress

from django.db import DatabaseError, InterfaceError
from django.db.models import Q
from django.utils import timezone

from agents.actions import grants, guards, ledger, spend, turns
from agents.core.abort import Aborted
from agents.core.errors import Refusal
from agents.core.events import EventType
from agents.core.states import DeliveryStatus, MessageType, Route
from agents.core.text import headline
from agents.drivers.acp import call_rows, news, sessions
from agents.drivers.acp.agent import Agent
from agents.drivers.acp.messages import Message, Request, Update
from agents.drivers.acp.narration import Narration
from agents.drivers.acp.news import News
from agents.drivers.acp.tracking import Calls
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.models import Member
from agents.queries.members import is_paused

# After an interrupt, the agent has this long to end its commands, store its session and report its cost.
WINDING_DOWN_SECONDS = 3
CANCELLING_SECONDS = 120
LONGEST_SILENCE = 1_800
MOST_EARLY_ENDS = 3

_WORDS = {"agent_message_chunk": EventType.SAID, "agent_thought_chunk": EventType.THOUGHT}
_CALLS = ("tool_call", "tool_call_update")
_PRESSING = Q(message__route=Route.HUMAN) | Q(message__type=MessageType.SHUTDOWN_REQUEST)
_PRESSING |= Q(message__about_task__isnull=False) & ~Q(message__type=MessageType.TASK_COMPLETED)


class Prompt:
    def __init__(self, lease: Lease, agent: Agent, given: News) -> None:
        self._lease, self._agent = lease, agent
        self._unread: News | None = given
        self._narration = Narration(lease, agent.folder.secrets)
        self._calls = Calls(lease, agent, self._narration)
        self._began_at, self._heard_at = timezone.now(), time.monotonic()
        self._cut_at: float | None = None
        self._asked = agent.connection.prompt(agent.session_id, given.blocks)

    def see_through(self) -> None:
        """Follows the prompt to its end, and ends the member's turn unless there is more for it to hear."""
        with closing(self._narration):
            try:
                while self._follow():
                    pass
                self._narration.pause()
                self._end(self._agent.answer_in(self._asked)["stopReason"])
            except Aborted:
                _wind_down(self._lease.member, self._agent, self._asked, self._calls)
                raise
            except Refusal:
                self._calls.enter_those_under_way()
                raise

    @property
    def _was_cut(self) -> bool:
        return self._cut_at is not None

    def _follow(self) -> bool:
        """Takes what has come, and says whether the prompt goes on."""
        is_over = self._asked.done() or self._agent.has_exited
        for message in self._agent.receive():
            self._heard_at = time.monotonic()
            self._take(message)
        if self._lease.abort.is_set:
            raise Aborted
        if not is_over:
            self._calls.attend()
        if self._calls.are_open:
            self._heard_at = time.monotonic()
        if time.monotonic() - self._heard_at > LONGEST_SILENCE:
            raise self._agent.failure(f"sent nothing for {LONGEST_SILENCE // 60} minutes.")
        if not is_over and self._cut_at is not None and time.monotonic() - self._cut_at > CANCELLING_SECONDS:
            raise self._agent.failure(f"went on after it was told to stop, for {CANCELLING_SECONDS} s.")
        return not is_over

    def _take(self, message: Message) -> None:
        if isinstance(message, Request):
            self._mark_read()
            self._calls.take_request(message, is_too_late=self._was_cut)
        elif message.kind in _WORDS:
            self._mark_read()
            self._narration.add(_WORDS[message.kind], message.body["content"])
        elif message.kind in _CALLS:
            self._mark_read()
            if self._calls.take_update(message.body):
                self._cut_if_pressed()
        elif message.kind == "plan":
            self._narration.plan(message.body["entries"])
        else:
            take_usage(self._lease.member, self._agent, message)

    def _mark_read(self) -> None:
        if self._unread:
            with self._lease.fenced() as member:
                news.mark_read(member, self._agent, self._unread)
            self._unread = None

    def _cut_if_pressed(self) -> None:
        """Ends the prompt between two calls, if the agent must hear something or stop before its next step."""
        if self._was_cut or self._calls.are_open:
            return
        with self._lease.fenced() as member:
            guards.check_repeats(member)
            is_pressed = (
                self._calls.was_refused
                or self._has_concluded(member)
                or bool(member.blocked_by_id or sessions.session_of(member).owed)
                or spend.is_spent(member.team.root)
                or is_paused(member.team)
                or grants.pauses_at_limit(member.team)
                or member.mail.filter(_PRESSING, status=DeliveryStatus.QUEUED, wakes=True).exists()
            )
        if is_pressed:
            self._cut_at = time.monotonic()
            self._agent.connection.cancel(self._agent.session_id)

    def _has_concluded(self, member: Member) -> bool:
        team = member.team
        return bool(member.is_lead and team.finish_status and team.concluded_at and team.concluded_at > self._began_at)

    def _end(self, stop_reason: str) -> None:
        self._mark_read()
        self._calls.close()
        if stop_reason == "refusal":
            raise self._agent.failure("stopped, because its model declined to go on.")
        with self._lease.fenced() as member:
            session, words = sessions.session_of(member), self._narration.last_words
            session.change(is_prompted=False)
            if not member.in_turn:
                return
            if self._has_concluded(member):
                _end_turn(member, turns.concluding_words(member.team))
            elif session.owed or (self._was_cut and (stop_reason == "cancelled" or not words)):
                return  # Some agents call a cancelled prompt `end_turn`.
            elif stop_reason != "end_turn":
                member.change(failures=member.failures + 1)
            elif not words and turns.owes_a_report(member, is_first_reply=not member.calls.exists()):
                member.change(was_asked_to_go_on=True)
            else:
                _end_turn(member, words)
        if member.failures > MOST_EARLY_ENDS:
            raise self._agent.failure(f"keeps stopping before the end of its turn ({stop_reason}).")


def _end_turn(member: Member, words: str) -> None:
    """An approval from before a restart lapses, if the agent has not asked for that call again by now."""
    call_rows.withdraw(ledger.unfinished_calls(member), "the agent ended its turn without it")
    turns.end_turn(member, words)


def take_usage(member: Member, agent: Agent, message: Message) -> None:
    """Takes a message that belongs to no prompt, of which only a cost matters. A request is refused."""
    if isinstance(message, Request):
        message.cancel()
    elif isinstance(message, Update) and message.kind == "usage_update":
        label = f"{agent.backend}: {agent.backend.model}" if agent.backend.model else f"{agent.backend} (backend)"
        sessions.note_usage(member, message.body, headline(label, 120), is_first=not agent.has_given_a_cost)
        agent.has_given_a_cost |= "cost" in message.body


def _wind_down(member: Member, agent: Agent, asked: Future[Json], calls: Calls) -> None:
    """Cancels the prompt of a runner that has lost its lease. Whoever took that has dealt with the calls."""
    agent.connection.cancel(agent.session_id)
    calls.cancel_requests()
    deadline, is_over = time.monotonic() + WINDING_DOWN_SECONDS, False
    with suppress(Refusal, DatabaseError, InterfaceError):  # Its team may be gone, or the database away.
        while not is_over:
            is_over = asked.done() or agent.has_exited or time.monotonic() > deadline
            for message in agent.receive():
                take_usage(member, agent, message)
