"""The embedded server's broker: Kombu's in-memory transport, woken by each message where the original polls."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory


class Channel(memory.Channel):
    arrivals = 0
    arrived = threading.Condition()

    def _put(self, queue: str, message: object, **options: Any) -> None:
        super()._put(queue, message, **options)
        with Channel.arrived:
            Channel.arrivals += 1
            Channel.arrived.notify_all()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: object, timeout: float | None = None, **_: Any) -> None:
        assert self.cycle
        while True:
            seen = Channel.arrivals
            try:
                self.cycle.get(self._deliver)
                return
            except Empty:
                _wait_for_more(seen, timeout)


def _wait_for_more(seen: int, timeout: float | None) -> None:
    with Channel.arrived:
        if not Channel.arrived.wait_for(lambda: Channel.arrivals > seen, timeout):
            raise TimeoutError
