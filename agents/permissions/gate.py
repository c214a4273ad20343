"""The one gate for every tool call. Deny beats ask, and ask beats allow."""

from dataclasses import dataclass

from agents.permissions.commands import CommandJudge, Resolve
from agents.permissions.files import judge_file
from agents.permissions.hosts import Site
from agents.permissions.policy import Mode, Policy
from agents.permissions.rules import McpRule
from agents.permissions.verdicts import Finding, Need, Part, Ruling, Verdict, by_rule, conclude, quoted
from agents.permissions.web import judge_site

__all__ = [
    "Command",
    "Editing",
    "Fetching",
    "McpCall",
    "Mode",
    "Operation",
    "OtherTool",
    "Part",
    "Policy",
    "Reading",
    "Resolve",
    "Ruling",
    "Verdict",
    "decide",
]


@dataclass(frozen=True)
class Reading:
    """`path` is resolved and relative to the working folder, which is "." itself.

    Only a reported call can name a path outside it, which is then absolute. Deny and ask rules are also
    tried on the `aliases`.
    """

    path: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Editing:
    """Its fields are those of `Reading`."""

    path: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Command:
    """Text for bash, which starts in the working folder."""

    text: str
    network: bool = False


@dataclass(frozen=True)
class McpCall:
    """`name` is `mcp__SERVER__TOOL`."""

    name: str


@dataclass(frozen=True)
class Fetching:
    """`from_here` is false if another program makes the request, on a machine of its own."""

    site: Site
    from_here: bool = True


@dataclass(frozen=True)
class OtherTool:
    """A tool of another program, for which no rule can be written."""

    name: str


Operation = Reading | Editing | Command | McpCall | Fetching | OtherTool


def decide(policy: Policy, operation: Operation, resolve: Resolve) -> Verdict:
    """`resolve` makes a path from a command relative to the working folder, or raises Forbidden if it is outside."""
    match operation:
        case Reading(path, aliases):
            return conclude([judge_file(policy, "Read", path, aliases)])
        case Editing(path, aliases):
            return conclude([judge_file(policy, "Edit", path, aliases)])
        case Command(text, network):
            return conclude(list(CommandJudge(policy, resolve).findings(text, network)), text)
        case McpCall(name):
            return conclude([_judge_mcp_call(policy, name)])
        case Fetching(site, from_here):
            return conclude([judge_site(policy, site, from_here=from_here)])
        case OtherTool(name):
            return conclude([Finding("ask", f"No rule covers {quoted(name)}.")])


def _judge_mcp_call(policy: Policy, name: str) -> Finding:
    action = f"calling {quoted(name)}"
    for outcome, rule in policy.restrictions(McpRule):
        if rule.matches(name):
            return by_rule(outcome, rule, action)
    for rule in policy.allowances(McpRule):
        if rule.matches(name):
            return by_rule("allow", rule, action)
    return Finding("ask", f"No rule allows {action}.", need=Need(tool="mcp", subject=[name]))
