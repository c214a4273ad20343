from agents.actions import reruns
from agents.core.reruns import RerunSpec
from agents.models.base import State
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Router
from dashboard.api.teams import NewTeam, new_team_out

router = Router()


@router.post("/teams/{team}/rerun", response={201: NewTeam})
def rerun_team(request: Request, team: str, body: RerunSpec = RerunSpec()) -> State:
    """Start a new team with this one's goal, starting commit, members and settings.

    It is a 409 if that commit is gone, unless you give `base`. If the team had no worktree, the new one starts from
    the folder as it is now, and its log has a warning that says so.
    """
    return new_team_out(request, reruns.rerun(request.auth, access.get_team(request.auth, team), body))
