"""What follows from a request's prefix: the signatures of thinking blocks, and token counts.

Both depend on the request alone, so a conversation outlives the server that began it.
"""

import hashlib
import json

from agents.core.text import storable
from agents.demo.server import tokens
from agents.llm.messages import Json
from tests.harness.scripted.pictures import extra_characters


class Prefixes:
    """For each position in `messages`, and for the end, a digest and the size of all that comes before."""

    def __init__(self, body: Json) -> None:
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

    def starts(self) -> list[tuple[str, int]]:
        """The digest and the tokens of each start of the request, the shortest first."""
        return [(digest, tokens(size)) for digest, size in zip(self._digests, self._sizes, strict=True)]
