"""What a workspace's files say to agents: as they are on the disk, and as a team has read them.

Only the person's own folder is read, never a worktree, so nothing that a member writes there is believed.
"""

import os
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from agents.core.roles import Role
from agents.core.teams import Rules
from agents.core.text import digest
from agents.formats.repository.found import Instruction, RepositoryFiles
from agents.formats.repository.reading import read_repository, read_roles
from agents.formats.repository.source import Place, Source, is_withheld
from agents.models import RepositoryReading, Team, preferences
from agents.permissions.files import judge_file
from agents.permissions.gate import Ruling
from agents.permissions.rules import parse_rule
from agents.queries.folders import data_dir
from agents.queries.gate import policy_of
from agents.queries.members import role_names_and_modes
from agents.queries.secrets import SecretFinder
from agents.workspace.files import read_bytes
from agents.workspace.folder import Folder
from agents.workspace.git.checkouts import find_checkout_in_place
from agents.workspace.installs.private_files import has_private_name, has_secret_text


def files_in(workspace: str) -> RepositoryFiles:
    """What a new team in this folder would find. It reads the disk and may run git, so no lock may be held."""
    return present_files(_new_team_in(workspace))


def roles_in(workspace: str) -> list[Role]:
    """The roles of `files_in`, without its search of the subfolders."""
    return read_roles(Source(_place_of(_new_team_in(workspace))))


def present_files(team: Team) -> RepositoryFiles:
    """What the team's workspace says now. No lock may be held. The team need not be stored yet.

    A folder that is away is not one with no rules, so the team keeps what it has read.
    """
    is_there = team.kind.has_folder and os.path.isdir(team.workspace)  # noqa: PTH112 (it never raises)
    return read_repository(_place_of(team.root)) if is_there else files_of(team)


def files_of(team: Team) -> RepositoryFiles:
    """What the team has read."""
    reading = RepositoryReading.objects.filter(team=team.root_team_id).first()
    return reading.files if reading else RepositoryFiles()


def offered_rules(team: Team, files: RepositoryFiles) -> list[str]:
    """The repository's allow rules that the team does not have."""
    return [rule for rule in files.rules.allow if rule not in team.root.permissions.allow]


def version_of(files: RepositoryFiles) -> str:
    """A digest of all in the files that bears on what members may do."""
    return digest(files.model_dump(mode="json", include={"rules", "roles"}))


def showable(team: Team, instructions: Iterable[Instruction]) -> list[Instruction]:
    """Leaves out those that the team's present rules withhold, since rules can change after a file was read."""
    policy = policy_of(team)
    return [
        one
        for one in instructions
        if not any(is_withheld(judge_file(policy, "Read", path).outcome, one.is_indirect) for path in one.paths)
    ]


def skill_file(team: Team, path: str, readable: Callable[[str], bool]) -> tuple[Folder, str] | None:
    """Finds a file of one of the team's skills in the person's folder, which has the uncommitted ones too.

    `path` has passed the gate, so any other file that it leads to must be readable without asking.
    """
    for skill in files_of(team).skills:
        shown, real = posixpath.dirname(skill.path), posixpath.dirname(skill.source)
        if path == skill.path or (skill.has_own_folder and path.startswith(f"{shown}/")):
            full = os.path.normpath(Path(team.workspace, real))
            if os.path.realpath(full) != full:  # It has become a link since it was read.
                return None
            folder = Folder(Path(full), data_dir())
            name = folder.resolve(posixpath.relpath(path, shown or "."))
            resolved = posixpath.join(shown, name)
            is_there = os.path.lexists(folder.root / name)
            return (folder, name) if is_there and (resolved == path or readable(resolved)) else None
    return None


def _new_team_in(workspace: str) -> Team:
    return Team(workspace=workspace, settings=preferences().team_defaults)


def _place_of(root: Team) -> Place:
    """A repository that holds the home folder is not searched upwards, since `~/.claude` is no project's."""
    workspace = Path(os.path.realpath(root.workspace))
    above = None if os.path.lexists(workspace / ".git") else find_checkout_in_place(workspace)
    policy = policy_of(Team(permissions=root.permissions, settings=root.settings))
    secrets = cache(lambda: SecretFinder(root)(thorough=True))

    def ruling_on_read(own: Rules, path: str) -> Ruling:
        whole = replace(policy, ask=(*policy.ask, *own.ask), deny=(*policy.deny, *own.deny))
        return judge_file(whole, "Read", path).outcome

    return Place(
        workspace=workspace,
        top=above.folder if above and not Path.home().is_relative_to(above.folder) else workspace,
        data_dir=data_dir(),
        taken_roles=frozenset(role_names_and_modes()),
        read_bytes=read_bytes,
        hide_secrets=lambda text: secrets().hidden_in(text),
        looks_private=lambda path, content: has_private_name(path) or has_secret_text(content),
        check_rule=parse_rule,
        ruling_on_read=ruling_on_read,
    )
