from django.http import HttpRequest, HttpResponse

from agents.demo.start import start_demo
from dashboard.access import person_of
from dashboard.panels.home import obstacles, team_list
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.views.responses import action, done, live_page


@live_page
def teams_page(page: Page) -> Layout:
    return Layout("home/page.html", [obstacles, team_list])


@action
def try_demo(request: HttpRequest) -> HttpResponse:
    return done(request, go=f"/teams/{start_demo(person_of(request)).name}")
