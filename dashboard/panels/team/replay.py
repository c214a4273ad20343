"""The scrubber that sets `?at=`. The flow has it in its footer, and other tabs get a bar for it."""

from agents.reports.flow import checkpoint_marks, next_in_flow
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


def scrubber(page: Page) -> Context:
    span = max(1, page.team.last_seq - 1)
    return {
        "marks": [(seq, round((seq - 1) / span, 3)) for seq in checkpoint_marks(page.team)],
        "next_position": next_in_flow(page.team, page.at) if page.at else 1,
    }


@panel("replay-bar", "team/replay_bar.html")
def replay_bar(page: Page) -> Context | None:
    tab = page.route.get("tab")
    return scrubber(page) if tab in ("timeline", "tasks") or (tab and page.at) else None
