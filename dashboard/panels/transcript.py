"""One member's conversation, opened by `?member=NAME`."""

from agents.queries.members import find_member
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("transcript", "transcript/panel.html")
def transcript(page: Page) -> Context:
    return {"member": find_member(page.team, page.query["member"])}
