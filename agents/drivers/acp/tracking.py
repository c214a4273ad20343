"""Follows the calls of one prompt, from the agent's first word of each to its result, and answers its requests."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from agents.actions import file_writes, ledger
from agents.actions.requests import call_off
from agents.core.errors import Refusal, Unavailable
from agents.core.states import CallStatus
from agents.drivers.acp import call_rows, sessions
from agents.drivers.acp.agent import Agent
from agents.drivers.acp.agent_calls import AgentCall
from agents.drivers.acp.deeds import Deed, content_of, deeds_of
from agents.drivers.acp.messages import Request
from agents.drivers.acp.narration import Narration
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.models import Member, Team, ToolCall
from agents.outbox import fresh
from agents.queries.members import is_paused
from agents.workspace.edits import changed_meanwhile
from agents.workspace.line_changes import version_or_absent
from agents.workspace.stamps import Snapshot

# An agent may say that a call is in progress just before it asks.
UNASKED_AFTER = 2.0

_GAVE_UP = "the agent gave it up"
_NO_ONCE = "The agent offered no way to allow this only once."
_WITH_THE_REST = "Not carried out, because another part of the same call was refused."


@dataclass
class Tracked:
    """One of the agent's calls. `versions` are those of its files when it first asked."""

    told: AgentCall
    since: float = field(default_factory=time.monotonic)
    request: Request | None = None
    has_news: bool = False
    deeds: list[Deed] = field(default_factory=list)
    rows: list[ToolCall] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    before: Snapshot | None = None
    is_running: bool = False
    is_refused: bool = False


