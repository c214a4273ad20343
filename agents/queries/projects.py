"""Who sees a project, who owns it, and what it has that one of its teams lacks."""

from dataclasses import dataclass

from django.db.models import Max, Q, QuerySet

from agents.core.drivers import MIRRORED_SOURCES
from agents.core.errors import NotFound
from agents.core.teams import Rules
from agents.models import Project, Team
from agents.queries.people import Person


def projects_of(person: Person) -> QuerySet[Project]:
    """Lists those of the teams that the person sees. Whoever may create teams also sees all in which one can start."""
    visible = Q(pk__in=person.teams().exclude(project=None).values("project"))
    return Project.objects.filter(visible | _takes_teams() if person.may_create_teams else visible)


def _takes_teams() -> Q:
    """Leaves out the demo's copies, and the folders of sessions, which may be on another machine."""
    started_here = Team.objects.filter(demo=False).exclude(source__in=MIRRORED_SOURCES).exclude(project=None)
    return Q(revision__gt=0) | Q(pk__in=started_here.values("project"))


def find_project(person: Person, project_id: int) -> Project:
    if project := projects_of(person).filter(pk=project_id).first():
        return project
    raise NotFound(f"There is no project {project_id}.")


def owns(person: Person, project: Project) -> bool:
    """Owning needs the right to create teams too, because a project's commands run on the host."""
    return person.is_admin or (person.may_create_teams and project.owners.filter(pk=person.user.pk).exists())


def project_in(workspace: str) -> Project | None:
    """Finds a folder's project, for someone who may create teams."""
    return Project.objects.filter(workspace=workspace).first()


def is_vouched_for(person: Person, project: Project) -> bool:
    """Whether the person may be given the project's settings unread: they, or an administrator, chose all of them."""
    author = project.changed_by
    return not project.revision or (author is not None and (author == person.user or author.is_superuser))


@dataclass(frozen=True)
class ProjectExtras:
    """A project's setup command, if that is not the team's, and those of its rules that the team lacks."""

    project: Project
    setup: str
    rules: Rules


def extras_for(root: Team) -> ProjectExtras | None:
    """Gives None if there are none. A finding's remedy saves such things, for the next run."""
    if (project := root.project) is None:
        return None
    saved = project.settings
    setup = saved.setup if root.branch and saved.setup != root.setup else ""
    new = {
        name: [text for text in texts if text not in getattr(root.permissions, name)]
        for name, texts in saved.permissions
    }
    return ProjectExtras(project, setup, Rules.parse(new)) if setup or any(new.values()) else None


def open_projects(person: Person) -> QuerySet[Project]:
    """Lists the projects in which the person can start a team, first those in which they last did."""
    if not person.may_create_teams:
        return Project.objects.none()
    latest = Max("teams", filter=Q(teams__created_by=person.user), default=0)
    return Project.objects.filter(_takes_teams()).annotate(latest=latest).order_by("-latest", "-pk")
