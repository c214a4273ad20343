"""The overview's groups, and what a list of teams can be narrowed by."""

from enum import StrEnum

from pydantic import BaseModel, Field

from agents.core.outcomes import OutcomeName
from agents.core.schema import Number

LONGEST_TITLE = 200
LONGEST_SEARCH = 200


class Group(StrEnum):
    """Each root team is in one. They are shown in this order."""

    NEEDS_YOU = "needs-you"
    TO_REVIEW = "to-review"
    AT_WORK = "at-work"
    MERGED = "merged"
    OTHER = "other"
    ARCHIVED = "archived"


class TeamFilter(BaseModel):
    q: str = Field(
        "",
        max_length=LONGEST_SEARCH,
        description="Words that must all be in its name, title, goal, summary, branch or project's name.",
    )
    project: Number | None = Field(None, description="A project's id.")
    outcome: OutcomeName | None = None
    group: Group | None = Field(None, description="Its group in the overview. A sub-team has none.")
    archived: bool | None = None
