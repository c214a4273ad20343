"""Every error is `{code, message}`."""

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import AuthenticationError, HttpError, ValidationError

from agents.core.errors import Conflict, Forbidden, InternalError, InvalidArgument, Refusal
from agents.core.text import headline

logger = logging.getLogger(__name__)

MOST_FAULTS = 10


def error(status: int, code: str, message: str, **headers: str) -> HttpResponse:
    return JsonResponse({"code": code, "message": message}, status=status, headers=headers)


def unauthorized() -> HttpResponse:
    message = "Send `Authorization: Bearer TOKEN` with a token that is in use. `swarmweb token` prints one."
    return error(401, "unauthorized", message, **{"WWW-Authenticate": "Bearer"})


def too_large() -> HttpResponse:
    return error(413, "too_large", f"A request's body may be at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB.")


def answer(request: HttpRequest, exception: Any) -> HttpResponse:
    if isinstance(exception, AuthenticationError):
        return unauthorized()
    if isinstance(exception, RequestDataTooBig):  # sent in chunks, so the guard could not tell from its headers
        return too_large()
    refusal = _as_refusal(exception)
    return error(refusal.http_status, "conflict" if isinstance(refusal, Conflict) else refusal.code, refusal.message)


def _as_refusal(exception: Exception) -> Refusal:
    match exception:
        case Refusal():
            return exception
        case ValidationError():
            return InvalidArgument("; ".join(_in_words(fault) for fault in exception.errors[:MOST_FAULTS]))
        case HttpError(status_code=400):
            return InvalidArgument(f"body: it is not valid JSON: {exception.__cause__}")
        case HttpError(status_code=403):
            return Forbidden("A change that is made with a sign-in cookie needs its CSRF token. Use a bearer token.")
        case TooManyFieldsSent():
            return InvalidArgument("The address has too many parameters.")
    logger.error("An API request failed.", exc_info=exception)
    return InternalError("Something went wrong in Swarmweb. The server's log has the details.")


def _in_words(fault: dict[str, Any]) -> str:
    """Ninja's path to a field begins with where it came from and, in a body, with the view's own parameter."""
    source, *path = fault["loc"]
    field = ".".join(headline(str(step)) for step in (path[1:] if source == "body" else path))
    if not field and fault["type"] in ("missing", "model_type", "dict_type"):
        return "body: send a JSON object."
    return f"{field or source}: {fault['msg'].removeprefix('Value error, ')}"
