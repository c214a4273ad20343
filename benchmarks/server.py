"""The real embedded server, on a free loopback port, with none of the developer's keys or settings."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _start(data: Path, *arguments: str, **variables: str) -> subprocess.Popen[str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "SWARMWEB_"))}
    command = [sys.executable, "-m", "swarmweb", *arguments, "--data-dir", str(data)]
    return subprocess.Popen(command, env=inherited | variables, stdout=subprocess.PIPE, text=True)


def new_token(data: Path) -> str:
    return _start(data, "token").communicate()[0].strip()


@contextmanager
def running(data: Path, command: str = "serve", **variables: str) -> Iterator[str]:
    """Gives the sign-in link, as soon as it is printed. Leaving the block is a `kill -9`."""
    with _start(data, command, "--port", "0", "--no-browser", **variables) as server:
        try:
            yield next(line.strip() for line in server.stdout or () if "/sign-in/" in line)
        finally:
            server.kill()
