"""A Messages API server on loopback that answers from a script. Tests, benchmarks and the demo use it as their model.

def respond(prompt: Prompt) -> Answer:
    if prompt.step == 0:
        return use(call("read_file", path="README.md"))
    return say(f"It begins: {prompt.results[0].text[:40]}")

with ScriptedServer(respond) as server:
    endpoint = Endpoint(server.api_key, server.url)
"""

from agents.llm.scripted.answers import (
    Answer,
    Call,
    call,
    dropped,
    empty_body,
    ended_early,
    http_error,
    malformed_json,
    say,
    stream_error,
    use,
)
from agents.llm.scripted.prompt import PastCall, Prompt, Result
from agents.llm.scripted.server import ScriptedServer

__all__ = [
    "Answer",
    "Call",
    "PastCall",
    "Prompt",
    "Result",
    "ScriptedServer",
    "call",
    "dropped",
    "empty_body",
    "ended_early",
    "http_error",
    "malformed_json",
    "say",
    "stream_error",
    "use",
]
