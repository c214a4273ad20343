"""What the server has spent, as a page and as a file."""

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from agents.core.errors import InvalidArgument
from agents.reports.spend import as_csv, bill_of
from dashboard.api.downloads import CSV, download
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.panels.spend import spend
from dashboard.panels.spend_period import choice_in
from dashboard.views.responses import live_page, refusable


@live_page
def spend_page(page: Page) -> Layout:
    return Layout("spend/page.html", [spend])


@require_safe
@refusable
def export(request: HttpRequest) -> HttpResponseBase:
    """A file cannot show a notice, so an address with a fault is refused."""
    page = Page.of(request)
    choice = choice_in(page)
    if choice.faults:
        raise InvalidArgument(choice.faults[0])
    lines = as_csv(bill_of(page.person, choice.wanted), choice.wanted.tz)
    return download(f"swarmweb-spend-{choice.first}-to-{choice.last}.csv", CSV, lines)
