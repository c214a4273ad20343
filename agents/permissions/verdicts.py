"""What the gate answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from agents.core.schema import Schema
from agents.core.text import headline, storable
from agents.permissions.rules import Rule

Ruling = Literal["allow", "ask", "deny"]

MAX_REASONS = 3

_SEVERITY = {"allow": 0, "ask": 1, "deny": 2}
_RULE_VERBS = {"allow": "allows", "ask": "asks before", "deny": "denies"}


class Part(Schema):
    """A slice of a command. What stands between its programs, such as `&&`, is an allowed part with no rule."""

    text: str
    outcome: Ruling
    rule: str = ""


class Need(Schema):
    """What an allow rule would have to cover: a command's words, one path, one site, or one MCP tool's name."""

    tool: Literal["Bash", "Read", "Edit", "WebFetch", "mcp"]
    subject: list[str]


class Verdict(Schema):
    """`rule` is empty if a default or the mode decided. `parts` add up to the whole text of a command.

    `needs` is empty unless the outcome is "ask" and more allow rules would change that.
    """

    outcome: Ruling
    rule: str = ""
    reason: str
    parts: list[Part] = []
    needs: list[Need] = []

    @property
    def all_rules(self) -> str:
        """Each part of a command can be decided by a rule of its own, and `rule` is only the first."""
        rules = [self.rule, *(part.rule for part in self.parts if part.outcome == self.outcome)]
        return ", ".join(dict.fromkeys(filter(None, rules)))


@dataclass(frozen=True)
class Finding:
    """The answer for one thing that an operation does. `span` is its place in a command."""

    outcome: Ruling
    reason: str
    rule: str = ""
    need: Need | None = None
    span: tuple[int, int] = (0, 0)


def by_rule(outcome: Ruling, rule: Rule, action: str) -> Finding:
    return Finding(outcome, f"The rule {rule} {_RULE_VERBS[outcome]} {action}.", str(rule))


def quoted(text: str) -> str:
    return f"`{headline(text)}`"


def conclude(findings: Sequence[Finding], command: str = "") -> Verdict:
    """The strictest of the findings decides."""
    outcome = max((finding.outcome for finding in findings), key=_SEVERITY.__getitem__)
    deciding = sorted((found for found in findings if found.outcome == outcome), key=lambda found: not found.rule)
    reasons = list(dict.fromkeys(finding.reason for finding in deciding))
    needs = [finding.need for finding in deciding if finding.need]
    return Verdict(
        outcome=outcome,
        rule=deciding[0].rule,
        reason=" ".join(reasons[:MAX_REASONS]),
        parts=_parts(findings, command),
        needs=needs if len(needs) == len(deciding) else [],
    )


def _parts(findings: Sequence[Finding], command: str) -> list[Part]:
    """Give each character the strictest finding that covers it."""
    marks: list[tuple[Ruling, str]] = [("allow", "")] * len(command)
    for finding in sorted(findings, key=lambda finding: (_SEVERITY[finding.outcome], bool(finding.rule))):
        start, end = finding.span
        marks[start:end] = [(finding.outcome, finding.rule)] * (end - start)
    return [
        Part(text="".join(character for character, _ in run), outcome=outcome, rule=rule)
        for (outcome, rule), run in groupby(zip(storable(command), marks, strict=True), key=lambda marked: marked[1])
    ]
