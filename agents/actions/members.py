"""Brings members into a team, and changes their settings."""

from collections.abc import Sequence
from dataclasses import asdict

from agents.actions import mail
from agents.actions.authority import require_alive, require_manager, require_spawner
from agents.actions.status import call_again_now, launch
from agents.core.drivers import driver_for
from agents.core.errors import Forbidden, InvalidArgument, Unavailable
from agents.core.events import EventType
from agents.core.roles import COLORS
from agents.core.states import LIVE, Protocol, Right
from agents.core.teams import MemberSpec
from agents.models import Backend, Member, Team
from agents.outbox import locked, publish
from agents.queries.external import chosen_backend
from agents.queries.folders import team_checkout
from agents.queries.key import configured_endpoint
from agents.queries.members import find_role, limits_of
from agents.queries.model_names import model_named, require_choosable
from agents.queries.people import Actor, Person


def spawn(actor: Actor, team: Team, specs: Sequence[MemberSpec]) -> list[Member]:
    """All or none. Those that a person spawns report to the lead."""
    with locked(team) as team:
        require_spawnable(actor, team, specs)
        parent = actor if isinstance(actor, Member) else team.lead
        members = [add_member(team, spec, parent) for spec in specs]
        send_first_mail(actor, members, specs)
        return members


def set_model(person: Person, member: Member, model: str) -> Member:
    """An empty model means that of its role's tier."""
    MemberSpec.parse({"name": member.name, "model": model or None})
    with locked(member) as member:
        require_manager(person, member, Right.OWNER)
        if not member.capabilities.has_conversation:
            raise Unavailable(f"{member.name} runs in another program, which chooses its own model.")
        model = model and model_named(member.team, model)
        member.change(model=model)
        call_again_now(member)
        publish(member, EventType.MEMBER_UPDATED, f"Model: {model or 'default'}", lane=member.name)
        return member


def require_spawnable(actor: Actor, team: Team, specs: Sequence[MemberSpec]) -> None:
    require_alive(team)
    for spec in specs:
        require_spawner(actor, team, find_role(spec.role, team))
        _require_repository(team, spec)
        if spec.model and isinstance(actor, Member):
            require_choosable(team, spec.model)
        if spec.backend and isinstance(actor, Member) and limits_of(actor):
            raise Forbidden(f"as {actor.role} you have limits, which another program would not keep.", field="backend")
        if spec.external and not spec.backend and isinstance(actor, Member):
            raise Forbidden(
                "only a person can add such a member and start its process. Name a backend.", field="external"
            )


def _require_repository(team: Team, spec: MemberSpec) -> None:
    if spec.worktree and not team_checkout(team):
        raise InvalidArgument(
            f"{spec.name} cannot have one, because this team works in place rather than on a git branch.",
            field="worktree",
        )


def room_left(team: Team) -> int:
    return team.root.settings.max_members - Member.objects.filter(team__in=team.family(), status__in=LIVE).count()


def add_member(team: Team, spec: MemberSpec, parent: Member | None, color: str = "") -> Member:
    """The first member is the lead. Refuses before it writes."""
    role = find_role(spec.role, team)
    names = [name.lower() for name in team.members.values_list("name", flat=True)]
    position, is_taken = len(names), spec.name.lower() in names
    backend = _backend_for(team, spec, parent)
    _require_repository(team, spec)
    if is_taken:
        raise InvalidArgument(
            f"{spec.name!r} is taken in this team. Choose another, or message that member.", field="name"
        )
    if room_left(team) < 1:
        raise Unavailable(
            f"The team is at its limit of {team.root.settings.max_members} live members (max_members). "
            "Give the work to an idle member, or shut one down."
        )
    member = Member.objects.create(
        team=team,
        name=spec.name,
        role=role.name,
        own_role=asdict(role) if role.source else None,
        icon=role.icon,
        color=color or COLORS[position % len(COLORS)],
        is_lead=position == 0,
        parent=parent,
        prompt=spec.prompt,
        model=model_named(team, spec.model) if spec.model and not backend else "",
        plan_required=spec.plan_required,
        driver=driver_for(backend.protocol if backend else Protocol.REST if spec.external else None),
        backend=backend,
    )
    gets_one = team.root.settings.member_worktrees and role.edits and team.branch
    if wanted := spec.worktree or (gets_one and "auto"):
        branch = f"swarm/{team.name}--{member.name}" if wanted == "auto" else wanted
        team.root.checkouts.create(member=member, wanted_branch=branch)
    publish(member, EventType.SPAWNED, f"Spawned as {role.name}", lane=member.name)
    if backend and member.capabilities.is_supervised:
        launch(member)
    return member


def _backend_for(team: Team, spec: MemberSpec, parent: Member | None) -> Backend | None:
    """A member that names none gets the team's, or its parent's agent if the server has no model for it."""
    if spec.backend or spec.external:
        return chosen_backend(spec.backend) if spec.backend else None
    if team.kind.is_scripted:
        return None
    has_model = bool(configured_endpoint())
    if (name := team.root.settings.backend) and not (spec.model and has_model):
        return chosen_backend(name)
    return parent.backend if parent and parent.capabilities.takes_prompts and not has_model else None


def add_founders(team: Team, specs: Sequence[MemberSpec], reports_to: Member | None = None) -> list[Member]:
    lead = add_member(team, specs[0], reports_to)
    return [lead, *(add_member(team, spec, lead) for spec in specs[1:])]


def send_first_mail(actor: Actor, members: Sequence[Member], specs: Sequence[MemberSpec]) -> None:
    for member, spec in zip(members, specs, strict=True):
        if spec.message.strip():
            mail.post_as(actor, member.team, member, spec.message)


def free_name(team: Team, stem: str, also_taken: Sequence[str] = ()) -> str:
    """`stem-1`, or the next number that no member has had or been promised."""
    promised = [str(run) for join in team.joins.prefetch_related("runs__member") for run in join.runs.all()]
    taken = {name.lower() for name in [*team.members.values_list("name", flat=True), *promised, *also_taken]}
    return next(name for number in range(1, len(taken) + 2) if (name := f"{stem[:56]}-{number}") not in taken)
