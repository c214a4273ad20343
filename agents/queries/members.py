"""Finds members and roles by the names that people and models type."""

from django.db.models import Q, QuerySet

from agents.core.errors import InvalidArgument, NotFound
from agents.core.role_limits import EDITING, EVERY_TOOL, Limits
from agents.core.roles import MODES, ROLES, Role
from agents.core.states import IN_TURN, LIVE, UNFINISHED, DeliveryStatus, MessageType, TeamStatus
from agents.core.text import headline, storable
from agents.models import CustomRole, Delivery, Member, RepositoryReading, Team, preferences
from agents.models.base import row_by_id
from agents.models.server import Preferences


def find_member(team: Team, name: str) -> Member:
    """Letter case does not matter. `name@team` reaches into the team's parent and sub-teams."""
    short, _, team_name = storable(name).strip().partition("@")
    home = team.family().filter(name__iexact=team_name).first() if team_name else team
    wanted = {"is_lead": True} if short.lower() == "orchestrator" else {"name__iexact": short}
    if home and (member := home.members.filter(**wanted).first()):
        return member
    names = ", ".join(member.name_in(team.pk) for member in reachable(team))
    raise NotFound(f"There is no member named {headline(name)!r}. The members are: {names}.")


def reachable(team: Team) -> list[Member]:
    """The team's members, its sub-teams' leads, and the member that its own lead reports to."""
    members = list(team.members.all())
    above = [member.parent for member in members if member.is_lead and member.parent]
    return [*members, *_sub_leads(team), *above]


def _sub_leads(team: Team) -> QuerySet[Member]:
    return Member.objects.filter(team__parent=team, is_lead=True)


def live_roster(team: Team) -> list[tuple[str, str, str | None]]:
    """The name, the role and the parent's name of each of `reachable` that is live. Its own members are not loaded."""
    own = team.members.values_list("pk", "name", "role", "status", "parent")
    names = {pk: name for pk, name, *_ in own}
    above = [row_by_id(Member, parent) for *_, parent in own if parent and parent not in names]
    from_other_teams = [one for one in (*_sub_leads(team), *above) if one]
    names |= {one.pk: one.name_in(team.pk) for one in from_other_teams}
    return [
        *((name, role, names.get(parent or 0)) for _, name, role, status, parent in own if status in LIVE),
        *((names[one.pk], one.role, _parent_name(one, team)) for one in from_other_teams if one.live),
    ]


def _parent_name(member: Member, team: Team) -> str | None:
    return member.parent.name_in(team.pk) if member.parent else None


def all_roles(team: Team | None = None) -> dict[str, Role]:
    """With a team, also those that it has read in its repository. None of them replaces one of the server's."""
    roles = {custom.name: custom.as_role() for custom in CustomRole.objects.all()} | ROLES
    reading = team and RepositoryReading.objects.filter(team=team.root_team_id).first()
    return roles | {role.name: role for role in (reading.files.roles if reading else ()) if role.name not in roles}


def role_names_and_modes(team: Team | None = None) -> list[str]:
    return [*all_roles(team), *MODES]


def find_role(name: str, team: Team | None = None) -> Role:
    roles = ROLES if name in ROLES else all_roles(team)
    if role := roles.get(name) or roles.get(MODES.get(name, "")):
        return role
    raise InvalidArgument(f"there is no role named {name!r}. The roles are: {', '.join(roles)}.", field="role")


def spawnable_roles(member: Member) -> list[Role]:
    """Nobody gains by spawning: not through a sub-team's lead, past their limits, or before their plan is approved."""
    roles = all_roles(member.team if member.is_lead else None)
    names = list(member.definition.may_spawn)
    if member.is_lead:
        names = [*(role.name for role in spawnable_roles(member.parent)), *names] if member.parent else list(roles)
    allowed = [roles[name] for name in dict.fromkeys(names) if name in roles]
    if limits := limits_of(member):
        allowed = [role for role in allowed if not role.may_spawn and limits.contain(role.limits or _tools_of(role))]
    return [role for role in allowed if not (member.plan_required and (role.edits or role.may_spawn))]


def _tools_of(role: Role) -> Limits:
    return Limits(tuple(tool for tool in EVERY_TOOL if role.edits or tool not in (*EDITING, "Bash")))


def limits_of(member: Member) -> Limits | None:
    """Only a role that is stored with its member can have any, so this makes no query."""
    return member.definition.limits if member.own_role else None


def model_of(member: Member, preferences: Preferences) -> str:
    tier = member.definition.tier
    catalog = preferences.catalog
    return catalog.id_for(member.model, catalog.tiers_with(member.team.root.settings.models)[tier])


def has_child_at_work(member: Member) -> bool:
    return member.children.filter(status__in=IN_TURN).exists()


def is_awaited(member: Member) -> bool:
    """Whether a join will take its result to its parent, so that no mail need."""
    return member.runs.filter(Q(lasting=False) | Q(join__parent=member.parent_id), status__in=UNFINISHED).exists()


def has_open_plan(member: Member) -> bool:
    return member.written.filter(type=MessageType.PLAN_APPROVAL_REQUEST, is_open=True).exists()


def has_waking_mail(member: Member) -> bool:
    return Delivery.objects.filter(member=member, status=DeliveryStatus.QUEUED, wakes=True).exists()


def is_paused(team: Team) -> bool:
    """By a pause or by the master switch."""
    return team.status == TeamStatus.PAUSED or not preferences().swarms_enabled
