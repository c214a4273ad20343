"""What follows from a request's prefix: the signatures of thinking blocks, and token counts.

Both depend on the request alone, so a conversation outlives the server that began it.
"""

import hashlib
import json

from agents.core.prices import Usage
from agents.core.text import storable
from agents.demo.server import NEVER_CACHED, tokens
from agents.llm.messages import Json
from tests.harness.scripted.pictures import extra_characters


class Prefixes:
    """For each position in `messages`, and for the end, a digest and the size of all that comes before."""

    def __init__(self, body: Json) -> None:
        self._cached = "cache_control" in body
        self._digests: list[str] = []
        self._sizes: list[int] = []
        running, size = hashlib.sha256(), 0
        for part in [[body.get("system"), body.get("tools")], *body["messages"]]:
            text = json.dumps(part, ensure_ascii=False, separators=(",", ":"))
            running.update(text.encode())
            size += len(text) + extra_characters(part)
            self._digests.append(running.hexdigest())
            self._sizes.append(size)

    def signature(self, position: int, thinking: str, paused: bool) -> str:
        """`paused` marks a `pause_turn` reply, the only kind that may end a request."""
        return hashlib.sha256(f"{self._digests[position]} {paused} {storable(thinking)}".encode()).hexdigest()

    def usage(self, last_reply_index: int | None, output: int) -> Usage:
        """The cache holds the previous request, which is everything before the last reply."""
        total = tokens(self._sizes[-1])
        if not self._cached:
            return Usage(total, output)
        cacheable = total - NEVER_CACHED
        read = 0 if last_reply_index is None else tokens(self._sizes[last_reply_index]) - NEVER_CACHED
        return Usage(NEVER_CACHED, output, cache_read=read, cache_write=cacheable - read)
