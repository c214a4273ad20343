"""Decides when `swarmweb run` ends, and gives the team's outcome the name that the command has for it."""

from dataclasses import dataclass
from typing import Literal

from agents.core.outcomes import Cause, CauseKind, Outcome, OutcomeName
from agents.core.states import STOP_SPENDING, QuestionKind, TeamStatus
from agents.models import Question, Team
from agents.queries.standing import team_standing


@dataclass(frozen=True)
class Ending:
    result: Literal["done", "failed", "check_failed", "over_budget", "timed_out", "interrupted"]
    reason: str = ""
    causes: tuple[Cause, ...] = ()


def ending_of(team: Team, *, attended: bool) -> Ending | None:
    """Gives None while the run goes on. A person who attends can top up the budget, and take the lead up again."""
    standing = team_standing(team)
    if _was_refused_more_budget(team) if attended else standing.needs_budget:
        return Ending("over_budget", f"The next step could pass the budget of ${team.budget_usd:.2f}.")
    if standing.trouble and standing.trouble.needs_a_person and not attended:
        return Ending("over_budget" if standing.trouble.is_cap else "failed", standing.trouble.words)
    outcome = standing.outcome
    if not outcome or (attended and _lead_is_held_back(team, outcome)):
        return None
    if outcome.is_success:
        return Ending("done")
    if outcome.name == OutcomeName.CHECK_FAILED:
        return Ending("check_failed", outcome.reason(), outcome.causes)
    needs_person = not attended and any(cause.kind == CauseKind.GATE_REJECTED for cause in outcome.causes)
    advice = " A gate needs a person's approval, and so needs --wait." if needs_person else ""
    return Ending("failed", f"{outcome}{advice}", outcome.causes)


def _lead_is_held_back(team: Team, outcome: Outcome) -> bool:
    """Whoever interrupts a lead usually has something to tell it next."""
    cut_short = {cause.member for cause in outcome.causes if cause.kind == CauseKind.MEMBER_CUT_SHORT}
    return team.status != TeamStatus.TERMINATED and team.lead.name in cut_short


def _was_refused_more_budget(team: Team) -> bool:
    top_ups = Question.objects.filter(team__in=team.family(), kind=QuestionKind.TOP_UP)
    return team.status == TeamStatus.PAUSED and top_ups.values_list("answer", flat=True).last() == STOP_SPENDING
