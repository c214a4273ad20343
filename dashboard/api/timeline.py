from datetime import datetime

from pydantic import Field

from agents.core.timeline import SpanKind
from agents.models.base import State
from agents.reports.timeline import timeline_of
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Router

router = Router()


class SpanOut(Output):
    member: str = Field(description="One of a sub-team is `name@sub-team`.")
    kind: SpanKind
    start: datetime
    end: datetime
    label: str
    event: int | None = Field(description="The `seq` of the event that tells of it, in its member's own team.")
    call: int | None = Field(description="The tool call that ran, or that waited for a person.")
    step: int | None = Field(description="The number of the model call, in its member's transcript.")


class TimelineOut(Output):
    seconds: float = Field(description="From the team's creation to its last work.")
    sentence: str
    totals: dict[SpanKind, float] = Field(description="The critical path's seconds by kind. They add up to `seconds`.")
    critical_path: list[SpanOut]
    spans: list[SpanOut]


@router.get("/teams/{team}/timeline", response=TimelineOut)
def get_timeline(request: Request, team: str) -> State:
    """Get what each member was doing at each moment, and the critical path through that."""
    return timeline_of(access.get_team(request.auth, team)).public()
