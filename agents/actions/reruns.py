"""Starts a team with another's goal and starting commit."""

import re
from typing import Any

from agents.actions import teams
from agents.actions.authority import require_right, require_run_here, require_workspace
from agents.actions.projects import require_revision
from agents.core.errors import Conflict, Unavailable
from agents.core.reruns import RerunSpec
from agents.core.roles import DEFAULT_MODELS
from agents.core.secrets import HIDDEN
from agents.core.states import Right
from agents.core.teams import TeamSettings, TeamSpec
from agents.models import Team, preferences
from agents.queries.beginnings import first_playbook, founders_of, founding_options, issue_as_given, starting_point
from agents.queries.model_names import model_named
from agents.queries.people import Person
from agents.queries.pictures import goal_pictures_of
from agents.queries.projects import extras_for


def rerun(person: Person, team: Team, spec: RerunSpec) -> Team:
    """Gives the new team. It has the root team's present check, setup, rules and settings, and none of its grants."""
    root = Team.objects.get(pk=team.root_team_id)
    require_repeatable(person, root)
    point, founders, playbook = starting_point(root), founders_of(root), first_playbook(root)
    if point.fault and not spec.base:
        raise Conflict(f"{point.fault} Give another branch or commit to start from.", field="base")
    if not (root.goal.strip() or any(member.message for member in founders)):
        raise Unavailable(f"{root.name} was given no goal, so there is nothing to run again.")
    start = None if spec.base else point.start
    settings, inherited = _settings(root, spec)
    members = spec.members or ([] if spec.preset else founders)
    again = TeamSpec.parse(
        founding_options(root)
        | spec.model_dump(include={"preset", "budget_usd"}, exclude_none=True)
        | {"name": spec.name or next_name(root), "workspace": root.workspace, "goal": root.goal}
        | {"members": [one.model_copy(update={"model": None}) if spec.model else one for one in members]}
        | {"playbook": playbook.playbook.slug if playbook else None, "pictures": goal_pictures_of(root)}
        | {"settings": settings, "check": root.check_command}
        | _setup_and_rules(root, spec.project_revision)
        | {"base": start.commit if start else spec.base, "include_uncommitted": False}
    )
    precedent = teams.Precedent(
        first_id=root.rerun_of or root.pk,
        issue=teams.GivenIssue(root.issue_url, root.issue_title, issue_as_given(root)) if root.issue_url else None,
        inherited_variables=inherited,
        base_is_snapshot=bool(start and start.is_snapshot),
        warning="" if point.start or spec.base else without_a_worktree(root),
    )
    return teams.create_team(person, again, precedent=precedent)


def require_repeatable(person: Person, root: Team) -> None:
    """It takes an owner, because the new team's creator can read the variables and the setup command that it copies."""
    require_right(person, root, Right.OWNER)
    teams.require_creator(person)
    require_run_here(root)
    require_workspace(root)
    if root.kind.is_scripted:
        raise Unavailable("The demo's replies are scripted, so it would only do the same. Start a team of your own.")


def without_a_worktree(root: Team) -> str:
    return (
        f"{root.name} had no worktree, so the files that it started from were not kept. "
        "This run starts from the folder as it is now, with whatever that team changed there."
    )


def next_name(root: Team) -> str:
    stem = (re.sub(r"-\d+$", "", root.name) if root.rerun_of else root.name)[:44]
    taken = {name.lower() for name in Team.objects.filter(name__istartswith=stem).values_list("name", flat=True)}
    return next(name for number in range(2, len(taken) + 3) if (name := f"{stem}-{number}").lower() not in taken)


def _setup_and_rules(root: Team, project_revision: int | None) -> dict[str, Any]:
    """The project's count only as the person has read them, so nobody else can change what the new team runs."""
    if project_revision is not None:
        if root.project is None:
            raise Conflict(f"{root.name} is in no project.", field="project_revision")
        require_revision(root.project, project_revision, "project_revision")
        if extras := extras_for(root):
            return {"setup": extras.setup or root.setup, "permissions": root.permissions.plus(**dict(extras.rules))}
    return {"setup": root.setup, "permissions": root.permissions}


def _settings(root: Team, spec: RerunSpec) -> tuple[TeamSettings, list[str]]:
    """Also names the variables that are the server's defaults. Those take today's values, and stay hidden."""
    settings, old = root.settings.overlaid(spec.settings), root.settings.variables
    wanted = {name: old.get(name, value) if value == HIDDEN else value for name, value in settings.variables.items()}
    is_given = "variables" in spec.settings.model_fields_set
    unchanged = [name for name in root.inherited_variables if not is_given or settings.variables.get(name) == HIDDEN]
    inherited = {name: value for name, value in preferences().team_defaults.variables.items() if name in unchanged}
    variables = {name: value for name, value in wanted.items() if name not in unchanged} | inherited
    models = dict.fromkeys(DEFAULT_MODELS, model_named(root, spec.model)) if spec.model else settings.models
    # Every field counts as given, or a team default that has changed since would take its place.
    return TeamSettings.parse(dict(settings) | {"variables": variables, "models": models}), list(inherited)
