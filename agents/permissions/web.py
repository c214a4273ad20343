"""Judges a fetch: first by its URL's host, and then by each address to which that resolves."""

from agents.permissions.hosts import Address, Site, is_public
from agents.permissions.policy import Policy
from agents.permissions.rules import WebRule
from agents.permissions.verdicts import Finding, Need, by_rule, quoted


def judge_site(policy: Policy, site: Site, *, from_here: bool) -> Finding:
    """No mode allows a fetch, since a URL can carry data out. `from_here` is false if another program makes it."""
    action, is_private = f"fetching from {quoted(str(site))}", site.is_plainly_private
    restrictions = [(outcome, rule) for outcome, rule in policy.restrictions(WebRule) if rule.covers(site)]
    allowances = [rule for rule in policy.allowances(WebRule) if (rule.names if is_private else rule.covers)(site)]
    if is_private and from_here and not (allowances or any(_decides(*one, site) for one in restrictions)):
        hint = " A server that a member started is reached with curl, in a command." if _is_local(site) else ""
        return Finding("deny", f"{_needs_a_rule(quoted(str(site)), site)}{hint}")
    if restrictions:
        return by_rule(*restrictions[0], action)
    if allowances:
        return by_rule("allow", allowances[0], action)
    return Finding("ask", f"No rule allows {action}.", need=Need(tool="WebFetch", subject=[str(site)]))


def objection_to(policy: Policy, site: Site, address: Address) -> str:
    """Says why a site that has passed the gate may not be reached at this address, or gives "".

    A rule for a name does not stand for the address, since whoever owns the name can point it anywhere.
    """
    resolved = Site(str(address), site.port)
    said = f"{quoted(str(site))} resolves to {address}"
    for outcome, rule in policy.restrictions(WebRule):
        if rule.names(resolved) and resolved != site:
            return f"{said}, which the rule {rule} {'denies' if outcome == 'deny' else 'asks about by that address'}."
    is_as_judged = resolved == site or (site.is_localhost and address.is_loopback)
    if is_as_judged or is_public(address) or any(rule.names(resolved) for rule in policy.allowances(WebRule)):
        return ""
    return _needs_a_rule(f"{said}, which", resolved)


def _decides(outcome: str, rule: WebRule, site: Site) -> bool:
    return outcome == "deny" or rule.names(site)


def _is_local(site: Site) -> bool:
    return site.is_localhost or site.host in ("127.0.0.1", "::1", "0.0.0.0")


def _needs_a_rule(subject: str, site: Site) -> str:
    return f"{subject} is not a public address. Only a rule that names it allows it: WebFetch(domain:{site})."
