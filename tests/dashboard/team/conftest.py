import pytest

from tests.dashboard.team.reader import Reader
from tests.harness.swarm import user_in


@pytest.fixture
def owner(swarm):
    return Reader(swarm.person.user)


@pytest.fixture
def reader_of(swarm):
    """`reader_of("viewer", team)`. An outsider has no right in it."""

    return lambda name, team: Reader(user_in(team, name))