class Calls:
    """`was_refused` says that the agent has been refused something, and has yet to hear why."""

    def __init__(self, lease: Lease, agent: Agent, narration: Narration) -> None:
        self._lease, self._folder, self._preset, self._narration = lease, agent.folder, agent.preset, narration
        self._open: dict[str, Tracked] = {}
        self._ended: set[str] = set()
        self.was_refused = False

    @property
    def are_open(self) -> bool:
        """An agent may never say that a refused call has ended, so such a call does not count."""
        return any(not one.is_refused for one in self._open.values())

    def take_update(self, news: Json) -> bool:
        """Says whether the call has ended with this."""
        if news["toolCallId"] in self._ended and news["sessionUpdate"] != "tool_call":
            return False
        one = self._tracked(news["toolCallId"])
        earlier, one.told, one.has_news = one.told, one.told.updated(news), True
        if one.is_running and one.told.kind == "execute" and one.told.text != earlier.text:
            self._narration.add_output(one.told.text.removeprefix(earlier.text))
        if one.told.has_ended:
            self._end(one)
        return one.told.has_ended

    def take_request(self, request: Request, *, is_too_late: bool) -> None:
        """One that crosses our cancelling of the prompt `is_too_late`, and is not judged."""
        one = self._tracked(request.call["toolCallId"])
        if one.request:
            one.request.cancel()
        if one.is_running or one.is_refused:  # It asks again, as for a second try or for input to its command.
            self._withdraw(one, "the agent asked again before it told how this had ended", unless_refused=True)
            one = self._open[one.told.id] = Tracked(one.told)
        one.told, one.request, one.since, one.has_news = one.told.asking(request.call), request, time.monotonic(), True
        if is_too_late:
            request.cancel()
            one.request, one.is_refused = None, True
        elif self._preset.is_team_call(one.told):  # Its own action checks the member's authority.
            request.allow()
            one.request = None

    def attend(self) -> None:
        """Judges the requests whose details have come, and answers those that have been decided."""
        is_asking = any(one.request for one in self._open.values())
        for one in list(self._open.values()):
            if one.request and one.request.answer.cancelled():
                one.request, one.is_refused = None, True
                self._withdraw(one, _GAVE_UP)
            elif one.request:
                if one.has_news and self._has_settled(one):
                    self._judge(one)
                if one.rows:
                    self._answer_if_decided(one, one.request)
            elif not is_asking and self._runs_unasked(one):
                self._enter_unasked(one)

    def cancel_requests(self) -> None:
        for one in self._open.values():
            if one.request:
                one.request.cancel()

    def close(self) -> None:
        """The prompt has ended, so whatever is still open gets no result from the agent."""
        self.cancel_requests()
        self.enter_those_under_way()
        for one in self._open.values():
            self._withdraw(one, "the agent ended its turn first", unless_refused=True)

    def enter_those_under_way(self) -> None:
        """Records what the agent has begun without asking, now that no request can follow."""
        for one in self._open.values():
            if self._runs_unasked(one, after=0) and not one.request:
                self._enter_unasked(one)

    def _tracked(self, call_id: str) -> Tracked:
        """Some models give every call the same id."""
        if call_id not in self._open:
            self._ended.discard(call_id)
            self._narration.begin_call(beside_others=self.are_open)
            self._open[call_id] = Tracked(AgentCall(call_id))
        return self._open[call_id]

    def _deeds(self, one: Tracked) -> list[Deed]:
        return deeds_of(self._preset.translate(one.told), self._folder)

    def _has_settled(self, one: Tracked) -> bool:
        return one.told.status == "in_progress" or time.monotonic() - one.since > self._preset.settling_seconds

    def _runs_unasked(self, one: Tracked, after: float = UNASKED_AFTER) -> bool:
        is_unknown = not (one.rows or one.is_refused or self._preset.always_asks or self._preset.is_team_call(one.told))
        return is_unknown and one.told.status == "in_progress" and time.monotonic() - one.since >= after

    def _judge(self, one: Tracked) -> None:
        """If the agent now describes the call otherwise, its card gives way to a true one."""
        deeds, one.has_news = self._deeds(one), False
        if deeds == one.deeds:
            return
        self._withdraw(one, "the agent changed the call")
        for path in filter(None, (deed.edited_path for deed in deeds)):
            one.versions.setdefault(path, self._version_of(path))
        said = str(one.told.input.get("description") or self._narration.reason)
        with self._lease.fenced() as member:
            one.deeds, one.rows = deeds, []
            for deed in deeds:
                taken = {row.pk for other in self._open.values() for row in other.rows}
                one.rows.append(call_rows.ask(member, deed, said, taken))
            sessions.owe(member, one.rows)
            _stay_due(member)

    def _answer_if_decided(self, one: Tracked, request: Request) -> None:
        statuses = set(ToolCall.objects.filter(pk__in=[row.pk for row in one.rows]).values_list("status", flat=True))
        if statuses - {CallStatus.ASKING, CallStatus.READY}:
            self._refuse(one, request, Unavailable(_WITH_THE_REST))
        elif not request.can_be_allowed:
            self._refuse(one, request, Unavailable(_NO_ONCE))
        elif statuses == {CallStatus.READY} and not is_paused(Team.objects.get(pk=self._lease.member.team_id)):
            # An agent may write the text that it made before it asked, over whatever has been written since.
            if stale := [path for path, version in one.versions.items() if self._version_of(path) != version]:
                self._refuse(one, request, changed_meanwhile(stale[0]))
            else:
                self._allow(one, request)

    def _refuse(self, one: Tracked, request: Request, refusal: Refusal) -> None:
        with self._lease.fenced():
            for row in map(fresh, one.rows):
                if not row.finished:
                    call_off(row, refusal)
        request.reject()
        one.request, one.is_refused, self.was_refused = None, True, True

    def _allow(self, one: Tracked, request: Request) -> None:
        """The start is stored before the agent hears, so a call that may have run is never allowed again."""
        if one.deeds[0].tool == "Bash":
            with suppress(Refusal):  # If the folder cannot be listed, only the commits show what changed.
                one.before = Snapshot.of(self._folder)
        with self._lease.fenced() as member:
            rows = list(map(fresh, one.rows))
            is_ready = not is_paused(member.team) and all(row.status == CallStatus.READY for row in rows)
            one.is_running = is_ready and call_rows.start(rows)
            _stay_due(member)
        if one.is_running:
            request.allow()
            one.request = None

    def _enter_unasked(self, one: Tracked) -> None:
        one.deeds = self._deeds(one)
        with self._lease.fenced() as member:
            one.rows, one.is_running = [call_rows.enter_unasked(member, deed) for deed in one.deeds], True

    def _end(self, one: Tracked) -> None:
        self._ended.add(one.told.id)
        del self._open[one.told.id]
        self._narration.pause()
        if one.request:
            one.request.cancel()
        told = self._preset.translate(one.told)
        has_run = told.status == "completed" or told.exit_code is not None
        if self._preset.is_team_call(one.told) or (one.is_refused and not has_run):
            return
        if told.plan and not one.rows:
            self._narration.plan(list(told.plan))
        elif one.is_running:
            self._finish(one, told)
        elif not has_run and (one.rows or one.request or self._preset.always_asks):
            self._end_unstarted(one, told)
        else:
            self._withdraw(one, "the agent did not wait for the answer", unless_refused=True)
            self._enter_unasked(one)
            self._finish(one, told)

    def _end_unstarted(self, one: Tracked, told: AgentCall) -> None:
        deeds = [] if one.rows else self._deeds(one)
        self._withdraw(one, _GAVE_UP)
        with self._lease.fenced() as member:
            for deed in deeds:
                call_rows.refuse_unstarted(member, deed, told)

    def _finish(self, one: Tracked, told: AgentCall) -> None:
        written = [
            bool(deed.preview and self._version_of(deed.preview.path) == deed.preview.after) for deed in one.deeds
        ]
        if one.before:
            with suppress(Refusal, OSError):  # The command's result matters more.
                file_writes.note_command(one.rows[0], one.before.changes_since())
        with self._lease.fenced() as member:
            for row, as_shown in zip(one.rows, written, strict=True):
                call_rows.finish(fresh(row), told, wrote_as_shown=as_shown)
            sessions.settle(member, one.rows)
            _stay_due(member)

    def _withdraw(self, one: Tracked, why: str, *, unless_refused: bool = False) -> None:
        if one.rows and not (unless_refused and one.is_refused):
            with self._lease.fenced() as member:
                call_rows.withdraw(list(map(fresh, one.rows)), why)
                ledger.proceed(member)

    def _version_of(self, path: str) -> str:
        return version_or_absent(content_of(path, self._folder))


def _stay_due(member: Member) -> None:
    """A member that waits for a card may have a command running too, which the next runner must find after a kill."""
    if member.in_turn and not member.due_at:
        member.change(due_at=member.status_at)
