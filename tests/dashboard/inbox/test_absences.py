"""Going away from several teams at once."""

# ruff: noqa: F811
from importlib import import_module

import pytest
from django.apps import apps
from django.db.migrations.loader import MigrationLoader

from agents.actions import grants
from agents.core.grants import AwaySpec
from agents.models import Grant, ModelCall, Team
from agents.worker import sweep
from tests.admin.conftest import admin  # noqa: F401
from tests.api.conftest import api  # noqa: F401
from tests.harness.scripted import call, say, use

NAMES = ["one", "two", "three"]


@pytest.fixture
def teams(swarm):
    return [swarm.team(goal="", name=name) for name in NAMES]


def test_one_tap_leaves_three_teams_with_one_banner_and_one_tap_ends_it(swarm, desk, teams):
    dialog = desk.words()
    assert "The spend counts all 3 teams together" in dialog and "Pause the teams at that spend" in dialog
    assert "The end takes back only what you allow here" in dialog

    toast = desk.do("/inbox/away", allow="Edit", minutes=60, spend_usd="0.25", pause_at_limit="on")["HX-Trigger"]

    assert "one, two and three" in toast
    for page in (desk.words(), desk.words(team="two")):
        assert page.count("m back") == 1 and "one, two and three are in away mode" in page
        assert "They will pause at that amount" in page
    briefing = desk.words(desk.do(f"/inbox/away/{Grant.objects.last().pk}/end")["HX-Redirect"])
    assert not any(grant.in_force for grant in Grant.objects.all())
    assert briefing.count("Open the team") == 3 and desk.html().count(">Briefing<") == 1


@pytest.mark.parametrize("pause", [True, False])
def test_the_limit_counts_all_the_teams_and_pauses_them_if_asked(swarm, teams, pause):
    swarm.tell(teams[0], "lead")
    swarm.run()
    step, before = ModelCall.objects.get().cost_usd, ModelCall.objects.count()
    swarm.script.always["lead"] = lambda prompt: (
        say("") if prompt.step > 5 else use(call("glob", pattern=f"{prompt.step}"))
    )
    spec = AwaySpec(spend_usd=round(step / 2, 4), pause_at_limit=pause)
    grants.go_away(swarm.person, teams[0], spec, also=teams[1:])

    for team in teams[1:]:
        swarm.tell(team, "lead")
    swarm.run()
    sweep.sweep()

    made = ModelCall.objects.all()[before:]
    assert {(grant.ending, grant.ended_at) for grant in Grant.objects.all()} == {("spend", made[0].settled_at)}
    statuses = [team.status for team in Team.objects.filter(name__in=NAMES[1:])]
    assert (len(made), statuses) == ((1, ["paused"] * 2) if pause else (14, ["running"] * 2))


def test_coming_back_reaches_only_the_teams_in_which_one_may_approve(swarm, desk_of, teams):
    away = grants.go_away(swarm.person, teams[0], AwaySpec(), also=teams[1:])
    colleague = desk_of("approver", teams[0])
    assert "one is in away mode" in colleague.words()

    briefing = colleague.words(colleague.do(f"/inbox/away/{away.pk}/end")["HX-Redirect"])

    assert "three" not in briefing
    assert [grant.team.name for grant in Grant.objects.filter(ended_at=None)] == NAMES[1:]


def test_rest_and_the_admin_site_leave_and_come_back_for_all_together(swarm, api, admin, teams):
    body = {"also": NAMES[1:], "spend_usd": 1, "pause_at_limit": True}
    assert api.post("/teams/one/away", body | {"also": ["two", "nowhere"]}).status == 404 and not Grant.objects.exists()
    made = api.ok("POST", "/teams/one/away", body)
    assert (
        made["pause_at_limit"]
        and [one["absence"] for one in api.ok("GET", "/grants")["items"]] == [made["absence"]] * 3
    )

    api.ok("DELETE", "/teams/two/away")
    assert not Grant.objects.filter(ended_at=None).exists()

    api.ok("POST", "/teams/one/away", body)
    admin.act("come_back", Grant.objects.last())
    assert not Grant.objects.filter(returned_at=None).exists()


def test_the_upgrade_closes_each_past_absence_at_the_next_leaving(swarm, teams):
    first, second, third = (grants.go_away(swarm.person, teams[0], AwaySpec()) for _ in range(3))
    Grant.objects.update(returned_at=None)
    [name] = [name for _, name in MigrationLoader(None).disk_migrations if name.endswith("fates_and_absences")]

    import_module(f"agents.migrations.{name}").close_past_absences(apps, None)

    assert [grant.returned_at for grant in Grant.objects.all()] == [second.created_at, third.created_at, None]
    assert first.created_at < second.created_at
