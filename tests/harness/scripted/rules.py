"""The requests that the real Messages API refuses with a 400."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from agents.demo.prompt import as_blocks, blocks_of
from agents.llm.messages import Json
from tests.harness.scripted.cache import LIFETIMES
from tests.harness.scripted.pictures import picture_faults
from tests.harness.scripted.prefix import Prefixes

MAX_OUTPUT_TOKENS = 128_000
# A client cannot know these beforehand, so asking for more is refused but is no fault of its own.
OUTPUT_LIMITS = {"claude-haiku-4-5": 64_000}
MOST_BREAKPOINTS = 4
_REMOVED = ("temperature", "top_p", "top_k")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def first_fault(body: Json, prefixes: Prefixes) -> str | None:
    messages = body["messages"]
    faults = chain(
        _parameter_faults(body),
        _tool_faults(body.get("tools", [])),
        _cache_faults(body),
        _content_faults(messages),
        picture_faults(messages),
        _pairing_faults(messages),
        _signature_faults(messages, prefixes),
    )
    return next(faults, None)


def _parameter_faults(body: Json) -> Iterator[str]:
    if not body["model"]:
        yield "model: must not be empty"
    if not 1 <= body["max_tokens"] <= MAX_OUTPUT_TOKENS:
        yield f"max_tokens: must be from 1 to {MAX_OUTPUT_TOKENS}"
    if not body["messages"]:
        yield "messages: at least one message is required"
    if not body.get("stream"):
        yield "stream: the scripted server only streams"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice: this model cannot be forced to use a tool"
    yield from (f"{name}: this parameter has been removed" for name in _REMOVED if name in body)


def _tool_faults(tools: list[Json]) -> Iterator[str]:
    for index, tool in enumerate(tools):
        if not _TOOL_NAME.fullmatch(tool["name"]):
            yield f"tools.{index}.name: must match {_TOOL_NAME.pattern}"
        if tool["input_schema"].get("type") != "object":
            yield f"tools.{index}.input_schema.type: must be object"
    if names := _repeated(tool["name"] for tool in tools):
        yield f"tools: names must be unique: {names}"


def _cache_faults(body: Json) -> Iterator[str]:
    """A top-level `cache_control` is a breakpoint on the last block."""
    blocks = [*body.get("tools", []), *as_blocks(body.get("system") or [])]
    blocks += [block for message in body["messages"] for block in as_blocks(message["content"])]
    marks = [block["cache_control"] for block in blocks if "cache_control" in block]
    if automatic := body.get("cache_control"):
        if not blocks or "cache_control" not in blocks[-1]:
            marks.append(automatic)
        elif marks[-1].get("ttl", "5m") != automatic.get("ttl", "5m"):
            yield "cache_control: the last block already has a cache_control with another ttl"
    if any(mark.get("type") != "ephemeral" or mark.keys() - {"type", "ttl"} for mark in marks):
        yield "cache_control: it has a type, which must be ephemeral, and may have a ttl"
    lifetimes = [LIFETIMES.get(mark.get("ttl", "5m"), 0) for mark in marks]
    if not all(lifetimes):
        yield "cache_control.ttl: must be 5m or 1h"
    if lifetimes != sorted(lifetimes, reverse=True):
        yield "cache_control.ttl: a 1h block must not come after a 5m block"
    if len(marks) > MOST_BREAKPOINTS:
        yield f"cache_control: at most {MOST_BREAKPOINTS} blocks may have one"


def _content_faults(messages: list[Json]) -> Iterator[str]:
    for index, message in enumerate(messages):
        if message["role"] not in ("user", "assistant"):
            yield f"messages.{index}.role: must be user or assistant"
        if not message["content"]:
            yield f"messages.{index}: content must not be empty"
        if any(not block["text"].strip() for block in blocks_of(message, "text")):
            yield f"messages.{index}: text blocks must not be blank"
        results = blocks_of(message, "tool_result")
        if any(result.get("is_error") and not result.get("content") for result in results):
            yield f"messages.{index}: a tool_result with is_error must have content"
        if as_blocks(message["content"])[: len(results)] != results:
            yield f"messages.{index}: tool_result blocks must come before all others"


def _pairing_faults(messages: list[Json]) -> Iterator[str]:
    asked = [[block["id"] for block in blocks_of(message, "tool_use")] for message in messages]
    answered = [[block["tool_use_id"] for block in blocks_of(message, "tool_result")] for message in messages]
    if ids := _repeated(chain.from_iterable(asked)):
        yield f"messages: tool_use ids must be unique: {ids}"
    for index, (uses, results) in enumerate(zip([[], *asked], [*answered, []], strict=True)):
        if missing := [use for use in uses if use not in results]:
            yield f"messages.{index - 1}: tool_use ids have no tool_result in the next message: {missing}"
        if stray := [result for result in results if result not in uses]:
            yield f"messages.{index}: tool_result ids have no tool_use in the previous message: {stray}"
        if ids := _repeated(results):
            yield f"messages.{index}: each tool_use takes a single tool_result: {ids}"


def _signature_faults(messages: list[Json], prefixes: Prefixes) -> Iterator[str]:
    def is_signed(index: int, paused: bool) -> bool:
        blocks = blocks_of(messages[index], "thinking")
        return any(block["signature"] == prefixes.signature(index, block["thinking"], paused) for block in blocks)

    for index, message in enumerate(messages):
        if blocks_of(message, "thinking") and not (is_signed(index, paused=False) or is_signed(index, paused=True)):
            yield f"messages.{index}: invalid signature in thinking block; it, or something before it, was changed"
    last = len(messages) - 1
    if messages[last]["role"] == "assistant" and not is_signed(last, paused=True):
        yield f"messages.{last}: prefill is not supported; the conversation must end with a user message"


def _repeated(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]
