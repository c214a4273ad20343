from datetime import datetime

from django.db.models import Count, Q, QuerySet
from ninja import Query
from pydantic import Field

from agents.actions import projects
from agents.core.projects import ProjectChanges, ProjectSettings
from agents.models import Project
from agents.models.base import State
from agents.queries.people import Person
from agents.queries.projects import find_project, projects_of
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class ProjectOut(Output):
    id: int
    name: str
    workspace: str
    teams: int = Field(description="How many of its teams you can see.")
    settings: ProjectSettings | None = Field(description="Null unless you may create teams.")
    owners: list[str] | None = Field(description="Beside the administrators. Null unless you may create teams.")
    revision: int = Field(description="How often its settings have been saved.")
    changed_at: datetime | None
    created_at: datetime


def _rows(person: Person) -> QuerySet[Project]:
    visible = Count("teams", filter=Q(teams__in=person.teams()))
    return projects_of(person).annotate(visible_teams=visible).prefetch_related("owners").order_by("pk")


def _project_out(person: Person, project: Project) -> State:
    private = {"settings": project.settings, "owners": [user.get_username() for user in project.owners.all()]}
    shown = ("id", "name", "workspace", "revision", "changed_at", "created_at")
    return (
        {name: getattr(project, name) for name in shown}
        | {"teams": vars(project)["visible_teams"]}
        | (private if person.may_create_teams else dict.fromkeys(private))
    )


@router.get("/projects", response=Page[ProjectOut])
def list_projects(request: Request, paging: Query[Paging]) -> State:
    """List the projects that you can see, oldest first."""
    return paging.of(_rows(request.auth), lambda project: _project_out(request.auth, project))


@router.get("/projects/{id}", response=ProjectOut)
def get_project(request: Request, id: int) -> State:
    """Get a project."""
    return _project_out(request.auth, _rows(request.auth).get(pk=find_project(request.auth, id).pk))


@router.patch("/projects/{id}", response=ProjectOut)
def change_project(request: Request, id: int, body: ProjectChanges) -> State:
    """Change a project's name, its owners, or what its later teams start with.

    Each value that is given is replaced whole. Teams that exist do not change.
    """
    projects.change_project(request.auth, find_project(request.auth, id), body)
    return get_project(request, id)


@router.delete("/projects/{id}", response={204: None})
def remove_project(request: Request, id: int) -> None:
    """Forget a project that has no teams left. Its folder is not touched."""
    projects.remove_project(request.auth, find_project(request.auth, id))
