"""Answers one Streamable HTTP request with the official server, from inside a Django view.

So MCP shares the API's tokens, limits and held requests. It keeps no session, and any server can take any request.
"""

import json
from importlib.metadata import version
from typing import Any

import anyio
from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.http import HttpResponse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from agents.core.errors import InvalidArgument
from agents.core.json_values import read_json
from agents.core.text import as_json
from agents.drivers.model.prompting import external_instructions
from dashboard.api.errors import as_refusal
from dashboard.api.external import MemberRequest
from dashboard.mcp import tools

# In a call's `_meta`, since a team tool's arguments have no room for it.
CALL_ID = "swarmweb/id"

_VERSION = version("swarmweb")


def respond(request: MemberRequest) -> HttpResponse:
    try:
        body = json.dumps(read_json(request.body)).encode()
    except ValueError as error:
        raise InvalidArgument(f"body: it cannot be read as JSON: {error}") from None
    origins = TransportSecuritySettings(allowed_hosts=[request.get_host()], allowed_origins=[settings.PUBLIC_URL])
    manager = StreamableHTTPSessionManager(
        _server(request), json_response=True, stateless=True, security_settings=origins, max_request_body_size=len(body)
    )
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers |= {"host": request.get_host(), "content-length": str(len(body))}
    return async_to_sync(_exchange)(manager, headers, body)


def _server(request: MemberRequest) -> Server[Any]:
    @sync_to_async
    def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool(**tool) for tool in tools.definitions(request.auth)])

    @sync_to_async
    def call_tool(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer, is_error = tools.call(request, asked.name, asked.arguments or {}, (asked.meta or {}).get(CALL_ID))
        except Exception as error:
            refusal = as_refusal(error)
            answer, is_error = {"code": refusal.code, "message": refusal.message}, True
        content = types.TextContent(text=as_json(answer))
        structured = answer if isinstance(answer, dict) else None
        return types.CallToolResult(
            content=[content, *tools.pictures_in(request.auth, asked.name, answer)],
            structured_content=structured,
            is_error=is_error,
        )

    return Server(
        "swarmweb",
        version=_VERSION,
        instructions=external_instructions(request.auth),
        get_tool_input_schema=lambda _: None,  # or each call would list the tools, for headers that none of ours has
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _exchange(manager: StreamableHTTPSessionManager, headers: dict[str, str], body: bytes) -> HttpResponse:
    """The manager speaks ASGI."""
    response, unread = HttpResponse(), [{"type": "http.request", "body": body}]

    async def receive() -> Any:
        return unread.pop() if unread else await anyio.sleep_forever()

    async def send(message: Any) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", ()):
            response[name] = value
        response.write(message.get("body", b""))

    encoded = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
    async with manager.run():
        await manager.handle_request({"type": "http", "method": "POST", "path": "/", "headers": encoded}, receive, send)
    return response
