from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.views.responses import live_page


@live_page
def teams_page(page: Page) -> Layout:
    return Layout("home/page.html", [])
