"""What goes into a model call and what comes out. Importing this does not load the SDK, which is slow to load."""

import json
from dataclasses import dataclass, field
from typing import Any

from agents.core.model_faults import ModelFault
from agents.core.prices import Usage

Json = dict[str, Any]


def encode(value: object) -> bytes:
    """JSON in UTF-8, with a question mark for each lone surrogate."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


@dataclass(frozen=True)
class Endpoint:
    api_key: str = field(repr=False)
    base_url: str
    workspace_id: str = ""


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[Json]
    messages: list[Json]
    max_tokens: int
    cache_for_an_hour: bool = False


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

    def __str__(self) -> str:
        return with_request_id(self.message, self.request_id)


def with_request_id(message: str, request_id: str) -> str:
    """Anthropic's support asks for it."""
    return f"{message} (Request id: {request_id})" if request_id else message
