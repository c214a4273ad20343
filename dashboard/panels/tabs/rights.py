"""When a tab offers its controls."""

from agents.core.states import TeamStatus
from dashboard.panels.page import Page


def may_write(page: Page) -> bool:
    """A replay and a terminated team are read-only."""
    return page.may_approve and page.at is None and page.team.status != TeamStatus.TERMINATED
