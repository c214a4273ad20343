"""Tells which kind of fault a failed model call met, and words it for a person."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

from anthropic import APIConnectionError, APIStatusError, APITimeoutError
from httpx2 import ConnectError, ConnectTimeout, Headers, Request

from agents.core.model_faults import HANDLING, ModelFault, Remedy
from agents.core.prices import MIN_OUTPUT_TOKENS
from agents.core.providers import PROVIDERS
from agents.core.text import headline
from agents.llm import provider_faults
from agents.llm.assembly import EndedEarly
from agents.llm.connection import request_id_in
from agents.llm.messages import BadEndpoint, Endpoint, Failure, Setting
from agents.llm.provider_faults import Diagnosis

# An error event arrives under status 200, so its type has to stand in for a status.
_STATUS_OF_TYPE: dict[str | None, int] = {
    "invalid_request_error": 400,
    "exceed_context_size_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    "validationException": 400,  # This and the next two are Bedrock's.
    "throttlingException": 429,
    "serviceUnavailableException": 529,
}

# The API has no error codes for these causes, so only its wording tells them apart.
_TOO_LONG = re.compile(
    r"(prompt|input) is too long|exceeds? (the )?(available )?context|exceed_context_size_error"
    r"|maximum context length|context_?(window|length)_?exceeded",
    re.I,
)
_ABOUT_HISTORY = re.compile(r"\bmessages\.\d|\bsignature\b|\btool_use\b|\btool_result\b|\bprefill\b", re.I)
_ABOUT_PICTURES = re.compile(
    r"\.image\.source|\b(process|supports?) images?\b|\bimage (input|content)|not a multimodal|too much media", re.I
)
_ABOUT_MONEY = re.compile(r"billing_error|credit balance|usage limits", re.I)
_ABOUT_WORKSPACE = re.compile(r"workspace[-_ ]id|\bwrkspc_|\bworkspace\b.{0,60}not found", re.I)
_ABOUT_MAX_TOKENS = re.compile(r"\bmax_(completion_|output_)?tokens\b|maximum tokens you requested")
_MODEL_LIMIT = re.compile(r"(?:max_tokens: \d+ >|supports at most|model limit of) (\d{1,9})")
_CONTEXT_LIMIT = re.compile(r"context limit: (\d{1,9}) \+ \d+ > (\d{1,9})")
_WINDOW = re.compile(r"maximum context length is (\d{1,9})")

# What is asked of a service that refuses `max_tokens` without saying how many it allows.
_MODEST_OUTPUT = 16_000
# Anything shorter is a local server's placeholder, and hiding it would garble ordinary words.
_SHORTEST_SECRET = 8


def of_status(error: APIStatusError, endpoint: Endpoint, model: str) -> Failure:
    status = _STATUS_OF_TYPE.get(str(error.type), 500) if error.response.is_success else error.status_code
    evidence = f"{error.type} {error.error_code} {_words(error)}"
    found = _diagnose(error, model, status, evidence)
    if HANDLING[found.kind].remedy != Remedy.NEW_CONVERSATION:
        found = provider_faults.diagnose(endpoint, model, status, evidence) or found
    label = headline(str(error.type or f"HTTP {error.status_code}"))
    message = f"{found.cause} It said ({label}): {_quote(_words(error) or 'nothing more', endpoint, error.request)}"
    return _failure(found.kind, message, error.response.headers, found.setting)


def of_endpoint(error: BadEndpoint, endpoint: Endpoint) -> Failure:
    setting: Setting = "credentials" if error.kind in (ModelFault.KEY, ModelFault.CREDENTIALS) else ""
    return Failure(error.kind, _quote(str(error), endpoint), setting=setting)


def of_connection(error: APIConnectionError, endpoint: Endpoint, headers: Headers) -> Failure:
    if isinstance(error, APITimeoutError) and not isinstance(error.__cause__, ConnectTimeout):
        return _failure(ModelFault.SILENCE, "The model service sent nothing until the call timed out.", headers)
    cause = "The connection to the model service was lost" if headers else "The model service could not be reached"
    reason = _quote(str(error.__cause__ or "") or error.message, endpoint)
    message = f"{cause} at {error.request.url.host}: {reason}"
    is_named_by_region = PROVIDERS[endpoint.provider].is_cloud and endpoint.region in error.request.url.host
    if is_named_by_region and isinstance(error.__cause__, ConnectError):
        return _failure(ModelFault.CONNECTION, f"{message}. Is there a region {endpoint.region}?", headers, "region")
    return _failure(ModelFault.CONNECTION, message, headers, "address")


def of_stream(error: Exception, endpoint: Endpoint, headers: Headers) -> Failure:
    kind = ModelFault.CONNECTION if isinstance(error, EndedEarly) else ModelFault.UNUSABLE
    return _failure(kind, f"The model's reply was unusable: {_quote(str(error), endpoint)}.", headers)


def _failure(kind: ModelFault, message: str, headers: Headers, setting: Setting = "") -> Failure:
    """The service's own word on whether to try again wins over what its status suggests."""
    should_retry, remedy = headers.get("x-should-retry"), HANDLING[kind].remedy
    if should_retry == "false" and remedy == Remedy.TIME:
        kind, message = ModelFault.REJECTED, f"{message} It asked that the call not be repeated."
    elif should_retry == "true" and remedy == Remedy.NONE:
        kind = ModelFault.SERVER
    return Failure(kind, message, _retry_after(headers), request_id_in(headers), setting)


