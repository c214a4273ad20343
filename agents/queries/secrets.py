"""Gathers the secrets that are hidden in all that a team stores, shows and sends."""

from functools import cached_property, lru_cache
from pathlib import Path

from django.conf import settings
from django.db import connection

from agents.core.secret_contents import Contents
from agents.core.secret_values import looks_random
from agents.core.secrets import HIDDEN, Named, Secrets
from agents.core.teams import TeamSettings
from agents.models import Backend, Checkout, Team, preferences
from agents.queries.forges import forge_tokens
from agents.queries.key import provider_secrets
from agents.queries.people import Person
from agents.workspace.secret_scan import SecretScan, published_among

_scan_of = lru_cache(maxsize=512)(SecretScan)


def secrets_of(team: Team) -> Secrets:
    """The team's secrets, with those in every one of its worktrees. Each folder is checked for new secret files."""
    return SecretFinder(team, *Checkout.objects.filter(team=team.root_team_id))(thorough=True)


def values_kept_out_of_commits(team: Team) -> tuple[str, ...]:
    """The team's secret values, less those that only a worktree holds and that do not look generated.

    Agents make those up, such as `change-me` in a new `.env`, and repeat them in samples, defaults and tests.
    """
    values, given = secrets_of(team).values, SecretFinder(team)().values
    return tuple(value for value in values if value in given or looks_random(value))


def secrets_of_new_team(workspace: Path, team_settings: TeamSettings) -> tuple[str, ...]:
    """The values to keep out of the commit of uncommitted work, which is made before the team is stored."""
    return SecretFinder(Team(workspace=str(workspace), settings=team_settings))(thorough=True).values


class SecretFinder:
    """Gives the secrets of the server, of a team's variables and workspace, and of some of its worktrees.

    It is cheap enough for every step, and only its first call reads the database. Unless a call is `thorough`, a new
    file deep in a large tree takes some seconds to be noticed.
    """

    def __init__(self, team: Team, *checkouts: Checkout | None) -> None:
        self._team = team
        self._worktrees = [checkout.worktree.path for checkout in checkouts if checkout and checkout.worktree]

    def __call__(self, thorough: bool = False) -> Secrets:
        root = self._team.root
        # A session's workspace may be on another machine, and is never opened.
        workspace = Path(root.workspace) if root.kind.has_folder else None
        folders = [_top_of(workspace), *self._worktrees] if workspace else []
        scans = (_scan_of(folder, Path(settings.DATA_DIR)) for folder in folders)
        files = frozenset(contents for scan in scans for contents in scan.contents(thorough=thorough))
        keys = [*provider_secrets(), *(("TOKEN", one) for one in forge_tokens())]
        known = _known(workspace, self._variables, files, tuple(keys))
        return known.secrets(may_run_git=not connection.in_atomic_block)

    @cached_property
    def _variables(self) -> tuple[Named, ...]:
        given = [self._team.root.settings.variables, preferences().team_defaults.variables]
        given += Backend.objects.values_list("variables", flat=True)
        return tuple(named for variables in given for named in variables.items())


def settings_shown_to(person: Person, root: Team) -> TeamSettings:
    """A team's settings for one of its owners. Only administrators see the values of the server's default variables."""
    if person.is_admin:
        return root.settings
    shown = {
        name: HIDDEN if name in root.inherited_variables else value for name, value in root.settings.variables.items()
    }
    return root.settings.model_copy(update={"variables": shown})


class _Known:
    """One state of a team's secrets. Git is asked once which of them are published, and never in a transaction."""

    def __init__(
        self, workspace: Path | None, variables: tuple[Named, ...], files: frozenset[Contents], keys: tuple[Named, ...]
    ) -> None:
        self._variables, self._files, self._keys = variables, files, keys
        self._unasked = workspace if variables or any(file.variables or file.settings for file in files) else None
        self._secrets = self._given_published(frozenset())

    def secrets(self, *, may_run_git: bool) -> Secrets:
        if may_run_git and (workspace := self._unasked):
            texts = self._secrets.public_candidates() | {file.text for file in self._files}
            self._secrets, self._unasked = self._given_published(published_among(texts, workspace)), None
        return self._secrets

    def _given_published(self, published: frozenset[str]) -> Secrets:
        files = [file.only_random() if file.text in published else file for file in self._files]
        return Secrets(
            [*self._variables, *(named for file in files for named in file.variables)],
            [*self._keys, *(named for file in files for named in file.settings)],
            published,
        )


_known = lru_cache(maxsize=128)(_Known)


@lru_cache(maxsize=512)
def _top_of(workspace: Path) -> Path:
    """The top of the checkout, whose `.env` a command can reach from a subfolder. A home folder's is too far up."""
    places = (place for place in (workspace, *workspace.parents) if not Path.home().is_relative_to(place))
    return next((place for place in places if (place / ".git").exists()), workspace)
