"""What a project remembers for its teams, and what a person says when changing it."""

import re

from pydantic import Field

from agents.core.roles import Tier
from agents.core.schema import ExactLine, Schema
from agents.core.teams import Command, Mode, ModelId, Rules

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


def name_for(workspace: str) -> str:
    """The last part of the path. A session's may come from Windows."""
    return re.split(r"[\\/]", workspace.rstrip("\\/"))[-1][:MAX_NAME] or workspace[:MAX_NAME]
