import pytest
from django.contrib.auth.models import Permission, User

from agents.actions import teams
from agents.core.teams import TeamSpec
from agents.queries.people import Person
from tests.api.conftest import api, api_for  # noqa: F401
from tests.dashboard.setup.conftest import owner, visitor  # noqa: F401


@pytest.fixture
def creator(swarm):
    """`creator("ann")` may create teams, and is no administrator."""

    def creator(name):
        user = User.objects.create_user(name)
        user.user_permissions.add(Permission.objects.get(codename="add_team"))
        return Person(user)

    return creator


def start(person, name, **spec):
    return teams.create_team(person, TeamSpec.parse({"name": name, "goal": "Go.", **spec}))
