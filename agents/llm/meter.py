"""Keeps count of what a stream has reported, so that a call can be charged however it ends."""

import time
from dataclasses import replace

from agents.core.prices import MAX_TOKENS, Reported, Usage
from agents.core.text import headline
from agents.llm.messages import Json

CHARACTERS_PER_TOKEN = 4

_GENERATED = ("text", "thinking", "partial_json")
_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}


class Meter:
    """The calling thread adds events. Other threads may read `reported`, `heard_at` and `has_output`."""

    def __init__(self, max_tokens: int = MAX_TOKENS, region: str = "") -> None:
        """A `region` that is given wins over the one that the stream reports."""
        self._region = region
        self.heard_at = time.time()
        self.has_output = False
        self._max_tokens = max_tokens
        self._characters = 0
        self._counted = Reported()

    @property
    def reported(self) -> Reported:
        """Output is only counted in a stream's last event. Until then it is estimated from what has come."""
        counted = self._counted
        if counted.is_final:
            return counted
        estimate = min(-(-self._characters // CHARACTERS_PER_TOKEN), self._max_tokens)
        return replace(counted, usage=replace(counted.usage, output=max(counted.usage.output, estimate)))

    def add(self, event: Json) -> None:
        self.heard_at = time.time()
        match event:
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                self._counted = self._with(usage)
            case {"type": "content_block_start"}:
                self.has_output = True
            case {"type": "content_block_delta", "delta": dict(delta)}:
                self._characters += sum(len(delta.get(field) or "") for field in _GENERATED)
            case {"type": "message_delta", "delta": dict(ending), "usage": {"output_tokens": int()} as usage}:
                refused_at_once = ending.get("stop_reason") == "refusal" and not self.has_output
                category = str((ending.get("stop_details") or {}).get("category") or "") if refused_at_once else None
                self._counted = replace(self._with(usage), is_final=True, early_refusal=category)

    def _with(self, usage: Json) -> Reported:
        # Counts are running totals, and a later event leaves out those that have not changed.
        counts = {
            ours: max(0, min(count, MAX_TOKENS))
            for theirs, ours in _COUNTS.items()
            if isinstance(count := usage.get(theirs), int)
        }
        counts = vars(self._counted.usage) | counts
        match usage:
            case {"cache_creation": {"ephemeral_1h_input_tokens": int(for_an_hour)}}:
                counts["cache_write_1h"] = max(0, for_an_hour)
        counts["cache_write_1h"] = min(counts["cache_write_1h"], counts["cache_write"])
        region = self._region or headline(str(usage.get("inference_geo") or self._counted.region), 32)
        return replace(self._counted, usage=Usage(**counts), region=region)
