"""Keeps a product that is fed made-up values to the test's own servers and folders, and to git.

`confined` takes out of a request whatever names a program, an address or a folder. Behind it, the process cannot
connect elsewhere or start anything else, so a field that `confined` does not know yet fails the test and does no harm.
"""

import json
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from agents.workspace.shell import sandbox

_PROGRAMS = ("command", "setup", "backend")
_ADDRESSES = ("url", "serverUrl", "httpUrl", "base_url")
_FOLDERS = ("workspace", "cwd")
_QUOTED_KEY = re.compile(f'"({"|".join([*_PROGRAMS, *_ADDRESSES, *_FOLDERS, "path", "provider"])})"'.encode())


class Fence:
    """What it stops is kept in `stopped`, which fails the test even if the product swallows the error."""

    def __init__(self, folder, workspace, receiver):
        self.folder, self.workspace, self.receiver = folder, workspace, receiver
        self.ports, self.stopped = {receiver.server_port}, []

    def confined(self, value):
        if isinstance(value, list):
            return [self.confined(one) for one in value]
        if isinstance(value, dict):
            if "provider" in value and not isinstance(value.get("base_url"), str):  # A cloud has an address of its own.
                value = value | {"base_url": ""}
            return {key: self._confined_field(value, key) for key in value}
        return value

    def confined_body(self, body):
        try:
            return json.dumps(self.confined(json.loads(body))).encode()
        except ValueError:  # A file or a form, in which those keys are renamed.
            return _QUOTED_KEY.sub(b'"other"', body)

    def _confined_field(self, fields, key):
        value = fields[key]
        if isinstance(value, dict | list) or value is None:
            return self.confined(value)
        if key in _PROGRAMS:
            return str(self.folder / "no-such-program") if key == "command" else ""
        if key in _ADDRESSES:
            return f"{'json' if fields.get('kind') == 'apprise' else 'http'}://{self.receiver.address}/{value}"
        if key in _FOLDERS:
            return str(self.workspace)
        return re.sub(r"^[\s/~]+|\.\.", "_", value) if key == "path" and isinstance(value, str) else value

    def admits_address(self, address):
        return address[0] in ("127.0.0.1", b"127.0.0.1") and int(address[1]) in self.ports

    def admits_program(self, command, cwd=None):
        return Path(command[0]).name == "git" and Path(cwd or ".").resolve().is_relative_to(self.folder)

    def guard(self, original, admits):
        def guarded(*arguments, **options):
            if not admits(*arguments, **options):
                self.stopped.append((original.__qualname__, arguments))
                raise PermissionError("This is outside the test's fence.")
            return original(*arguments, **options)

        return guarded


@pytest.fixture
def fence(swarm, receiver, settings, tmp_path, monkeypatch):
    fence = Fence(tmp_path.resolve(), swarm.workspace, receiver)
    fence.ports.add(int(swarm.model.url.rpartition(":")[2]))
    settings.WORKSPACE_ROOTS = [swarm.workspace]
    sandbox.available()  # It runs bubblewrap, once.
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(tempfile, "tempdir", str(fence.folder))
    for owner, name, admits in [
        (socket, "getaddrinfo", lambda host, port, *_, **__: fence.admits_address((host, port))),
        (socket, "gethostbyname", lambda host: host == "127.0.0.1"),
        (socket.socket, "connect", lambda _, address: fence.admits_address(address)),
        (socket.socket, "connect_ex", lambda _, address: fence.admits_address(address)),
        (socket.socket, "sendto", lambda *arguments: fence.admits_address(arguments[-1])),
        (subprocess.Popen, "_execute_child", lambda _, command, *rest: fence.admits_program(command, cwd=rest[4])),
    ]:
        monkeypatch.setattr(owner, name, fence.guard(getattr(owner, name), admits))
    yield fence
    assert fence.stopped == []
