"""The embedded server's broker: Kombu's in-memory transport, woken by each message where the original polls."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrival = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: object, **options: Any) -> None:
        super()._put(queue, message, **options)
        _arrival.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: object, timeout: float | None = None) -> None:
        while True:
            _arrival.clear()
            try:
                self.cycle.get(self._deliver)
                return
            except Empty:
                if not _arrival.wait(timeout):
                    raise TimeoutError from None
