"""Who is acting, and what they may see and do."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.core.states import Right
from agents.models import Access, ApiToken, Grant, Member, Team


@dataclass(frozen=True)
class Person:
    """A signed-in user. A token can only narrow what its user may do."""

    user: User
    token: ApiToken | None = None

    @property
    def name(self) -> str:
        return self.user.get_username()

    @property
    def unrestricted(self) -> bool:
        return self.token is None or (self.token.right == Right.OWNER and self.token.team_id is None)

    @property
    def is_admin(self) -> bool:
        return self.user.is_superuser and self.unrestricted

    @property
    def may_create_teams(self) -> bool:
        """A right of its own, because a team runs commands on the host."""
        return self.unrestricted and self.user.has_perm("agents.add_team")

    def right_in(self, team: Team) -> Right | None:
        if team.deleted_at or (self.token and self.token.team_id not in (None, team.root_team_id)):
            return None
        given = Access.objects.filter(team=team.root_team_id, user=self.user).values_list("right")
        held = (Right.OWNER,) if self.user.is_superuser else given.first()
        if held is None:
            return None
        return Right(min(held[0], self.token.right) if self.token else held[0])

    def teams(self) -> QuerySet[Team]:
        """Those that it can see, with their sub-teams."""
        teams = Team.objects.filter(deleted_at=None)
        if not self.user.is_superuser:
            roots = Access.objects.filter(user=self.user).values("team")
            teams = teams.filter(Q(pk__in=roots) | Q(ancestor__in=roots))
        if self.token and self.token.team_id:
            teams = teams.filter(Q(pk=self.token.team_id) | Q(ancestor=self.token.team_id))
        return teams


def all_accounts() -> QuerySet[User]:
    """Lists everyone. `creates` says whether they may create teams, and `has_grants` whether one of theirs is open."""
    creators = User.objects.filter(pk=OuterRef("pk"), user_permissions__codename="add_team")
    grants = Grant.objects.filter(created_by=OuterRef("pk"), ended_at=None)
    return User.objects.annotate(creates=Exists(creators), has_grants=Exists(grants)).order_by("pk")


Actor = Person | Member
