"""The top of the team page: what the team is for, how it stands, and the controls for all of it."""

from agents.core.events import EventType
from agents.core.phases import PHASES, next_phase
from agents.core.roles import DEFAULT_ROLE
from agents.core.states import MemberStatus, TeamStatus, Topology
from agents.models import Backend, Team, preferences
from agents.queries.members import all_roles
from agents.queries.services import outages
from agents.queries.sessions import has_ended
from agents.reports.history import outcome_at
from agents.repository.changes import imported_branch
from dashboard.panels.cards import needs_you
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.team.side import SIDES, opened, side_panel

NEARLY_SPENT = 80
CAUSES = 10

_TOPOLOGIES = {
    Topology.PARENT_CHILD: "Members talk only to their parents and children.",
    Topology.PEER: "Members talk to one another, and a relayed message keeps its sender.",
    Topology.MIXED: "Members talk to one another, and the lead chooses how to sign what it relays.",
}


@panel("team-head", "team/header.html")
def header(page: Page) -> Context:
    team, root = page.team, page.team.root
    percent = min(100, round(100 * root.cost_usd / root.budget_usd)) if root.budget_usd else 100
    is_alive = team.status != TeamStatus.TERMINATED
    return {
        "team": team,
        "root": root,
        "is_alive": is_alive,
        "has_ended": has_ended(team),
        "may_reshape": page.is_owner and is_alive and team.kind.runs_here,
        "phases": PHASES,
        "next_phase": next_phase(team.phase),
        "percent": percent,
        "is_nearly_spent": percent >= NEARLY_SPENT,
        "sub_teams": [(one, page.sentences[one.pk]) for one in page.nearby if one.parent_id == team.pk],
    }


@panel("team-dialogs", "team/dialogs.html")
def dialogs(page: Page) -> Context:
    team = page.team
    context = {"team": team, "next_phase": next_phase(team.phase)}
    if not page.is_owner or not team.kind.runs_here:
        return context
    return context | {
        "roles": all_roles(page.team).values(),
        "default_role": DEFAULT_ROLE,
        "models": sorted({*preferences().tier_models.values(), *team.root.settings.models.values()}),
        "priced_models": sorted(preferences().price_table),
        "backends": Backend.objects.values("name", "purpose"),
        "topologies": _TOPOLOGIES.items(),
        "earlier_workspace": _earlier_workspace(team.root) if team.kind.awaits_folder else "",
        "earlier_branch": imported_branch(team),
    }


def _earlier_workspace(root: Team) -> str:
    imported = root.events.filter(subject="team", type=EventType.IMPORTED).last()
    return str(imported.data.get("workspace", "")) if imported else ""


@panel("sentence", "team/sentence.html")
def sentence(page: Page) -> Context:
    return {
        "sentence": page.sentence,
        "outages": outages() if page.team.kind.runs_here else [],
        "trouble": page.sentence.trouble,
        "may_retry": _may_retry(page),
        "failed": next((member for member in page.roster if member["status"] == MemberStatus.ERROR), None),
        "then": outcome_at(page.team, page.at) if page.at else None,
        "is_covered": side_panel(page) is not needs_you,
        "review_link": page.link(**dict.fromkeys(SIDES)),
    }


def _may_retry(page: Page) -> bool:
    team = page.team
    is_ours = team.kind.runs_here and not team.kind.awaits_folder and team.status != TeamStatus.TERMINATED
    return page.may_approve and is_ours and page.sentence.retryable > 0


@panel("team-summary", "team/summary.html")
def summary(page: Page) -> Context | None:
    """It takes the room that "Needs you" has no use for."""
    team, outcome = page.team, page.sentence.outcome
    causes = outcome.causes if outcome else ()
    is_over = outcome is not None or team.status == TeamStatus.TERMINATED
    if not (is_over and (team.summary or causes)) or opened(page) or page.at:
        return None
    return {"team": team, "causes": causes[:CAUSES], "more_causes": len(causes[CAUSES:])}
