"""Creates and deletes teams and sub-teams."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.db import IntegrityError
from django.utils.text import slugify

from agents.actions import checks, deleting, mail, processes, repository_files, scratch
from agents.actions.authority import require_alive, require_lead, require_manager, require_right
from agents.actions.controls import shut_down, terminate
from agents.actions.members import add_founders, require_spawnable, send_first_mail
from agents.actions.pictures import keep
from agents.actions.playbooks import run_playbook
from agents.actions.projects import file_team, require_read
from agents.actions.validation import (
    checked_workspace,
    require_secret_files_inside,
    require_valid_rules,
    require_valid_settings,
)
from agents.core.errors import Conflict, Forbidden, InvalidArgument, NotFound, Refusal, Unavailable
from agents.core.events import EventType
from agents.core.pictures import fit_attached
from agents.core.roles import LEAD_ROLE, PRESET_PROMPTS, PRESETS
from agents.core.schema import RESERVED_NAMES
from agents.core.states import Right
from agents.core.teams import MAX_NESTING, MemberSpec, TeamSpec
from agents.core.text import storable
from agents.core.tools.team import TeamCreate
from agents.forges.addresses import issue_in
from agents.formats.repository.found import RepositoryFiles
from agents.models import Member, Team, preferences
from agents.outbox import founding, locked, publish, warn
from agents.queries.folders import data_dir, git_lock_path, worktree_in, worktrees_dir
from agents.queries.issues import issue_for_agents, issue_named_by
from agents.queries.people import Actor, Person
from agents.queries.playbooks import find_playbook
from agents.queries.projects import find_project
from agents.queries.repository_files import present_files
from agents.queries.secrets import secrets_of_new_team
from agents.workspace.checks import snapshots
from agents.workspace.git import deliveries, worktrees
from agents.workspace.git.lock import git_lock
from agents.workspace.git.worktree import Worktree


@dataclass(frozen=True)
class GivenIssue:
    """An issue as a team is given it."""

    url: str
    title: str
    text: str


@dataclass(frozen=True)
class Precedent:
    """What a team that is run again takes from the earlier one, beyond its spec."""

    first_id: int
    issue: GivenIssue | None
    inherited_variables: list[str]
    base_is_snapshot: bool
    warning: str


def create_team(person: Person, spec: TeamSpec, *, demo: bool = False, precedent: Precedent | None = None) -> Team:
    """The worktree is made first, outside the transaction, and is taken back if the team is refused."""
    require_creator(person)
    inherited = [] if "variables" in spec.settings.model_fields_set else list(preferences().team_defaults.variables)
    workspace, spec = _layered(person, spec, demo=demo)
    require_valid_rules(spec.permissions)
    require_valid_settings(spec.settings)
    require_secret_files_inside(str(workspace), spec.settings.secret_files)
    _require_free(spec.name)
    founders = _founders(spec, workspace)
    issue = precedent.issue if precedent else _issue_as_shown(person, spec)
    if (pictures := fit_attached(spec.pictures)) and not spec.goal.strip():
        raise InvalidArgument("say what the pictures are for.", field="goal")
    worktree = make_worktree(spec, workspace, base_is_snapshot=bool(precedent and precedent.base_is_snapshot))
    try:
        start = _starting_point(spec, workspace, worktree)
        new = _unsaved(person, spec, workspace, worktree, issue)
        new.demo, new.inherited_variables = demo, precedent.inherited_variables if precedent else inherited
        new.rerun_of = precedent.first_id if precedent else None
        files = present_files(new)
        with founding(new) as team:
            team.change(goal_pictures=keep(team, pictures))
            _begin(person, team, spec, founders, worktree, start, issue, files)
            if precedent and precedent.warning:
                warn(team, precedent.warning)
            return team
    except Exception as error:
        if worktree:
            worktrees.discard(worktree)
        if isinstance(error, IntegrityError):
            _require_free(spec.name)
        raise


def require_creator(person: Person) -> None:
    if not person.may_create_teams:
        raise Forbidden("You may not create teams. An administrator can give you that right.")


def _layered(person: Person, spec: TeamSpec, *, demo: bool) -> tuple[Path, TeamSpec]:
    """Gives the folder, and the request laid over the server's defaults. A project counts only if it is named."""
    defaults = preferences().team_defaults
    if spec.project is None:
        workspace = Path(spec.workspace) if demo else checked_workspace(spec.workspace)
        return workspace, spec.model_copy(update={"settings": defaults.overlaid(spec.settings)})
    project = find_project(person, spec.project)
    workspace = checked_workspace(spec.workspace or project.workspace)
    if str(workspace) != project.workspace:
        raise InvalidArgument(f"{workspace} is not the project's folder, {project.workspace}.", field="workspace")
    require_read(person, project, spec.project_revision)
    has_worktree = defaults.overlaid(spec.settings).isolation == "worktree" and _is_in_repository(workspace)
    return workspace, project.settings.under(spec, defaults, has_worktree=has_worktree)


