"""Away mode, and the briefing on return."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from agents.actions import grants
from agents.actions.authority import require_right
from agents.core.errors import InvalidArgument
from agents.core.grants import AwaySpec, GrantSpec
from agents.core.outcomes import OutcomeName
from agents.core.states import Right
from agents.models import Grant, Team
from agents.queries.away import Absence, absences_of
from agents.queries.grants import away_grant, reach_of
from agents.queries.people import Person
from agents.reports.briefing import Briefing, briefing_for
from dashboard.access import get_grant, get_team, person_of, visible_grants
from dashboard.panels.cards.views import CardView, view_of_card
from dashboard.panels.inbox import teams_to_leave
from dashboard.panels.page import Page
from dashboard.panels.rows import subject_of
from dashboard.views.inbox.reach import ids_in, preview_of, rules_in
from dashboard.views.responses import action, done, refusable

ON_A_PAGE = 25


@dataclass(frozen=True)
class _Part:
    """One team's part of a briefing."""

    team: Team
    title: str
    briefing: Briefing
    views: list[CardView]

    @classmethod
    def of(cls, away: Grant, briefing: Briefing) -> "_Part":
        assert away.team
        return cls(away.team, subject_of(away.team), briefing, [*map(view_of_card, briefing.waiting)])

    @property
    def rank(self) -> tuple[bool, int]:
        """What waits comes first, then what went wrong, what went well, and what was still at work."""
        outcome = self.briefing.outcome
        return not self.views, list(OutcomeName).index(outcome.name) if outcome else len(OutcomeName)


@action
def go_away(request: HttpRequest) -> HttpResponse:
    person = person_of(request)
    teams, spec = _teams(person, request.POST), _spec(request.POST)
    away = grants.go_away(person, teams[0], spec, replacing=ids_in(request.POST, "replaces") or [], also=teams[1:])
    return done(request, f"Away mode is on for {Absence(away.together()).teams}.")


@require_safe
@refusable
def away_reach(request: HttpRequest) -> HttpResponse:
    teams = _teams(person_of(request), request.GET)
    try:
        spec = GrantSpec(rules=_spec(request.GET).rules)
        context = preview_of(*(reach_of(team, spec, away=True) for team in teams))
    except InvalidArgument as fault:
        context = {"fault": fault.in_words}
    replaced = [away for team in teams if (away := away_grant(team)) and away.in_force]
    return render(request, "inbox/away_preview.html", context | {"replaced": replaced})


@action
def come_back(request: HttpRequest, grant_id: int) -> HttpResponse:
    person = person_of(request)
    grants.come_back(person, get_grant(person, grant_id))
    return done(request, go=reverse("away-briefing", args=[grant_id]))


@require_safe
@refusable
def briefing(request: HttpRequest, grant_id: int) -> HttpResponse:
    person = person_of(request)
    named = get_grant(person, grant_id)
    together = visible_grants(person).filter(pk__in=[one.pk for one in named.together()]).select_related("team")
    reports = {away: briefing_for(away) for away in together}
    context = {
        "absence": (absence := Absence(list(reports))),
        "away": absence.first,
        "parts": sorted((_Part.of(away, report) for away, report in reports.items()), key=lambda part: part.rank),
        "since": min(report.since for report in reports.values()),
        "until": max(report.until for report in reports.values()),
        "cost_usd": sum(report.cost_usd for report in reports.values()),
        "files": sum(len(report.files) for report in reports.values()),
        "allowed": sum(len(allowance.calls) for report in reports.values() for allowance in report.allowed),
        "waiting": sum(len(report.waiting) for report in reports.values()),
    }
    return render(request, "inbox/briefing.html", context)


@require_safe
@refusable
def briefings(request: HttpRequest) -> HttpResponse:
    """Lists the absences from the person's teams, the latest first."""
    page = Page.of(request)
    times = Grant.objects.filter(away=True, team__in=page.person.teams())
    earlier = times.filter(absence=OuterRef("absence"), pk__lt=OuterRef("pk"))
    paged = Paginator(times.exclude(Exists(earlier)).reverse(), ON_A_PAGE).get_page(page.number("page"))
    shown = Q(pk__in=[one.pk for one in paged]) | Q(absence__in=[one.absence for one in paged if one.absence])
    absences = absences_of(times.filter(shown).select_related("team", "created_by"))
    return render(request, "inbox/briefings.html", {"absences": absences[::-1], "paged": paged})


def _teams(person: Person, form: QueryDict) -> list[Team]:
    """The one that is named, or else all that the person could leave."""
    if name := form.get("team"):
        team = get_team(person, name)
        require_right(person, team, Right.APPROVER)
        return [team]
    if teams := teams_to_leave(person):
        return teams
    raise InvalidArgument("No team in which you can approve is at work.")


def _spec(form: QueryDict) -> AwaySpec:
    if not (rules := [*form.getlist("allow"), *rules_in(form.get("rules", ""))]):
        raise InvalidArgument("Choose something to allow, or write a rule.")
    spend = form.get("spend_usd", "").strip().removeprefix("$") or None
    fields: dict[str, object] = {"rules": rules, "minutes": form.get("minutes", ""), "spend_usd": spend}
    fields["pause_at_limit"] = bool(spend) and "pause_at_limit" in form
    return AwaySpec.parse(fields | {"requests": ids_in(form, "listed")})
