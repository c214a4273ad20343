"""Always allow, and away mode."""

from datetime import timedelta

from django.utils import timezone

from agents.actions.authority import require_right
from agents.actions.requests import let_through
from agents.core.errors import Forbidden, InvalidArgument
from agents.core.events import EventType
from agents.core.grants import AwaySpec, GrantSpec
from agents.core.states import Right
from agents.models import Grant, Team
from agents.outbox import locked, record, writing
from agents.permissions.rules import parse_rule
from agents.queries.grants import away_grant, covered_teams, default_away_rules, pending_allowed
from agents.queries.members import find_member
from agents.queries.people import Person


def grant(person: Person, team: Team, spec: GrantSpec) -> Grant:
    """The pending requests that it covers are approved at once."""
    require_right(person, team, Right.APPROVER)
    if spec.scope == "workspace" and not person.is_admin:
        raise Forbidden("Only an administrator can grant for a whole workspace, since that covers other teams.")
    if spec.scope == "member" and not spec.member:
        raise InvalidArgument("member: name the member that the grant is for.")
    member = find_member(team, spec.member) if spec.scope == "member" and spec.member else None
    workspace = team.workspace if spec.scope == "workspace" else ""
    return _start(person, team, Grant(rules=spec.rules, member=member, workspace=workspace), spec.minutes)


def go_away(person: Person, team: Team, spec: AwaySpec) -> Grant:
    require_right(person, team, Right.APPROVER)
    away = Grant(rules=spec.rules or default_away_rules(), away=True, spend_limit=spec.spend_usd)
    return _start(person, team, away, spec.minutes)


def revoke(person: Person, revoked: Grant) -> None:
    """For away mode, this is coming back."""
    if revoked.team is None:
        if not person.is_admin:
            raise Forbidden("Only an administrator can revoke a grant whose team is gone.")
        with writing():
            revoked.change(ended_at=timezone.now())
        return
    with locked(revoked) as revoked:
        assert revoked.team
        require_right(person, revoked.team, Right.APPROVER)
        _end(revoked, person.name)


def end_if_spent(spent: Grant) -> None:
    with locked(spent) as spent:
        if not spent.in_force:
            _end(spent, "")


def _start(person: Person, team: Team, new: Grant, minutes: int | None) -> Grant:
    new.rules = [str(parse_rule(rule)) for rule in new.rules]
    with locked(team.root) as root:
        if new.away and (earlier := away_grant(root)):
            _end(earlier, person.name)
        new.team, new.cost_at_start, new.created_by = root, root.cost_usd, person.user
        new.expires_at = timezone.now() + timedelta(minutes=minutes) if minutes else None
        new.save()
        _log(new, "Away, allowing" if new.away else "Allowed", person.name)
    for covered in covered_teams(root, new.scope):
        with locked(covered) as covered:
            for request, verdict in pending_allowed(covered):
                request.call.change(verdict=verdict)
                let_through(request, person.name, verdict.all_rules)
    return new


def _end(ended: Grant, by: str) -> None:
    if not ended.ended_at:
        ended.change(ended_at=timezone.now())
        _log(ended, "No longer allowed:", by)


def _log(changed: Grant, verb: str, by: str) -> None:
    assert changed.team
    data = {"id": changed.pk, "rules": changed.rules, "scope": changed.scope, "away": changed.away}
    text = f"{verb} {changed}"
    record(changed.team, EventType.GRANT_CHANGED, text, lane="human", by=by, ended=bool(changed.ended_at), **data)
