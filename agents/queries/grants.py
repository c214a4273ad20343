"""What a grant would allow, before and after it is made."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import QuerySet

from agents.core.errors import Refusal
from agents.core.grants import GrantSpec
from agents.core.states import RequestStatus, Right
from agents.core.text import headline
from agents.models import Grant, PermissionRequest, Team
from agents.permissions.gate import Verdict
from agents.permissions.proposals import propose
from agents.permissions.rules import parse_rule
from agents.queries import gate
from agents.queries.attempts import attempt_of
from agents.queries.folders import sandboxed
from agents.queries.members import find_member
from agents.queries.people import Person

PAST_REQUESTS = 200


@dataclass(frozen=True)
class Reach:
    pending: list[PermissionRequest]
    past: list[PermissionRequest]


def default_away_rules() -> list[str]:
    return ["Edit", "Bash"] if sandboxed() else ["Edit"]


def away_grant(team: Team) -> Grant | None:
    return Grant.objects.filter(team=team.root_team_id, away=True, ended_at=None).first()


def covered_teams(team: Team, scope: str) -> list[Team]:
    """Root teams."""
    if scope == "workspace" and team.workspace:
        return list(Team.objects.filter(workspace=team.workspace, ancestor=None, deleted_at=None))
    return [team.root]


def proposed_rules(request: PermissionRequest) -> list[str]:
    """Empty if no grant would let this request through."""
    if request.refused_before_id or not request.call.verdict:
        return []
    rules = propose(attempt_of(request.call).operation, request.call.verdict)
    return rules if list(_allowed([request], rules)) else []


def reach_of(team: Team, spec: GrantSpec, *, away: bool = False) -> Reach:
    """The pending requests that the grant would approve, and those of the latest that it would have."""
    rules = [str(parse_rule(rule)) for rule in spec.rules]
    requests = _requests(covered_teams(team, spec.scope))
    if spec.scope == "member" and spec.member:
        requests = requests.filter(member=find_member(team, spec.member))
    past = requests.exclude(status=RequestStatus.PENDING).reverse()[:PAST_REQUESTS]
    return Reach(
        [request for request, _ in _covered(requests, rules, away=away)],
        [one for one in past if _would_have_allowed(one, gate.rules_reaching(one.member, rules, away=away))],
    )


def pending_covered(grant: Grant, root: Team) -> list[tuple[PermissionRequest, Verdict]]:
    """The pending requests of one root team that a grant lets through. They are the ones that `reach_of` lists."""
    requests = _requests([root])
    return _covered(requests.filter(member=grant.member) if grant.member else requests, grant.rules, away=grant.away)


def may_manage(person: Person, grant: Grant) -> bool:
    """Whether the person has the right that it takes to make this grant, and so to end it."""
    if grant.workspace or grant.team is None:
        return person.is_admin
    return (person.right_in(grant.team) or Right.VIEWER) >= Right.APPROVER


def has_outlived_its_maker(grant: Grant) -> bool:
    """Whether whoever made the grant has since been deactivated, or has lost the right that it took."""
    maker = grant.created_by
    return maker is not None and not (maker.is_active and may_manage(Person(maker), grant))


def grants_left_by(user: User) -> list[Grant]:
    """The grants in force that the user made and could not make now."""
    made = Grant.objects.filter(created_by=user, ended_at=None).select_related("team", "member", "created_by")
    return [grant for grant in made if grant.in_force and has_outlived_its_maker(grant)]


def in_words(grant: Grant) -> str:
    """The grant's rules, and whom it covers."""
    if grant.workspace:
        return f"{grant} for every team in {grant.workspace}"
    return f"{grant} for {grant.member or grant.team}"


def note_on_grants_left_by(user: User, team: Team | None = None) -> str:
    """A sentence for whoever has just taken a right from the user, in one team or in all. Empty if no grant is left."""
    if not (left := [grant for grant in grants_left_by(user) if not team or grant.team_id == team.root_team_id]):
        return ""
    listed = headline("; ".join(map(in_words, left)), 1_000)
    return f"{user.get_username()}'s grants stay in force until you revoke them under Rules: {listed}."


def _covered(
    requests: QuerySet[PermissionRequest], rules: Sequence[str], *, away: bool
) -> list[tuple[PermissionRequest, Verdict]]:
    """A request that only a change of mode now allows is left out, since no rule could be named for it."""
    return [
        (request, verdict)
        for pending in requests.filter(status=RequestStatus.PENDING)
        for request, verdict in _allowed([pending], gate.rules_reaching(pending.member, rules, away=away))
        if verdict.all_rules
    ]


def _requests(roots: list[Team]) -> QuerySet[PermissionRequest]:
    teams = [team for root in roots for team in root.family()]
    return PermissionRequest.objects.filter(team__in=teams).select_related("call__member__team", "member__team", "team")


def _allowed(
    requests: Iterable[PermissionRequest], proposed: Sequence[str] = ()
) -> Iterator[tuple[PermissionRequest, Verdict]]:
    for request in requests:
        with suppress(Refusal):  # its path no longer resolves inside the folder
            verdict = gate.judge(request.member, attempt_of(request.call), proposed=proposed)
            if verdict.outcome == "allow":
                yield request, verdict


def _would_have_allowed(request: PermissionRequest, rules: Sequence[str]) -> bool:
    """Rejected ones count too: they are what a person most needs to see before granting."""
    with suppress(Refusal):
        return gate.judge_by_rules(request.team, attempt_of(request.call), rules).outcome == "allow"
    return False
