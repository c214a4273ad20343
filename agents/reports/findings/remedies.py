"""Says whether a finding's remedy is offered: the reader has the right to apply it, and it would change something."""

from contextlib import suppress
from typing import assert_never

from agents.actions.reruns import require_repeatable
from agents.core.errors import Refusal
from agents.core.findings import Remedy, RemedyKind
from agents.core.states import Right
from agents.models import Project, Team
from agents.queries.members import model_of
from agents.queries.people import Person
from agents.queries.projects import owns
from agents.reports.findings.install_commands import install_in
from agents.reports.findings.records import Records


def is_offered(remedy: Remedy | None, records: Records) -> bool:
    reader, root = records.reader, records.team.root
    if not (remedy and reader):
        return False
    match remedy.kind:
        case RemedyKind.RULE:
            project = owned_project(reader, root)
            return bool(project and set(remedy.value.split("\n")) - set(project.settings.permissions.allow))
        case RemedyKind.SETUP:
            project = owned_project(reader, root)
            return bool(project and not _installs_it(project.settings.setup, remedy.value))
        case RemedyKind.MODEL:
            ours = (member for member in records.members.values() if member.capabilities.has_conversation)
            may_change = reader.right_in(root) == Right.OWNER and root.kind.has_folder and not root.kind.is_scripted
            return may_change and any(model_of(member, records.server) == remedy.value for member in ours)
        case RemedyKind.ONE_ENGINEER:
            with suppress(Refusal):
                require_repeatable(reader, root)
                return bool(root.goal.strip())
            return False
        case RemedyKind.OTHER_TEAM:
            return True  # Its finder names only a team that the reader sees.
        case _:
            assert_never(remedy.kind)


def owned_project(person: Person, root: Team) -> Project | None:
    """A session's calls never pass a project's rules or its setup command, so changing those would not help it."""
    return root.project if root.kind.runs_here and root.project and owns(person, root.project) else None


def _installs_it(setup: str, command: str) -> bool:
    if not command:
        return False
    present, wanted = install_in(setup), install_in(command)
    return command in setup or bool(present and wanted and wanted.packages in present.packages)
