"""Writes errors and event streams to an HTTP connection, at the pace that an answer asks for."""

import json
import secrets
import socket
import threading
from http.server import BaseHTTPRequestHandler

from agents.llm.messages import Json
from tests.harness.scripted.answers import Answer, ApiError

_HOLD_POLL_SECONDS = 0.01


class Wire(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    stream_type = "text/event-stream"

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""

    def send_response(self, code: int, message: str | None = None) -> None:
        super().send_response(code, message)
        self.send_header("Request-Id", f"req_{secrets.token_hex(12)}")

    def send_api_error(self, error: ApiError) -> None:
        body = json.dumps(error.body).encode()
        self.send_response(error.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if error.retry_after is not None:
            self.send_header("Retry-After", str(error.retry_after))
        if error.should_retry is not None:
            self.send_header("X-Should-Retry", str(error.should_retry).lower())
        self.end_headers()
        self.wfile.write(body)

    def send_stream(self, events: list[Json], answer: Answer, streamed: list[Json]) -> None:
        """Adds each event to `streamed` just before it is sent."""
        self._pause(answer.delay)
        self.send_response(200)
        self.send_header("Content-Type", self.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        held_at = _hold_position(events) if answer.hold else None
        sent = 0
        for position, event in enumerate(events):
            if position == held_at or (answer.pace and event["type"] == "content_block_delta"):
                streamed += events[sent : position + 1]
                self._send_chunk(events[sent : position + 1])
                sent = position + 1
                self._pause(answer.pace, until=answer.hold if position == held_at else None)
        streamed += events[sent:]
        self._send_chunk(events[sent:])
        if answer.fault == "dropped":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def framed(self, event: Json) -> bytes:
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def _send_chunk(self, events: list[Json]) -> None:
        if data := b"".join(map(self.framed, events)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _pause(self, seconds: float, until: threading.Event | None = None) -> None:
        if seconds:
            self._watch_connection(seconds)
        while until and not until.is_set():
            self._watch_connection(_HOLD_POLL_SECONDS)

    def _watch_connection(self, seconds: float) -> None:
        """Sleep, but raise ConnectionError as soon as the client hangs up or the server stops."""
        self.connection.settimeout(seconds)
        try:
            self.connection.recv(1, socket.MSG_PEEK)
        except TimeoutError:
            self.connection.settimeout(None)
        else:
            raise ConnectionAbortedError


def _hold_position(events: list[Json]) -> int:
    """The first text delta or, where there is none, the last event before the reply ends."""
    texts = (position for position, event in enumerate(events) if "text" in event.get("delta", {}))
    return next(texts, sum(event["type"] not in ("message_delta", "message_stop") for event in events) - 1)
