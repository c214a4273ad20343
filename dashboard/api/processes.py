from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.actions import processes
from agents.core.processes import ProcessEnding, ProcessStatus
from agents.models import BackgroundProcess
from agents.models.base import State
from agents.queries.processes import find_process
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class ProcessOut(Output):
    id: int = Field(description="Its member's `process_id`.")
    member: str
    command: str
    status: ProcessStatus
    ending: ProcessEnding | None = Field(description="Why it ended, or is being ended.")
    stopped_by: str | None
    cause: str | None = Field(description="More about its ending, in a sentence.")
    exit_code: int | None
    pipeline_exit_code: int | None = Field(description="Of a pipeline's first program, if that failed.")
    output: str = Field(description="The end of it, with secrets hidden.")
    output_length: int = Field(description="How many characters it has printed in all.")
    started_at: datetime
    finished_at: datetime | None


@router.get("/teams/{team}/processes", response=Page[ProcessOut])
def list_processes(request: Request, team: str, paging: Query[Paging]) -> State:
    """List the background processes of the team's members, oldest first."""
    return paging.of(access.get_team(request.auth, team).processes.select_related("member"), BackgroundProcess.state)


@router.get("/teams/{team}/processes/{id}", response=ProcessOut)
def get_process(request: Request, team: str, id: int) -> State:
    """Give one background process, with the end of its output."""
    return find_process(access.get_team(request.auth, team), id).state()


@router.post("/teams/{team}/processes/{id}/stop", response=ProcessOut)
def stop_process(request: Request, team: str, id: int) -> State:
    """Stop a background process. It is `stopping` for a moment, and its member is told."""
    return processes.stop(request.auth, find_process(access.get_team(request.auth, team), id)).state()
