"""Scripted models that speak Google's and OpenAI's protocols, as far as Gemini CLI and Codex need them.

A script is given a `Heard`, and answers with words or a `Call`.
"""

import json
import secrets
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict | str
    namespace: str = ""

    def was_made_as(self, made):
        """Gemini CLI adds arguments of its own to a call in its history."""
        if self.tool != made.tool or isinstance(self.arguments, str):
            return self == made
        return self.arguments.items() <= made.arguments.items()


@dataclass(frozen=True)
class Heard:
    """`text` is the whole request as JSON, and `news` is what has come since the model last spoke."""

    text: str
    news: str
    calls: list[Call]
    tools: list[str]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if KEY not in self.headers.get(self.server.key_header, ""):
            return self._send(401, "application/json", json.dumps({"error": {"code": 401, "message": "Wrong key"}}))
        heard = self.server.read(body)
        self.server.heard.append(heard)
        answer = self.server.script(heard) if heard.tools and "reply only: OK" not in heard.text else "OK"
        events = "".join(f"data: {json.dumps(event)}\n\n" for event in self.server.events(answer))
        return self._send(200, "text/event-stream", events)

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Model(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.heard, self.url = script, [], f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _news(items, is_models):
    return json.dumps(items[max((at + 1 for at, item in enumerate(items) if is_models(item)), default=0) :])


class GoogleModel(_Model):
    key_header = "x-goog-api-key"

    @property
    def variables(self):
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url}

    def read(self, body):
        made = [part["functionCall"] for one in body["contents"] for part in one["parts"] if "functionCall" in part]
        return Heard(
            text=json.dumps(body),
            news=_news(body["contents"], lambda one: one["role"] == "model"),
            calls=[Call(one["name"], one["args"]) for one in made],
            tools=[one["name"] for group in body.get("tools", []) for one in group.get("functionDeclarations", [])],
        )

    def events(self, answer):
        is_call = isinstance(answer, Call)
        part = {"functionCall": {"name": answer.tool, "args": answer.arguments}} if is_call else {"text": answer}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10}}]


class OpenAIModel(_Model):
    key_header = "Authorization"

    @property
    def variables(self):
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1"}

    def read(self, body):
        made = [one for one in body["input"] if one.get("type") in ("function_call", "custom_tool_call")]
        is_for_a_title = "format" in body.get("text", {})
        groups = [] if is_for_a_title else body.get("tools", [])
        return Heard(
            text=json.dumps(body),
            news=_news(body["input"], lambda one: one in made or one.get("role") == "assistant"),
            calls=[
                Call(one["name"], one.get("input") or json.loads(one["arguments"]), one.get("namespace", ""))
                for one in made
            ],
            tools=[one.get("name", one["type"]) for group in groups for one in group.get("tools", [group])],
        )

    def events(self, answer):
        name = secrets.token_hex(6)
        if isinstance(answer, str):
            item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "item": item}
            yield {"type": "response.output_text.delta", "delta": answer}
            item = item | {"content": [{"type": "output_text", "text": answer}]}
        elif isinstance(answer.arguments, str):
            item = {"type": "custom_tool_call", "call_id": name, "name": answer.tool, "input": answer.arguments}
        else:
            item = {"type": "function_call", "call_id": name, "name": answer.tool}
            item |= {"arguments": json.dumps(answer.arguments), "namespace": answer.namespace or None}
        yield {"type": "response.output_item.done", "item": item}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        yield {"type": "response.completed", "response": {"id": name, "usage": usage}}
