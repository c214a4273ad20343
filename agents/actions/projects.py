"""Puts teams under their projects."""

from agents.core.projects import MAX_PATH_BYTES, name_for
from agents.core.text import storable
from agents.models import Project, Team
from agents.queries.people import Person


def file_team(person: Person, root: Team) -> None:
    """Puts a locked root team under its workspace's project. The first person to start a team there owns that."""
    if not root.workspace or len(storable(root.workspace).encode()) > MAX_PATH_BYTES:
        root.change(project=None)
        return
    name = "Demo" if root.kind.is_scripted else name_for(root.workspace)
    project, _ = Project.objects.get_or_create(workspace=root.workspace, defaults={"name": name})
    if root.kind.has_folder and not project.revision and not project.owners.exists():
        project.owners.add(person.user)
    root.change(project=project)
