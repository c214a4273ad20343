"""The inbox: every team's cards in one ranked list, their failures, and which teams are in away mode."""

from datetime import timedelta

from django.db.models import Max, Q
from django.utils import timezone

from agents.core.model_faults import MODEL_WAITS
from agents.core.overview import Group
from agents.core.states import MemberStatus, TeamStatus
from agents.models import Grant, Member, Team
from agents.queries.away import absences_of
from agents.queries.folders import sandboxed
from agents.queries.inbox import Needs, needs_in
from agents.queries.people import Person
from dashboard import access
from dashboard.access import decidable
from dashboard.panels.cards.deck import deck
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.rows import rows_of

FAILURES = 6
TEAMS_IN_MENU = 20


@panel("inbox-head", "inbox/head.html")
def inbox_head(page: Page) -> Context:
    chosen = chosen_team(page)
    leavable = [team for team in teams_to_leave(page.person) if not chosen or team.pk == chosen.root_team_id]
    any_run_here = any(team.kind.runs_here for team in leavable)
    needs = _needs_in_view(page)
    waiting = (
        page.person.teams().filter(pk__in=sorted(page.needs.teams)[-TEAMS_IN_MENU:]).only("name", "title", "parent")
    )
    teams = {team.pk: team for team in (*waiting, *page.nearby) if not team.parent_id}
    return {
        "chosen": chosen,
        "waiting": needs.cards.total(),
        "failed": len(needs.failures),
        "teams": [(teams[pk], page.needs.count_in(pk)) for pk in sorted(teams, reverse=True)],
        "leavable": leavable,
        "any_run_here": any_run_here,
        "sandboxed": any_run_here and sandboxed(),
    }


@panel("inbox-cards", "cards/deck.html")
def inbox_cards(page: Page) -> Context:
    chosen = chosen_team(page)
    teams = chosen.with_sub_teams() if chosen else page.person.teams()
    return deck(page, teams) | {"has_failures": bool(_needs_in_view(page).failures)}


@panel("inbox-failures", "inbox/failures.html")
def inbox_failures(page: Page) -> Context | None:
    """The latest first. They follow the cards, which hold agents up and must not move."""
    failures = _needs_in_view(page).failures
    if not failures:
        return None
    latest = sorted(failures, key=lambda team_id: failures[team_id], reverse=True)[:FAILURES]
    rows = rows_of(page, dict.fromkeys(latest, Group.NEEDS_YOU), with_cards=False)
    ours = [row.team for row in rows if row.team.kind.runs_here and not row.team.is_stopped]
    stuck = Member.objects.filter(Q(status=MemberStatus.ERROR) | Q(waiting_for__in=MODEL_WAITS), team__in=ours)
    return {
        "rows": rows,
        "count": len(failures),
        "latest": failures[latest[0]],
        "may_dismiss": any(row.may_approve for row in rows),
        "retryable": set(stuck.values_list("team", flat=True)),
    }


def _needs_in_view(page: Page) -> Needs:
    return needs_in(access.teams_under(page.person, page.query["team"])) if "team" in page.query else page.needs


# For this long a briefing is offered in the whole inbox. After that, only in its team's.
FRESH = timedelta(hours=12)


@panel("away", "inbox/away.html")
def away_notices(page: Page) -> Context:
    """Pairs each absence with a grant of it that this person may end, if there is one."""
    chosen = chosen_team(page)
    times = Grant.objects.filter(away=True, team__in=[chosen.root] if chosen else page.person.teams())
    latest = Grant.objects.filter(pk__in=times.order_by().values("team").annotate(last=Max("pk")).values("last"))
    if not chosen:
        latest = latest.filter(Q(returned_at=None) | Q(returned_at__gt=timezone.now() - FRESH))
    whole = Grant.objects.filter(
        Q(pk__in=latest) | Q(absence__in=latest.values("absence")), team__in=page.person.teams()
    )
    roots = decidable(page.person)
    return {
        "absences": [
            (absence, next((away for away in absence.grants if away.team_id in roots and not away.returned_at), None))
            for absence in absences_of(whole.select_related("team"))
        ]
    }


def teams_to_leave(person: Person) -> list[Team]:
    teams = Team.objects.filter(pk__in=decidable(person), done=False, archived_at=None).exclude(
        status=TeamStatus.TERMINATED
    )
    return [team for team in teams if not team.is_only_observed]


def chosen_team(page: Page) -> Team | None:
    return access.get_team(page.person, page.query["team"]) if "team" in page.query else None
