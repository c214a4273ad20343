"""Streams from the Messages API, on the caller's thread, in a way that another thread can cut short."""

import ipaddress
import json
import re
import socket
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from anthropic import DefaultHttpxClient, RequestOptions, Stream

from agents.core.abort import Abort, Aborted
from agents.core.model_faults import ModelFault
from agents.core.providers import Provider, SignIn
from agents.core.text import headline
from agents.llm import sign_in
from agents.llm.assembly import BrokenStream
from agents.llm.messages import BadEndpoint, Endpoint, Json, encode
from agents.llm.sign_in import Client

_tls_context = cache(httpx2.create_ssl_context)


def request_id_in(headers: httpx2.Headers) -> str:
    return headline(headers.get("request-id") or headers.get("x-amzn-requestid", ""), 100)


class Exchange:
    """One request. `headers` are those of the response, once the service has begun to stream it."""

    def __init__(self, endpoint: Endpoint, body: Json, timeout: float | None = None) -> None:
        self._endpoint = endpoint
        self._body = body | {"stream": True}
        self._options = RequestOptions(timeout=timeout) if timeout else RequestOptions()
        self.headers = httpx2.Headers()

    def run(self, abort: Abort, on_event: Callable[[Json], None]) -> None:
        """Call `on_event` until the stream ends. Raises Aborted, or whatever the SDK raised."""
        try:
            if not abort.is_set:
                with _line_to(self._endpoint, abort) as client:
                    sign_in.renew(client, self._endpoint)
                    self._read(client, abort, on_event)
        finally:
            if abort.is_set:
                raise Aborted

    def _read(self, client: Client, abort: Abort, on_event: Callable[[Json], None]) -> None:
        try:
            stream = self._post(client, self._body)
        except UnicodeEncodeError:  # The SDK cannot encode a lone surrogate, so it has sent nothing yet.
            stream = self._post(client, json.loads(encode(self._body)))
        with stream:
            self.headers = stream.response.headers
            try:
                for event in stream:
                    if isinstance(event, dict) and not abort.is_set:
                        on_event(event)
            except self._framing_errors() as error:
                raise BrokenStream("it is not an AWS event stream") from error

    def _framing_errors(self) -> tuple[type[Exception], ...]:
        if self._endpoint.provider != Provider.BEDROCK:
            return ()
        from botocore.eventstream import ParserError

        return (ParserError,)

    def _post(self, client: Client, body: Json) -> Stream[object]:
        """Uses `post`, because `messages.create` transforms the whole history at every call, which is slow."""
        return client.post(
            "/v1/messages", body=body, options=self._options, cast_to=object, stream=True, stream_cls=Stream[object]
        )


class _Line:
    """A client with a single connection, so that we know which socket to shut to wake a thread that waits on it."""

    def __init__(self, endpoint: Endpoint) -> None:
        key, base_url = endpoint.api_key.strip(), endpoint.base_url.strip()
        if endpoint.sign_in in (SignIn.BEARER, SignIn.KEY) and not re.fullmatch(r"[!-~]+", key):
            advice = "The API key is blank, or holds a space or a character that no key has. Set it again."
            raise BadEndpoint(ModelFault.KEY, advice)
        if not re.fullmatch(r"[!-~]*", endpoint.workspace_id):
            advice = "The workspace id holds a space or a character that no id has. Set it again."
            raise BadEndpoint(ModelFault.WORKSPACE, advice)
        is_remote = not _is_loopback(_host(base_url))
        try:
            http_client = DefaultHttpxClient(
                trust_env=is_remote,  # A proxy named in the environment could not reach our loopback.
                verify=_tls_context(),
                limits=httpx2.Limits(max_connections=1),
                follow_redirects=False,  # The headers, which may be secret, would follow to any address.
                event_hooks={"request": [self._prepare]},
            )
        except (ValueError, httpx2.InvalidURL) as error:  # Its words may quote the proxy's password.
            advice = "A proxy must be an http, https, socks5 or socks5h URL. Check ALL_PROXY and HTTPS_PROXY."
            raise BadEndpoint(ModelFault.REJECTED, advice) from error
        self._endpoint = endpoint
        self.client = sign_in.client_for(endpoint, http_client)
        self.abort = Abort()
        self._socket: socket.socket | None = None

    def hang_up(self) -> None:
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # TLS's own method is not for other threads

    def _prepare(self, request: httpx2.Request) -> None:
        request.extensions.update(trace=self._trace)
        sign_in.put_key(request, self._endpoint)

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self.abort.is_set:
                self.hang_up()


_idle: dict[Endpoint, deque[_Line]] = defaultdict(deque)


@contextmanager
def _line_to(endpoint: Endpoint, abort: Abort) -> Iterator[Client]:
    """The one that was used last is the likeliest to be connected still."""
    try:
        line = _idle[endpoint].pop()
    except IndexError:
        line = _Line(endpoint)
    line.abort = abort
    try:
        with abort.calling(line.hang_up):
            yield line.client
    finally:
        _idle[endpoint].append(line)


def _host(base_url: str) -> str:
    advice = "The model service's base URL must look like https://HOST or http://HOST:PORT. Check ANTHROPIC_BASE_URL."
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable():
            return parts.hostname
    except ValueError as error:
        raise BadEndpoint(ModelFault.REJECTED, advice) from error
    raise BadEndpoint(ModelFault.REJECTED, advice)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
