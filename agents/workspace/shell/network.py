"""A network with only loopback in it, which one member's sandboxed commands share, and nobody else's.

Bubblewrap makes it but cannot join one, so `nsenter` does that first. Our open descriptors keep it in being, so it
takes no process, and it ends with us.
"""

import fcntl
import json
import os
import shutil
import subprocess
import weakref
from functools import cache
from pathlib import Path

from agents.core.errors import Unavailable
from agents.core.waits import waiting
from agents.workspace.shell import sandbox

_NS_GET_USERNS = 0xB701  # From linux/nsfs.h.
_CANNOT_SHARE = (
    "Sandboxed commands cannot share a network on this machine, which takes util-linux's nsenter and user namespaces. "
    "Start the server and use it within one command."
)


class Network:
    """It lasts while anything refers to it. Bubblewrap is started through the words of `entry`, with `options`."""

    def __init__(self) -> None:
        try:
            network = _new_namespace()
            weakref.finalize(self, os.close, network)
            owner = fcntl.ioctl(network, _NS_GET_USERNS)
            weakref.finalize(self, os.close, owner)
        except (OSError, ValueError) as fault:
            raise Unavailable(f"{_CANNOT_SHARE} ({fault})") from None
        # Named through our own process, so that the command inherits neither.
        ours = Path("/proc/self/fd").resolve()
        is_ours = os.path.samestat(os.fstat(owner), Path("/proc/self/ns/user").stat())
        user = [] if is_ours else [f"--user={ours}/{owner}", "--preserve-credentials"]
        self.entry = [_nsenter(), *user, f"--net={ours}/{network}", "--"]
        # Bubblewrap keeps the network that it starts in. There we are root in name, which a command must not be.
        ourselves = [] if is_ours else ["--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
        self.options = ["--share-net", *ourselves]
        if not sandbox.works(*self.options, entry=self.entry):
            raise Unavailable(_CANNOT_SHARE)


@cache
def _nsenter() -> str:
    return shutil.which("nsenter", path=sandbox.trusted_path()) or "/usr/bin/nsenter"


@waiting()
def _new_namespace() -> int:
    """Opens the network of a sandbox that lives only until then."""
    reading, writing = os.pipe()
    words = [*sandbox.bare("--info-fd", str(writing)), "/bin/sh", "-c", "echo; read -r _"]
    with os.fdopen(reading) as details:
        try:
            maker = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env={}, pass_fds=[writing]
            )
        finally:
            os.close(writing)
        with maker:
            assert maker.stdout
            if not maker.stdout.readline():  # Loopback is up once the shell speaks.
                raise OSError("bubblewrap did not start")
            return os.open(f"/proc/{json.load(details)['child-pid']}/ns/net", os.O_RDONLY)
