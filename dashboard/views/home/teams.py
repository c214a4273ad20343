from functools import wraps

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from agents.actions import restoring
from agents.actions.visits import note_visit
from agents.demo.start import start_demo
from dashboard.access import person_of
from dashboard.panels.home import obstacles, overview_head, restored_notice, team_list
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.views.responses import action, done, live_page


@live_page
def _overview(page: Page) -> Layout:
    return Layout("home/page.html", [overview_head, restored_notice, obstacles, team_list])


@wraps(_overview)
def teams_page(request: HttpRequest) -> HttpResponseBase:
    """Only loading the page counts as a look. A socket that renders it again may serve a tab that nobody reads."""
    if request.method == "GET":
        note_visit(person_of(request))
    return _overview(request)


@action
def try_demo(request: HttpRequest) -> HttpResponse:
    return done(request, go=reverse("team", args=[start_demo(person_of(request)).name]))


@action
def dismiss_restored(request: HttpRequest) -> HttpResponse:
    restoring.dismiss_notice(person_of(request))
    return done(request)
