"""Makes each provider's own client from the SDK, and gives it its credentials.

Everything is passed in, since the SDK would otherwise take an address, a key or headers from variables that were set
for another provider.
"""

import json
import os
import threading
from importlib import import_module
from typing import Any

import anthropic
import httpx2

from agents.core.model_faults import ModelFault
from agents.core.providers import ANTHROPIC_URL, PROVIDERS, Provider, SignIn
from agents.llm.messages import BadEndpoint, Endpoint

Client = anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicBedrockMantle | anthropic.AnthropicVertex

# The SDK makes no client without a credential. This one is replaced before anything is sent.
_PLACEHOLDER = "unused"
_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]

# Each endpoint's credentials from its cloud's library, which renews them. All its clients share them.
_found: dict[Endpoint, Any] = {}
_finding = threading.Lock()


def client_for(endpoint: Endpoint, http_client: httpx2.Client) -> Client:
    _require_extra(endpoint)
    common: dict[str, Any] = {
        "base_url": endpoint.base_url.strip(),
        "max_retries": 0,
        "default_headers": _default_headers(endpoint),
        "http_client": http_client,
    }
    match endpoint.provider:
        case Provider.ANTHROPIC | Provider.GATEWAY:
            return anthropic.Anthropic(api_key=_PLACEHOLDER, **common)
        case Provider.BEDROCK:
            return anthropic.AnthropicBedrock(api_key=_PLACEHOLDER, aws_region=endpoint.region, **common)
        case Provider.MANTLE if _cloud_signs(endpoint):
            keys: dict[str, Any] = {"aws_access_key": _PLACEHOLDER, "aws_secret_key": _PLACEHOLDER}
            return anthropic.AnthropicBedrockMantle(aws_region=endpoint.region, **keys, **common)
        case Provider.MANTLE:
            return anthropic.AnthropicBedrockMantle(skip_auth=True, aws_region=endpoint.region, **common)
        case Provider.VERTEX:
            place: dict[str, Any] = {"region": endpoint.region, "project_id": endpoint.project}
            return anthropic.AnthropicVertex(access_token=_PLACEHOLDER, **place, **common)


def renew(client: Client, endpoint: Endpoint) -> None:
    """Gives a cloud's client the present credentials, before each request. This may call the cloud's token service."""
    if not _cloud_signs(endpoint):
        return
    try:
        if isinstance(client, anthropic.AnthropicVertex):
            client.access_token = _google_token(endpoint)
        elif not isinstance(client, anthropic.Anthropic):
            client.api_key = None
            client.aws_access_key, client.aws_secret_key, client.aws_session_token = _aws_keys(endpoint)
    except BadEndpoint:
        forget(endpoint)
        raise


def put_key(request: httpx2.Request, endpoint: Endpoint) -> None:
    """Replaces the placeholder with the key. A person's own header wins, as `Authorization: Basic` for a proxy must."""
    if _cloud_signs(endpoint):
        return
    key = endpoint.api_key.strip()
    request.headers.pop("Authorization", None)
    if endpoint.sign_in == SignIn.BEARER:
        request.headers["Authorization"] = f"Bearer {key}"
    # Claude Code sends ANTHROPIC_API_KEY in this header, so a gateway behind ANTHROPIC_BASE_URL may look only there.
    is_relayed = endpoint.provider == Provider.ANTHROPIC and endpoint.base_url.rstrip("/") != ANTHROPIC_URL
    if endpoint.sign_in == SignIn.KEY or is_relayed:
        request.headers["X-Api-Key"] = key
    request.headers.update(dict(endpoint.headers))


def forget(endpoint: Endpoint) -> None:
    """Has the credentials looked for again at the next call, since a person may have signed in anew by then."""
    _found.pop(endpoint, None)


def _cloud_signs(endpoint: Endpoint) -> bool:
    return endpoint.sign_in in (SignIn.ACCESS_KEY, SignIn.SERVICE_ACCOUNT, SignIn.MACHINE)


def _require_extra(endpoint: Endpoint) -> None:
    kind = PROVIDERS[endpoint.provider]
    try:
        if kind.library:
            import_module(kind.library)
    except ImportError:
        raise BadEndpoint(ModelFault.SETUP, kind.missing_extra) from None


def _default_headers(endpoint: Endpoint) -> dict[str, str | anthropic.Omit]:
    """The SDK adds ANTHROPIC_CUSTOM_HEADERS to every client. Where they are meant, the endpoint has them too."""
    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    headers: dict[str, str | anthropic.Omit] = {line.partition(":")[0].strip(): anthropic.omit for line in lines}
    if endpoint.workspace_id:
        headers["anthropic-workspace-id"] = endpoint.workspace_id
    if (version := PROVIDERS[endpoint.provider].api_version) and endpoint.provider != Provider.BEDROCK:
        headers["anthropic-version"] = version
    return headers | dict(endpoint.headers)


def _aws_keys(endpoint: Endpoint) -> tuple[str, str, str | None]:
    if endpoint.sign_in == SignIn.ACCESS_KEY:
        return endpoint.access_key_id, endpoint.api_key, endpoint.session_token or None
    import boto3
    from botocore import exceptions

    advice = "Sign in to AWS where Swarmweb runs, as with `aws sso login`, or enter a key under Settings."
    try:
        with _finding:
            if (credentials := _found.get(endpoint)) is None:
                session = boto3.Session(profile_name=endpoint.profile or None, region_name=endpoint.region)
                credentials = _found[endpoint] = session.get_credentials()
        if credentials is None:
            raise BadEndpoint(ModelFault.CREDENTIALS, f"This machine has no AWS credentials. {advice}")
        frozen = credentials.get_frozen_credentials()
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise BadEndpoint(ModelFault.CONNECTION, "AWS could not be reached to renew the credentials.") from error
    except (exceptions.BotoCoreError, exceptions.ClientError, OSError, RuntimeError, ValueError) as error:
        cause = f"This machine's AWS credentials cannot be used. {advice} It said: {error}"
        raise BadEndpoint(ModelFault.CREDENTIALS, cause) from error
    return frozen.access_key, frozen.secret_key, frozen.token


def _google_token(endpoint: Endpoint) -> str:
    import google.auth
    from google.auth import exceptions
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    is_pasted = endpoint.sign_in == SignIn.SERVICE_ACCOUNT
    login = "Run `gcloud auth application-default login` where Swarmweb runs, or enter a key under Settings."
    try:
        with _finding:
            if (credentials := _found.get(endpoint)) is None:
                from_key: Any = Credentials.from_service_account_info
                credentials = _found[endpoint] = (
                    from_key(json.loads(endpoint.api_key), scopes=_GOOGLE_SCOPES)
                    if is_pasted
                    else google.auth.default(scopes=_GOOGLE_SCOPES)[0]
                )
            if not credentials.valid:
                credentials.refresh(Request())
    except exceptions.GoogleAuthError as error:
        if isinstance(error, exceptions.TransportError) or error.retryable:
            raise BadEndpoint(ModelFault.CONNECTION, "Google could not be reached for an access token.") from error
        cause = (
            "Google refused the service account's key. Enter a valid one."
            if is_pasted
            else f"Google gave no access token. {login}"
        )
        raise BadEndpoint(ModelFault.CREDENTIALS, f"{cause} It said: {error.args[0]}") from error
    except ValueError as error:  # Its words may quote the key.
        raise BadEndpoint(ModelFault.CREDENTIALS, "The service account's private key is damaged.") from error
    return str(credentials.token)
