"""Gives a team a title, and puts it in the archive or takes it out."""

from django.utils import timezone

from agents.actions import git_jobs
from agents.actions.authority import require_right
from agents.actions.endings import ask_for_refresh
from agents.core.errors import Conflict, InvalidArgument
from agents.core.events import EventType
from agents.core.overview import LONGEST_TITLE
from agents.core.states import IN_TURN, Right
from agents.core.text import storable
from agents.models import Member, Team
from agents.outbox import locked, publish
from agents.queries.card_kinds import awaited_questions
from agents.queries.checks import unfinished_runs
from agents.queries.people import Person


def set_title(person: Person, team: Team, title: str) -> Team:
    """An empty title removes it."""
    title = storable(" ".join(title.split()))
    with locked(team) as team:
        require_right(person, team, Right.APPROVER)
        if len(title) > LONGEST_TITLE:
            raise InvalidArgument(f"it may have at most {LONGEST_TITLE} characters.", field="title")
        if title != team.title:
            team.change(title=title)
            words = f"{person.name} set the title to {title}" if title else f"{person.name} removed the title"
            publish(team, EventType.TEAM_UPDATED, words, by=person.name, title=title)
        return team


def archive(person: Person, team: Team) -> Team:
    """Stored jobs commit what is in its worktrees and then free the room, so a kill only delays that."""
    with locked(team) as team:
        require_right(person, team, Right.OWNER)
        if team.parent:
            raise Conflict(f"A sub-team is part of {team.root.name}, and is archived with that.")
        if _is_busy(team) or unfinished_runs(team).exists():
            raise Conflict(f"{team.name} is at work, or waits for a person. Let it finish, or stop it first.")
        if not team.archived_at:
            team.change(archived_at=timezone.now())
            _end_idle_agents(team)
            git_jobs.retire(team.checkouts.all())
            ask_for_refresh(team)
            publish(team, EventType.TEAM_UPDATED, f"Archived by {person.name}", by=person.name, archived=True)
        return team


def _end_idle_agents(root: Team) -> None:
    """Their worktrees and their own files are about to go. Each ends with its runner's lease."""
    for member in Member.objects.filter(team__in=root.family(), leased_until__isnull=False):
        if member.capabilities.takes_prompts:
            member.change(lease_token=member.lease_token + 1, leased_until=None)


def unarchive(person: Person, team: Team) -> Team:
    """Its worktrees come back when a member next needs one."""
    with locked(team.root) as root:
        require_right(person, root, Right.OWNER)
        if root.archived_at:
            root.change(archived_at=None)
            words = f"Taken out of the archive by {person.name}"
            publish(root, EventType.TEAM_UPDATED, words, by=person.name, archived=False)
        return root


def unarchive_if_busy(root: Team) -> None:
    """A team that is given work must not do it out of sight. A check is no work: archiving itself can start one."""
    if _is_busy(root):
        root.change(archived_at=None)
        publish(root, EventType.TEAM_UPDATED, "Taken out of the archive, since it has work", archived=False)


def _is_busy(root: Team) -> bool:
    """An import's members only look busy, as its source left them."""
    teams = root.family()
    return not root.kind.awaits_folder and (
        Member.objects.filter(team__in=teams, status__in=IN_TURN).exists()
        or awaited_questions().filter(team__in=teams).exists()
    )
