from django.db.models import Q
from django.http import HttpRequest, JsonResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.core.text import headline
from agents.models.base import timestamp
from agents.queries.inbox import Card, cards_for, needs_in
from dashboard.access import decidable, person_of
from dashboard.panels.home import restored_notice
from dashboard.panels.inbox import away_notices, inbox_cards, inbox_failures, inbox_head
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.render.text import spelled_out
from dashboard.views.responses import live_page


@live_page
def inbox(page: Page) -> Layout:
    return Layout("inbox/page.html", [inbox_head, restored_notice, away_notices, inbox_cards, inbox_failures])


@never_cache
@require_safe
def waiting(request: HttpRequest) -> JsonResponse:
    """What the browser's notifications are made of: the cards and the failures that this person can deal with."""
    person = person_of(request)
    roots = decidable(person)
    teams = person.teams().filter(Q(pk__in=roots) | Q(ancestor__in=roots))
    failures = needs_in(teams).failures
    failed = [
        {"link": f"{reverse('inbox')}?team={name}#{timestamp(failures[pk])}", "text": f"{name}: something has failed"}
        for pk, name in teams.filter(pk__in=failures).values_list("pk", "name")
    ]
    return JsonResponse({"cards": [*map(_in_brief, cards_for(teams)), *failed]})


def _in_brief(card: Card) -> dict[str, str]:
    first = card.first
    what = headline(card.question.text, 120) if card.question else str(first)
    return {
        "link": f"{reverse('inbox')}?{'question' if card.question else 'request'}={first.pk}",
        "text": spelled_out(f"{first.member.name}@{first.team.name}: {what}"),
    }
