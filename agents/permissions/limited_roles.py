"""Judges the call of a member whose role has limits. The answer is never more lenient than the team's policy alone."""

from dataclasses import replace

from agents.core.role_limits import EDITING, Limits
from agents.permissions.gate import Command, Editing, Fetching, Operation, Policy, Resolve, Verdict, decide
from agents.permissions.rules import CommandRule, PathRule, parse_rule
from agents.permissions.verdicts import quoted

_TOOLS: dict[type, tuple[str, ...]] = {Editing: EDITING, Command: ("Bash",), Fetching: ("WebFetch",)}
_COULD_GET_ROUND = (
    "Its role may not touch every file, and a command could, so only a rule for this exact command passes."
)


def decide_within(limits: Limits, policy: Policy, operation: Operation, resolve: Resolve) -> Verdict:
    if breach := _breach(limits, operation, resolve):
        return Verdict(outcome="deny", reason=f"{breach} Ask a teammate whose role can.")
    policy = replace(policy, deny=(*policy.deny, *limits.denied))
    if not (isinstance(operation, Command) and limits.guards_files):
        return decide(policy, operation, resolve)
    verdict = decide(replace(policy, mode="ask", allow=list(filter(_stays_within, policy.allow))), operation, resolve)
    if verdict.outcome != "ask":
        return verdict
    return verdict.model_copy(update={"reason": f"{verdict.reason} {_COULD_GET_ROUND}", "needs": []})


def _stays_within(text: str) -> bool:
    """A person who allowed `sed *` or edits did not choose which files, but one who spelled out a command did."""
    rule = parse_rule(text)
    return rule.is_exact if isinstance(rule, CommandRule) else isinstance(rule, PathRule) and rule.tool == "Read"


def _breach(limits: Limits, operation: Operation, resolve: Resolve) -> str:
    """Says how the operation leaves the role's files, or the rules that confine its tool."""
    if isinstance(operation, Editing) and limits.files and not limits.matches_files(operation.path):
        return f"This role edits only paths that match {quoted(limits.files)}, so not {quoted(operation.path)}."
    rules = limits.rules_for(*_TOOLS.get(type(operation), ()))
    if rules and decide(Policy(allow=rules), operation, resolve).outcome != "allow":
        return f"This role is limited to {', '.join(rules)}."
    return ""
