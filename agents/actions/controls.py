"""Steers a whole team: pause, terminate, phase, topology, budget and settings."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone

from agents.actions import checks, setups, spend
from agents.actions.authority import (
    lane_of,
    require_alive,
    require_lead,
    require_not_terminated,
    require_right,
    require_workspace,
)
from agents.actions.chats import end_chat
from agents.actions.checkpoints import checkpoint_if_due
from agents.actions.joins import abandon, end_join
from agents.actions.lifecycle import leave, revive
from agents.actions.questions import close_question
from agents.actions.rejudging import rejudge
from agents.actions.requests import call_off
from agents.actions.status import call_runner
from agents.actions.turns import TERMINATED
from agents.actions.validation import require_secret_files_inside, require_valid_rules, require_valid_settings
from agents.core.errors import Conflict, InvalidArgument, Unavailable
from agents.core.events import EventType
from agents.core.phases import next_phase
from agents.core.secrets import HIDDEN
from agents.core.states import (
    GONE,
    IN_TURN,
    OPEN_TASK,
    UNFINISHED,
    CallStatus,
    DetailKind,
    MemberStatus,
    Progress,
    QuestionStatus,
    RequestStatus,
    Right,
    RunEnding,
    TeamStatus,
    Topology,
)
from agents.core.teams import TeamChanges, TeamSettings
from agents.models import Member, Team
from agents.outbox import locked, publish
from agents.queries.card_kinds import awaited_questions
from agents.queries.memory import open_chat
from agents.queries.people import Actor, Person
from agents.queries.sessions import has_ended


def pause(person: Person, team: Team) -> Team:
    """Running calls finish, and no other starts."""
    with locked(team) as team:
        require_right(person, team, Right.APPROVER)
        require_not_terminated(team)
        if team.is_only_observed:
            raise Unavailable(f"{team.name} is only observed, so none of its calls can be held.")
        mark_paused(team, person.name)
        return team


def mark_paused(team: Team, by: str) -> None:
    for one in team.with_sub_teams():
        if one.status == TeamStatus.RUNNING:
            one.change(status=TeamStatus.PAUSED, paused_at=timezone.now())
            publish(one, EventType.TEAM_STATUS, f"Paused by {by}", by=by)


def resume(person: Person, team: Team) -> Team:
    with locked(team) as team:
        require_right(person, team, Right.APPROVER)
        require_not_terminated(team)
        require_workspace(team)
        if team.parent and team.parent.status == TeamStatus.PAUSED:
            raise Conflict(f"Its parent team is paused. Resume {team.parent.name}.")
        for one in team.with_sub_teams():
            if one.status == TeamStatus.PAUSED and one.paused_at:
                carry_on(one, one.paused_at)
                one.change(status=TeamStatus.RUNNING, paused_at=None)
                publish(one, EventType.TEAM_STATUS, f"Resumed by {person.name}", by=person.name)
        return team


def carry_on(team: Team, still_since: datetime) -> None:
    """Give pending requests back the time that the team stood still, and nudge whoever is due."""
    for request in team.requests.filter(status=RequestStatus.PENDING):
        if request.expires_at and team.kind.runs_here:  # Claude Code's time-out runs on
            request.change(expires_at=request.expires_at + (timezone.now() - max(still_since, request.created_at)))
    for member in team.members.filter(due_at__isnull=False):
        call_runner(member)


def terminate(actor: Actor, team: Team) -> Team:
    """Stop everyone and cancel all that is pending. A lead that does this may finish its turn, with reads only."""
    with locked(team) as team:
        require_lead(actor, team)
        shut_down(team, actor)
        return team


def shut_down(team: Team, actor: Actor) -> None:
    teams = team.with_sub_teams()
    with_work = [one for one in teams if _has_work(one) and actor != one.lead]
    if team.check_command and actor != team.lead and checks.cancel_runs(team, TERMINATED):
        with_work.append(team)
        team.change(stopped_by=team.stopped_by or actor.name)
    for one in reversed(teams):
        if one.status != TeamStatus.TERMINATED:
            by = actor.name if isinstance(actor, Person) else lane_of(actor, one)
            one.change(status=TeamStatus.TERMINATED, paused_at=None, stalled=False, reopened_at=None)
            one.change(stopped_by=by if one in with_work else "", stopped_with_parent=one != team)
            publish(one, EventType.DESTROYED, f"Stopped by {by}", by=by)
            _cancel_everything(one, actor)
            if actor != one.lead:
                checkpoint_if_due(one)
        elif isinstance(actor, Person):
            _cancel_everything(one, actor)
    if isinstance(actor, Person) and not team.parent_id:  # Whoever stops a team has dealt with its failures.
        team.change(dismissed_at=timezone.now())


def _has_work(team: Team) -> bool:
    teams = team.with_sub_teams()
    return (
        Member.objects.filter(team__in=teams, status__in=IN_TURN).exists()
        or team.tasks.filter(status__in=OPEN_TASK).exists()
        or team.joins.filter(status__in=UNFINISHED).exists()
        or awaited_questions().filter(team=team).exists()
    )


def _cancel_everything(team: Team, actor: Actor) -> None:
    for join in team.joins.filter(status__in=UNFINISHED):
        abandon(join, TERMINATED, kind=DetailKind.TERMINATED)
        end_join(join, RunEnding.STOPPED)
    for run in team.playbook_runs.filter(status=Progress.RUNNING):
        run.change(status=Progress.FAILED, ending=RunEnding.STOPPED)
    if chat := open_chat(team):
        end_chat(chat, "swarm-terminated")
    for member in team.members.exclude(status__in=GONE):
        if member != actor:
            leave(member, MemberStatus.STOPPED, TERMINATED, kind=DetailKind.TERMINATED, quietly=True)
    for call in team.calls.filter(status=CallStatus.ASKING):  # of the lead that is terminating it
        call_off(call, Unavailable(TERMINATED))
    for question in team.questions.filter(status=QuestionStatus.PENDING):
        close_question(question)


def reopen(person: Person, team: Team) -> Team:
    """Brings back its lasting members, and the sub-teams that were stopped with it. All wait for something new."""
    with locked(team) as team:
        require_right(person, team, Right.OWNER)
        if team.status != TeamStatus.TERMINATED:
            raise Conflict(f"{team.name} is {team.status}. Only a stopped team can be reopened.")
        if has_ended(team):
            raise Conflict(f"{team.name} has ended in Claude Code. It comes back when you resume the session there.")
        if team.parent and team.parent.status != TeamStatus.RUNNING:
            raise Conflict(f"Its parent team {team.parent.name} is not running. Resume or reopen that first.")
        _bring_back(person, team)
        if team.kind.awaits_folder:
            mark_paused(team, person.name)
        return team


def _bring_back(person: Person, team: Team) -> None:
    team.change(status=TeamStatus.RUNNING, stopped_by="", stopped_with_parent=False, reopened_at=timezone.now())
    publish(team, EventType.TEAM_STATUS, f"Reopened by {person.name}", by=person.name)
    for member in team.members.filter(status__in=GONE):
        one_off = member.runs.filter(lasting=False).exists()
        if member.is_lead or (member.detail_kind == DetailKind.TERMINATED and not one_off):
            revive(member, to_wait=True)
    for sub_team in team.sub_teams.filter(status=TeamStatus.TERMINATED, stopped_with_parent=True):
        _bring_back(person, sub_team)


def advance_phase(person: Person, team: Team, phase: str | None = None) -> Team:
    """One step forward. Naming the phase makes a repeated request harmless. Sub-teams at that phase move too."""
    with locked(team) as team:
        require_right(person, team, Right.OWNER)
        require_alive(team)
        old, new = team.phase, next_phase(team.phase)
        if new is None:
            raise InvalidArgument(f"{old} is the last one.", field="phase")
        if phase not in (None, new):
            raise InvalidArgument(
                f"a team moves forward one step at a time, so from {old} only to {new}.", field="phase"
            )
        for one in team.with_sub_teams():
            if one.phase == old:
                one.change(phase=new)
                publish(one, EventType.PHASE_TRANSITION, f"Phase: {new}", old=old, new=new, by=person.name)
        return team


def set_topology(actor: Actor, team: Team, mode: Topology) -> Team:
    with locked(team) as team:
        require_lead(actor, team)
        require_alive(team)
        if team.topology != mode:
            team.change(topology=mode)
            publish(team, EventType.TOPOLOGY_CHANGED, f"Topology: {mode}", mode=mode)
        return team


def update_team(person: Person, team: Team, changes: TeamChanges) -> Team:
    """Budget, rules and settings belong to the root team, so that is the one that changes."""
    with locked(team.root) as root:
        require_right(person, root, Right.OWNER)
        if changes.permissions:
            require_valid_rules(changes.permissions)
            root.change(permissions=changes.permissions)
        if changes.settings:
            require_valid_settings(changes.settings)
            require_secret_files_inside(root.workspace, changes.settings.secret_files)
            secret_files = root.settings.secret_files
            _change_settings(person, root, root.settings.overlaid(changes.settings))
            if root.settings.secret_files != secret_files:
                setups.furnish_again(root)
        has_new_setup = changes.setup is not None and setups.change_setup(root, changes.setup)
        has_new_check = changes.check is not None and checks.change_check(root, changes.check)
        if changes.permissions or changes.settings or has_new_setup:
            checks.reconsider(person, root)
        if changes.permissions or changes.settings or has_new_setup or has_new_check:
            unshown: dict[str, Any] = {"settings": {"variables"}, "setup": True}
            told = changes.model_dump(mode="json", exclude_unset=True, exclude=unshown)
            publish(root, EventType.TEAM_UPDATED, f"Settings changed by {person.name}", by=person.name, changes=told)
        if changes.permissions or changes.settings:
            rejudge(root, person.name)
        if changes.budget_usd is not None and changes.budget_usd != root.budget_usd:
            set_budget(root, changes.budget_usd, person.name)
        return root


def _change_settings(person: Person, root: Team, wanted: TeamSettings) -> None:
    """A variable that comes back masked keeps its value. A default that an owner replaces becomes the owner's own."""
    old = root.settings.variables
    if unknown := [name for name, value in wanted.variables.items() if value == HIDDEN and name not in old]:
        raise InvalidArgument(
            f"{unknown[0]} has no value that {HIDDEN} could stand for. Give one.", field="settings.variables"
        )
    variables = {name: old[name] if value == HIDDEN else value for name, value in wanted.variables.items()}
    kept = [name for name in root.inherited_variables if name in variables]
    root.change(
        settings=wanted if variables == wanted.variables else wanted.model_copy(update={"variables": variables}),
        inherited_variables=[name for name in kept if person.is_admin or variables[name] == old[name]],
    )


def set_budget(root: Team, budget: Decimal, by: str) -> None:
    root.change(budget_usd=budget)
    publish(root, EventType.TEAM_UPDATED, f"Budget set to ${budget:.2f} by {by}", by=by)
    if question := spend.open_top_up(root):
        close_question(question)
