from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.panels.team.frame import team_panels
from dashboard.views.responses import live_page


@live_page
def team_page(page: Page) -> Layout:
    return Layout("team/page.html", team_panels(page), {"team": page.team})
