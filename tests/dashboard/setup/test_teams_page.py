import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions import requests
from agents.models import Team
from dashboard.panels import home
from tests.dashboard.setup.conftest import HOSTILE
from tests.harness.scripted import call, use


def test_a_team_shows_what_waits_its_spend_and_then_its_tasks(swarm, owner):
    tasks = [call("task_create", subject=subject) for subject in ("Round", "Test", "Drop")]
    updates = [call("task_update", task_id=1, status="completed"), call("task_update", task_id=3, status="cancelled")]
    team = swarm.solo(use(*tasks), use(*updates), use(call("bash", command="make")), goal=HOSTILE, budget_usd=7)

    words = owner.words("/")

    for fact in ("lead wants to run a command. make", "Decide", f"${team.cost_usd:.2f}", HOSTILE):
        assert fact in words
    assert HOSTILE not in owner.html("/")

    requests.approve(swarm.person, swarm.requests()[0])
    assert "1 of 2 tasks" in owner.words("/")


def test_with_no_teams_and_no_key_it_offers_a_key_the_demo_and_a_new_team(owner, settings):
    assert "no API key" not in owner.words("/")
    settings.ANTHROPIC_API_KEY = ""

    words = owner.words("/")

    for offer in ("There is no API key yet", "ANTHROPIC_API_KEY", "Enter a key", "Try the demo", "New team"):
        assert offer in words


def test_the_demo_button_starts_the_demo_and_goes_there(owner):
    response = owner.do("/demo")

    assert response["HX-Redirect"] == f"/teams/{Team.objects.get(demo=True).name}"


def test_an_outsider_sees_no_team_and_no_control(swarm, visitor, settings):
    swarm.team()
    settings.ANTHROPIC_API_KEY = ""

    words = visitor("outsider").words("/")

    assert "No teams yet" in words
    assert not [offer for offer in ("shop", "New team", "Try the demo", "Enter a key") if offer in words]


def test_it_says_when_the_master_switch_is_off(swarm, owner, visitor):
    viewer = visitor("viewer", swarm.team())

    owner.do("/settings/switch/off")
    assert "The master switch is off" in viewer.words("/")
    assert ("Switch on" in owner.words("/"), "Switch on" in viewer.words("/")) == (True, False)

    owner.do("/settings/switch/on")
    assert "master switch" not in viewer.words("/")


def test_older_teams_are_a_link_away(swarm, owner, monkeypatch):
    monkeypatch.setitem(home.GROUPS, "at-work", ("At work", 1))
    monkeypatch.setattr(home, "ON_A_PAGE", 2)
    for name in ("first", "second", "third"):
        swarm.team(name=name, goal=f"The {name} goal")

    def goals(**query):
        return re.findall(r"The (\w+) goal", owner.words("/", **query))

    assert "Show all 3" in owner.words("/") and "Page 1 of 2" in owner.words("/", group="at-work")
    assert (goals(), goals(group="at-work")) == (["third"], ["third", "second"])
    assert goals(group="at-work", page=2) == goals(group="at-work", page=99) == ["first"]


def test_queries_do_not_grow_with_teams_or_members(swarm, owner):
    def queries(team):
        paths = ["/", "/new", *(f"/teams/{team.name}/settings{tab}" for tab in ("", "/models", "/people"))]
        with CaptureQueriesContext(connection) as captured:
            for path in paths:
                owner.html(path)
        return len(captured)

    owner.html("/")  # The first look is stored.
    few = queries(swarm.team())

    swarm.team("coder", name="second")
    assert queries(swarm.team(*(f"coder-{number}" for number in range(12)), name="third")) == few
