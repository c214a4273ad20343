"""A deleted team vanishes at once, and its records go in short transactions, also after a crash."""

from itertools import pairwise

import pytest
from django.apps import apps

from agents.actions import controls, deleting, grants, teams
from agents.core.errors import NotFound
from agents.core.grants import GrantSpec
from agents.models import Event, Team
from agents.outbox import writing
from agents.worker import sweep
from tests.dashboard.inbox.conftest import Desk
from tests.harness.scripted import call, say, use

OUTLIVE_A_TEAM = {"Project", "SpendLine", "Server", "Visit"}


@pytest.fixture
def team(swarm):
    sub_team = call("team_create", name="inner", goal="Count.")
    return swarm.solo(use(call("task_create", subject="Add"), call("glob", pattern="*"), sub_team), say("Done."))


def tables_with_rows():
    return {model.__name__ for model in apps.get_app_config("agents").get_models() if model.objects.exists()}


def test_no_transaction_erases_more_than_a_batch(swarm, team, monkeypatch):
    counts = [Event.objects.count()]

    def counting():
        counts.append(Event.objects.count())
        return writing()

    monkeypatch.setattr(deleting, "_GROWING", [(model, way, 5) for model, way, _ in deleting._GROWING])
    monkeypatch.setattr(deleting, "writing", counting)

    teams.delete_team(swarm.person, team, "shop")

    assert counts[0] > 20 and max(before - after for before, after in pairwise(counts)) == 5
    assert tables_with_rows() <= OUTLIVE_A_TEAM


def test_after_a_crash_halfway_nobody_finds_it_and_the_tidying_finishes(swarm, team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(deleting, "erase", lambda root_id: None)
        teams.delete_team(swarm.person, Team.objects.get(name="shop"), "shop")
    desk = Desk(swarm.person.user)

    assert Event.objects.exists() and not swarm.person.teams().exists()
    assert desk.get("/teams/shop").status_code == 404 and "deleted" not in desk.words("/")
    with pytest.raises(NotFound):
        controls.reopen(swarm.person, team)
    namesake = swarm.team(goal="")
    assert grants.grant(swarm.person, namesake, GrantSpec(rules=["Edit"], scope="workspace")).in_force

    sweep.tidy_worktrees()

    assert list(Team.objects.all()) == [namesake] and not Event.objects.exclude(team=namesake).exists()
