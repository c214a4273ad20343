"""The team page's tabs after the flow, and what they open at the side."""

from dashboard.panels.panel import Panel
from dashboard.panels.tab import Tab

TABS: list[Tab] = []

# By the query parameter that opens each.
SIDE_PANELS: dict[str, Panel] = {}
