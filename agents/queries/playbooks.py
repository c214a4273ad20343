"""The playbooks that a workspace can run."""

from pathlib import Path

from agents.core.errors import InvalidArgument, NotFound
from agents.formats.playbooks import Found, Playbook, discover
from agents.models import Team, UploadedPlaybook
from agents.queries.folders import no_folder
from agents.queries.members import role_names_and_modes
from agents.queries.repository_files import roles_in


def playbooks_for(workspace: str, team: Team | None = None) -> list[Found]:
    """Faulty files are listed too. An upload takes the place of a file with the same slug.

    A mode may be one of the workspace's own roles: as the team has read them, or with no team as they are on the disk.
    """
    uploaded = {row.slug: Found("uploaded", row.playbook, "") for row in UploadedPlaybook.objects.order_by("slug")}
    folder, modes = Path(workspace or no_folder()).expanduser(), role_names_and_modes(team)
    found = discover(folder, modes)
    if not team and any(item.fault for item in found):
        found = discover(folder, [*modes, *(role.name for role in roles_in(str(folder)))])
    return [*(item for item in found if not item.playbook or item.playbook.slug not in uploaded), *uploaded.values()]


def find_playbook(workspace: str, slug: str, team: Team | None = None) -> Playbook:
    found = playbooks_for(workspace, team)
    playbooks = {item.playbook.slug: item.playbook for item in found if item.playbook}
    faults = {item.source: item.fault for item in found if item.fault}
    for source, fault in faults.items():
        if Path(source).stem == slug:
            raise InvalidArgument(f"The playbook {source} cannot be read: {fault}")
    if slug in playbooks:
        return playbooks[slug]
    unread = "".join(f" {source} cannot be read: {fault}" for source, fault in faults.items())
    raise NotFound(f"There is no playbook {slug!r}. The playbooks are: {', '.join(playbooks)}.{unread}")
