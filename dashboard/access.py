"""The only way from an id in a request to an object. What a person may not see does not exist for them."""

from typing import TypeVar

from django.contrib.auth.models import User
from django.db.models import BigIntegerField, Q, QuerySet
from django.http import HttpRequest

from agents.actions.accounts import find_user
from agents.actions.authority import require_admin
from agents.core.errors import InvalidArgument, NotFound
from agents.core.states import Right
from agents.core.text import headline, storable
from agents.models import ApiToken, Grant, Join, Member, Message, PermissionRequest, Question, Task, Team, ToolCall
from agents.models.base import Row, row_by_id
from agents.queries.beginnings import runs_of
from agents.queries.members import find_member
from agents.queries.people import Person
from agents.queries.subtree import subtree_ids
from agents.queries.tasks import find_task
from agents.reports.comparison import MOST_COMPARED

R = TypeVar("R", bound=Row)
OfATeam = TypeVar("OfATeam", Message, PermissionRequest, Question, ToolCall)


def person_of(request: HttpRequest) -> Person:
    assert isinstance(request.user, User), "Every page requires a sign-in."
    return Person(request.user)


def get_team(person: Person, name: str) -> Team:
    if team := person.teams().filter(name__iexact=storable(name)).first():
        return team
    raise NotFound(f"There is no team named {headline(name)!r}.")


def get_team_again(person: Person, team_id: int) -> Team:
    """For a page that is already open."""
    team = row_by_id(Team, team_id)
    if team is None or person.right_in(team) is None:
        raise NotFound("The team is gone, or no longer shared with you.")
    return team


def teams_under(person: Person, name: str) -> QuerySet[Team]:
    """That team with its sub-teams. With no name, all that the person can see."""
    return Team.objects.filter(pk__in=subtree_ids(get_team(person, name))) if name else person.teams()


def get_member(person: Person, team_name: str, name: str) -> Member:
    return find_member(get_team(person, team_name), name)


def get_task(person: Person, team_name: str, number: int) -> Task:
    return find_task(get_team(person, team_name), number)


def get_join(person: Person, team_name: str, join_id: int) -> Join:
    return _one(get_team(person, team_name).joins.all(), join_id)


def get_message(person: Person, message_id: int) -> Message:
    return _visible(person, Message, message_id)


def get_request(person: Person, request_id: int) -> PermissionRequest:
    return _visible(person, PermissionRequest, request_id)


def get_question(person: Person, question_id: int) -> Question:
    return _visible(person, Question, question_id)


def get_call(person: Person, call_id: int) -> ToolCall:
    return _visible(person, ToolCall, call_id)


def visible_grants(person: Person) -> QuerySet[Grant]:
    if person.is_admin:
        return Grant.objects.all()
    teams = person.teams()
    return Grant.objects.filter(Q(team__in=teams) | Q(workspace__in=teams.exclude(workspace="").values("workspace")))


def get_grant(person: Person, grant_id: int) -> Grant:
    return _one(visible_grants(person), grant_id)


def get_account(person: Person, username: str) -> User:
    require_admin(person)
    return find_user(username)


def visible_tokens(person: Person) -> QuerySet[ApiToken]:
    tokens = ApiToken.objects.filter(revoked_at=None)
    if person.token and not person.unrestricted:
        return tokens.filter(pk=person.token.pk)
    return tokens if person.is_admin else tokens.filter(user=person.user)


def _visible(person: Person, model: type[OfATeam], row_id: int) -> OfATeam:
    row = row_by_id(model, row_id) if abs(row_id) <= BigIntegerField.MAX_BIGINT else None
    if row and person.right_in(row.team) is not None:
        return row
    raise _missing(model, row_id)


def _missing(model: type[Row], row_id: int) -> NotFound:
    return NotFound(f"There is no {model._meta.verbose_name} {row_id}.")


def _one(rows: QuerySet[R], row_id: int) -> R:
    if row := rows.filter(pk=row_id).first():
        return row
    raise _missing(rows.model, row_id)


def decidable(person: Person, right: Right = Right.APPROVER) -> set[int]:
    """The ids of the root teams in which a signed-in person may decide, or has a higher `right`, in one query."""
    roots = person.teams().filter(parent=None)
    if not person.is_admin:
        roots = roots.filter(accesses__user=person.user, accesses__right__gte=right)
    return set(roots.values_list("pk", flat=True))


def compared_teams(person: Person, team: Team, others: str) -> list[Team]:
    """Gives the root team and those that are named, with commas. By default, they are the other runs of its goal."""
    root, names = team.root, others.replace(",", " ").split()
    if len(names) >= MOST_COMPARED:
        raise InvalidArgument(f"at most {MOST_COMPARED} teams can be compared.", field="with")
    if names:
        chosen = [get_team(person, name).root for name in names]
    else:
        runs = list(runs_of(person, root).exclude(pk=root.pk))
        chosen = runs[:1] + runs[1:][-(MOST_COMPARED - 2) :]  # the first, and the latest
    return sorted({root, *chosen}, key=lambda one: one.pk)
