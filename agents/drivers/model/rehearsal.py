"""Tries a model as a member would use it: with a lead's tools, for one call and its result. Nothing is stored."""

import secrets
import threading

from agents.core.abort import Abort, Aborted
from agents.core.errors import Unavailable
from agents.core.model_faults import ModelFault
from agents.core.prices import MIN_OUTPUT_TOKENS, Usage
from agents.core.text import headline
from agents.llm.messages import Endpoint, Failure, Json, Reply, Request
from agents.models import Member, Team
from agents.tools.catalog import tools_for

STEP_SECONDS = 120
FILE = "check.txt"

_SYSTEM = "You are checking that your tools work. Do just what is asked."
_TASK = f"Read {FILE} with read_file. Then answer with the code that it holds, and nothing else."


def rehearse(endpoint: Endpoint, model: str, effort: str = "") -> list[Usage]:
    """Raises Unavailable, naming the step that failed."""
    code = secrets.token_hex(4)
    messages: list[Json] = [{"role": "user", "content": [{"type": "text", "text": _TASK}]}]
    first = _step(1, endpoint, model, effort, messages)
    calls = [block for block in first.content if block.get("type") == "tool_use"]
    if not any(call["name"] == "read_file" and str(call["input"].get("path")).endswith(FILE) for call in calls):
        raise Unavailable(f"{model}, step 1: it did not call read_file as it was asked. {_quoted(first)}")
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": f"The code is {code}."} for call in calls]
    messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    second = _step(2, endpoint, model, effort, messages)
    if code not in _words(second):
        raise Unavailable(f"{model}, step 2: its answer did not use the tool's result. {_quoted(second)}")
    return [first.usage, second.usage]


def _step(number: int, endpoint: Endpoint, model: str, effort: str, messages: list[Json]) -> Reply:
    from agents.llm import client  # slow to import

    tools = tools_for(Member(team=Team(), role="senior-engineer", is_lead=True)).definitions
    abort = Abort()
    limit = threading.Timer(STEP_SECONDS, abort.set)
    limit.start()
    try:
        request = Request(model, _SYSTEM, tools, messages, MIN_OUTPUT_TOKENS, effort=effort)
        outcome = client.call(endpoint, request, abort, _ignore)
    except Aborted:
        outcome = Failure(ModelFault.SILENCE, f"There was no whole reply within {STEP_SECONDS} s.")
    finally:
        limit.cancel()
    if isinstance(outcome, Failure):
        raise Unavailable(f"{model}, step {number}: {outcome}")
    return outcome


def _ignore(text: str) -> None:
    pass


def _words(reply: Reply) -> str:
    return " ".join(block["text"] for block in reply.content if block.get("type") == "text")


def _quoted(reply: Reply) -> str:
    return f"It ended with {reply.stop_reason}, and said: {headline(_words(reply) or reply.detail, 200) or 'nothing'}"
