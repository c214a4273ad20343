import pytest
from django.contrib.auth.models import User

from agents.core.states import Right
from agents.models import Access
from tests.dashboard.team.reader import Reader


@pytest.fixture
def owner(swarm):
    return Reader(swarm.person.user)


@pytest.fixture
def reader_of(swarm):
    """`reader_of("viewer", team)`. An outsider has no right in it."""

    def reader_of(name, team):
        user = User.objects.create_user(name)
        if name != "outsider":
            Access.objects.create(team=team, user=user, right=Right[name.upper()])
        return Reader(user)

    return reader_of
