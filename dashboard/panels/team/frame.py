"""Which panels the team page shows at an address."""

from agents.core.errors import NotFound
from agents.core.text import headline
from dashboard.panels.cards import needs_you
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, Panel, panel
from dashboard.panels.tab import Tab
from dashboard.panels.tabs import SIDE_PANELS, TABS
from dashboard.panels.transcript import transcript

_TABS = {tab.slug: tab for tab in (Tab("", "Flow", Panel("flow", lambda page: "")), *TABS)}
_SIDE_PANELS = {"member": transcript, **SIDE_PANELS}


def team_panels(page: Page) -> list[Panel]:
    return [tab_bar, _open_tab(page).panel.inside("tab"), _side_panel(page).inside("side")]


@panel("tab-bar", "team/tab_bar.html")
def tab_bar(page: Page) -> Context:
    """Only the replay position and the open transcript carry over to another tab."""
    kept = Page(page.person, page.path, {name: page.query.get(name, "") for name in ("at", "member")})
    links = [
        (tab, kept.link(f"/teams/{page.team.name}/{tab.slug}".rstrip("/")), tab.count and tab.count(page))
        for tab in _TABS.values()
    ]
    return {"links": links, "open": _open_tab(page)}


def _open_tab(page: Page) -> Tab:
    slug = page.route.get("tab", "")
    if slug not in _TABS:
        raise NotFound(f"A team has no tab named {headline(slug)!r}.")
    return _TABS[slug]


def _side_panel(page: Page) -> Panel:
    """The one that was opened last. Closing it shows the one before."""
    return next((_SIDE_PANELS[name] for name in reversed(page.query) if name in _SIDE_PANELS), needs_you)
