from dashboard.access import visible_tokens
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("tokens", "settings/token_list.html")
def tokens(page: Page) -> Context:
    return {"tokens": visible_tokens(page.person).select_related("user", "team").order_by("-pk")}
