from django.conf import settings
from ninja import Query
from pydantic import Field

from agents.actions import playbooks
from agents.actions.validation import checked_workspace
from agents.core.errors import Forbidden
from agents.core.schema import Line, Schema, Text, Words
from agents.core.states import Progress, RunEnding
from agents.core.tools.orchestration import RunStage
from agents.formats.playbooks import Found, Playbook
from agents.models import PlaybookRun
from agents.models.base import State
from agents.queries.playbooks import playbooks_for
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.joins import JoinOut, join_out
from dashboard.api.shapes import FILE_AS_BODY, Output, Page, Paging, Router

router = Router()


class WholeRun(Schema):
    playbook: Line = Field(description="Its slug.")
    task: Words


class OneStage(WholeRun):
    stage: Line
    context: Text | None = Field(None, description="By default, what earlier stages made of the same task.")


class PlaybookRunOut(Output):
    id: int
    playbook: str
    task: str
    status: Progress
    ending: RunEnding | None
    joins: list[int] = Field(description="One for each stage that has begun.")


def _run_out(run: PlaybookRun) -> State:
    stages = [stage.pk for stage in run.stages.all()]
    progress = {"status": run.status, "ending": run.ending or None}
    return {"id": run.pk, "playbook": run.playbook.slug, "task": run.task, "joins": stages} | progress


@router.get("/playbooks", response=Page[Found])
def list_playbooks(request: Request, paging: Query[Paging], workspace: str = "") -> State:
    """List the built-in and uploaded playbooks, and with `workspace` also that folder's.

    A file that cannot be read is listed with its `fault`.
    """
    if workspace and not request.auth.may_create_teams:
        raise Forbidden("workspace: only someone who may create teams can look into the server's folders.")
    no_workspace = settings.DATA_DIR  # a folder that holds no playbook
    return paging.of(playbooks_for(str(checked_workspace(workspace) if workspace else no_workspace)))


@router.post("/playbooks", response={201: Playbook}, openapi_extra=FILE_AS_BODY)
def upload_playbook(request: Request) -> Playbook:
    """Upload a playbook. The body is its file, and it replaces an upload with the same slug."""
    return playbooks.upload_playbook(request.auth, request.body)


@router.delete("/playbooks/{slug}", response={204: None})
def remove_playbook(request: Request, slug: str) -> None:
    """Remove an uploaded playbook."""
    playbooks.remove_playbook(request.auth, slug)


@router.get("/teams/{team}/playbooks", response=Page[Found])
def list_team_playbooks(request: Request, team: str, paging: Query[Paging]) -> State:
    """List the playbooks that a team can run, and the files that have faults."""
    found = access.get_team(request.auth, team)
    return paging.of(playbooks_for(found.workspace, found) if found.kind.runs_here else [])


@router.post("/teams/{team}/playbook-runs", response={201: PlaybookRunOut})
def run_playbook(request: Request, team: str, body: WholeRun) -> State:
    """Run a whole playbook, stage after stage."""
    return _run_out(playbooks.run_playbook(request.auth, access.get_team(request.auth, team), body.playbook, body.task))


@router.get("/teams/{team}/playbook-runs", response=Page[PlaybookRunOut])
def list_playbook_runs(request: Request, team: str, paging: Query[Paging]) -> State:
    """List a team's runs of whole playbooks, oldest first."""
    return paging.of(access.get_team(request.auth, team).playbook_runs.prefetch_related("stages"), _run_out)


@router.post("/teams/{team}/stages", response={201: JoinOut})
def run_stage(request: Request, team: str, body: OneStage) -> State:
    """Run one stage of a playbook."""
    spec = RunStage(team_slug=body.playbook, phase_name=body.stage, task=body.task, context=body.context)
    return join_out(playbooks.run_stage(request.auth, access.get_team(request.auth, team), spec))
