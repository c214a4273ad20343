"""What a scenario with a real agent needs. `test_real_agents.py` runs such scenarios in a network of their own."""

import json
import os
import socket
from pathlib import Path

import psutil
import pytest

from tests.harness.scripted import ScriptedServer
from tests.harness.swarm import make_repository


class AgentsModel(ScriptedServer):
    """Another program moves its cache marks, which our server's signatures cover, so it is not held to those."""

    def answer(self, content):
        body = json.loads(content)
        for message in body["messages"]:
            if isinstance(message["content"], list):
                kept = [block for block in message["content"] if block["type"] != "thinking"]
                kept = [block for block in kept if block["type"] != "text" or block["text"].strip()]
                message["content"] = kept or "(Nothing.)"
        return super().answer(json.dumps(body).encode())


def shop_in(folder, files):
    """Makes a repository whose check, `sh check.sh`, passes once the total is right."""
    files = {"cart.txt": "total: 9.999\n", "check.sh": "grep -qx 'total: 10.00' cart.txt\n", **files}
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return make_repository(folder, **files)


def processes_in_our_network():
    """Gives the command line of each, by its id. Only this scenario and what it has started are there."""
    ours, found = Path("/proc/self/ns/net").readlink(), {}
    for process in psutil.process_iter(["cmdline", "status"]):
        try:
            if Path(f"/proc/{process.pid}/ns/net").readlink() == ours and process.info["status"] != "zombie":
                found[process.pid] = " ".join(process.info["cmdline"] or ())
        except OSError:
            continue
    return found


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through test_real_agents.py."


@pytest.fixture
def servers_variables(tmp_path):
    """A server with these has an empty home folder, and no proxy."""
    (tmp_path / "home").mkdir()
    return {"HOME": tmp_path / "home", **{name: "" for name in os.environ if name.lower().endswith("_proxy")}}
