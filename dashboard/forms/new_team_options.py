"""What the New team form starts out with for a folder: its project's settings, or else what its files suggest."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from agents.core.errors import Refusal
from agents.core.projects import ProjectSettings
from agents.core.roles import ONE_ENGINEER
from agents.core.teams import Mode, TeamSettings, TeamSpec
from agents.models import Backend, Project, Server, Team, preferences
from agents.queries.beginnings import first_playbook, founders_of, founding_options, preset_of
from agents.queries.external import agent_backends
from agents.queries.folders import data_dir, sandboxed
from agents.queries.key import configured_endpoint
from agents.queries.people import Person
from agents.queries.projects import owns, project_in
from agents.workspace.checks.commands import propose_check
from agents.workspace.git import worktrees
from agents.workspace.installs.inventory import Inventory, checkout_inventory, plain_folder_inventory
from agents.workspace.installs.setup_proposals import propose_setup
from dashboard.forms.team_settings import TIERS

_HABITS = ("isolation", "mcp_servers", "models", "backend")


@dataclass
class FolderOptions:
    """An empty `workspace` stands for a folder that is not known yet."""

    person: Person
    workspace: str

    @cached_property
    def project(self) -> Project | None:
        return project_in(self.workspace)

    @property
    def saved(self) -> Project | None:
        """The project, if its settings have ever been saved."""
        return self.project if self.project and self.project.revision else None

    @property
    def remembered(self) -> dict[str, Any]:
        """The settings that the project has been given. One may be saved alone, as a finding's remedy does."""
        return self.saved.settings.model_dump(exclude_unset=True) if self.saved else {}

    @property
    def may_save(self) -> bool:
        """Whether the person owns the project, or will own it by starting this team."""
        if self.project and (self.project.revision or self.project.owners.exists()):
            return owns(self.person, self.project)
        return bool(self.workspace)

    @cached_property
    def like(self) -> Team | None:
        """The person's own latest team here. Another person's choices must not become their defaults."""
        own = self.person.teams().filter(created_by=self.person.user, parent=None, demo=False, source="", rerun_of=None)
        return own.filter(workspace=self.workspace).last()

    @cached_property
    def top(self) -> Path | None:
        """The top of the folder's checkout. What is wrong with a repository is said when the form is sent."""
        try:
            return worktrees.find_repository(Path(self.workspace)) if self.workspace else None
        except Refusal:
            return None

    @cached_property
    def inventory(self) -> Inventory | None:
        try:
            if self.top:
                return checkout_inventory(self.top, data_dir())
            return plain_folder_inventory(Path(self.workspace), data_dir()) if self.workspace else None
        except Refusal:
            return None

    @cached_property
    def proposed_check(self) -> str:
        return propose_check(Path(self.workspace)) if self.workspace else ""

    @cached_property
    def proposed_setup(self) -> str:
        if not (self.top and self.inventory):
            return ""
        return propose_setup(self.top, Path(self.workspace), self.inventory, shutil.which)

    @property
    def inherited(self) -> TeamSettings:
        """The server's team defaults under the project's settings."""
        return (self.saved.settings if self.saved else ProjectSettings()).over(preferences().team_defaults)

    def mode_for(self, isolation: str) -> Mode:
        """Work in a worktree is reviewed before its merge, so less of it needs to ask, unless someone chose a mode."""
        if "mode" in self.inherited.model_fields_set:
            return self.inherited.mode
        if not self.top or isolation == "none":
            return "ask"
        return "sandboxed" if sandboxed() else "accept-edits"

    @cached_property
    def values(self) -> dict[str, Any]:
        """The value of each field that follows the folder."""
        settings, like = self._settings(), self.like
        founded = founding_options(like) if like else dict(TeamSpec(name="any", workspace="any"))
        playbook = first_playbook(like) if like else None
        return {
            "project": str(self.saved.pk) if self.saved else "",
            "project_revision": str(self.saved.revision if self.saved else 0),
            **{name: str(founded[name]) for name in ("phase", "topology")},
            "budget_usd": f"{founded['budget_usd'].normalize():f}",
            "preset": _preset_of(like) or ONE_ENGINEER,
            "playbook": playbook.playbook.slug if playbook else "",
            "mode": self.mode_for(settings.isolation),
            "isolation": settings.isolation,
            "mcp_servers": settings.mcp_servers,
            "backend": _backend_from(settings),
            **self._commands(),
            **{tier: settings.models.get(tier, "") for tier in TIERS},
        }

    def _settings(self) -> TeamSettings:
        """The latest team's habits hold, unless the project or a newer team default says otherwise."""
        if not self.like:
            return self.inherited
        changed_at = Server.objects.values_list("defaults_changed_at", flat=True).first() or {}
        newer = {name for name, at in changed_at.items() if datetime.fromisoformat(at) > self.like.created_at}
        kept = set(_HABITS) - newer - set(self.remembered)
        return self.inherited.model_copy(update={name: getattr(self.like.settings, name) for name in kept})

    def _commands(self) -> dict[str, str]:
        check = self.remembered.get("check", (self.like and self.like.check_command) or self.proposed_check)
        setup = self.remembered.get("setup", (self.like and self.like.setup) or self.proposed_setup)
        return {"check": check, "setup": setup if self.top else ""}


def _backend_from(settings: TeamSettings) -> str:
    """On a server with no model, the first agent is preselected, since nothing else could work."""
    chosen = Backend.objects.filter(name__iexact=settings.backend).first()
    if not (chosen or configured_endpoint()):
        chosen = agent_backends().first()
    return chosen.name if chosen else ""


def _preset_of(team: Team | None) -> str | None:
    return preset_of(founders_of(team)) if team else None