def _issue_as_shown(person: Person, spec: TeamSpec) -> GivenIssue | None:
    if (issue := issue_named_by(person, spec.goal)) is None:
        return None
    if spec.issue_digest not in (None, issue.digest):
        raise Conflict("this issue is not as you last saw it. Read it, and start again.", field="goal")
    return GivenIssue(issue.url, issue.title, issue_for_agents(issue))


def suggest_name(words: str) -> str:
    """A free name, made from the start of a goal."""
    if named := issue_in(words):
        words = f"issue {named[1]}"
    stem = "-".join(slugify(words).split("-")[:4])[:40].strip("-_") or "team"
    taken = {name.lower() for name in Team.objects.values_list("name", flat=True)} | RESERVED_NAMES
    return next(name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _require_free(name: str) -> None:
    if Team.objects.filter(name__iexact=name).exists():
        raise Conflict(f"there is already a team named {name}. Choose another.", field="name")


def _founders(spec: TeamSpec, workspace: Path) -> list[MemberSpec]:
    if spec.preset and spec.members:
        raise InvalidArgument("give either a preset or members.", field="preset")
    if spec.preset:
        if spec.preset not in PRESETS:
            raise InvalidArgument(
                f"there is no {spec.preset!r}. The presets are: {', '.join(PRESETS)}.", field="preset"
            )
        roles, prompts = PRESETS[spec.preset], PRESET_PROMPTS.get(spec.preset, {})
        return [MemberSpec(name=name, role=role, prompt=prompts.get(name, "")) for name, role in roles.items()]
    if spec.playbook and not spec.goal.strip():
        raise InvalidArgument("a playbook needs one, as its task.", field="goal")
    mode = find_playbook(str(workspace), spec.playbook).orchestrator_mode if spec.playbook else None
    if len(spec.members) > spec.settings.max_members:
        raise InvalidArgument(
            f"there are more than settings.max_members, {spec.settings.max_members}.", field="members"
        )
    return _with_lead(spec.members, mode or LEAD_ROLE)


def _with_lead(members: list[MemberSpec], role: str) -> list[MemberSpec]:
    lead = members[0] if members else MemberSpec(name="lead")
    if "role" not in lead.model_fields_set:
        lead = lead.model_copy(update={"role": role})
    return [lead, *members[1:]]


def make_worktree(spec: TeamSpec, workspace: Path, *, base_is_snapshot: bool = False) -> Worktree | None:
    if spec.settings.isolation == "none" or not _is_in_repository(workspace):
        if spec.base or spec.setup.strip():
            field = "base" if spec.base else "setup"
            raise InvalidArgument(
                "base and setup are for a team in a git worktree, and this one is in none.", field=field
            )
        return None
    includes_uncommitted = _includes_uncommitted(spec, workspace)
    try:
        return worktrees.create(
            workspace,
            worktrees_dir() / f"{spec.name}-{secrets.token_hex(3)}",
            f"swarm/{spec.name}",
            base=spec.base,
            base_is_snapshot=base_is_snapshot,
            include_uncommitted=includes_uncommitted,
            secrets=secrets_of_new_team(workspace, spec.settings) if includes_uncommitted else (),
        )
    except NotFound as unknown:
        raise InvalidArgument(unknown.message, field="base" if spec.base else "workspace") from None


def _is_in_repository(workspace: Path) -> bool:
    try:
        return worktrees.find_repository(workspace) is not None
    except Unavailable as fault:
        raise InvalidArgument(fault.message, field="workspace") from None


def _includes_uncommitted(spec: TeamSpec, workspace: Path) -> bool:
    if spec.include_uncommitted is not None or spec.base or not spec.playbook:
        return bool(spec.include_uncommitted)
    return find_playbook(str(workspace), spec.playbook).needs_uncommitted_work


def _starting_point(spec: TeamSpec, workspace: Path, worktree: Worktree | None) -> tuple[str, str] | None:
    """The commit and the tree for the check's first run. A folder is read now, before any member can change it."""
    if not spec.check.strip():
        return None
    original = worktree or snapshots.as_worktree(workspace, data_dir())
    commit = worktree.base if worktree else snapshots.take(original, data_dir(), tuple(spec.settings.secret_files))
    return commit, original.repository.tree(commit)


def _unsaved(
    person: Person, spec: TeamSpec, workspace: Path, worktree: Worktree | None, issue: GivenIssue | None
) -> Team:
    return Team(
        **spec.model_dump(include={"name", "phase", "topology", "budget_usd"}),
        goal=f"Resolve the issue {issue.url}" if issue else spec.goal,
        issue_url=issue.url if issue else "",
        issue_title=issue.title if issue else "",
        setup=spec.setup.strip(),
        check_command=storable(spec.check).strip(),
        workspace=str(workspace),
        branch=worktree.branch if worktree else "",
        permissions=spec.permissions,
        settings=spec.settings,
        created_by=person.user,
    )


def _begin(
    person: Person,
    team: Team,
    spec: TeamSpec,
    founders: list[MemberSpec],
    worktree: Worktree | None,
    start: tuple[str, str] | None,
    issue: GivenIssue | None,
    files: RepositoryFiles,
) -> None:
    """Gives a team that has just been saved its owner, its members and its goal."""
    team.accesses.create(user=person.user, right=Right.OWNER)
    file_team(person, team)
    if worktree:
        team.checkouts.create(wanted_branch=worktree.branch, worktree=worktree, ready=True)
    publish(team, EventType.CREATED, f"Created by {person.name}", by=person.name)
    repository_files.follow(team, files)
    members = add_founders(team, founders)
    if start:
        checks.begin(team, start[0])
        checks.note_tree(team, start[1])
    if spec.playbook:
        run_playbook(person, team, spec.playbook, f"{team.goal}\n\n{issue.text}" if issue else team.goal)
    elif team.goal.strip():
        if issue:  # A stranger wrote it, so it is no part of the person's mail.
            mail.notify(members[0], issue.text, wakes=False)
        mail.post_as(person, team, members[0], team.goal, pictures=team.goal_pictures)
    send_first_mail(person, members, founders)


def create_sub_team(actor: Actor, parent: Team, spec: TeamCreate) -> Team:
    """Its lead reports to the caller, or to the parent's lead if a person calls."""
    with locked(parent) as parent:
        require_right(actor, parent, Right.OWNER)
        require_alive(parent)
        if _depth(parent) >= MAX_NESTING:
            raise Forbidden(f"Teams nest at most {MAX_NESTING} deep. Spawn members into this team instead.")
        _require_free(spec.name)
        may_spawn = actor.definition.may_spawn if isinstance(actor, Member) and not actor.is_lead else ()
        founders = _with_lead(spec.members, next(iter(may_spawn), LEAD_ROLE))
        require_spawnable(actor, parent, founders)
        shared = {
            name: getattr(parent, name) for name in ("workspace", "branch", "phase", "topology", "demo", "status")
        }
        team = parent.sub_teams.create(
            name=spec.name, goal=spec.goal, ancestor=parent.root, paused_at=parent.paused_at, **shared
        )
        publish(team, EventType.CREATED, f"Created as a sub-team of {parent.name}")
        members = add_founders(team, founders, actor if isinstance(actor, Member) else parent.lead)
        mail.post_as(actor, team, members[0], team.goal)
        send_first_mail(actor, members, founders)
        return team


def _depth(team: Team) -> int:
    return 1 + _depth(team.parent) if team.parent else 1


def disband(actor: Actor, team: Team, name: str | None = None) -> Team:
    """Terminate the team, or its sub-team of that name, once nobody else in it is at work. History is kept."""
    with locked(team) as team:
        choices = {one.name.lower(): one for one in [team, *team.sub_teams.all()]}
        target = choices.get((name or team.name).lower())
        if target is None:
            raise NotFound(f"There is no sub-team named {name!r}. You can name: {', '.join(choices)}.")
        if target == team:
            require_lead(actor, team)
        elif not (isinstance(actor, Member) and actor == team.lead):
            require_manager(actor, target.lead, Right.OWNER)
        members = [member for one in target.with_sub_teams() for member in one.members.all()]
        if busy := ", ".join(member.name for member in members if member.in_turn and member != actor):
            raise Unavailable(f"These are still at work: {busy}. Wait for them, or shut them down first.")
        shut_down(target, actor)
        return target


def delete_team(person: Person, team: Team, confirmation: str) -> None:
    """Delete its records. What is in its worktrees is committed first, and its branches stay."""
    require_right(person, team, Right.OWNER)
    if team.parent:
        raise Conflict(f"A sub-team's records are part of {team.root.name}, and go when that is deleted.")
    if confirmation != team.name:
        raise InvalidArgument(f"give the team's name, {team.name}, to delete it.", field="confirm")
    terminate(person, team)
    processes.await_ends(team)
    scratch.clear_temporary_folders(team.pk)
    with git_lock(git_lock_path(team.pk)):
        for checkout in team.checkouts.reverse():
            if checkout.worktree:
                with suppress(Refusal), deliveries.alone_in(checkout.worktree.persons_git()):
                    pass  # A merge that was cut short is taken back, since no job will be left to finish it.
                worktrees.remove_anyway(worktree_in(checkout))
        deleting.hide(team)
    deleting.erase(team.pk)
