"""Puts teams under their projects, and changes what a project remembers."""

from django.contrib.auth.models import User
from django.utils import timezone

from agents.actions.validation import require_secret_files_inside, require_valid_rules, require_valid_settings
from agents.core.errors import Conflict, Forbidden, InvalidArgument, NotFound
from agents.core.projects import MAX_PATH_BYTES, ProjectChanges, ProjectSettings, name_for
from agents.core.teams import TeamSettings
from agents.core.text import headline, storable
from agents.models import Project, Team
from agents.outbox import after_commit, broadcast, writing
from agents.queries.people import Person
from agents.queries.projects import is_vouched_for, owns


def file_team(person: Person, root: Team) -> None:
    """Puts a locked root team under its workspace's project. The first person to start a team there owns that."""
    if not root.workspace or len(storable(root.workspace).encode()) > MAX_PATH_BYTES:
        root.change(project=None)
        return
    name = "Demo" if root.kind.is_scripted else name_for(root.workspace)
    project, _ = Project.objects.get_or_create(workspace=root.workspace, defaults={"name": name})
    if root.kind.has_folder and not project.revision and not project.owners.exists():
        project.owners.add(person.user)
    if (moved := root.project) and moved.revision and owns(person, moved) and owns(person, project):
        carried = {name: getattr(moved, name) for name in ("settings", "revision", "changed_by", "changed_at")}
        Project.objects.filter(pk=project.pk, revision=0).update(**carried)
    root.change(project=project)


def change_project(person: Person, project: Project, changes: ProjectChanges) -> Project:
    """Changes what later teams start with. Teams that exist keep their own copies."""
    require_owner(person, project)
    _require_valid(project, changes)
    owners = None if changes.owners is None else [_owner_named(name) for name in changes.owners]
    with writing():
        project = _locked(project)
        require_owner(person, project)
        require_revision(project, changes.revision, "revision")
        if changes.model_fields_set & set(ProjectSettings.model_fields):
            # Changing one setting unread must not pass off someone else's other settings as this person's own.
            has_read = changes.revision is not None or is_vouched_for(person, project)
            project.settings = changes.applied_to(project.settings)
            project.changed_by, project.changed_at = person.user if has_read else None, timezone.now()
            project.revision += 1
        project.name = " ".join((changes.name or project.name).split())
        project.save()
        if owners is not None:
            project.owners.set(owners)
    after_commit(broadcast.server_changed)
    return project


def remove_project(person: Person, project: Project) -> None:
    """Forgets a project that has no teams left. Its folder is not touched."""
    require_owner(person, project)
    with writing():
        project = _locked(project)
        if project.teams.exists():
            raise Conflict(f"{project.name} still has teams. It can be removed once they are deleted.")
        project.delete()
    after_commit(broadcast.server_changed)


def require_owner(person: Person, project: Project) -> None:
    if not owns(person, project):
        raise Forbidden(f"Only an owner of the project {project.name}, or an administrator, can change it.")


def require_revision(project: Project, shown: int | None, field: str) -> None:
    if shown not in (None, project.revision):
        raise Conflict("the project's settings have changed since you saw them. Read them again.", field=field)


def require_read(person: Person, project: Project, shown: int | None) -> None:
    """Keeps one person's commands and rules out of another's team, until that person has read them."""
    require_revision(project, shown, "project_revision")
    if shown is None and not is_vouched_for(person, project):
        raise Conflict(
            f"someone else has changed this project's settings. Read them at /api/v1/projects/{project.pk}, "
            "and send its revision.",
            field="project_revision",
        )


def _locked(project: Project) -> Project:
    if found := Project.objects.select_for_update().filter(pk=project.pk).first():
        return found
    raise NotFound(f"The project {project.name} has been removed.")


def _require_valid(project: Project, changes: ProjectChanges) -> None:
    require_valid_rules(changes.permissions)
    try:
        require_valid_settings(TeamSettings(mode=changes.mode or "ask", secret_files=changes.secret_files))
        require_secret_files_inside(project.workspace, changes.secret_files)
    except InvalidArgument as fault:
        raise InvalidArgument(fault.problem, field=fault.field.removeprefix("settings.")) from None


def _owner_named(name: str) -> User:
    user = User.objects.filter(username__iexact=name.strip()).first()
    if user is None or not Person(user).may_create_teams:
        raise InvalidArgument(f"nobody named {headline(name)!r} may create teams, which an owner must.", field="owners")
    return user
