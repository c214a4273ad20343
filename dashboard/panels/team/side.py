"""Which panel the address opens at the side."""

from dashboard.panels.cards import needs_you
from dashboard.panels.page import Page
from dashboard.panels.panel import Panel
from dashboard.panels.tabs import SIDE_PANELS
from dashboard.panels.transcript import transcript

# By query parameter. The inspector opens under "Needs you", and so never hides a request.
SIDES: dict[str, Panel] = {
    "request": needs_you,
    "question": needs_you,
    "event": needs_you,
    "member": transcript,
    **SIDE_PANELS,
}


def opened(page: Page) -> str | None:
    """The parameter that was set last. Closing its panel shows the one before."""
    return next((name for name in reversed(page.query) if name in SIDES), None)


def side_panel(page: Page) -> Panel:
    return SIDES.get(opened(page) or "", needs_you)
