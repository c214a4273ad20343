"""Says in a sentence how a team or a member stands, with whatever holds it up first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import Count, Min

from agents.core.checks import UNFINISHED_RUN
from agents.core.events import EventType
from agents.core.outcomes import Outcome, OutcomeName
from agents.core.states import (
    LIVE,
    MemberStatus,
    QuestionStatus,
    RequestStatus,
    TeamStatus,
    Wait,
)
from agents.core.text import counted, headline
from agents.models import CheckRun, Member, PermissionRequest, Question, Team, preferences
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.checks import PresentCheck, present_checks
from agents.queries.folders import disk_is_full
from agents.queries.model_trouble import ModelTrouble, model_trouble, needs_retry
from agents.queries.outcomes import team_outcomes
from agents.queries.services import missing_workers

Tone = Literal["active", "waiting", "idle", "done", "verified", "incomplete", "paused", "error", "stopped"]

WAITS: dict[str, str] = {
    Wait.APPROVAL: "for a person to decide",
    Wait.ANSWER: "for a person's answer",
    Wait.TEAMMATES: "for teammates",
    Wait.RATE_LIMIT: "for the model's rate limit to pass",
    Wait.RETRY: "to try the model again",
    Wait.ACCOUNT: "for a model provider that works",
    Wait.BUDGET: "for other members' calls to settle, near the budget",
    Wait.TOP_UP: "for a larger budget",
    Wait.CAP: "for room under the server's cap",
    Wait.LOOP_GUARD: "for a person to look at a loop",
    Wait.FOLDER: "for a teammate to prepare the folder",
}
# What members wait for while a check runs.
_ON_US = (Wait.TEAMMATES, Wait.FOLDER)


@dataclass(frozen=True)
class Standing:
    """How a team stands. `tone`, `title` and `detail` say it in one sentence, with whatever holds the team up first."""

    tone: Tone
    title: str
    detail: str
    outcome: Outcome | None  # a pause or a full disk does not change this
    needs_budget: bool
    pending: int  # how many requests and questions wait for a person
    since: datetime | None  # when the oldest of them was made
    trouble: ModelTrouble | None
    retryable: int  # how many members have failed or wait on their model
    check: PresentCheck | None

    def __str__(self) -> str:
        return f"{self.title}: {self.detail}"


@dataclass
class _Facts:
    enabled: bool
    disk_full: bool
    members: list[Member]
    no_worker: bool
    outcome: Outcome | None
    requests: int = 0
    questions: int = 0
    news: int = 0  # those of the questions that nothing waits for
    top_up: bool = False
    has_ended: bool = False
    check: PresentCheck | None = None
    is_checking: bool = False
    since: datetime | None = None


def team_standing(team: Team) -> Standing:
    return team_standings(team.with_sub_teams())[team.pk]


def team_standings(teams: Sequence[Team]) -> dict[int, Standing]:
    """Says how each team stands, by id, in a fixed number of queries. It includes those sub-teams that are given."""
    enabled, disk_full, outcomes = preferences().swarms_enabled, disk_is_full(), team_outcomes(teams)
    no_worker = missing_workers() is not None
    facts = {team.pk: _Facts(enabled, disk_full, [], no_worker, outcomes[team.pk]) for team in teams}
    checks = present_checks(teams)
    for team_id, check in checks.items():
        facts[team_id].check = check
    for team_id in CheckRun.objects.filter(team__in=checks, status__in=UNFINISHED_RUN).values_list("team", flat=True):
        facts[team_id].is_checking = True
    parents = {team.pk: team.parent_id for team in teams}

    def with_forebears(team_id: int | None) -> list[_Facts]:
        return [facts[team_id], *with_forebears(parents[team_id])] if team_id in facts else []

    for member in Member.objects.filter(team__in=teams, status__in=(*LIVE, MemberStatus.ERROR)).defer("prompt"):
        for fact in with_forebears(member.team_id):
            fact.members.append(member)
    requests = PermissionRequest.objects.filter(team__in=teams, status=RequestStatus.PENDING)
    for team_id, count, oldest in requests.order_by().values_list("team").annotate(Count("id"), Min("created_at")):
        for fact in with_forebears(team_id):
            fact.requests += count
            fact.since = min(oldest, fact.since or oldest)
    questions = Question.objects.filter(team__in=teams, status=QuestionStatus.PENDING)
    for team_id, kind, asked_at in questions.values_list("team", "kind", "created_at"):
        for fact in with_forebears(team_id):
            fact.questions += 1
            fact.news += CARD_KINDS[kind].is_news
            fact.top_up |= CARD_KINDS[kind].holds == Wait.TOP_UP
            fact.since = min(asked_at, fact.since or asked_at)
    closed = [team for team in teams if not team.kind.runs_here and team.status == TeamStatus.TERMINATED]
    for lead in Member.objects.filter(team__in=closed, is_lead=True, status=MemberStatus.COMPLETED).only("team"):
        facts[lead.team_id].has_ended = True
    return {team.pk: _standing(team, facts[team.pk]) for team in teams}


def _standing(team: Team, facts: _Facts) -> Standing:
    pending = facts.requests + facts.questions
    model = model_trouble(facts.members), sum(map(needs_retry, facts.members))
    return Standing(*_words(team, facts), facts.outcome, facts.top_up, pending, facts.since, *model, facts.check)


def _words(team: Team, facts: _Facts) -> tuple[Tone, str, str]:
    if not team.kind.runs_here and not (
        (facts.requests or facts.questions) and facts.enabled and team.status == TeamStatus.RUNNING
    ):
        return _session_in_words(team, facts)
    if team.status == TeamStatus.TERMINATED and not facts.is_checking:
        return _stopped_in_words(facts.outcome)
    if team.kind.awaits_folder:
        return "paused", "Imported", f"{_as_it_was(facts.outcome)} Give it a workspace to resume it."
    if not facts.enabled:
        return "paused", "Disabled", "the master switch is off, so no agent takes a step."
    if team.status == TeamStatus.PAUSED:
        return "paused", "Paused", "messages and decisions are kept, and take effect when you resume."
    if facts.disk_full and not facts.outcome:
        return "error", "Disk full", "agents wait. Free some space on the server, and they go on."
    if any(member.due_at for member in facts.members) and facts.no_worker:
        return "error", "Held up", "its agents wait for a worker."
    if facts.top_up:
        return "waiting", "Out of budget", "the next step could pass it. Top it up to go on."
    if facts.requests or facts.questions > facts.news:
        return "waiting", "Waiting on you", _what_waits(facts)
    if facts.outcome:
        return _outcome_in_words(team, facts.outcome, facts.check)
    if facts.is_checking and all(member.waiting_for in _ON_US or not member.in_turn for member in facts.members):
        return "idle", "Checking", f"Swarmweb is running {headline(team.check_command, 80)} on a clean copy."
    return _work_in_words(team, facts.members)


def _outcome_in_words(team: Team, outcome: Outcome, check: PresentCheck | None) -> tuple[Tone, str, str]:
    again = "A message takes the team up again."
    if outcome.is_verified and check and check.run:
        return "verified", outcome.title, f"{headline(check.command, 80)} passed on {check.run.commit[:7]}. {again}"
    if not outcome.causes:
        why = "Only the top team is checked" if team.parent_id else "It has no check, so nothing was verified"
        return "done", outcome.title, f"nothing is open. {why}. {again}"
    advice = " Members wait for a message." if team.reopened_at else ""
    return "incomplete", outcome.title, f"{outcome.reason(1)}{advice}"


def _stopped_in_words(outcome: Outcome | None) -> tuple[Tone, str, str]:
    kept = "Its history and its branch are kept."
    if not outcome:
        return "stopped", "Stopped", f"nobody takes another turn. {kept}"
    if outcome.causes:
        return "incomplete", outcome.title, f"{outcome.reason(1)} Nothing runs until it is reopened."
    if outcome.is_verified:
        return "verified", outcome.title, f"the team is stopped, and its check passed. {kept}"
    return "stopped", outcome.title, f"the team is stopped. Nothing was verified. {kept}"


def _as_it_was(outcome: Outcome | None) -> str:
    if not outcome:
        return "read it or replay it."
    how = "failed its check" if outcome.name == OutcomeName.CHECK_FAILED else f"was {outcome.title.lower()}"
    return f"it {how}. {outcome.reason(1)}".strip()


def _session_in_words(team: Team, facts: _Facts) -> tuple[Tone, str, str]:
    if team.status == TeamStatus.TERMINATED and not facts.has_ended:
        effect = "nothing of it is recorded" if team.is_only_observed else "its calls are denied"
        return "stopped", "Stopped", f"{effect} until you reopen it."
    if team.status == TeamStatus.TERMINATED:
        return "done", "Ended", "the session was closed. It goes on here if you resume it in Claude Code."
    if not (facts.enabled or team.is_only_observed):
        return "paused", "Disabled", "the master switch is off, so each of its calls is held."
    if team.status == TeamStatus.PAUSED and not team.is_only_observed:
        return "paused", "Paused", "each call is held until you resume, or until its hook's time is up."
    if any(member.status in (MemberStatus.ACTIVE, MemberStatus.ERROR) for member in facts.members):
        return _work_in_words(team, facts.members)
    return "idle", "Idle", "it waits for your next prompt in Claude Code."


def _what_waits(facts: _Facts) -> str:
    counts = {"request": facts.requests, "question": facts.questions}
    items = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    held = sum(member.waiting_for in (Wait.APPROVAL, Wait.ANSWER, Wait.LOOP_GUARD) for member in facts.members)
    one = facts.requests + facts.questions == 1
    if held:
        return f"{items} {'holds' if one else 'hold'} up {counted(held, 'agent')}."
    return f"{items} {'is' if one else 'are'} open."


def _work_in_words(team: Team, members: list[Member]) -> tuple[Tone, str, str]:
    active = sum(member.status == MemberStatus.ACTIVE for member in members)
    failed = [member for member in members if member.status == MemberStatus.ERROR]
    waits = Counter(member.waiting_for for member in members if member.waiting_for not in ("", Wait.TEAMMATES))
    failures = f" {counted(len(failed), 'agent')} failed." if failed else ""
    if trouble := model_trouble(members):
        return "error" if trouble.needs_a_person else "waiting", trouble.title, f"{trouble.detail}{failures}"
    if active:
        return "active", "Active", f"{counted(active, 'agent')} at work.{failures}"
    if waits:
        reason, count = waits.most_common(1)[0]
        return "idle", "Backing off", f"{counted(count, 'agent')} waiting {WAITS[reason]}."
    if failed:
        return "error", "Error", f"{failed[0].name} failed. {headline(failed[0].detail, 400)}"
    if team.tallies.get(EventType.MESSAGE):
        return "active", "Finishing", "the members' work is being committed."
    return "idle", "Ready", "tell the lead what to do."


def member_sentence(member: Member) -> str:
    if member.in_turn and member.team.status == TeamStatus.PAUSED:
        return "Paused with its team."
    if member.status == MemberStatus.WAITING:
        return f"Waiting {WAITS[member.waiting_for]}. {member.detail}".strip()
    if member.live and member.capabilities.is_supervised and member.seen_at is None:
        return "Waiting for its process to connect."
    if member.status == MemberStatus.IDLE:
        return member.capabilities.idle_sentence
    if member.status == MemberStatus.ACTIVE:
        return member.detail or "At work."
    return f"{member.status.capitalize()}. {member.detail}".strip()
