"""Teams at work on each provider, and while the provider changes."""

import json
from decimal import Decimal

import pytest

from agents.actions import members, providers, server
from agents.core.providers import Provider
from agents.models import Backoff, ModelCall, Team, preferences
from agents.queries.secrets import secrets_of
from agents.reports.spans import spans_ended_by
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables
from tests.llm.conversation import user
from tests.providers.choosing import choose, settings_of
from tests.providers.services import SECRET_ACCESS_KEY, SESSION_TOKEN, Bedrock, Gateway, Vertex

READ = use(call("read_file", path="a.txt"))
TRACED_AS = {"bedrock": "aws.bedrock", "bedrock-mantle": "aws.bedrock", "vertex": "gcp.vertex_ai", "gateway": "gateway"}


@pytest.fixture(autouse=True)
def with_a_saved_key(swarm, settings):
    settings.ANTHROPIC_API_KEY = ""
    (settings.DATA_DIR / "api-key").write_text(swarm.model.api_key)
    (swarm.workspace / "a.txt").write_text("Forty-two")


def test_a_conversation_goes_to_another_provider_and_back_with_all_but_its_thinking(swarm, service):
    team = swarm.solo(READ, say("Read."), READ, say("Read again."), say("Back."))
    choose(swarm, service)
    swarm.tell(team, "lead")
    swarm.run()
    providers.save_key(swarm.person, "")
    swarm.tell(team, "lead")
    swarm.run()

    lead = swarm.member("lead")
    assert lead.last_words == "Back." and lead.conversations.count() == 1
    assert "Forty-two" in service.prompts[0].calls[0].result.text
    assert [str(body).count("'signature'") for body in service.bodies] == [0, 1]
    assert list(team.model_calls.values_list("provider", flat=True)) == ["anthropic"] * 2 + [service.name] * 2 + [
        "anthropic"
    ]
    spans = [span for event in team.events.all() for span, _ in spans_ended_by(event) if span.is_client]
    assert spans[-1].attributes["gen_ai.provider.name"] == "anthropic"
    assert_log_matches_tables(team)


def test_calls_whose_ids_a_gateway_repeated_can_be_shown_to_anthropic(swarm, start):
    class Repeating(Gateway):
        """It numbers each reply's calls from 0, and reads none of the conversation."""

        def answer(self, content):
            answer, events = super().answer(json.dumps(json.loads(content) | {"messages": [first]}).encode())
            for event in events:
                if event.get("content_block", {}).get("type") == "tool_use":
                    event["content_block"]["id"] = "functions.read_file:0"
            return answer, events

    def switch(_):
        swarm.model.respond = lambda _: say("Done.")
        swarm.in_thread(providers.save_key, swarm.person, "").join()
        return READ

    first, gateway, answers = user("Go."), start(Repeating), iter([lambda _: READ, switch])
    choose(swarm, gateway)
    gateway.respond = lambda prompt: next(answers)(prompt)

    assert swarm.solo().summary == "Done." and swarm.member("lead").conversations.count() == 1
    assert ["Forty-two" in one.result.text for one in swarm.model.prompts[-1].calls] == [True, True]


def test_traces_name_the_provider(swarm, service):
    choose(swarm, service)
    team = swarm.solo(say("Done."))
    spans = [span for event in team.events.all() for span, _ in spans_ended_by(event) if span.is_client or span.is_turn]
    assert [span.attributes["gen_ai.provider.name"] for span in spans] == [TRACED_AS[service.name]] * 2


@pytest.mark.parametrize("answer", [http_error(401), http_error(429, retry_after=3600), http_error(500)], ids=str)
def test_members_that_wait_on_one_provider_go_on_at_once_on_the_next(swarm, start, answer):
    swarm.solo(answer, say("Done."))
    assert swarm.member("lead").status == "waiting"
    choose(swarm, start(Vertex))
    swarm.run()
    assert swarm.member("lead").last_words == "Done." and not Backoff.objects.exists()


@pytest.mark.parametrize("answer", [http_error(404), http_error(429, retry_after=3600)], ids=["refused", "limited"])
def test_a_failure_of_the_last_provider_is_not_held_against_the_next(swarm, start, answer):
    vertex = start(Vertex)

    def switch_and_fail(_):
        swarm.in_thread(choose, swarm, vertex).join()
        return answer

    assert swarm.solo(switch_and_fail, say("Done.")).summary == "Done."


def test_a_call_is_charged_at_the_prices_of_the_provider_that_it_went_to(swarm, start):
    local = start(Gateway)

    def switch_to_free(_):
        swarm.in_thread(lambda: choose(swarm, local, free=True)).join()
        return READ

    def switch_back(_):
        swarm.model.respond = lambda _: say("Hi")
        swarm.in_thread(providers.save_key, swarm.person, "").join()
        return say("Done.")

    swarm.solo(switch_to_free, switch_back)
    paid, free = ModelCall.objects.all()
    assert paid.cost_usd > 0 and (free.model, free.cost_usd, free.price_guessed) == ("qwen3-coder", 0, False)


