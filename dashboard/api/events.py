from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import Field

from agents.core.text import storable
from agents.models.base import State
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Count, Output, Page, Paging, Router

router = Router()


class EventOut(Output):
    seq: int = Field(description="From 1, per team, without gaps.")
    type: str
    at: datetime
    data: dict[str, Any]


@router.get("/teams/{team}/events", response=Page[EventOut])
def list_events(
    request: Request, team: str, paging: Query[Paging], after: Count = 0, type: str = "", search: str = ""
) -> State:
    """List a team's events, oldest first.

    To follow a team, pass the last `seq` that you saw as `after`.
    """
    rows = access.get_team(request.auth, team).events.filter(seq__gt=after)
    if type:
        rows = rows.filter(type=storable(type))
    if search:
        rows = rows.filter(text__icontains=storable(search))
    return paging.of(rows)
