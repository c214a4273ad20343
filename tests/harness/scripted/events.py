"""An answer, as the events of a Messages API stream."""

import re
import secrets
from collections.abc import Iterator

from agents.core.prices import Usage
from agents.demo.prompt import Prompt
from agents.demo.server import Call, tokens
from agents.llm.messages import Json
from tests.harness.scripted.answers import Answer
from tests.harness.scripted.cache import Cache
from tests.harness.scripted.prefix import Prefixes

_WORD = re.compile(r"\S+\s*|\s+")
_JSON_PIECE = re.compile(r".{1,200}", re.S)

# How a block starts, and the deltas that complete it.
_Block = tuple[Json, list[Json]]


def events_of(answer: Answer, prompt: Prompt, prefixes: Prefixes, cache: Cache) -> list[Json]:
    if answer.fault == "empty_body" or (answer.error and answer.error.status != 200):
        return []
    if answer.error and answer.fault == "error_first":
        return [answer.error.body]
    usage = cache.usage(prompt.body, prefixes, _output_tokens(answer, prompt))
    usage = answer.usage or usage
    blocks = [] if answer.fault == "no_output" else [_thinking(answer, prompt, prefixes), *_visible_blocks(answer)]
    events = [_opening(prompt.model, usage, answer.region), {"type": "ping"}, *_block_events(blocks)]
    if answer.error:
        return [*events[:-1], answer.error.body]
    if answer.fault == "dropped":
        return events[:-1]
    if answer.fault == "ended_early":
        return events
    return [*events, _ending(answer, usage), {"type": "message_stop"}]


def _output_tokens(answer: Answer, prompt: Prompt) -> int:
    if answer.fault == "no_output":
        return 0
    chars = len(answer.thinking + answer.text) + sum(len(call.name + call.input_json) for call in answer.calls)
    limit: int = prompt.body["max_tokens"]
    return limit if answer.stop_reason == "max_tokens" else min(max(tokens(chars), 1), limit)


def _thinking(answer: Answer, prompt: Prompt, prefixes: Prefixes) -> _Block:
    shown = answer.thinking if prompt.body.get("thinking", {}).get("display") == "summarized" else ""
    signature = prefixes.signature(len(prompt.messages), shown, paused=answer.stop_reason == "pause_turn")
    deltas = [{"type": "thinking_delta", "thinking": word} for word in _WORD.findall(shown)]
    deltas.append({"type": "signature_delta", "signature": signature})
    return {"type": "thinking", "thinking": "", "signature": ""}, deltas


def _visible_blocks(answer: Answer) -> Iterator[_Block]:
    is_dropped = answer.fault == "dropped"
    yield from ((block, []) for block in answer.blocks)
    if answer.text or not answer.calls:
        yield _text(_first_half(answer.text) if is_dropped and not answer.calls else answer.text)
    for number, call in enumerate(answer.calls, 1):
        yield _tool_use(call, cut=number == len(answer.calls) and (is_dropped or answer.stop_reason == "max_tokens"))


def _text(text: str) -> _Block:
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": word} for word in _WORD.findall(text)]


def _tool_use(call: Call, cut: bool) -> _Block:
    pieces = _JSON_PIECE.findall(_first_half(call.input_json) if cut else call.input_json)
    start = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": call.name, "input": {}}
    return start, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]


def _first_half(text: str) -> str:
    return text[: len(text) // 2]


def _block_events(blocks: list[_Block]) -> Iterator[Json]:
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}


def _opening(model: str, usage: Usage, region: str | None) -> Json:
    counts = {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
            "ephemeral_1h_input_tokens": usage.cache_write_1h,
        },
        "output_tokens": 1,
        "inference_geo": region or "global",
    }
    message = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": model}
    return {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": counts}}


def _ending(answer: Answer, usage: Usage) -> Json:
    refusal = {"type": "refusal", "category": answer.category, "explanation": answer.explanation or None}
    details = refusal if answer.stop_reason == "refusal" else None
    delta = {"stop_reason": answer.stop_reason, "stop_sequence": None, "stop_details": details}
    return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage.output}}