def fewer_tokens(error: APIStatusError, asked: int) -> int | None:
    """Gives a `max_tokens` that may be accepted, if it was that which the service refused."""
    words = _words(error)
    if error.status_code not in (400, 422) or not _ABOUT_MAX_TOKENS.search(words):
        return None
    if found := _CONTEXT_LIMIT.search(words):
        allowed = int(found[2]) - int(found[1])
    else:
        allowed = int(found[1]) if (found := _MODEL_LIMIT.search(words)) else _MODEST_OUTPUT
    return allowed if MIN_OUTPUT_TOKENS <= allowed < asked else None


def share_of_window(error: APIStatusError, asked: int) -> int | None:
    """Gives a quarter of the context, if the service has named its size and more was asked.

    vLLM and OpenAI count `max_tokens` against the context, so ours alone can overflow that of a small model.
    """
    found = _WINDOW.search(_words(error)) if error.status_code in (400, 422) else None
    return share if found and (share := max(int(found[1]) // 4, MIN_OUTPUT_TOKENS)) < asked else None


def is_about_context(error: APIStatusError) -> bool:
    return bool(_TOO_LONG.search(_words(error)))


def refuses_thinking(error: APIStatusError) -> bool:
    """Whether it is the `thinking` parameter that was refused, rather than a stored thinking block."""
    words = _words(error)
    return _complains_of(error, r"thinking|reasoning") and not _ABOUT_HISTORY.search(words)


def refuses_effort(error: APIStatusError) -> bool:
    return _complains_of(error, r"effort|output_config")


def refuses_caching(error: APIStatusError) -> bool:
    return _complains_of(error, r"cache_control|prompt caching")


def refuses_cache_lifetime(error: APIStatusError) -> bool:
    """Whether it is the cache's `ttl` that was refused, as a gateway or an older platform may."""
    return _complains_of(error, r"\bttl\b")


def _complains_of(error: APIStatusError, pattern: str) -> bool:
    return error.status_code in (400, 422) and re.search(pattern, _words(error), re.I) is not None


def _diagnose(error: APIStatusError, model: str, status: int, evidence: str) -> Diagnosis:
    if status == 402 or "spend_limit" in (error.error_code or "") or (status == 400 and _ABOUT_MONEY.search(evidence)):
        cause = "The model service reports a spend limit or a billing problem. Check the provider's account."
        return Diagnosis(ModelFault.CREDIT, cause)
    if status == 529 or error.type == "overloaded_error":
        return Diagnosis(ModelFault.OVERLOAD, "The model service is overloaded.")
    if status == 429:
        return Diagnosis(ModelFault.RATE_LIMIT, "The account has reached its rate limit.")
    if status in (400, 404, 422, 500) and _ABOUT_PICTURES.search(evidence):  # Local servers and gateways differ.
        return Diagnosis(ModelFault.PICTURE, f"The model service refused a picture. {model} may take only text.")
    if status in (408, 409) or status >= 500:
        return Diagnosis(ModelFault.SERVER, "The model service had a fault.")
    if status == 413 or (status == 400 and _TOO_LONG.search(evidence)):
        return Diagnosis(ModelFault.OVERFLOW, f"The conversation is too long for {model}.")
    if status == 400 and _ABOUT_HISTORY.search(evidence):
        return Diagnosis(ModelFault.BAD_HISTORY, "The model service refused the stored conversation.")
    if _ABOUT_WORKSPACE.search(evidence):
        advice = "Enter it beside the key under Settings, or set ANTHROPIC_WORKSPACE_ID."
        cause = f"This API key needs the id of one of its workspaces. {advice}"
        return Diagnosis(ModelFault.WORKSPACE, cause, "workspace_id")
    if status == 401:
        return Diagnosis(ModelFault.KEY, "The model service refused the API key. Set a valid one.", "credentials")
    if 300 <= status < 400:
        cause = "The model service points to another address, and credentials do not follow. Give its final address."
        return Diagnosis(ModelFault.REJECTED, cause, "address")
    cause = {
        403: f"The model service does not let this API key use {model}. Change the key, or retry on another model.",
        404: f"The model service does not know the model {model}. Check the base URL, or retry on another model.",
    }.get(status, f"The model service refused a request for {model}. Another model may take it.")
    return Diagnosis(ModelFault.REJECTED, cause)


def _words(error: APIStatusError) -> str:
    match error.body:
        case [{"error": {"message": str(words)}}]:  # Google's
            return words
        case {"message": str(words)} | {"Message": str(words)} if not error.api_message:  # Amazon's
            return words
    return str(error.api_message or error.body or "")


def _quote(text: str, endpoint: Endpoint, request: Request | None = None) -> str:
    """Hides the endpoint's secrets, and those that its cloud put in the request. AWS repeats them in its errors."""
    sent = [request.headers.get(name, "") for name in ("authorization", "x-amz-security-token")] if request else []
    values = [endpoint.api_key, endpoint.access_key_id, endpoint.session_token, *dict(endpoint.headers).values(), *sent]
    secrets = {re.sub(r"(?i)^(Bearer|Basic) +", "", value.strip()) for value in values}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_SECRET else text
    return headline(text, 600)


def _retry_after(headers: Headers) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / unit
    try:
        moment = parsedate_tz(headers.get("retry-after"))
        return max(0, mktime_tz(moment) - time.time()) if moment else None
    except (ValueError, OverflowError):
        return None
