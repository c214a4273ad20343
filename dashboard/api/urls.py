"""The REST API, put together from one router per subject."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError

from agents.core.errors import Refusal
from dashboard.api import errors
from dashboard.api.auth import WAYS_IN
from dashboard.api.shapes import BodyParser

View = Callable[..., HttpResponse]

SUBJECTS = (
    *("teams", "filing"),
    *("team_settings", "projects", "reruns", "members", "transcripts", "processes", "messages", "tasks", "events"),
    *("inbox", "permissions", "questions", "grants", "rules", "repository_files", "audit"),
    *("chats", "memory", "joins", "playbooks", "changes", "checks", "pull_requests", "receipts", "timeline"),
    *("findings", "server", "spend", "notifications", "people"),
    *("pictures", "hooks", "external", "backends", "mcp_servers", "transfer"),
)


def _for_callers_only(view: View) -> View:
    @require_safe
    def guarded(request: HttpRequest) -> HttpResponse:
        try:
            if any(way_in(request) for way_in in WAYS_IN):
                return view(request)
        except Refusal as refusal:
            return errors.answer(request, refusal)
        return redirect_to_login(request.path) if request.path.endswith("/docs") else errors.unauthorized()

    return guarded


def _as_route(view: View) -> View:
    """Routes check their own callers, so that a stranger gets 401 rather than the sign-in page."""

    @login_not_required
    @csrf_exempt
    @never_cache
    @wraps(view)
    def route(request: HttpRequest, **path: Any) -> HttpResponse:
        response = view(request, **path)
        if response.status_code != 405:
            return response
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        return errors.error(405, "method_not_allowed", f"This route takes {allowed}.", Allow=allowed)

    return route


def _unknown(request: HttpRequest) -> HttpResponse:
    advice = "Leave out the last slash." if request.path.endswith("/") else "/api/v1/docs lists them all."
    return errors.error(404, "not_found", f"There is no such route. {advice}")


api = NinjaAPI(
    title="Swarmweb API",
    version="1",
    description="Everything that the pages can do. A list is `{items, count}`, and an error is `{code, message}`.",
    urls_namespace="api",
    auth=WAYS_IN,
    parser=BodyParser(),
    docs=Swagger({"docExpansion": "none", "defaultModelsExpandDepth": -1, "filter": True, "validatorUrl": None}),
    docs_decorator=_for_callers_only,
)
for _subject in SUBJECTS:
    api.add_router("", f"dashboard.api.{_subject}.router", tags=[_subject.replace("_", " ").capitalize()])
api.add_router("", "dashboard.mcp.route.router", tags=["External"])
for _exception in (Exception, HttpError, ValidationError):
    api.add_exception_handler(_exception, errors.answer)

app_name = "ninja"
_routes = [route for route in api.urls[0] if isinstance(route, URLPattern)]
urlpatterns = [
    URLPattern(route.pattern, _as_route(_unknown if route.name == "api-root" else route.callback), name=route.name)
    for route in [*_routes, re_path("", _unknown, name="unknown")]
]
