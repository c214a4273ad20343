import pytest
import time_machine
from django.utils import timezone

from agents.reports.timeline import cache, timeline_of
from agents.workspace.shell import commands
from tests.dashboard.tabs.conftest import owner, visitor  # noqa: F401


class Clock:
    """It stands still until a test, a scripted reply or a command moves it on."""

    def __init__(self, traveller):
        self.passes = traveller.shift

    def taking(self, seconds, answer):
        """A scripted reply that takes this long."""
        return lambda prompt: self.passes(seconds) or answer


@pytest.fixture
def clock(monkeypatch, settings):
    """A command that ends in `# 30s` takes 30 seconds by it."""
    cache.forget_all()  # The last test's team had the same id, and may have been made in the same second.
    run, settings.LEASE_SECONDS = commands.run, 10**7

    def run_slowly(folder, bash, *rest, **options):
        _, mark, seconds = bash.command.rpartition("# ")
        traveller.shift(int(seconds.removesuffix("s")) if mark else 0)
        return run(folder, bash, *rest, **options)

    monkeypatch.setattr(commands, "run", run_slowly)
    with time_machine.travel(timezone.now().replace(microsecond=0), tick=False) as traveller:
        yield Clock(traveller)


def path_of(team):
    return [(span.member, span.kind.value, span.seconds) for span in timeline_of(team).critical_path]


def spans_of(team, member):
    return [(span.kind.value, span.seconds) for span in timeline_of(team).spans if span.member == member]
