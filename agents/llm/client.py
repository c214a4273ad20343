"""The one path to a model. It never waits to retry: the caller decides when to call again."""

from collections.abc import Callable
from json import JSONDecodeError

from anthropic import APIConnectionError, APIStatusError

from agents.core.abort import Abort
from agents.core.waits import waiting
from agents.llm import failures
from agents.llm.assembly import Assembly, BrokenStream
from agents.llm.connection import BadEndpoint, Exchange, request_id_in
from agents.llm.messages import Endpoint, Failure, Json, Reply, Request
from agents.llm.meter import Meter

KEY_CHECK_SECONDS = 30

# Recent models write their prose between tool calls as thinking, which is blank unless a summary is asked for.
_SHOW_THINKING = {"thinking": {"type": "adaptive", "display": "summarized"}}
# What each model has refused, in this process. A refused request is free, so it is mended and sent again at once.
_refusing_thinking: set[tuple[Endpoint, str]] = set()
_refusing_an_hour: set[tuple[Endpoint, str]] = set()
_longest_reply: dict[tuple[Endpoint, str], int] = {}


@waiting()
def call(
    endpoint: Endpoint, request: Request, abort: Abort, on_text: Callable[[str], None], meter: Meter | None = None
) -> Reply | Failure:
    """Streams one reply. `on_text` gets its text and thinking as they arrive, and `meter` counts it however it ends.

    Raises Aborted, and hangs up, as soon as `abort` is set.
    """
    served = (endpoint, request.model)
    body: Json = _body(request) | ({} if served in _refusing_thinking else _SHOW_THINKING)
    body["max_tokens"] = min(request.max_tokens, _longest_reply.get(served, request.max_tokens))
    if request.cache_for_an_hour and served not in _refusing_an_hour:
        body["cache_control"]["ttl"] = "1h"
    while True:
        try:
            return _attempt(endpoint, body, abort, Assembly(on_text, meter or Meter()))
        except APIStatusError as error:
            if fewer := failures.fewer_tokens(error, body["max_tokens"]):
                body["max_tokens"] = fewer
                if not failures.is_about_context(error):
                    _longest_reply[served] = fewer
            elif "thinking" in body and failures.refuses_thinking(error):
                del body["thinking"]
                _refusing_thinking.add(served)
            elif "ttl" in body["cache_control"] and failures.refuses_cache_lifetime(error):
                del body["cache_control"]["ttl"]
                _refusing_an_hour.add(served)
            else:
                return failures.of_status(error, endpoint, request.model)


@waiting()
def check_key(endpoint: Endpoint, model: str) -> Failure | None:
    """Asks `model` for a single token, and returns what went wrong, if anything did."""
    body = {"model": model, "max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}
    try:
        outcome = _attempt(endpoint, body, Abort(), Assembly(lambda _: None, Meter()), KEY_CHECK_SECONDS)
    except APIStatusError as error:
        return failures.of_status(error, endpoint, model)
    return outcome if isinstance(outcome, Failure) else None


def _body(request: Request) -> Json:
    optional = {"system": request.system, "tools": request.tools}
    return {
        "model": request.model,
        "max_tokens": request.max_tokens,
        "cache_control": {"type": "ephemeral"},
        **{name: value for name, value in optional.items() if value},
        "messages": request.messages,
    }


def _attempt(
    endpoint: Endpoint, body: Json, abort: Abort, assembly: Assembly, timeout: float | None = None
) -> Reply | Failure:
    """Raises APIStatusError, which the caller may be able to mend."""
    exchange = Exchange(endpoint, body, timeout)
    try:
        exchange.run(abort, assembly.add)
        return assembly.reply(request_id_in(exchange.headers))
    except BadEndpoint as error:
        return Failure(error.kind, str(error))
    except APIConnectionError as error:
        return failures.of_connection(error, endpoint, exchange.headers)
    except (BrokenStream, JSONDecodeError, UnicodeDecodeError) as error:
        return failures.of_stream(error, endpoint, exchange.headers)
