"""Who is looking at which address: all that a panel may depend on, beside the database."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.http import HttpRequest

from agents.core.errors import InvalidArgument, NotFound
from agents.core.overview import Group
from agents.core.states import Right, TeamStatus
from agents.core.text import headline, storable
from agents.models import Member, Team
from agents.models.base import State
from agents.queries.inbox import Needs, needs_in
from agents.queries.overview import grouped, is_open
from agents.queries.people import Person
from agents.queries.standing import Standing, team_standings
from agents.reports import flow
from dashboard import access

MAX_NUMBER = 2**31 - 1
NEARBY_TEAMS = 12


@dataclass
class Page:
    """It lives for one rendering, so what it caches is shared by the panels and never stale."""

    person: Person
    path: str
    query: dict[str, str] = field(default_factory=dict)
    route: dict[str, Any] = field(default_factory=dict)
    is_update: bool = False  # It is rendered for the socket, which happens at every change on the server.

    def __post_init__(self) -> None:
        self.query = {name: storable(value) for name, value in self.query.items() if value}

    @classmethod
    def of(cls, request: HttpRequest) -> "Page":
        route = request.resolver_match.kwargs if request.resolver_match else {}
        return cls(access.person_of(request), request.path, request.GET.dict(), route)

    def link(self, path: str = "", /, **changes: Any) -> str:
        """This address with some parameters changed, which go last. None or an empty value removes one."""
        kept = {name: value for name, value in self.query.items() if name not in changes}
        query = urlencode(kept | {name: value for name, value in changes.items() if value not in (None, "")})
        return quote(path or self.path) + (f"?{query}" if query else "")

    def number(self, name: str) -> int | None:
        value = self.query.get(name)
        if value is None:
            return None
        if not (value.isdecimal() and len(value) <= 10 and int(value) <= MAX_NUMBER):
            raise InvalidArgument(f"{name}: the address has {headline(value)!r} where a whole number belongs.")
        return int(value)

    @cached_property
    def has_teams(self) -> bool:
        return self.person.teams().exists()

    @cached_property
    def needs(self) -> Needs:
        return needs_in(self.person.teams())

    @property
    def pending(self) -> int:
        return self.needs.count

    @cached_property
    def groups(self) -> dict[Group, list[int]]:
        return grouped(self.person.teams(), self.needs)

    @cached_property
    def nearby(self) -> list[Team]:
        """The newest teams that have a card or are open, and the one that the address names, with their sub-teams."""
        teams, cards = self.person.teams(), self.needs.cards
        live = teams.filter(is_open() & Q(archived_at=None) | Q(pk__in=list(cards)), parent=None).reverse()
        roots = sorted(live.values_list("pk", flat=True), key=lambda pk: pk not in cards)[:NEARBY_TEAMS]
        if name := self.route.get("team"):
            roots += teams.filter(name__iexact=storable(name)).values_list(Coalesce("ancestor", "pk"), flat=True)
        return list(Team.objects.filter(Q(pk__in=roots) | Q(ancestor__in=roots)))

    @cached_property
    def sentences(self) -> dict[int, Standing]:
        """How each of the nearby teams stands."""
        return team_standings(self.nearby) if self.nearby else {}

    # The rest is for addresses that name a team.

    @cached_property
    def team(self) -> Team:
        return access.get_team(self.person, self.route["team"])

    @cached_property
    def members(self) -> list[Member]:
        return list(self.team.members.defer("prompt", "last_words"))

    @cached_property
    def at(self) -> int | None:
        """The event that a replay shows, or None for the present."""
        seq = self.number("at")
        return None if seq is None else max(1, min(seq, self.team.last_seq))

    @property
    def end(self) -> int:
        """The last event that the page takes in."""
        return self.at or self.team.last_seq

    @cached_property
    def end_time(self) -> datetime:
        return flow.time_of(self.team, self.end)

    @cached_property
    def roster(self) -> list[State]:
        """The members' public states at that event."""
        return flow.roster(self.team, self.members, self.at)

    @property
    def sentence(self) -> Standing:
        if self.team.pk not in self.sentences:  # That has happened since this rendering began.
            raise NotFound("The team is gone, or no longer shared with you.")
        return self.sentences[self.team.pk]

    @cached_property
    def right(self) -> Right:
        return self.person.right_in(self.team) or Right.VIEWER

    @property
    def may_approve(self) -> bool:
        return self.right >= Right.APPROVER

    @property
    def is_owner(self) -> bool:
        return self.right >= Right.OWNER


def may_write(page: Page) -> bool:
    """A replay, a stopped team and a Claude Code session are read-only."""
    team = page.team
    return page.may_approve and page.at is None and team.status != TeamStatus.TERMINATED and team.kind.runs_here
