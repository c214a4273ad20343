"""The grants in force, each with a button that revokes it."""

from dashboard import access
from dashboard.panels.cards.rights import decidable
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("grants", "inbox/grants.html")
def grant_list(page: Page) -> Context:
    """It uses only the shell's styles, so any page can place it."""
    grants = access.visible_grants(page.person).filter(ended_at=None).select_related("team", "member", "created_by")
    roots = decidable(page.person)
    return {
        "grants": [
            (grant, page.person.is_admin or grant.team_id in roots)
            for grant in grants.reverse()
            if grant.in_force and (grant.team or grant.workspace)
        ]
    }
