"""What a project remembers for its teams, and what a person says when changing it."""

import re
from typing import Annotated

from pydantic import Field

from agents.core.roles import Tier
from agents.core.schema import ExactLine, Line, Schema, Words
from agents.core.teams import Command, Mode, ModelId, Revision, Rules, TeamSettings, TeamSpec

MAX_NAME = 100
# PostgreSQL cannot index a longer value, so a team in such a folder has no project.
MAX_PATH_BYTES = 2_600


class ProjectSettings(Schema):
    """A team takes a copy of these when it starts, so changing them never changes a team."""

    check: Command = Field("", description="The command with which Swarmweb verifies a team's work.")
    setup: Command = Field("", description="The command that prepares each new worktree.")
    mode: Mode | None = Field(None, description="What is allowed without asking. Null leaves it to the server.")
    permissions: Rules = Rules()
    secret_files: list[ExactLine] = Field(
        [], max_length=100, description="Untracked files that are copied into each worktree."
    )
    models: dict[Tier, ModelId] = Field({}, description="Models for tiers L, M and S, in place of the server's.")

    def over(self, defaults: TeamSettings) -> TeamSettings:
        """The server's team defaults, with whatever the project has chosen in their place."""
        chosen = {"mode": self.mode, "secret_files": self.secret_files}
        chosen_models = {"models": defaults.models | self.models} if self.models else {}
        return defaults.model_copy(update={name: value for name, value in chosen.items() if value} | chosen_models)

    def under(self, spec: TeamSpec, defaults: TeamSettings, *, has_worktree: bool) -> TeamSpec:
        """Fills in what the request leaves out. Its models count tier by tier, and its rules add to the project's."""
        inherited = self.over(defaults)
        models = inherited.models | spec.settings.models
        commands = {"check": self.check, "setup": self.setup if has_worktree else ""}
        return spec.model_copy(
            update={name: command for name, command in commands.items() if name not in spec.model_fields_set}
            | {"settings": inherited.overlaid(spec.settings).model_copy(update={"models": models})}
            | {"permissions": self.permissions.plus(**dict(spec.permissions))}
        )


class ProjectChanges(ProjectSettings):
    """Only what is given changes."""

    name: Annotated[Words, Field(max_length=MAX_NAME)] | None = None
    owners: Annotated[list[Line], Field(max_length=200)] | None = Field(None, description="Their usernames.")
    revision: Revision | None = Field(None, description="The one that you read. If it has changed since, 409.")

    def applied_to(self, old: ProjectSettings) -> ProjectSettings:
        given = {name: getattr(self, name) for name in self.model_fields_set & set(ProjectSettings.model_fields)}
        commands = {name: given[name].strip() for name in ("check", "setup") if name in given}
        return old.model_copy(update=given | commands)


def name_for(workspace: str) -> str:
    """The last part of the path. A session's may come from Windows."""
    return re.split(r"[\\/]", workspace.rstrip("\\/"))[-1][:MAX_NAME] or workspace[:MAX_NAME]