def test_chosen_models_follow_the_provider_and_each_keeps_its_tiers(swarm, start):
    server.update_preferences(swarm.person, {"models": {"M": "claude-sonnet-5-5"}})
    team = swarm.team(
        {"name": "a", "model": "claude-haiku-5-5"}, "b", goal="", settings={"models": {"L": "claude-opus-5-6"}}
    )

    def models_called():
        swarm.tell(team, "*")
        swarm.run()
        return [swarm.member(name).model_calls.last().model for name in ("a", "b")]

    choose(swarm, start(Gateway))
    members.set_model(swarm.person, swarm.member("b"), "sonnet")
    assert models_called() == ["qwen3-coder"] * 2
    choose(swarm, start(Bedrock))
    assert models_called() == ["us.anthropic.claude-haiku-5-5", "us.anthropic.claude-sonnet-5-6"]
    providers.save_key(swarm.person, "")
    assert models_called() == ["claude-haiku-5-5", "claude-sonnet-5-5"]


def test_vertex_costs_a_tenth_more_outside_its_global_endpoint(swarm, start):
    vertex = start(Vertex)
    choose(swarm, vertex, region="us-east5")
    tried = vertex.bill.total
    assert swarm.solo(say("Done.")).cost_usd == pytest.approx((vertex.bill.total - tried) * Decimal("1.1"))


def test_a_free_model_works_past_a_spent_budget_and_cap_and_its_pages_show(swarm, start, owner):
    team = swarm.solo(say("Paid for."), READ, say("Free."))
    spent = team.cost_usd
    Team.objects.update(budget_usd=spent / 2)
    server.update_preferences(swarm.person, {"daily_budget_usd": "0.01"})
    choose(swarm, start(Gateway), free=True)
    swarm.tell(team, "lead")
    swarm.script.add("helper", READ, say("Free too."))
    free = swarm.team(name="free", members=[{"name": "helper", "role": "senior-engineer"}])
    swarm.run()

    assert (swarm.member("lead").last_words, swarm.member("helper").last_words) == ("Free.", "Free too.")
    assert list(Team.objects.order_by("pk").values_list("cost_usd", flat=True)) == [spent, 0] and not swarm.questions()
    assert free.model_calls.last().max_tokens == free.settings.max_tokens
    for page in ("/teams/free/cost", "/spend?team=free", "/settings/models", "/teams/free/settings/models"):
        assert "qwen3-coder" in owner.words(page) and "is charged as a guess" not in owner.words(page)
    assert "Free too." in owner.words("/teams/free") and owner.words("/teams/free/timeline") and owner.words("/")


def test_each_tier_has_its_effort(swarm):
    server.update_preferences(swarm.person, {"efforts": {"L": "max", "S": "low"}})
    team = swarm.team("a:senior-engineer", "b:intern", goal="")
    swarm.tell(team, "*")
    swarm.run()
    sent = [swarm.prompts(name)[0].body.get("output_config") for name in ("lead", "a", "b")]
    assert [swarm.member(name).definition.tier for name in ("lead", "a", "b")] == ["L", "M", "S"]
    assert sent == [{"effort": "max"}, None, {"effort": "low"}]


def test_removing_the_provider_does_not_send_teams_to_a_saved_key(swarm, start):
    choose(swarm, start(Gateway))
    providers.remove_provider(swarm.person, Provider.GATEWAY)
    swarm.solo(say("Done."))
    assert "were removed" in swarm.member("lead").detail and swarm.model.prompts == []
    assert preferences().tier_models["L"] == "qwen3-coder"


def test_every_saved_credential_is_masked_and_none_reaches_a_command(swarm, start, monkeypatch):
    bedrock, vertex, gateway = start(Bedrock), start(Vertex), start(Gateway)
    bedrock.session_token = SESSION_TOKEN
    choose(swarm, bedrock, session_token=SESSION_TOKEN)
    choose(swarm, vertex)
    choose(swarm, gateway, headers={"X-Auth": "a-header-secret", "X-Team": "shop"})
    key_line = settings_of(vertex).service_account.split("\\n")[3]
    secrets = [SECRET_ACCESS_KEY, SESSION_TOKEN, key_line, gateway.api_key, "a-header-secret", swarm.model.api_key]
    (swarm.workspace / "a.txt").write_text("\n".join([*secrets, "shop"]))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "in-a-variable")

    team = swarm.solo(use(call("read_file", path="a.txt"), call("bash", command="env")), say("Done."), allow=["Bash"])

    read, variables = (one.text for one in gateway.prompts[-1].results)
    assert read.count("[hidden]") == len(secrets) and "shop" in read
    assert "PATH=" in variables and "AWS_" not in variables
    assert set(secrets) <= set(secrets_of(team).values)
