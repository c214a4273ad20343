from ninja import Query

from agents.core.findings import Finding
from agents.models.base import State
from agents.reports.findings import findings_of
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Page, Paging, Router

router = Router()


@router.get("/teams/{team}/findings", response=Page[Finding], exclude_none=True)
def list_findings(request: Request, team: str, paging: Query[Paging]) -> State:
    """List what cost the run time or money that could be saved, largest first. A clean run has none."""
    return paging.of(findings_of(access.get_team(request.auth, team), request.auth))
