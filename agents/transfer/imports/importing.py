"""Writes each history into its team, a batch at a time, and says what came of it."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db import IntegrityError
from django.utils import timezone

from agents.actions import spend_lines
from agents.actions.authority import require_right
from agents.actions.questions import close_question
from agents.core.branch_record import BranchRecord
from agents.core.errors import Conflict, Forbidden
from agents.core.events import EventType
from agents.core.roles import LEAD_ROLE
from agents.core.states import LIVE, MemberStatus, QuestionStatus, RequestStatus, Right, TeamStatus
from agents.core.teams import MAX_MEMBERS, TeamSettings, TeamSpec
from agents.core.text import counted
from agents.models import ImportedBranch, Member, NotificationTarget, PermissionRequest, Question, Team, preferences
from agents.outbox import founding, locked, publish
from agents.outbox.transactions import current_action
from agents.queries.people import Person
from agents.transfer.formats import facts, reading
from agents.transfer.formats.entries import Entry, Faults, History
from agents.transfer.formats.files import Sources
from agents.transfer.imports import board, checks, decisions, pull_requests, roster, rows, talk
from agents.transfer.imports.register import Register

# Every other writer of an embedded database waits for a batch.
BATCH = 300

_WRITERS: dict[type[facts.Fact], Callable[[Register, Team, Entry, Any], None]] = {
    facts.TeamFact: roster.write_team,
    facts.MemberFact: roster.write_member,
    facts.TaskFact: board.write_task,
    facts.MessageFact: talk.write_message,
    facts.MailFact: talk.write_delivery,
    facts.ChatStart: talk.start_chat,
    facts.ChatEnd: talk.end_chat,
    facts.VariableFact: talk.write_variable,
    facts.MemoryFact: talk.write_memory,
    facts.CheckpointFact: talk.write_checkpoint,
    facts.GrantFact: talk.write_remark,
    facts.VariableDeletion: talk.delete_variable,
    facts.MemoryDeletion: talk.delete_memory,
    facts.CheckFact: checks.write_check,
    facts.PushFact: pull_requests.write_push,
    facts.PullRequestFact: pull_requests.write_pull_request,
    facts.Remark: talk.write_remark,
    facts.CallFact: decisions.write_call,
    facts.CallNews: decisions.write_call_news,
    facts.RequestFact: decisions.write_request,
    facts.QuestionFact: decisions.write_question,
    facts.UsageFact: decisions.write_usage,
    facts.RowFact: rows.write_row,
    facts.BranchFact: rows.write_branch,
    facts.PictureFact: rows.write_picture,
}
_COUNTED = {
    EventType.SPAWNED: "member",
    EventType.TASK_CREATED: "task",
    EventType.MESSAGE: "message",
    EventType.PERMISSION_REQUESTED: "request",
    EventType.QUESTION_ASKED: "question",
}


@dataclass
class Imported:
    """`added` counts the events that came from the source, by type. `cancelled` were waiting for a person there."""

    team: Team
    is_new: bool
    added: Counter[str] = field(default_factory=Counter)
    cancelled: int = 0
    left_behind: list[str] = field(default_factory=list)

    @property
    def words(self) -> str:
        if not self.added:
            return "Nothing new."
        parts = ", ".join(counted(self.added[kind], noun) for kind, noun in _COUNTED.items() if self.added[kind])
        cancelled = f" Cancelled {self.cancelled} that waited for a person." if self.cancelled else ""
        added = f"Added {counted(self.added.total(), 'event')}{f': {parts}' if parts else ''}."
        return f"{added}{cancelled}{_not_brought(self.left_behind)}"


def _not_brought(left_behind: list[str]) -> str:
    return f" Left behind: {'; '.join(left_behind)}." if left_behind else ""


@dataclass
class Report:
    teams: list[Imported] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)


def require_importer(person: Person) -> None:
    if not person.may_create_teams:
        raise Forbidden(
            "An import makes teams, and you may not create teams. An administrator can give you that right."
        )


def import_teams(person: Person, sources: Sources) -> Report:
    """An import that is cut short leaves a sound team, and the next one adds the rest."""
    require_importer(person)
    report = Report()
    for history in reading.read(sources, report.faults):
        with report.faults.at(history.name):
            try:
                report.teams.append(_Import(person, history, report.faults).run())
            except IntegrityError:
                raise Conflict("another import took its name at the same moment. Import it again") from None
    return report


class _Import:
    def __init__(self, person: Person, history: History, faults: Faults) -> None:
        self.person, self.history, self.faults = person, history, faults
        # Each person has a copy of their own.
        self.stem = f"{person.user.pk} {history.name} @"
        self.source_id = self.stem + (history.born.isoformat() if history.born else "")

    def run(self) -> Imported:
        known = self._earlier_copy()
        with locked(known) if known else founding(self._new_team()) as root:
            self.outcome, register = Imported(root, is_new=not known), Register(root, self.faults)
            if not known:
                root.accesses.create(user=self.person.user, right=Right.OWNER)
                register.link(root, self.history.name)
            require_right(self.person, root, Right.OWNER)
            waiting = deque(_news(root, register.unseen(self.history.entries)))
            self._write_batch(register, root, waiting)
        while waiting:
            reached = root.imported.count()
            with locked(root) as root:
                if root.imported.count() != reached:
                    raise Conflict("another import of it is under way")
                self._write_batch(register, root, waiting)
        self.outcome.team = root
        return self.outcome

    def _earlier_copy(self) -> Team | None:
        """Where a broken file hid the date of birth, then or now, the name must do."""
        namesakes = Team.objects.filter(source=self.history.source, parent=None, source_id__startswith=self.stem)
        return (namesakes.filter(source_id__in=[self.source_id, self.stem]) if self.history.born else namesakes).last()

    def _new_team(self) -> Team:
        budget: Decimal = TeamSpec.model_fields["budget_usd"].default
        defaults = preferences().team_defaults
        return Team(
            name=roster.free_team_name(self.history.name),
            source=self.history.source,
            source_id=self.source_id,
            status=TeamStatus.PAUSED,
            paused_at=timezone.now(),
            budget_usd=budget,
            settings=defaults,
            inherited_variables=list(defaults.variables),
            created_by=self.person.user,
            created_at=self.history.born or self.history.entries[0].at,
        )

    def _write_batch(self, register: Register, root: Team, waiting: deque[Entry]) -> None:
        if not waiting:
            return
        if root.workspace or root.status != TeamStatus.PAUSED:
            why = "has a workspace and goes on here" if root.workspace else "has been stopped here"
            raise Conflict(f"{root.name} {why}, so it takes nothing more from its source")
        current_action().is_retold = True
        while waiting:
            for _ in range(min(BATCH, len(waiting))):
                self._write(register, root, waiting.popleft())
            if not any(_loose_ends(root)):
                break
        if not waiting and (self.outcome.added or not _was_finished(root)):
            self._finish(register, root)
        if not waiting:
            spend_lines.recount(root)
        register.save()
        for outlet in NotificationTarget.objects.all():  # none of this is news
            for team in root.family():
                outlet.cursors.update_or_create(team=team, defaults={"seq": team.last_seq})

    def _write(self, register: Register, root: Team, entry: Entry) -> None:
        """Each writer refuses before it writes."""
        events = current_action().events
        before = len(events)
        if not register.has(entry):  # a line that is there twice
            with self.faults.at(entry.place):
                _WRITERS[type(entry.fact)](register, roster.team_for(register, root, entry), entry, entry.fact)
                register.note(entry)
        for event in events[before:]:
            event.at = entry.at
            self.outcome.added[event.type] += 1

    def _finish(self, register: Register, root: Team) -> None:
        leaderless, requests, questions = _loose_ends(root)
        for team in leaderless:
            fact = facts.MemberFact(name="lead", role=LEAD_ROLE, is_lead=True)
            lead = roster.add_member(register, team, fact, timezone.now())
            publish(lead, EventType.SPAWNED, f"Spawned as {lead.role}", lane=lead.name)
        told = len(current_action().events)
        for request in requests:
            request.change(status=RequestStatus.CANCELLED, decided_at=timezone.now())
            publish(request, EventType.PERMISSION_RESOLVED, f"Cancelled by the import: {request}", lane="human")
        for question in questions:
            close_question(question)
        self.outcome.cancelled = len(requests) + len(questions)
        members = Member.objects.filter(team__in=root.family(), status__in=LIVE)
        for member in members.filter(status=MemberStatus.WAITING):  # what it waited for is gone
            member.change(
                status=MemberStatus.ACTIVE, status_at=timezone.now(), waiting_for="", detail="", detail_kind=""
            )
            publish(member, EventType.MEMBER_UPDATED, "Active", lane=member.name)
        for event in current_action().events[told:]:  # The timeline leaves out the time since the export.
            event.data["by_import"] = True
        if (live := min(members.count(), MAX_MEMBERS)) > root.settings.max_members:
            root.change(settings=root.settings.overlaid(TeamSettings(max_members=live)))
        if self.history.branch:
            ImportedBranch.objects.get_or_create(team=root, defaults={"record": BranchRecord(name=self.history.branch)})
        self.outcome.left_behind = behind = self.history.left_behind
        by, entries = self.person.name, self.outcome.added.total()
        words = f"Imported from {root.origin} by {by}" + (f".{_not_brought(behind)}" if behind else "")
        publish(root, EventType.IMPORTED, words, by=by, entries=entries, workspace=self.history.workspace)


def _was_finished(root: Team) -> bool:
    return root.events.filter(type=EventType.IMPORTED).exists()


def _news(root: Team, unseen: list[Entry]) -> list[Entry]:
    """Rows that come with no new event are from an earlier export than the team has had, and would set it back."""
    has_events = any(
        not isinstance(entry.fact, facts.RowFact | facts.BranchFact | facts.PictureFact) for entry in unseen
    )
    return unseen if has_events or not _was_finished(root) else []


def _loose_ends(root: Team) -> tuple[list[Team], list[PermissionRequest], list[Question]]:
    """No batch ends while there is one, so that nobody ever sees a team with no lead, or a card from an import."""
    teams = root.family()
    return (
        list(teams.exclude(members__is_lead=True)),
        list(PermissionRequest.objects.filter(team__in=teams, status=RequestStatus.PENDING)),
        list(Question.objects.filter(team__in=teams, status=QuestionStatus.PENDING)),
    )
