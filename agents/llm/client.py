"""The one path to a model. It never waits to retry: the caller decides when to call again."""

from collections.abc import Callable
from json import JSONDecodeError

from anthropic import APIConnectionError, APIStatusError

from agents.core.abort import Abort
from agents.core.model_faults import ModelFault
from agents.core.providers import Provider
from agents.core.waits import waiting
from agents.llm import failures, sign_in
from agents.llm.assembly import Assembly, BrokenStream
from agents.llm.bodies import Draft, plain_body
from agents.llm.connection import Exchange, request_id_in
from agents.llm.messages import BadEndpoint, Endpoint, Failure, Json, Reply, Request
from agents.llm.meter import Meter

KEY_CHECK_SECONDS = 30


@waiting()
def call(
    endpoint: Endpoint, request: Request, abort: Abort, on_text: Callable[[str], None], meter: Meter | None = None
) -> Reply | Failure:
    """Streams one reply. `on_text` gets its text and thinking as they arrive, and `meter` counts it however it ends.

    Raises Aborted, and hangs up, as soon as `abort` is set.
    """
    draft = Draft(endpoint, request)
    while True:
        try:
            return _attempt(endpoint, draft.body(), abort, Assembly(on_text, meter or Meter()))
        except APIStatusError as error:
            if not draft.mend(error):
                return _refusal(error, endpoint, request.model)


@waiting()
def check_key(endpoint: Endpoint, model: str) -> Failure | None:
    """Asks `model` for as few tokens as it can give, and returns what went wrong, if anything did."""
    fewest = 16 if endpoint.provider == Provider.GATEWAY else 1  # OpenAI's models take no lower limit.
    body = plain_body(endpoint, model, fewest, [{"role": "user", "content": "Hi"}])
    try:
        outcome = _attempt(endpoint, body, Abort(), Assembly(lambda _: None, Meter()), KEY_CHECK_SECONDS)
    except APIStatusError as error:
        return _refusal(error, endpoint, model)
    return outcome if isinstance(outcome, Failure) else None


def _refusal(error: APIStatusError, endpoint: Endpoint, model: str) -> Failure:
    failure = failures.of_status(error, endpoint, model)
    if failure.kind == ModelFault.CREDENTIALS:
        sign_in.forget(endpoint)
    return failure


def _attempt(
    endpoint: Endpoint, body: Json, abort: Abort, assembly: Assembly, timeout: float | None = None
) -> Reply | Failure:
    """Raises APIStatusError, which the caller may be able to mend."""
    exchange = Exchange(endpoint, body, timeout)
    try:
        exchange.run(abort, assembly.add)
        return assembly.reply(request_id_in(exchange.headers))
    except BadEndpoint as error:
        return failures.of_endpoint(error, endpoint)
    except APIConnectionError as error:
        return failures.of_connection(error, endpoint, exchange.headers)
    except (BrokenStream, JSONDecodeError, UnicodeDecodeError) as error:
        return failures.of_stream(error, endpoint, exchange.headers)
