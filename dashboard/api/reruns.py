from ninja import Query
from pydantic import BaseModel, Field

from agents.actions import reruns
from agents.core.outcomes import OutcomeName
from agents.core.receipt import ReceiptCheck, ReceiptFile
from agents.core.reruns import RerunSpec
from agents.core.timeline import SpanKind
from agents.models.base import State
from agents.reports.comparison import Compared, compare
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Router
from dashboard.api.teams import NewTeam, new_team_out

router = Router()


class Others(BaseModel):
    names: str = Field("", alias="with", max_length=1_000)


class ComparedOut(Output):
    team: str
    goal: str
    start: str | None = Field(description="The commit that it started from. Null if it has no worktree.")
    members: int
    models: list[str] = Field(description="Those that it has called.")
    outcome: OutcomeName | None
    check: ReceiptCheck | None
    cost_usd: float
    seconds: float
    totals: dict[SpanKind, float] = Field(description="The critical path's seconds by kind.")
    decisions: int
    rejections: int
    files: list[ReceiptFile] = Field(description="If all its work is merged, those of its last merge.")


def _compared_out(run: Compared) -> State:
    team, receipt = run.team, run.receipt
    return (
        {"team": team.name, "goal": team.goal, "cost_usd": team.cost_usd, "rejections": receipt.rejection_count}
        | {name: getattr(run, name) for name in ("start", "members", "models", "seconds", "totals")}
        | {name: getattr(receipt, name) for name in ("check", "decisions", "files")}
        | {"outcome": run.standing.outcome.name if run.standing.outcome else None}
    )


@router.post("/teams/{team}/rerun", response={201: NewTeam})
def rerun_team(request: Request, team: str, body: RerunSpec = RerunSpec()) -> State:
    """Start a new team with this one's goal, starting commit, members and settings.

    It is a 409 if that commit is gone, unless you give `base`. If the team had no worktree, the new one starts from
    the folder as it is now, and its log has a warning that says so.
    """
    return new_team_out(request, reruns.rerun(request.auth, access.get_team(request.auth, team), body))


@router.get("/teams/{team}/comparison", response=Page[ComparedOut])
def compare_teams(request: Request, team: str, others: Query[Others]) -> State:
    """Set a team beside the other runs of its goal, oldest first.

    `with` names up to three other teams in their place, with commas between them.
    """
    runs = compare(access.compared_teams(request.auth, access.get_team(request.auth, team), others.names))
    return {"items": list(map(_compared_out, runs)), "count": len(runs)}
