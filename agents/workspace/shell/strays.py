"""Ends the processes that have left their group, where no sandbox holds them together.

Each inherits a variable with a mark. This file is also the program that looks for it, so it imports nothing of ours.
"""

import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

VARIABLE = "SWARMWEB_PROCESS_MARK"

# Standard input is a pipe that only we hold open, so the search also runs if we are killed.
_AFTER_US = 'trap "" HUP INT TERM; read -r _; exec "$@"'


@contextmanager
def marked() -> Iterator[dict[str, str]]:
    """Gives the variable. Every process that has it is dead once the block has ended."""
    mark = secrets.token_hex(16)
    words = ["/bin/sh", "-c", _AFTER_US, "sh", sys.executable, "-I", __file__, mark]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd="/", start_new_session=True):
        yield {VARIABLE: mark}


def _end_all(mark: str) -> None:
    """It looks again, since a process may start another just before it is killed."""
    while found := [one for one in psutil.process_iter() if _has(one, mark)]:
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _has(process: psutil.Process, mark: str) -> bool:
    with suppress(psutil.Error):
        return process.environ().get(VARIABLE) == mark
    return False


if __name__ == "__main__":
    _end_all(sys.argv[1])
