"""A team that is left alone while its model is away, on a clock that the test moves."""

import threading
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from agents.actions import members, model_faults, providers
from agents.core.errors import Conflict, Forbidden, InvalidArgument, Unavailable
from agents.core.teams import TeamSettings
from agents.drivers.model import watching
from agents.models import ModelCall, Team
from agents.queries.key import configured_endpoint
from agents.queries.people import Person
from agents.queries.standing import team_standing
from agents.worker import runner
from tests.admin.conftest import admin  # noqa: F401
from tests.api.conftest import api  # noqa: F401
from tests.dashboard.setup.conftest import owner  # noqa: F401
from tests.harness.scripted import call, error_first, http_error, refusal, say, use
from tests.harness.swarm import assert_log_matches_tables, events, user_in
from tests.harness.waiting import eventually


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield traveller


def pass_minutes(swarm, clock, minutes):
    for _ in range(minutes * 2):
        clock.shift(30)
        swarm.run()


def now(team):
    return Team.objects.get(pk=team.pk)


def standing(team):
    return team_standing(now(team))


def test_a_team_lives_through_half_an_hour_without_its_model_and_pays_nothing_for_it(swarm, model, clock, owner):  # noqa: F811
    team = swarm.team("coder", goal="")
    swarm.script.always["coder"] = swarm.script.always["lead"] = http_error(500, message="Internal error.")
    swarm.tool(team, "lead", "task_create", subject="Count the beans")
    began, spent = timezone.now(), model.bill.total

    pass_minutes(swarm, clock, 10)
    assert str(standing(team)).startswith("Waiting for the model: the model service answers with errors. 2 agents")
    page = owner.html("/teams/shop")
    assert f'For <time datetime="{began:%Y-%m-%dT%H:%M:%S}' in page and "Internal error." in page
    swarm.script.always["coder"] = swarm.script.always["lead"] = error_first("overloaded_error")
    pass_minutes(swarm, clock, 10)
    assert "is overloaded" in str(standing(team))
    model.stop()
    pass_minutes(swarm, clock, 10)
    assert "connection" in str(standing(team)) and standing(team).trouble.since == began
    assert now(team).cost_usd == spent and team.tasks.get().owner.name == "coder"
    assert len(events(team, "member-updated")) < 20 < ModelCall.objects.count() < 100

    swarm.script.always.clear()
    swarm.script.add("coder", use(call("task_update", task_id=1, status="completed", result="Seven.")))
    model.start()
    pass_minutes(swarm, clock, 3)
    assert now(team).done and standing(team).trouble is None
    assert now(team).cost_usd == model.bill.total > spent
    assert_log_matches_tables(team)


def test_a_team_goes_on_when_its_revoked_key_is_replaced(swarm, model, settings, clock):
    settings.ANTHROPIC_API_KEY = ""
    providers.save_key(swarm.person, model.api_key)
    team, checks = swarm.team("a", "b", goal=""), model.bill.total
    model.api_key = "the-next-key"
    swarm.tell(team, "*")
    swarm.run()
    pass_minutes(swarm, clock, 6)
    assert str(standing(team)).startswith("Cannot call the model: the API key is refused. 3 agents")
    assert now(team).cost_usd == 0 and model.bill.total == checks

    providers.save_key(swarm.person, "the-next-key")
    checks = model.bill.total
    swarm.run()
    assert {member.status for member in team.members.all()} == {"idle"}
    assert now(team).cost_usd == model.bill.total - checks > 0


def test_a_key_that_is_replaced_during_a_call_is_used_at_once(swarm, settings, clock):
    def revoke(prompt):
        settings.ANTHROPIC_API_KEY = swarm.model.api_key = "the-next-key"
        return http_error(401)

    assert swarm.solo(revoke, say("Done.")).summary == "Done."


def test_credit_that_is_added_is_found(swarm, clock):
    team = swarm.solo(http_error(429, error_code="enforced_spend_limit_reached"), say("Done."))
    assert "out of credit" in str(standing(team))
    pass_minutes(swarm, clock, 5)
    assert swarm.member("lead").last_words == "Done."


def test_a_key_that_needs_a_workspace_id_waits_for_one(swarm, model, settings, owner):  # noqa: F811
    settings.ANTHROPIC_API_KEY = ""
    providers.save_key(swarm.person, model.api_key)
    model.workspace_id = "wrkspc_1"
    team = swarm.solo(say("Done."))
    assert "needs a valid workspace id" in str(standing(team))

    for wrong in ("", "wrkspc_2"):
        assert "not saved" in owner.post("/settings/key/save", workspace_id=wrong).json()["fields"]["workspace_id"]
    owner.do("/settings/key/save", workspace_id=" wrkspc_1 ")
    swarm.run()
    assert swarm.member("lead").last_words == "Done."

    settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_WORKSPACE_ID = "another", "wrkspc_3"
    assert configured_endpoint().workspace_id == "wrkspc_3"


