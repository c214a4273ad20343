"""The list of projects, and each project's pages."""

from agents.queries.projects import find_project
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.panels.projects import project_list, project_teams
from dashboard.views.responses import live_page


@live_page
def projects_page(page: Page) -> Layout:
    return Layout("projects/list_page.html", [project_list])


@live_page
def project_page(page: Page) -> Layout:
    return Layout(
        "projects/page.html", [project_teams], {"project": find_project(page.person, page.route["project_id"])}
    )
