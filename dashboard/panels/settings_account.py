from agents.models import ApiToken
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("tokens", "settings/token_list.html")
def tokens(page: Page) -> Context:
    """An administrator can revoke anyone's."""
    in_use = ApiToken.objects.filter(revoked_at=None).select_related("user", "team").order_by("-pk")
    return {"tokens": in_use if page.person.is_admin else in_use.filter(user=page.person.user)}
