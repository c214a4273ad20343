"""What happened while a person was away, from the records alone."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, Sum
from django.utils import timezone

from agents.core.drivers import drivers_that
from agents.core.errors import InvalidArgument
from agents.core.events import EventType, Kind
from agents.core.outcomes import Outcome
from agents.models import Event, Grant, Member, ModelCall, Team, ToolCall
from agents.queries.inbox import Card, cards_for
from agents.queries.outcomes import team_outcome
from agents.reports.audit import Audit, AuditFilter, Decision
from agents.reports.history import outcome_at
from agents.repository.changes import commits_of, worktree_of
from agents.repository.credits import ChangedFile, credit, edited_files, task_label, written_edits

Period = tuple[datetime, datetime]

_TASK_EVENTS = (EventType.TASK_CREATED, EventType.TASK_UPDATED, EventType.TASK_COMPLETED)


@dataclass(frozen=True)
class ChangedTask:
    team: str
    id: int
    subject: str
    status: str
    owner: str | None


@dataclass(frozen=True)
class Allowance:
    """The calls that one rule let through. With no rule, the team's mode did."""

    rule: str
    calls: list[Decision]


@dataclass(frozen=True)
class Briefing:
    since: datetime
    until: datetime
    cost_usd: float
    files: list[ChangedFile]
    tasks: list[ChangedTask]
    allowed: list[Allowance]
    denied: list[Decision]
    unasked: list[Decision]
    waiting: list[Card]
    outcome: Outcome | None
    summary: str


def briefing_for(away: Grant) -> Briefing:
    """From leaving until the person came back, or until now: work goes on after a grant has run out."""
    if not away.away or away.team is None:
        raise InvalidArgument("Only a time away has a briefing, and this grant is not one.")
    root, teams = away.team, list(away.team.family())
    since, until = period = (away.created_at, away.returned_at or timezone.now())
    decisions = Audit(teams, AuditFilter(since=since, until=until))[:][::-1]
    spent = ModelCall.objects.filter(team__in=teams, settled_at__range=period).aggregate(usd=Sum("cost_usd", default=0))
    return Briefing(
        since=since,
        until=until,
        cost_usd=round(float(spent["usd"]), 8),
        files=_files(root, teams, period),
        tasks=_tasks(teams, period),
        allowed=_allowances(decisions),
        denied=[decision for decision in decisions if decision.outcome == "denied"],
        unasked=[decision for decision in decisions if decision.outcome == "unasked"],
        waiting=cards_for(teams),
        outcome=_outcome(root, until),
        summary=_summary(root, until),
    )


def _outcome(root: Team, until: datetime) -> Outcome | None:
    """As the person found it. A team that has worked since then is read from its log."""
    if not Member.objects.filter(team__in=root.family(), status_at__gt=until).exists():
        return team_outcome(root)
    last = root.events.filter(subject=root.subject, at__lte=until).values_list("seq", flat=True).last()
    return outcome_at(root, last or 0)


def _summary(root: Team, until: datetime) -> str:
    if not root.summary_at or root.summary_at <= until:
        return root.summary
    done = root.events.filter(subject=root.subject, type=EventType.TEAM_DONE, at__lte=until).last()
    return str(done.data.get("summary", "")) if done else ""


def _files(root: Team, teams: list[Team], period: Period) -> list[ChangedFile]:
    """The ledger has the file tools' edits, and the names of the files that each command changed."""
    files = {file.path: file for file in edited_files(root, written_edits(root).filter(finished_at__range=period))}
    edited = set(files)  # A teammate's edit during a command looks like the command's own.
    commands = ToolCall.objects.filter(team__in=teams, started_at__range=period, changed_paths__isnull=False)
    for call in commands.select_related("member__team", "task__team").defer("input", "result"):
        for path in set(call.changed_paths) - edited:
            file = files.setdefault(path, ChangedFile(path))
            credit(file, [call.member.name_in(root.pk)], [task_label(root, call.task)])
    if _has_unrecorded_changes(teams, period) and (worktree := worktree_of(root)):
        shas = set(root.git_jobs.filter(created_at__range=period, paths__isnull=True).values_list("result", flat=True))
        for commit in commits_of(root, worktree):
            for path in commit.paths if commit.sha in shas else ():
                path = posixpath.relpath(path, worktree.subfolder or ".")
                credit(files.setdefault(path, ChangedFile(path)), [commit.member], [commit.task])
    return [files[path] for path in sorted(files)]


def _has_unrecorded_changes(teams: list[Team], period: Period) -> bool:
    """Only commits show the work of another process, or of a command that began earlier or whose worker died."""
    is_unrecorded = Q(tool="bash", started_at__isnull=False, finished_at__range=period, changed_paths__isnull=True)
    unseen = Member.objects.filter(team__in=teams, driver__in=drivers_that(lambda driver: driver.edits_unseen))
    return ToolCall.objects.filter(is_unrecorded, team__in=teams).exists() or unseen.exists()


def _tasks(teams: list[Team], period: Period) -> list[ChangedTask]:
    events = Event.objects.filter(team__in=teams, kind=Kind.MARKER, type__in=_TASK_EVENTS, at__range=period)
    latest = {(team, data["task"]["id"]): data["task"] for team, data in events.values_list("team__name", "data")}
    return [
        ChangedTask(team, number, task["subject"], task["status"], task["owner"])
        for (team, number), task in sorted(latest.items())
    ]


def _allowances(decisions: list[Decision]) -> list[Allowance]:
    by_rule = defaultdict(list)
    for decision in decisions:
        if decision.outcome == "allowed" or (decision.outcome == "approved" and decision.rule):
            by_rule[decision.rule].append(decision)
    return sorted((Allowance(rule, calls) for rule, calls in by_rule.items()), key=lambda one: -len(one.calls))
