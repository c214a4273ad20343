"""The three kinds of view, and how each answers a refusal."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from agents.core.errors import Refusal
from dashboard.context import Shell
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout, render_all
from dashboard.panels.shell import SHELL

View = Callable[..., HttpResponseBase]

_HEADINGS = {403: "You may not do that", 404: "Not found"}


def refusable(view: View) -> View:
    """A refusal keeps its status. It becomes a message on the page for htmx, and an error page otherwise."""

    @wraps(view)
    def answer(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            return view(request, **route)
        except Refusal as refusal:
            status = refusal.http_status
            if _from_htmx(request):
                return HttpResponse(refusal.message, "text/plain; charset=utf-8", status)
            context = {"heading": _HEADINGS.get(status, "That did not work"), "message": refusal.message}
            return render(request, "error.html", context, status=status)

    return answer


def action(view: View) -> View:
    return require_POST(refusable(view))


def live_page(lay_out: Callable[[Page], Layout]) -> View:
    """The socket finds `lay_out` on the view that an address resolves to."""

    @never_cache
    @require_safe
    @refusable
    def view(request: HttpRequest, **route: Any) -> HttpResponse:
        shell = Shell(request)
        layout = lay_out(shell.page)
        panels = render_all([*SHELL, *layout.panels], shell.page)
        context = {"page": shell.page, "shell": shell, "panels": panels, **layout.context}
        return render(request, layout.template, context)

    vars(view)["lay_out"] = lay_out
    return view


def done(request: HttpRequest, message: str = "", *, go: str = "") -> HttpResponse:
    """The answer to an action. The socket brings what changed, so there is only a toast, or a page to load."""
    if _from_htmx(request) and not go:
        response = HttpResponse(status=204)
        return trigger_client_event(response, "toast", {"message": message}) if message else response
    if message:
        messages.success(request, message)
    return HttpResponseClientRedirect(go) if _from_htmx(request) else redirect(go or "/")


def _from_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers
