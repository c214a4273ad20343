from datetime import UTC, datetime, timedelta

import pytest

from tests.api.conftest import api, api_for  # noqa: F401
from tests.dashboard.setup.conftest import owner, visitor  # noqa: F401


class Clock:
    """Time runs on as usual, from wherever a test puts it."""

    def __init__(self):
        self._ahead = timedelta()

    def now(self):
        return datetime.now(UTC) + self._ahead

    def set(self, moment):
        self._ahead = datetime.fromisoformat(moment) - datetime.now(UTC)

    def skip(self, **length):
        self._ahead += timedelta(**length)


@pytest.fixture
def clock(monkeypatch, model, settings):
    """Moves Swarmweb's time and the scripted service's together."""
    clock = Clock()

    class Moved(datetime):
        @classmethod
        def now(cls, tz=None):
            return clock.now()

    monkeypatch.setattr("django.utils.timezone.datetime", Moved)
    model.cache.clock = lambda: clock.now().timestamp()
    settings.SESSION_COOKIE_AGE = 100 * 365 * 86400
    return clock
