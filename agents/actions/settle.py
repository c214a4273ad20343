"""What follows from a team's state. It runs at the end of every action that changed the team."""

from typing import Any

from django.db.models import QuerySet

from agents.actions import check_follow_up, endings, filing, git_jobs
from agents.actions.assignment import hand_out_tasks
from agents.actions.chats import advance_chat
from agents.actions.joins import advance_joins
from agents.actions.playbooks import advance_playbook
from agents.actions.questions import close_question
from agents.actions.status import wake
from agents.core.events import EventType
from agents.core.outcomes import Outcome, outcome_fields
from agents.core.states import (
    IN_TURN,
    OPEN_TASK,
    UNFINISHED,
    DeliveryStatus,
    MemberStatus,
    MessageType,
    TeamStatus,
)
from agents.models import Join, Member, Task, Team
from agents.outbox import publish, unsettle
from agents.queries.card_kinds import awaited_questions, kinds_that
from agents.queries.members import has_child_at_work
from agents.queries.outcomes import team_outcome


def settle(team: Team, **_: Any) -> None:
    if team.archived_at:
        filing.unarchive_if_busy(team)
    if not team.kind.runs_here or team.kind.awaits_folder:
        endings.ask_for_refresh(team)
        return  # A session hands out its own work, and an import stays as its source left it.
    if team.check_command:
        check_follow_up.advance_checks(team)
    if team.status == TeamStatus.TERMINATED:
        _clear_up(team)
        _log_outcome(team)
    else:
        _end_wait_after_reopening(team)
        if not team.reopened_at:
            hand_out_tasks(team)
        advance_joins(team)
        advance_playbook(team)
        advance_chat(team)
        if not team.reopened_at:
            _wake_for_unread_results(team)
        _take_stock(team)
    if team.parent:
        unsettle(team.parent)


def _clear_up(team: Team) -> None:
    if not team.parent and not team.lead.live:
        git_jobs.retire(team.checkouts.all())
        if team.check_command and team.messages.exists() and not git_jobs.is_saving_work(team):
            check_follow_up.holds_up(team)


def _end_wait_after_reopening(team: Team) -> None:
    """A team that was reopened waits, with its sub-teams, until someone gives any of them work."""
    if not team.reopened_at:
        return
    teams = team.with_sub_teams()
    if (
        Member.objects.filter(team__in=teams, status__in=IN_TURN).exists()
        or Join.objects.filter(team__in=teams, status__in=UNFINISHED).exists()
        or Task.objects.filter(team__in=teams, created_at__gt=team.reopened_at).exists()
    ):
        for one in teams:
            one.change(reopened_at=None)
            unsettle(one)


def _take_stock(team: Team) -> None:
    """A team that has come to rest is done, or stalled if tasks are left. It is neither if its lead has failed."""
    at_rest = _has_come_to_rest(team) and not (team.check_command and check_follow_up.holds_up(team))
    is_led = at_rest and team.lead.status != MemberStatus.ERROR
    teams = [one for one in team.with_sub_teams() if one.status != TeamStatus.TERMINATED] if is_led else []
    left = Task.objects.filter(team__in=teams, status__in=OPEN_TASK).count() if teams else 0
    done, stalled = is_led and not left, is_led and bool(left)
    if (done, stalled) == (team.done, team.stalled):
        if at_rest or team.logged_outcome:
            _log_outcome(team)
        return
    team.change(done=done, stalled=stalled)
    outcome = team_outcome(team) if at_rest else None
    if done:
        _announce(team, outcome, EventType.TEAM_DONE, summary=team.summary, cost_usd=float(team.cost_usd))
    else:
        _announce(team, outcome, EventType.STALLED if stalled else EventType.TEAM_UPDATED)


def _log_outcome(team: Team) -> None:
    """Logs an outcome that has changed by itself, as when a cause is mended."""
    if (outcome := team_outcome(team)) != team.logged_outcome:
        _announce(team, outcome, EventType.TEAM_UPDATED)


def _announce(team: Team, outcome: Outcome | None, event_type: EventType, **data: Any) -> None:
    endings.store_outcome(team, outcome)
    publish(team, event_type, str(outcome or "At work"), **outcome_fields(outcome), **data)


def _has_come_to_rest(team: Team) -> bool:
    if team.members.filter(status__in=IN_TURN).exists():
        return False
    teams = team.with_sub_teams()
    if teams[1:] and Member.objects.filter(team__in=teams[1:], status__in=IN_TURN).exists():
        return False
    pending = awaited_questions().filter(team__in=teams)
    for question in pending.filter(kind__in=kinds_that(lambda kind: kind.holds)):
        close_question(question)  # nobody is left for it to hold
    if pending.exists() or Join.objects.filter(team__in=teams, status__in=UNFINISHED).exists():
        return False
    git_jobs.save_the_rest(team)
    has_begun = team.messages.exists() or team.tasks.exists()
    return has_begun and not git_jobs.is_saving_work(team)


def _with_unread_results(team: Team) -> QuerySet[Member]:
    return Member.objects.filter(
        team=team,
        status=MemberStatus.IDLE,
        interrupted=False,
        mail__status=DeliveryStatus.QUEUED,
        mail__message__type=MessageType.TASK_COMPLETED,
    )


def _wake_for_unread_results(team: Team) -> None:
    """News of completed tasks waits until none of its reader's children is at work, so that one step reads it all."""
    for member in set(_with_unread_results(team)):
        if not has_child_at_work(member):
            wake(member)
