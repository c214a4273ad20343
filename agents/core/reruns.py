"""What a person may change when running a team's goal again."""

from pydantic import Field

from agents.core.schema import ExactLine, Line, Schema, TeamName
from agents.core.teams import MAX_MEMBERS, Budget, MemberSpec, ModelId, Revision, TeamSettings


class RerunSpec(Schema):
    """Whatever is left out stays as in the first team, in `settings` too."""

    name: TeamName | None = Field(None, description="By default, the first team's name with a number.")
    model: ModelId | None = Field(None, description="A model's id, or a tier (L, M or S), for every member.")
    preset: Line | None = Field(None, description="Members to start with, in place of the first team's.")
    members: list[MemberSpec] = Field([], max_length=MAX_MEMBERS)
    budget_usd: Budget | None = None
    base: ExactLine | None = Field(None, description="A branch or commit in place of the first team's starting commit.")
    settings: TeamSettings = TeamSettings()
    project_revision: Revision | None = Field(
        None, description="Takes the project's setup command and adds its rules. If it has been saved since, 409."
    )
