"""Applies the remedies of a team's findings. Each adds to what is stored now, and never to what a page once showed."""

from agents.actions import controls, grants, members
from agents.actions.authority import require_right
from agents.actions.projects import change_project, require_owner
from agents.actions.status import call_again_now
from agents.core.errors import Conflict, InvalidArgument
from agents.core.grants import GrantSpec
from agents.core.projects import ProjectChanges
from agents.core.states import Right
from agents.core.teams import MemberSpec, TeamChanges
from agents.core.text import headline
from agents.models import Member, Project, Team, preferences
from agents.outbox import locked, writing
from agents.permissions.rules import parse_rule
from agents.queries.members import model_of
from agents.queries.model_names import model_named, tier_models
from agents.queries.people import Person


def project_to_change(person: Person, team: Team, shown: int | None = None) -> Project:
    """Gives the team's project, to one of its owners. `shown` is the one that the person's form was about."""
    project = team.root.project
    if project is None or shown not in (None, project.pk):
        raise Conflict(f"{team.root.name} is no longer in that project. Close this, and look at its findings again.")
    require_owner(person, project)
    return project


def also_covers_team(person: Person, team: Team) -> bool:
    """Whether a rule for the project is granted to this team as well, which has its own copy of the project's."""
    return not team.root.is_stopped and (person.right_in(team) or Right.VIEWER) >= Right.APPROVER


def allow_in_project(person: Person, team: Team, project: Project, spec: GrantSpec) -> None:
    rules = [str(parse_rule(rule)) for rule in spec.rules]
    with writing():
        allowed = _as_it_is(project).settings.permissions.plus(allow=rules)
        change_project(person, project, ProjectChanges.parse({"permissions": allowed}))
    if also_covers_team(person, team):
        grants.grant(person, team, spec)


def set_up_project(person: Person, project: Project, command: str, *, replacing: str) -> None:
    """`replacing` is the setup command that the person saw. If someone has saved another since, that one stays."""
    if not command.strip():
        raise InvalidArgument("Write the command that installs what the project needs.")
    with writing():
        require_owner(person, project)
        if _as_it_is(project).settings.setup.split() not in (replacing.split(), command.split()):
            raise Conflict(
                f"The setup command of {project.name} has changed since you saw it. Close this, and try again."
            )
        change_project(person, project, ProjectChanges.parse({"setup": command}))


def replace_model(person: Person, team: Team, old: str, new: str, *, project: Project | None = None) -> str:
    """Moves every tier and member that uses one model to another, and ends their back-off. Gives the model's id."""
    if not new:
        raise InvalidArgument("Choose a model.")
    MemberSpec.parse({"name": "any", "model": new})
    with locked(team.root) as root:
        require_right(person, root, Right.OWNER)
        new, server = model_named(root, new), preferences()
        if new == old:
            raise InvalidArgument(f"Choose another model than {old}.")
        everyone = Member.objects.filter(team__in=root.family())
        users = [one for one in everyone if one.capabilities.has_conversation and model_of(one, server) == old]
        if not users:
            raise Conflict(f"No member of {root.name} uses {headline(old)} any more, so nothing was changed.")
        moved = {tier: new for tier, model in tier_models(root).items() if model == old}
        controls.update_team(person, root, TeamChanges.parse({"settings": {"models": root.settings.models | moved}}))
        for member in users:
            if member.model:
                members.set_model(person, member, new)
            call_again_now(member)
        if project and moved:
            models = _as_it_is(project).settings.models | moved
            change_project(person, project, ProjectChanges.parse({"models": models}))
    return new


def _as_it_is(project: Project) -> Project:
    """Locks it until the transaction ends."""
    return Project.objects.select_for_update().filter(pk=project.pk).first() or project
