"""What a command prints, on its way to a model: cleaned, masked, cut to size, and kept whole in a file."""

import codecs
import hashlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp

from agents.core.secrets import MaskedStream, Secrets
from agents.core.text import storable
from agents.workspace.shell.screen import Screen

MAX_OUTPUT = 30_000
# Less than the largest file that `read_file` and `grep` take.
MAX_KEPT_BYTES = 16 * 2**20
# Bytes a second. One that prints without end waits for us, and does not take the server's time for hours.
FASTEST_PROCESS = 2 * 2**20


class Cleaner:
    """Turns bytes into text with its secrets hidden. Escapes go first, so that none can split a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._screen = Screen()
        self.mask = MaskedStream(secrets)

    def add(self, chunk: bytes) -> str:
        return self.mask.add(self._screen.add(storable(self._decoder.decode(chunk))))

    def held(self) -> str:
        """What `flush` would give."""
        return copy(self.mask).add(self._screen.held)

    def flush(self) -> str:
        return self.mask.add(self._screen.flush())

    def finish(self) -> str:
        rest = self._screen.add(self._decoder.decode(b"", final=True)) + self._screen.flush()
        return self.mask.add(rest, final=True)


class KeptFile:
    """Output in a member's temporary folder, which its commands know as `seen_at`.

    Commands write there too, so the file is only ever made anew and renamed, which follows no link.
    """

    def __init__(self, folder: Path, seen_at: Path) -> None:
        self._folder, self._seen_at = folder, seen_at
        self._path: Path | None = None
        self._descriptor: int | None = None
        self._hash, self._room = hashlib.sha256(), MAX_KEPT_BYTES
        self.characters = 0

    @property
    def place(self) -> str:
        """Empty if there is no such file, as when the disk is full or the folder has been emptied."""
        return str(self._seen_at / self._path.name) if self._path and self.characters and self._path.exists() else ""

    def add(self, text: str) -> None:
        room, self._room = self._room, 0
        if not room:
            return
        content = text.encode()
        fitting = content[:room].decode(errors="ignore")
        with suppress(OSError):
            if self._descriptor is None:
                self._descriptor, name = mkstemp(".txt", "output-", self._folder)
                self._path = Path(name)
            if os.write(self._descriptor, written := fitting.encode()) == len(written):
                self._hash.update(written)
                self.characters += len(fitting)
                self._room = max(room - len(content), 0)

    def rename(self, name: str = "") -> None:
        """By default after its content, so that a command that repeats itself gives the very same result."""
        with suppress(OSError):
            if self._path:
                self._path = self._path.replace(self._folder / (name or f"output-{self._hash.hexdigest()[:8]}.txt"))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._room = None, 0


def _where_kept(place: str, kept: int, total: int) -> str:
    """A sentence on a file that holds the first `kept` of `total` characters, with a space before it."""
    if not place:
        return ""
    return f" {place} has {'all the output' if kept >= total else f'the first {kept:,} characters of the output'}."


class CommandOutput:
    """The output of one command. It holds the start and the end, and has `file` keep the whole if that is more."""

    def __init__(self, secrets: Secrets, show: Callable[[str], None], file: KeptFile | None = None) -> None:
        self._show, self._file = show, file
        # People watch each piece as it comes, while the model is given only what remains in the end.
        self._live, self._final = Cleaner(secrets), Cleaner(secrets)
        self._head = self._tail = ""
        self._length = self._line_ends = 0

    def add(self, chunk: bytes) -> None:
        self._pass_on(self._live.add(chunk) + self._live.flush())
        self._keep(self._final.add(chunk))

    def finish(self) -> None:
        self._pass_on(self._live.finish())
        self._keep(self._final.finish())
        if self._file:
            self._file.rename()

    def text(self) -> str:
        gone = self._length - len(self._head) - len(self._tail)
        if not gone:
            return self._head + self._tail
        first, last = self._head.count("\n") + 1, self._line_ends - self._tail.count("\n") + 1
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        kept = _where_kept(self._file.place, self._file.characters, self._length) if self._file else ""
        return f"{self._head}\n[… {gone:,} characters left out, in {lines}.{kept} …]\n{self._tail}"

    def _pass_on(self, text: str) -> None:
        if text:
            self._show(text)

    def _keep(self, text: str) -> None:
        if self._file and self._length + len(text) > MAX_OUTPUT:
            self._file.add(text if self._length > MAX_OUTPUT else self._head + self._tail + text)
        self._length += len(text)
        self._line_ends += text.count("\n")
        room = MAX_OUTPUT // 2 - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-MAX_OUTPUT // 2 :]


@dataclass(frozen=True)
class Printed:
    """The `tail` of `length` characters of output. The file at `kept_in`, if any, holds the first `kept`."""

    tail: str
    length: int
    kept_in: str
    kept: int

    def since(self, read: int) -> str:
        if (gone := self.length - read - len(self.tail)) <= 0:
            return self.tail[-gone:]
        return f"[… {gone:,} characters left out.{_where_kept(self.kept_in, self.kept, self.length)} …]\n{self.tail}"


class ProcessOutput:
    """The output of a background process, which is read from other threads while it grows."""

    def __init__(self, secrets: Secrets, file: KeptFile, name: str) -> None:
        self._cleaner, self._file, self._name = Cleaner(secrets), file, name
        self._guard = threading.Lock()
        self._tail, self._length = "", 0
        self.last_printed_at = 0.0  # By the monotonic clock.

    def add(self, chunk: bytes) -> None:
        with self._guard:
            self._keep(self._cleaner.add(chunk))
            self.last_printed_at = time.monotonic()
        time.sleep(len(chunk) / FASTEST_PROCESS)

    def finish(self) -> None:
        with self._guard:
            self._keep(self._cleaner.finish())

    def text(self) -> str:
        return self.so_far().tail

    def hide(self, secrets: Secrets) -> None:
        """A process may outlast the secrets that were known when it began."""
        with self._guard:
            self._cleaner.mask.secrets = secrets

    def so_far(self, *, settle: bool = False) -> Printed:
        """With `settle`, all of it is final, so that a reader can go on from its `length` next time."""
        with self._guard:
            if settle:
                self._keep(self._cleaner.flush())
            held = self._cleaner.held()
            tail, length = (self._tail + held)[-MAX_OUTPUT:], self._length + len(held)
            return Printed(tail, length, self._file.place, self._file.characters)

    def _keep(self, text: str) -> None:
        if text:
            self._file.add(text)
            if not self._length:
                self._file.rename(self._name)
            self._tail, self._length = (self._tail + text)[-MAX_OUTPUT:], self._length + len(text)
