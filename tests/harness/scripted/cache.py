"""The service's prompt cache, for requests that leave it to place the breakpoint at their end."""

import threading
import time
from collections.abc import Callable

from agents.core.prices import Usage
from agents.demo.server import NEVER_CACHED
from agents.llm.messages import Json
from tests.harness.scripted.prefix import Prefixes

LIFETIMES = {"5m": 300, "1h": 3600}


class Cache:
    """Each model has its own entries. One lasts from its last use. A test that skips time replaces `clock`."""

    def __init__(self) -> None:
        self.clock: Callable[[], float] = time.time
        self._entries: dict[tuple[str, str], tuple[float, int]] = {}  # when it was last used, and its lifetime
        self._lock = threading.Lock()

    def usage(self, body: Json, prefixes: Prefixes, output: int) -> Usage:
        """Reads the longest prefix that is still held, and writes the rest for the lifetime that is asked for."""
        starts = [((body["model"], digest), size) for digest, size in prefixes.starts()]
        whole, total = starts[-1]
        if "cache_control" not in body:
            return Usage(total, output)
        ttl, read = body["cache_control"].get("ttl", "5m"), 0
        with self._lock:
            now = self.clock()
            for key, size in reversed(starts):
                used_at, lifetime = self._entries.get(key, (0, 0))
                if now < used_at + lifetime:
                    self._entries[key], read = (now, lifetime), size - NEVER_CACHED
                    break
            if written := total - NEVER_CACHED - read:
                self._entries[whole] = now, LIFETIMES[ttl]
        return Usage(NEVER_CACHED, output, read, written, written if ttl == "1h" else 0)
