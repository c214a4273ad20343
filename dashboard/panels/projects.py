"""The list of projects, and a project's teams."""

from agents.queries.projects import projects_of
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("projects", "projects/list.html")
def project_list(page: Page) -> Context:
    return {"projects": projects_of(page.person)}


@panel("project-teams", "projects/teams.html")
def project_teams(page: Page) -> Context:
    return {"teams": page.person.teams().filter(project=page.route["project_id"])}
