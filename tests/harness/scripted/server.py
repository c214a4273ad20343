"""The server: it checks each request as the real API would, then asks the script."""

import json
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from socketserver import ThreadingTCPServer
from typing import Self

from agents.demo.prompt import Prompt
from agents.llm.messages import Json
from tests.harness.scripted.answers import Answer, http_error
from tests.harness.scripted.bill import Bill
from tests.harness.scripted.cache import Cache
from tests.harness.scripted.events import events_of
from tests.harness.scripted.pictures import MAX_REQUEST_BYTES
from tests.harness.scripted.prefix import Prefixes
from tests.harness.scripted.rules import OUTPUT_LIMITS, first_fault
from tests.harness.scripted.wire import Wire

_HOST = "127.0.0.1"
_STOP_POLL_SECONDS = 0.05


class Handler(Wire):
    server: "_Listener"

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        content = self.rfile.read(length)
        if len(content) < length:  # A client that dies while sending has broken no rule.
            raise ConnectionAbortedError
        answer, events = self.answer_to(content)
        try:
            if answer.error and answer.error.status != 200:
                self.send_api_error(answer.error)
            else:
                self.send_stream(events, answer, self.server.script.bill.open() if self.server.script.record else [])
        except ConnectionError:
            self.server.script.hang_ups += 1
            raise

    def answer_to(self, content: bytes) -> tuple[Answer, list[Json]]:
        script = self.server.script
        key = self.headers.get("X-Api-Key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        if key != script.api_key:
            return http_error(401, message="invalid API key"), []
        if script.workspace_id and (workspace := self.headers.get("Anthropic-Workspace-Id")) != script.workspace_id:
            missing = http_error(400, message="anthropic-workspace-id is required when the key has several workspaces.")
            return http_error(404, message=f"Workspace `{workspace}` not found.") if workspace else missing, []
        if self.path.partition("?")[0] != "/v1/messages":
            return http_error(404, message="Only POST /v1/messages is served."), []
        return script.answer(content)


class ScriptedServer:
    """`respond` runs in each request's own thread, so several may run at once.

    `prompts` holds the accepted requests, unless `record` is off. `rejections` holds the message of each 400 that the
    script did not ask for, which includes its own exceptions. `hang_ups` counts the replies that were left unread.
    `bill` adds up what was streamed, by the clock of `cache`. With a `workspace_id`, the key works only with that
    header. Once stopped, the server can start again at the same address.
    """

    handler = Handler

    def __init__(
        self, respond: Callable[[Prompt], Answer], api_key: str = "scripted-key", *, record: bool = True, port: int = 0
    ) -> None:
        self.respond = respond
        self.api_key = api_key
        self.record = record
        self.port = port
        self.prompts: list[Prompt] = []
        self.rejections: list[str] = []
        self.hang_ups = 0
        self.workspace_id = ""
        self.cache = Cache()
        self.bill = Bill(lambda: self.cache.clock())
        self._listener: _Listener | None = None

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def start(self) -> Self:
        self._listener = _Listener(self)
        self.port = self._listener.server_address[1]
        serve = self._listener.serve_forever
        threading.Thread(target=serve, args=[_STOP_POLL_SECONDS], name="scripted-model", daemon=True).start()
        return self

    def stop(self) -> None:
        """Stop listening, and cut every open connection."""
        if self._listener:
            self._listener.close()
            self._listener = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def answer(self, content: bytes) -> tuple[Answer, list[Json]]:
        """The answer to a request's body, and the events that stream it."""
        if len(content) > MAX_REQUEST_BYTES:
            self.rejections.append("The request exceeds the maximum size.")
            return http_error(413, message=self.rejections[-1]), []
        try:
            body = json.loads(content)
            prefixes = Prefixes(body)
            if fault := first_fault(body, prefixes):
                return self._reject(fault)
            if (asked := body["max_tokens"]) > (most := OUTPUT_LIMITS.get(body["model"], asked)):
                limit = f"max_tokens: {asked} > {most}, which is the maximum allowed number of output tokens"
                return http_error(400, message=f"{limit} for {body['model']}"), []
            prompt = Prompt(body)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._reject(f"The request is malformed or lacks a field: {type(error).__name__}: {error}")
        return self._ask_script(prompt, prefixes)

    def _ask_script(self, prompt: Prompt, prefixes: Prefixes) -> tuple[Answer, list[Json]]:
        if self.record:
            self.prompts.append(prompt)
        try:
            answer = self.respond(prompt)
            return answer, events_of(answer, prompt, prefixes, self.cache)
        except Exception as error:
            self.rejections.append(f"The script failed on {prompt}:\n{traceback.format_exc()}")
            return http_error(400, message=f"The script raised {type(error).__name__}."), []

    def _reject(self, message: str) -> tuple[Answer, list[Json]]:
        self.rejections.append(message)
        return http_error(400, message=message), []


class _Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, script: ScriptedServer) -> None:
        self.script = script
        self._connections: set[socket.socket] = set()
        super().__init__((_HOST, script.port), script.handler)

    def get_request(self) -> tuple[socket.socket, object]:
        connection, address = super().get_request()
        self._connections.add(connection)
        return connection, address

    def close_request(self, request: socket.socket | tuple[bytes, socket.socket]) -> None:
        self._connections -= {request}
        super().close_request(request)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
