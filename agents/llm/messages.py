"""What goes into a model call and what comes out. Importing this does not load the SDK, which is slow to load."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from agents.core.model_faults import ModelFault
from agents.core.prices import Usage
from agents.core.providers import Provider, SignIn
from agents.core.text import digest

Json = dict[str, Any]
THINKING_BLOCKS = ("thinking", "redacted_thinking")
# What a person would change to mend a failure.
Setting = Literal["", "credentials", "workspace_id", "address", "region", "project", "model"]


def encode(value: object) -> bytes:
    """JSON in UTF-8, with a question mark for each lone surrogate."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


@dataclass(frozen=True)
class Endpoint:
    """`api_key` is the secret of its sign-in: a key, a token, a secret access key or a service account's key file."""

    api_key: str = field(repr=False)
    base_url: str
    workspace_id: str = ""
    provider: Provider = Provider.ANTHROPIC
    sign_in: SignIn = SignIn.BEARER
    region: str = ""
    project: str = ""
    profile: str = ""
    access_key_id: str = field(default="", repr=False)
    session_token: str = field(default="", repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    caching: bool = True
    thinking: bool = True

    @property
    def host(self) -> str:
        """The part of the address that pages show. ANTHROPIC_BASE_URL may hold a password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def service(self) -> str:
        """Tells apart the services that cannot be expected to accept each other's thinking blocks."""
        return f"gateway {digest(self.base_url)[:16]}" if self.provider == Provider.GATEWAY else self.provider.value

    @property
    def billing_region(self) -> str:
        """Vertex AI's replies do not say that they cost more than the list price."""
        return "regional" if self.provider == Provider.VERTEX and self.region != "global" else ""


class BadEndpoint(Exception):
    """The credentials, the address, the proxy or the installation is such that nothing could be sent."""

    def __init__(self, kind: ModelFault, advice: str) -> None:
        super().__init__(advice)
        self.kind = kind


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[Json]
    messages: list[Json]
    max_tokens: int
    cache_for_an_hour: bool = False
    effort: str = ""


@dataclass(frozen=True)
class Reply:
    """A whole reply. `content` can be sent back as it is; `detail` explains a refusal.

    A tool call that was cut short, as by `max_tokens`, has an empty input.
    """

    content: list[Json]
    stop_reason: str | None
    usage: Usage
    detail: str = ""
    request_id: str = ""


@dataclass(frozen=True)
class Failure:
    """A call that gave no reply. `message` is for a person. It leaves out the request id, so it repeats unchanged."""

    kind: ModelFault
    message: str
    retry_after: float | None = None
    request_id: str = ""
    setting: Setting = ""

    def __str__(self) -> str:
        return with_request_id(self.message, self.request_id)


def with_request_id(message: str, request_id: str) -> str:
    """A provider's support asks for it."""
    return f"{message} (Request id: {request_id})" if request_id else message
