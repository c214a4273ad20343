"""Open files that are handed to a command's shell, or to bubblewrap."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

# Scripts, and the watchdog, have uses for the low numbers.
_LOWEST = 50


def out_of_the_way(descriptor: int) -> int:
    """Closes the descriptor, and gives one with a high number for the same file."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _LOWEST)
    finally:
        os.close(descriptor)


@contextmanager
def in_a_file(options: list[str]) -> Iterator[int]:
    """An open file for bubblewrap to read. Every user could read the team's variables on a command line."""
    if any("\0" in word for word in options):
        raise ValueError("embedded null byte")
    descriptor = out_of_the_way(os.memfd_create("options"))
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(b"".join(os.fsencode(word) + b"\0" for word in options))
            file.seek(0)
        yield descriptor
    finally:
        os.close(descriptor)
