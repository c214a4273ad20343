"""One test for each use of a library's private or undocumented parts, so that an upgrade that changes one says which.

Django's are held elsewhere: `_populate` in dashboard/test_route_names.py, and `_configure_connection` in
worker/test_outages.py. Python's own `re._parser` can have no upper bound, so it has only its test.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from kombu import Connection
from packaging.requirements import Requirement

from agents.core.errors import InvalidArgument
from agents.workspace import searching
from agents.workspace.loose_patterns import loosen
from swarmweb import broker
from swarmweb.celery import app

ROOT = Path(__file__).parents[2]

# Importing Daphne installs Twisted's reactor for good, so these run in a process of their own.
DAPHNE = {
    "daphne.server.twisted_loop is the reactor's loop": "assert reactor._asyncioEventloop is twisted_loop",
    "Server runs the endpoints that it holds": "assert Server(None, endpoints=['unused']).endpoints == ['unused']",
    "HTTPChannel._path is known before the body": "assert fed(b'POST /a?b HTTP/1.1\\r\\n').address == '/a'",
    "HTTPChannel._receivedHeaderSize counts": "assert fed(b'GET / HTTP/1.1\\r\\nA: b\\r\\n')._receivedHeaderSize == 18",
    "HTTPFactory lets us choose the request": "assert isinstance(fed(b'GET / HTTP/1.1\\r\\n').requests[0], Request)",
    "Autobahn reads maxMessagePayloadSize": "assert 'self.maxMessagePayloadSize' in getsource(Socket.sendMessage)",
}
PRELUDE = """
from inspect import getsource
import django
django.setup()
from daphne.server import Server, reactor, twisted_loop
from daphne.ws_protocol import WebSocketProtocol as Socket
from twisted.internet.testing import StringTransport
from swarmweb.web import _BoundedFactory, _BoundedRequest as Request

def fed(data):
    server = Server(None, endpoints=['unused'])
    server.connections = {}  # as `run` sets it
    channel = _BoundedFactory(server).buildProtocol(None)
    channel.makeConnection(StringTransport())
    channel.dataReceived(data)
    return channel
"""


@pytest.fixture(scope="module")
def daphne_results():
    checks = (
        f"try:\n {code}\n print('ok')\nexcept Exception as error:\n print(repr(error))" for code in DAPHNE.values()
    )
    program = "\n".join([PRELUDE, *checks])
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    return dict(zip(DAPHNE, printed.splitlines(), strict=True))


@pytest.mark.parametrize("use", DAPHNE)
def test_daphne_twisted_and_autobahn(use, daphne_results):
    assert daphne_results[use] == "ok"


def test_kombu_sends_through_put_and_delivers_through_its_cycle():
    received, before = [], broker.Channel.arrivals
    with Connection(transport=broker.Transport) as connection, connection.SimpleQueue("private-parts") as queue:
        queue.put("nudge")
        assert broker.Channel.arrivals == before + 1
        received.append(queue.get(timeout=5).payload)
    assert received == ["nudge"]


def test_celery_builds_a_worker_of_threads_without_its_command_line():
    worker = app.WorkController(pool_cls="threads", concurrency=3, without_heartbeat=True, without_mingle=True)
    assert (worker.pool_cls.__module__, worker.concurrency) == ("celery.concurrency.thread", 3)


def test_wcmatch_raises_its_private_exception_for_too_many_choices():
    with pytest.raises(InvalidArgument, match="too many choices"):
        searching._glob_pattern("{1..5000}", [])


def test_the_private_parser_of_re_gives_the_nodes_that_we_read():
    assert loosen("cents").posix == b"cents"


@pytest.mark.parametrize("name", ["autobahn", "celery", "daphne", "django", "kombu", "twisted", "wcmatch"])
def test_the_library_has_an_upper_bound(name):
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert any(limit.operator == "<" for one in wanted if one.name == name for limit in one.specifier)
