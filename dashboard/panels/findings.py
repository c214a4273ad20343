"""Findings as `findings/list.html` shows them, each with the address of its evidence and of its remedy."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from agents.core.findings import Evidence, Finding, RemedyKind
from agents.models import Team
from dashboard.panels.page import Page

# A button's words, its route, and whether that gives a form for the dialog and not a page.
_REMEDIES = {
    RemedyKind.RULE: ("Preview the rule", "remedy-rule", True),
    RemedyKind.SETUP: ("Make it the set-up", "remedy-setup", True),
    RemedyKind.MODEL: ("Change the model", "remedy-model", True),
    RemedyKind.ONE_ENGINEER: ("Run again with one engineer", "team-rerun", False),
    RemedyKind.OTHER_TEAM: ("Open the other team", "team", False),
}


@dataclass(frozen=True)
class ShownFinding:
    finding: Finding
    link: str
    button: str = ""
    address: str = ""
    opens_dialog: bool = False


def shown_findings(page: Page, team: Team, findings: Sequence[Finding]) -> list[ShownFinding]:
    """`team` is the one that they were found for."""
    return [ShownFinding(one, _link(page, team, one.evidence), *_remedy(team, one)) for one in findings]


def _link(page: Page, team: Team, evidence: Evidence) -> str:
    """A step opens beside the timeline, which keeps its zoom if it is the page in view."""
    if evidence.file:
        return f"{reverse('team-tab', args=[team.root.name, 'changes'])}?{urlencode({'file': evidence.file})}"
    name, _, home = evidence.member.partition("@")
    if evidence.event and not home:
        return f"{reverse('team', args=[team.name])}?event={evidence.event}"
    steps = f"{name}:{evidence.step}" if evidence.step else None
    return page.link(reverse("team-tab", args=[team.name, "timeline"]), merge=None, steps=steps, member=evidence.member)


def _remedy(team: Team, finding: Finding) -> tuple[str, str, bool]:
    if not (remedy := finding.remedy):
        return "", "", False
    words, route, opens_dialog = _REMEDIES[remedy.kind]
    if remedy.kind == RemedyKind.OTHER_TEAM:
        return words, reverse(route, args=[remedy.value]), False
    query = {"value": remedy.value} if opens_dialog else {"preset": "one-engineer"}
    return words, f"{reverse(route, args=[team.root.name])}?{urlencode(query)}", opens_dialog
