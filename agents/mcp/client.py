"""Lists and calls servers' tools from ordinary threads. Slow to import, so import it where it is used."""

import asyncio
import json
import threading
from collections.abc import Coroutine, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

from mcp import types
from mcp.shared.exceptions import MCPError, RequestTimeoutError

from agents.core.abort import Abort, Aborted
from agents.core.errors import InvalidArgument, Refusal, Unavailable
from agents.core.text import as_json, digest
from agents.core.waits import waiting
from agents.formats.mcp_servers import ServerConfig
from agents.mcp.listing import Listing, fit_for_the_model
from agents.mcp.results import Contents, contents_of
from agents.mcp.session import Session

T = TypeVar("T")

_UNKNOWN = (
    "The call's outcome is unknown: it may have run, in whole or in part. It was not sent again. "
    "Check its effects before you repeat it."
)


class _Key(NamedTuple):
    server: str
    config: str
    owner: int


# All sessions live on this loop, and only its thread touches them.
_loop = asyncio.new_event_loop()
_sessions: dict[_Key, Session] = {}
threading.Thread(target=_loop.run_forever, name="mcp", daemon=True).start()


def list_tools(servers: Mapping[str, ServerConfig]) -> dict[str, Listing]:
    """Asks them all at once, each in a session that is then closed."""

    async def every_listing() -> list[Listing]:
        return await asyncio.gather(*(_listing(name, config) for name, config in servers.items()))

    return dict(zip(servers, _wait_for(every_listing(), Abort()), strict=True))


def call_tool(server: str, config: ServerConfig, tool: str, arguments: Any, *, owner: int, abort: Abort) -> Contents:
    """Sends the call at most once. Calls with the same `owner` share a session, and so the server's state."""
    key = _Key(server, digest(config.model_dump()), owner)
    return _wait_for(_call(key, config, tool, json.loads(as_json(arguments))), abort)


def close_sessions(server: str) -> None:
    async def retire() -> None:
        for key, session in _sessions.items():
            if key.server == server:
                session.retire()

    _wait_for(retire(), Abort())


@waiting()
def _wait_for(work: Coroutine[Any, Any, T], abort: Abort) -> T:
    if abort.is_set:
        work.close()
        raise Aborted
    future = asyncio.run_coroutine_threadsafe(work, _loop)
    try:
        with abort.calling(future.cancel):
            return future.result()
    except CancelledError:
        raise Aborted from None


async def _listing(name: str, config: ServerConfig) -> Listing:
    try:
        session = Session(config)
        tools = await session.list_tools()
    except Refusal as refusal:
        return Listing(error=refusal.message)
    session.retire()
    await session.task
    return Listing(await asyncio.to_thread(fit_for_the_model, name, config, tools, session.secrets))


async def _call(key: _Key, config: ServerConfig, tool: str, arguments: Any) -> Contents:
    """A question that is safe to repeat goes first, so that a server that died while idle costs no call."""
    for _ in range(2 if key in _sessions else 1):
        with ExitStack() as stack:
            try:
                session = stack.enter_context(_open_session(key, config).in_use())
                await session.list_tools()
            except Refusal as refusal:
                cause = refusal.message
            else:
                return await _send(key.server, session, tool, arguments)
    raise Unavailable(f"The MCP server {key.server} cannot be reached, so the call was not sent. {cause}")


async def _send(server: str, session: Session, tool: str, arguments: Any) -> Contents:
    try:
        result = await session.call_tool(tool, arguments)
    except RequestTimeoutError:
        raise Unavailable(f"The MCP server {server} took over {session.config.timeout:g} seconds. {_UNKNOWN}") from None
    except Exception as error:
        if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
            raise InvalidArgument(session.secrets.hidden_in(error.message)) from None
        cause = session.explain(error)
        raise Unavailable(f"The MCP server {server} failed during the call. {cause}\n{_UNKNOWN}") from None
    text, pictures = await asyncio.to_thread(contents_of, result)
    text = session.secrets.hidden_in(text)
    if result.is_error:
        raise Unavailable(text or "The tool failed, and did not say why.")
    return Contents(text, pictures)


def _open_session(key: _Key, config: ServerConfig) -> Session:
    if key not in _sessions or _sessions[key].retired:
        session = _sessions[key] = Session(config)
        session.task.add_done_callback(lambda _: _sessions.get(key) is session and _sessions.pop(key))
    return _sessions[key]
