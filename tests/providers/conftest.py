import socket
from contextlib import ExitStack

import pytest

from tests.api.conftest import api  # noqa: F401
from tests.dashboard.setup.conftest import owner  # noqa: F401
from tests.harness.scripted import say
from tests.providers.services import SERVICES


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A cloud has an address by default, and its library has more. Looking any of them up fails the test."""
    asked, look_up = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            asked.append(host)
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    yield
    assert asked == []


@pytest.fixture
def start():
    """Starts a service. It fails the test if it got a request that the real API would have refused."""
    started = []
    with ExitStack() as stack:

        def start(kind, respond=lambda _: say("Hi")):
            started.append(stack.enter_context(kind(respond)))
            return started[-1]

        yield start
    assert [words for service in started for words in service.rejections] == []


@pytest.fixture(params=SERVICES, ids=lambda kind: kind.name)
def service(request, start):
    return start(request.param)


@pytest.fixture
def set_variables(settings, monkeypatch):
    """Sets variables as if the process had started with them, and with no key of Anthropic's."""

    def set_variables(**values):
        settings.ANTHROPIC_API_KEY = values.get("ANTHROPIC_API_KEY", "")
        settings.ANTHROPIC_BASE_URL = values.get("ANTHROPIC_BASE_URL", settings.ANTHROPIC_BASE_URL)
        settings.PROVIDER_VARIABLES = values
        for name, value in values.items():
            monkeypatch.setenv(name, value)

    return set_variables
