"""The navigation around every page."""

from django.db.models import Max

from agents.queries.projects import projects_of
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

RAIL_PROJECTS = 6


@panel("rail", "shell/rail.html")
def rail(page: Page) -> Context:
    """Lists the projects that were last worked in, by name, so that a link seldom moves."""
    projects = projects_of(page.person).annotate(latest=Max("teams", default=0)).order_by("-latest", "-pk")
    latest = list(projects.values("pk", "name")[:RAIL_PROJECTS])
    return _places(page) | {"projects": sorted(latest, key=lambda project: project["name"].casefold())}


@panel("bottom-bar", "shell/bottom_bar.html")
def bottom_bar(page: Page) -> Context:
    return _places(page)


def _places(page: Page) -> Context:
    """The newest team comes first. The order does not follow their state, so that a link stays where it is."""
    named = page.route.get("team", "").lower()
    roots = [team for team in reversed(page.nearby) if not team.parent_id]
    return {
        "section": page.path.strip("/").partition("/")[0],
        "teams": [(team, page.sentences[team.pk], page.needs.count_in(team.pk)) for team in roots],
        "current": next((team.root_team_id for team in page.nearby if team.name.lower() == named), None),
    }


SHELL = (rail, bottom_bar)
