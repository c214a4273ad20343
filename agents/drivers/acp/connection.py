"""Speaks the protocol through the official SDK, on a thread of its own, and queues what the agent sends.

The SDK is slow to load, so this module is imported only when an agent is first started.
"""

import asyncio
import json
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic import BaseModel, TypeAdapter, ValidationError

from agents.core.json_values import read_json
from agents.core.text import as_json, headline
from agents.drivers.acp.messages import AgentError, Message, Request, Update
from agents.llm.messages import Json

PROTOCOL_VERSION = 1
LONGEST_LINE = 64 * 2**20

_SERVER: TypeAdapter[Any] = TypeAdapter(schema.HttpMcpServer | schema.McpServerStdio)
_BLOCK: TypeAdapter[Any] = TypeAdapter(schema.TextContentBlock | schema.ImageContentBlock)


def _plain(model: BaseModel | None) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True) if model else {}


class _Lines:
    """The SDK's own transport passes over a line that is not JSON, which could leave us waiting for it for ever."""

    def __init__(
        self, reader: asyncio.StreamReader, pipes: tuple[asyncio.ReadTransport, asyncio.WriteTransport]
    ) -> None:
        self._reader, self._pipes = reader, pipes
        self.fault = ""

    async def send(self, message: Json) -> None:
        self._pipes[1].write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        line = b""
        try:
            while (line := await self._reader.readline()).isspace():
                pass
            message = read_json(line) if line.endswith(b"\n") else None
        except ValueError:
            said = repr(headline(line.decode(errors="replace"), 200))
            self.fault = f"wrote a line that is not JSON: {said}" if line else "wrote a line of over 64 MB"
            return None
        if message is not None and not isinstance(message, dict):
            self.fault = f"wrote a line that is not a JSON-RPC message: {headline(as_json(message), 200)}"
            return None
        return message

    async def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()


class _Client:
    """We offer the agent no files and no terminal, so these are all that it can call."""

    def __init__(self, messages: SimpleQueue[Message]) -> None:
        self._messages = messages

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        self._messages.put(Update(_plain(update)))

    async def request_permission(
        self, session_id: str, tool_call: BaseModel, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        request = Request(_plain(tool_call), {option.kind: option.option_id for option in reversed(options)})
        self._messages.put(request)
        chosen = await asyncio.wrap_future(request.answer)
        outcome = {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})


class Connection:
    """Each method sends one request and returns at once. Its future gives plain JSON, or raises AgentError."""

    def __init__(self, portal: BlockingPortal, reading: int, writing: int, messages: SimpleQueue[Message]) -> None:
        self._portal = portal
        self._lines, self._agent = portal.call(self._open, reading, writing, messages)

    @property
    def fault(self) -> str:
        """Completes "The agent ...", if it has broken the protocol."""
        return self._lines.fault

    def initialize(self) -> Future[Json]:
        client = schema.Implementation(name="swarmweb", version=version("swarmweb"))
        return self._ask("initialize", protocol_version=PROTOCOL_VERSION, client_info=client)

    def open_session(self, how: str, cwd: str, servers: list[Json], session_id: str = "") -> Future[Json]:
        """`how` is `new`, `load` or `resume`."""
        known = {"session_id": session_id} if session_id else {}
        return self._ask(f"{how}_session", cwd=cwd, mcp_servers=list(map(_SERVER.validate_python, servers)), **known)

    def prompt(self, session_id: str, blocks: list[Json]) -> Future[Json]:
        return self._ask("prompt", session_id=session_id, prompt=list(map(_BLOCK.validate_python, blocks)))

    def cancel(self, session_id: str) -> Future[Json]:
        return self._ask("cancel", session_id=session_id)

    def close(self) -> None:
        self._portal.call(self._agent.close)

    def _ask(self, method: str, **arguments: Any) -> Future[Json]:
        async def ask() -> Json:
            try:
                return _plain(await getattr(self._agent, method)(**arguments))
            except acp.RequestError as error:
                details = f" {as_json(error.data)}" if error.data else ""
                raise AgentError(f"{error}{details}", error.code) from None
            except ValidationError as error:
                raise AgentError(f"Its answer does not follow the protocol: {error.errors()[0]['msg']}") from None

        return self._portal.start_task_soon(ask)

    @staticmethod
    async def _open(reading: int, writing: int, messages: SimpleQueue[Message]) -> tuple[_Lines, ClientSideConnection]:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LONGEST_LINE)
        incoming, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(reading, "rb")
        )
        outgoing, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(writing, "wb"))
        lines = _Lines(reader, (incoming, outgoing))
        return lines, ClientSideConnection(cast(acp.Client, _Client(messages)), lines, use_unstable_protocol=True)


@contextmanager
def connected(reading: int, writing: int, messages: SimpleQueue[Message]) -> Iterator[Connection]:
    """Takes over the two descriptors."""
    with start_blocking_portal(name="agent-connection") as portal:
        connection = Connection(portal, reading, writing, messages)
        try:
            yield connection
        finally:
            connection.close()
