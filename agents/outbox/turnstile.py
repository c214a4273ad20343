import threading
from collections import deque


class Turnstile:
    """A first-come-first-served lock.

    SQLite's own busy wait gives up under many threads, and a plain lock lets busy runners starve a person's click.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._queue: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        turn = threading.Event()
        with self._guard:
            self._queue.append(turn)
            if len(self._queue) == 1:
                return
        turn.wait()

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._queue.popleft()
            if self._queue:
                self._queue[0].set()