def test_saving_a_key_tries_every_tier_and_names_one_that_fails(swarm, model, settings, api):  # noqa: F811
    settings.ANTHROPIC_API_KEY = ""
    model.respond = lambda prompt: http_error(404)
    with pytest.raises(InvalidArgument, match="not saved"):
        providers.save_key(swarm.person, model.api_key)
    model.respond = lambda prompt: http_error(400, message="Needs retention.") if "opus" in prompt.model else say("Hi")

    saved = api.ok("PUT", "/server/key", {"key": model.api_key})
    [problem] = saved["problems"]
    assert saved["key"] == "saved" and problem.startswith("claude-opus-5-6 did not") and "Needs retention." in problem
    assert len({prompt.model for prompt in model.prompts[3:]}) == 3


@pytest.mark.parametrize("has_begun", [False, True], ids=["before the reply", "inside it"])
def test_a_hang_is_shown_and_then_ended_and_retried(swarm, model, clock, has_begun):
    swarm.script.add(
        "lead", say("Half of it", hold=threading.Event()) if has_begun else say("", delay=600), say("Done.")
    )
    team, began = swarm.team(), timezone.now()
    thread = swarm.in_thread(runner.advance, team.lead.pk)
    eventually(lambda: model.prompts and all(one.meter.has_output == has_begun for one in watching._calls.copy()))
    eventually(lambda: not has_begun or all(one.meter.reported.usage.output > 1 for one in watching._calls.copy()))

    clock.shift(120)
    watching.look()
    assert str(standing(team)).startswith("Waiting for the model: the model service sends nothing. 1 agent")
    clock.shift(900)
    watching.look()
    thread.join()
    assert abs(standing(team).trouble.since - began) < timedelta(seconds=1)
    assert bool(now(team).cost_usd) == has_begun

    pass_minutes(swarm, clock, 1)
    assert swarm.member("lead").last_words == "Done." and now(team).cost_usd == model.bill.total
    assert_log_matches_tables(team)


def test_another_model_ends_the_wait(swarm, clock):
    swarm.solo(http_error(529, retry_after=3600), say("Done."))
    members.set_model(swarm.person, swarm.member("lead"), "opus")
    swarm.run()
    assert swarm.prompts("lead")[-1].model == "claude-opus-5-6" and swarm.member("lead").last_words == "Done."


@pytest.fixture
def troubled(swarm, clock):
    """`a` has failed, `b` waits on its model, and `c` is well."""
    team = swarm.team("a", "b", "c", goal="")
    swarm.script.add("a", refusal("cyber"))
    swarm.script.add("b", http_error(500))
    swarm.tell(team, "*")
    swarm.run()
    return team


@pytest.mark.parametrize("way", ["page", "rest", "admin"])
def test_one_control_retries_them_all_on_another_model(swarm, troubled, way, owner, api, admin):  # noqa: F811
    assert api.ok("GET", "/teams/shop/members/b")["fault"] == "server"
    if way == "page":
        assert "Retrying a and b." in owner.do("/teams/shop/retry", model="claude-opus-4-8")["HX-Trigger"]
    elif way == "rest":
        assert api.ok("POST", "/teams/shop/retry", {"model": "claude-opus-4-8"})["count"] == 2
    else:
        admin.act("retry_failed_members", troubled, model="claude-opus-4-8")
    swarm.run()

    assert [swarm.prompts(name)[-1].model for name in "abc"] == [*["claude-opus-4-8"] * 2, "claude-sonnet-5-6"]
    assert {member.status for member in troubled.members.all()} == {"idle"}
    with pytest.raises(Conflict, match="nothing to retry"):
        model_faults.retry_all(swarm.person, troubled)
    assert_log_matches_tables(troubled)


def test_retrying_them_all_needs_the_right_and_the_room(swarm, troubled):
    approver = Person(user_in(troubled, "approver"))
    with pytest.raises(Forbidden):
        model_faults.retry_all(approver, troubled, "claude-opus-4-8")
    with pytest.raises(InvalidArgument):
        model_faults.retry_all(swarm.person, troubled, "two words")
    Team.objects.update(settings=TeamSettings(max_members=3))
    with pytest.raises(Unavailable, match="no room"):
        model_faults.retry_all(approver, troubled)
    Team.objects.update(settings=TeamSettings())
    assert [member.name for member in model_faults.retry_all(approver, troubled)] == ["a", "b"]
