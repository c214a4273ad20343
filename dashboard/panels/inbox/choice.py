"""The inbox's filter by team."""

from agents.models import Team
from dashboard import access
from dashboard.panels.page import Page


def chosen_team(page: Page) -> Team | None:
    return access.get_team(page.person, page.query["team"]) if "team" in page.query else None
