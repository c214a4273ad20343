"""Applies the server's, the team's, the repository's and people's rules to a member's call."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.db.models import Q

from agents.core.errors import Forbidden
from agents.core.role_limits import Limits
from agents.core.teams import Rules
from agents.models import Grant, Member, PermissionRequest, Team, preferences
from agents.permissions.gate import Fetching, Part, Policy, Reading, Verdict, decide
from agents.permissions.limited_roles import decide_within
from agents.queries.attempts import Attempt
from agents.queries.folders import sandboxed
from agents.queries.members import limits_of
from agents.workspace.folder import Folder

_NO_RULES = Rules()


def policy_of(team: Team, granted: Sequence[str] = ()) -> Policy:
    server, own, settings = preferences().permissions, team.root.permissions, team.root.settings
    repository = team.root.repository_rules or _NO_RULES
    return Policy(
        allow=(*server.allow, *own.allow, *granted),
        ask=(*server.ask, *own.ask, *repository.ask),
        deny=(*server.deny, *own.deny, *repository.deny),
        mode=settings.mode,
        sandboxed=sandboxed(),
        allow_network=settings.allow_network,
    )


def earlier_refusal(team: Team, attempt: Attempt) -> PermissionRequest | None:
    refusals = PermissionRequest.objects.filter(blocks_repeats=True, fingerprint=attempt.fingerprint)
    return refusals.filter(Q(team=team.root_team_id) | Q(team__ancestor=team.root_team_id)).last()


def grants_in(team: Team) -> list[Grant]:
    """Those that have not been revoked or ended, whichever member they cover."""
    covering = Q(team=team.root_team_id, workspace="")
    if team.workspace:
        covering |= Q(workspace=team.workspace)
    return [grant for grant in Grant.objects.filter(covering, ended_at=None) if grant.in_force]


def judge(member: Member, attempt: Attempt, *, proposed: Sequence[str] = (), by_role: bool = True) -> Verdict:
    """`proposed` rules are tried as if they had been granted. The team's check is not judged `by_role`."""
    limits = limits_of(member) if by_role else None
    verdict = judge_by_rules(member.team, attempt, limits=limits)
    lacks_a_rule = isinstance(attempt.operation, Fetching) and not verdict.rule  # A grant can name a private address.
    if not (verdict.outcome == "ask" or lacks_a_rule) or earlier_refusal(member.team, attempt):
        return verdict
    granted = [*_granted(member), *proposed]
    return judge_by_rules(member.team, attempt, granted, limits) if granted else verdict


def judge_by_rules(team: Team, attempt: Attempt, granted: Sequence[str] = (), limits: Limits | None = None) -> Verdict:
    policy = policy_of(team, granted)
    if not attempt.is_confined:
        policy = replace(policy, sandboxed=False, mode="ask" if policy.mode == "sandboxed" else policy.mode)
    if limits:
        verdict = decide_within(limits, policy, attempt.operation, attempt.resolve)
    else:
        verdict = decide(policy, attempt.operation, attempt.resolve)
    if verdict.outcome == "ask" and isinstance(attempt.operation, Fetching):
        # An ask rule that names a private address lifts its refusal, which only a person's rule may do.
        of_people = replace(policy, ask=(*preferences().permissions.ask, *team.root.permissions.ask))
        if (strict := decide(of_people, attempt.operation, attempt.resolve)).outcome == "deny":
            return strict
    return _for_a_person(verdict, attempt.safeguard) if attempt.safeguard and verdict.outcome != "deny" else verdict


def _for_a_person(verdict: Verdict, safeguard: str) -> Verdict:
    """No rule, grant or mode passes another program's safeguard, so the card offers none."""
    reason = f"{safeguard} Only a person can allow it."
    if verdict.outcome == "ask" and verdict.rule:
        return verdict.model_copy(update={"reason": f"{verdict.reason} {reason}", "needs": []})
    parts = [Part(text=part.text, outcome="ask") if part.rule else part for part in verdict.parts]
    return Verdict(outcome="ask", reason=reason, parts=parts)


def require_tool(member: Member, name: str) -> None:
    if (limits := limits_of(member)) and not limits.may_use(name):
        raise Forbidden(f"As {member.role} you cannot use {name}. {limits.in_words()} Ask a teammate whose role can.")


def require_editor(member: Member) -> None:
    if not member.definition.edits:
        raise Forbidden(f"As {member.role} you cannot edit files or run commands. Ask a teammate whose role can.")
    if member.plan_required:
        raise Forbidden(
            "You cannot edit or run commands until your plan is approved. "
            "Send it with send_message, type plan_approval_request, and end your turn."
        )


def denial(verdict: Verdict) -> Forbidden:
    return Forbidden(f"{verdict.reason} Do not try to reach the same effect in another way.")


def policy_for(member: Member) -> Policy:
    """The team's rules, with those that people have granted to the member, and those of its role."""
    policy, limits = policy_of(member.team, _granted(member)), limits_of(member)
    return replace(policy, deny=(*policy.deny, *limits.denied)) if limits else policy


def readable_by(member: Member, folder: Folder) -> Callable[[str], bool]:
    """Which of the files that a wide search meets it may show without asking."""
    policy = policy_for(member)
    return lambda path: decide(policy, Reading(path), folder.resolve).outcome == "allow"


def rules_reaching(member: Member, rules: Sequence[str], *, away: bool) -> list[str]:
    """Leaves out away mode's rule for every command if the member is not confined: only the sandbox makes it safe."""
    return [rule for rule in rules if member.capabilities.is_confined or not (away and rule == "Bash")]


def _granted(member: Member) -> list[str]:
    grants = (grant for grant in grants_in(member.team) if grant.member_id in (None, member.pk))
    return [rule for grant in grants for rule in rules_reaching(member, grant.rules, away=grant.away)]
