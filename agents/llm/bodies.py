"""Writes a request as its provider takes it, without what that provider or the model has refused before."""

from collections import defaultdict
from dataclasses import dataclass, field

from anthropic import APIStatusError

from agents.core.providers import PROVIDERS, Provider
from agents.llm import failures
from agents.llm.messages import THINKING_BLOCKS, Endpoint, Json, Request

# Recent models write their prose between tool calls as thinking, which is blank unless a summary is asked for.
_SHOW_THINKING = {"type": "adaptive", "display": "summarized"}


@dataclass
class _Refused:
    """What one model has refused, in this process."""

    thinking: bool = False
    caching: bool = False
    an_hour: bool = False
    efforts: set[str] = field(default_factory=set)
    longest_reply: int | None = None


_refused: dict[tuple[Endpoint, str], _Refused] = defaultdict(_Refused)


class Draft:
    """A request that can be mended. A refused one is free, so it is sent again at once."""

    def __init__(self, endpoint: Endpoint, request: Request) -> None:
        self._endpoint, self._request = endpoint, request
        self._refused = refused = _refused[endpoint, request.model]
        self._max_tokens = min(request.max_tokens, refused.longest_reply or request.max_tokens)
        self._thinking = endpoint.thinking and not refused.thinking
        self._effort = request.effort if endpoint.thinking and request.effort not in refused.efforts else ""
        self._caching = endpoint.caching and not refused.caching
        self._for_an_hour = self._caching and request.cache_for_an_hour and not refused.an_hour

    def body(self) -> Json:
        request, is_unmarked = self._request, PROVIDERS[self._endpoint.provider].caches_unmarked
        mark = {"type": "ephemeral"} | ({"ttl": "1h"} if self._for_an_hour else {})
        optional = {
            "cache_control": self._caching and is_unmarked and mark,
            "thinking": self._thinking and _SHOW_THINKING,
            "output_config": self._effort and {"effort": self._effort},
            "system": request.system,
            "tools": request.tools,
        }
        messages = _marked(request.messages, mark) if self._caching and not is_unmarked else request.messages
        body = plain_body(self._endpoint, request.model, self._max_tokens, messages)
        return {name: value for name, value in optional.items() if value} | body

    def mend(self, error: APIStatusError) -> bool:
        """Leaves out what the error complains of, and says whether there was any such thing."""
        refused = self._refused
        if share := failures.share_of_window(error, self._max_tokens):
            self._max_tokens = refused.longest_reply = share
        elif fewer := failures.fewer_tokens(error, self._max_tokens):
            self._max_tokens = fewer
            if not failures.is_about_context(error):
                refused.longest_reply = fewer
        elif self._effort and failures.refuses_effort(error):
            refused.efforts.add(self._effort)
            self._effort = ""
        elif self._thinking and failures.refuses_thinking(error):
            self._thinking, refused.thinking = False, True
        elif self._for_an_hour and failures.refuses_cache_lifetime(error):
            self._for_an_hour, refused.an_hour = False, True
        elif self._caching and failures.refuses_caching(error):
            self._caching, self._for_an_hour, refused.caching = False, False, True
        else:
            return False
        return True


def plain_body(endpoint: Endpoint, model: str, max_tokens: int, messages: list[Json]) -> Json:
    """Bedrock takes the API's version in the body, where the others have a header."""
    version = (
        {"anthropic_version": PROVIDERS[Provider.BEDROCK].api_version} if endpoint.provider == Provider.BEDROCK else {}
    )
    return {**version, "model": model, "max_tokens": max_tokens, "messages": messages}


def _marked(messages: list[Json], mark: Json) -> list[Json]:
    """Gives a copy in which the last block asks that all before it be cached. A thinking block cannot have the mark."""
    *earlier, last = messages
    *blocks, final = last["content"]
    if final["type"] in THINKING_BLOCKS:
        return messages
    return [*earlier, last | {"content": [*blocks, final | {"cache_control": mark}]}]
