"""Stores what a team has read in its workspace's files for agents. Only a person's word widens anything by them."""

from collections.abc import Sequence

from django.utils import timezone

from agents.actions import checks
from agents.actions.authority import require_right, require_run_here, require_workspace
from agents.actions.controls import update_team
from agents.actions.rejudging import rejudge
from agents.core.errors import Conflict, InvalidArgument
from agents.core.events import EventType
from agents.core.states import Right
from agents.core.teams import Rules, TeamChanges
from agents.core.text import headline
from agents.formats.repository.found import RepositoryFiles
from agents.formats.repository.settings import MOST_RULES
from agents.models import RepositoryReading, Team
from agents.outbox import locked, publish, warn
from agents.queries.people import Person
from agents.queries.repository_files import files_of, present_files, version_of

MOST_WARNINGS = 10


def follow(root: Team, present: RepositoryFiles) -> RepositoryFiles:
    """Takes in the present files without a person's word, and gives what the team now has. The caller holds the lock.

    A team that works in place can have written them itself. So after its first reading, deny and ask rules are only
    added, and its roles and the allow rules on offer stay as they are.
    """
    if root.repository_rules is None:
        _store(root, RepositoryFiles(), present)
        return present
    known = files_of(root)
    ask, deny = (_joined(getattr(known.rules, name), getattr(present.rules, name)) for name in ("ask", "deny"))
    files = present.model_copy(
        update={"roles": known.roles, "rules": Rules(allow=known.rules.allow, ask=ask, deny=deny)}
    )
    _store(root, known, files)
    if files.rules != known.rules:
        publish(root, EventType.TEAM_UPDATED, "The repository's settings have new deny or ask rules, which now hold")
    return files


def read_again(person: Person, team: Team, version: str | None = None) -> None:
    """Replaces the team's roles and repository rules with the present ones. `version` is of those that were shown."""
    require_right(person, team, Right.OWNER)
    require_run_here(team)
    require_workspace(team)
    present = present_files(team)
    if version not in (None, version_of(present)):
        raise Conflict("The repository's files have changed since they were shown. Look at them again.")
    with locked(team.root) as root:
        require_right(person, root, Right.OWNER)
        _store(root, files_of(root), present)
        publish(
            root, EventType.TEAM_UPDATED, f"The repository's files were read again by {person.name}", by=person.name
        )
        checks.reconsider(person, root)
        rejudge(root, person.name)


def accept_rules(person: Person, team: Team, rules: Sequence[str]) -> None:
    """Adds just these rules to the team's own, so a file that has changed since they were shown adds nothing."""
    with locked(team.root) as root:
        require_right(person, root, Right.OWNER)
        if not rules:
            raise InvalidArgument("choose at least one rule.", field="allow")
        offered = files_of(root).rules.allow
        if stray := [rule for rule in rules if rule not in offered]:
            raise Conflict(f"The repository does not offer the rule `{headline(stray[0])}`. Look at its rules again.")
        update_team(person, root, TeamChanges(permissions=root.permissions.plus(allow=rules)))


def _joined(known: list[str], present: list[str]) -> list[str]:
    return list(dict.fromkeys([*known, *present]))[:MOST_RULES]


def _store(root: Team, known: RepositoryFiles, files: RepositoryFiles) -> None:
    """The team's own row has the restrictions too, so that judging a call takes no query for them."""
    restrictions = Rules(ask=files.rules.ask, deny=files.rules.deny)
    if root.repository_rules != restrictions:
        root.change(repository_rules=restrictions)
    if files == known:
        return
    RepositoryReading.objects.update_or_create(team=root, defaults={"files": files, "read_at": timezone.now()})
    faults = [one for one in files.left_out if one.is_fault and one not in known.left_out]
    for fault in faults[:MOST_WARNINGS]:
        warn(root, str(fault))
    if more := faults[MOST_WARNINGS:]:
        warn(root, f"The repository's files have {len(more)} more faults. The team's settings list them under Rules.")
