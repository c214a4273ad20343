import pytest
from django.core import serializers

from agents.models import Event, Member
from tests.api.routes import OWN_TOKEN
from tests.drivers.process.conftest import Outsider


def test_a_token_is_shown_once_and_only_its_digest_is_kept(api, bot, client, swarm):
    client.force_login(swarm.person.user)
    member = swarm.member("bot")

    assert bot.ok("GET", "/member")["id"] == "bot@shop"
    assert api.ok("GET", "/teams/shop/members/bot")["driver"] == "external"
    assert bot.token not in serializers.serialize("json", [*Member.objects.all(), *Event.objects.all()])
    assert member.token_digest not in client.get(f"/admin/agents/member/{member.pk}/change/").text


def test_a_new_token_ends_the_old_one(api, bot):
    renewed = Outsider(api.ok("POST", "/teams/shop/members/bot/token")["token"])

    assert (bot.get("/member").status, renewed.get("/member").status) == (401, 200)
    assert api.post("/teams/shop/members/lead/token").status == 409


def test_a_members_token_and_a_persons_do_not_stand_in_for_each_other(api, bot):
    request_id = bot.ask("make") and api.items("/permissions")[0]["id"]
    routes = [route for route in OWN_TOKEN if route.needs == "member"]

    assert {api.call(route.method, route.at({"id": "run", "digest": "a"}), route.body).status for route in routes} == {
        401
    }
    assert bot.post(f"/permissions/{request_id}/approve").status == 401
    assert bot.get("/teams/shop").status == 401


def test_a_member_reaches_neither_the_mail_nor_the_calls_of_another(swarm, team, bot, join):
    other = join("other")
    message = swarm.tell(team, "bot", "For you alone.")
    bot.ask("make")

    assert other.mail() == []
    assert other.post("/member/mail/ack", {"ack": [message.pk]}).status == 404
    assert other.get("/member/calls/run").status == 404
    assert other.ask("make test")["input"] == {"command": "make test"}


def test_founders_get_their_tokens_with_the_team(api, workspace):
    members = [{"name": "chief", "external": True}, {"name": "coder"}]
    team = api.ok("POST", "/teams", {"name": "shop", "workspace": str(workspace), "goal": "Go.", "members": members})

    assert list(team["tokens"]) == ["chief"]
    assert team["members"][0]["sentence"] == "Waiting for its process to connect."
    chief = Outsider(team["tokens"]["chief"])
    assert [(letter["from"], letter["text"]) for letter in chief.mail()] == [("human", "Go.")]
    assert "swarm_spawn" in [tool["name"] for tool in chief.ok("GET", "/member")["tools"]]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"external": True, "model": "claude-haiku-5-5"}, "model: "), ({"backend": "none"}, "backend: there is none")],
)
def test_a_member_that_could_not_run_is_refused(api, team, spec, cause):
    status, error = api.post("/teams/shop/members", {"name": "bot", **spec})

    assert (status, cause in error["message"], team.members.count()) == (422, True, 1)


def test_an_agent_cannot_add_a_member_whose_token_nobody_would_hold(swarm, team):
    refusal = swarm.tool(team, "lead", "spawn_agents", agents=[{"name": "bot", "external": True}])

    assert (refusal["code"], team.members.count()) == ("forbidden", 1)
