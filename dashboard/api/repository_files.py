from pydantic import Field

from agents.actions import repository_files
from agents.actions.validation import checked_workspace
from agents.core.errors import Forbidden
from agents.core.role_limits import Limits
from agents.core.roles import Tier
from agents.core.schema import Line, Schema
from agents.core.teams import RuleList, Rules
from agents.formats.repository.found import LeftOut, RepositoryFiles, Skill
from agents.models import Team
from agents.models.base import State
from agents.queries.repository_files import files_in, files_of, offered_rules, version_of
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Router

router = Router()


class InstructionOut(Output):
    path: str
    characters: int
    covers: str | None = Field(
        description="The folder or the globs whose first touch adds it. Null if it is in prompts."
    )
    imported_by: str | None


class WorkspaceRoleOut(Output):
    name: str
    purpose: str
    source: str
    tier: Tier
    edits: bool
    limits: Limits | None


class RepositoryFilesOut(Output):
    instructions: list[InstructionOut]
    skills: list[Skill]
    roles: list[WorkspaceRoleOut]
    rules: Rules = Field(description="`deny` and `ask` hold. `allow` is only offered.")
    left_out: list[LeftOut] = Field(description="What is not used as it was written, and why.")
    version: str = Field(description="A digest of the roles and the rules.")


class TeamRepositoryFilesOut(RepositoryFilesOut):
    offered: list[str] = Field(description="The allow rules that the team has not accepted.")


class Accepted(Schema):
    allow: RuleList = Field(description="Each must be one that the repository offers, letter for letter.")


class ReadAgain(Schema):
    version: Line | None = Field(
        None, description="From `GET /repository-files`. If the files have changed since, 409."
    )


def _files_out(files: RepositoryFiles) -> State:
    instructions = [
        {
            "path": one.path,
            "characters": len(one.text),
            "covers": one.scope and str(one.scope),
            "imported_by": one.imported_by or None,
        }
        for one in files.instructions
    ]
    return dict(files) | {"instructions": instructions, "version": version_of(files)}


def _team_files_out(team: Team) -> State:
    files = files_of(team)
    return _files_out(files) | {"offered": offered_rules(team, files)}


@router.get("/repository-files", response=RepositoryFilesOut)
def get_repository_files(request: Request, workspace: str) -> State:
    """List what a folder's own files say to agents, and what in them cannot be used."""
    if not request.auth.may_create_teams:
        raise Forbidden("workspace: only someone who may create teams can look into the server's folders.")
    return _files_out(files_in(str(checked_workspace(workspace))))


@router.get("/teams/{team}/repository-files", response=TeamRepositoryFilesOut)
def get_team_repository_files(request: Request, team: str) -> State:
    """List what a team has read in its repository's files."""
    return _team_files_out(access.get_team(request.auth, team))


@router.post("/teams/{team}/repository-files/accept", response=TeamRepositoryFilesOut)
def accept_repository_rules(request: Request, team: str, body: Accepted) -> State:
    """Add allow rules that the repository offers to the team's own."""
    repository_files.accept_rules(request.auth, access.get_team(request.auth, team), body.allow)
    return _team_files_out(access.get_team(request.auth, team))


@router.post("/teams/{team}/repository-files/read", response=TeamRepositoryFilesOut)
def read_repository_files_again(request: Request, team: str, body: ReadAgain = ReadAgain()) -> State:
    """Read the repository's files again, which replaces the roles and the deny and ask rules that came from them."""
    repository_files.read_again(request.auth, access.get_team(request.auth, team), body.version)
    return _team_files_out(access.get_team(request.auth, team))
