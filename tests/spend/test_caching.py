"""The rule for the one-hour cache, against asking for it always and never, by the scripted service's bill."""

from collections import defaultdict
from decimal import Decimal

import pytest

from agents.actions import requests, server, teams
from agents.core.prices import Reported, Usage
from agents.drivers.model import caching
from agents.llm import bodies
from agents.models import ModelCall, preferences
from tests.harness.scripted import call, http_error, say, use
from tests.harness.scripted.prefix import Prefixes
from tests.harness.scripted.rules import first_fault

SOLO = [{"name": "lead", "role": "senior-engineer"}]


def reads(count):
    return [use(call("read_file", path="big.txt", offset=number + 1)) for number in range(count)]


def lead_waits_for_teammates(swarm, clock, name, minutes=12):
    """The lead reads, and then hands out four jobs in turn. Its coder takes a quick step every half minute."""

    def later(answer):
        return lambda prompt: clock.skip(seconds=minutes * 5) or answer

    team = swarm.team("coder", name=name, goal="", budget_usd=50)
    swarm.script.add("lead", *reads(4))
    for _ in range(4):
        swarm.script.add("lead", use(call("send_message", to="coder", text="Next.")), say("Handed out."))
        swarm.script.add("coder", *(later(use(call("glob", pattern=f"{step}"))) for step in range(12)), say("Made."))
    swarm.script.answers["coder"][:0] = reads(3)
    swarm.tell(team, "lead")
    swarm.run()
    return team


def short_team(swarm, clock, name):
    return lead_waits_for_teammates(swarm, clock, name, minutes=1)


def waits_for_approvals(swarm, clock, name, minutes=10):
    for number in range(4):
        swarm.script.add("lead", *reads(2), use(call("bash", command=f"make {number}")))
    team = swarm.team(name=name, members=SOLO, budget_usd=50)
    swarm.run()
    while pending := swarm.requests():
        clock.skip(minutes=minutes)
        requests.reject(swarm.person, pending[0], "Not now.")
        swarm.run()
    return team


def quick_approvals(swarm, clock, name):
    return waits_for_approvals(swarm, clock, name, minutes=0.5)


def approvals_overnight(swarm, clock, name):
    return waits_for_approvals(swarm, clock, name, minutes=300)


def bills_of(scenario, swarm, clock, monkeypatch):
    (swarm.workspace / "big.txt").write_text("A line of the shop's source code.\n" * 700)
    bills = {}
    for name, rule in {"rule": caching.an_hour_pays, "always": lambda *_: True, "never": lambda *_: False}.items():
        monkeypatch.setattr(caching, "an_hour_pays", rule)
        clock.skip(hours=2)
        before, team = swarm.model.bill.total, scenario(swarm, clock, "shop")
        team.refresh_from_db()
        bills[name] = swarm.model.bill.total - before
        assert team.cost_usd == bills[name] and not any(swarm.script.answers.values())
        teams.delete_team(swarm.person, team, "shop")
    return bills


@pytest.mark.parametrize(
    ("scenario", "of_never", "of_always"),
    [
        (lead_waits_for_teammates, "0.7", "0.97"),
        (waits_for_approvals, "0.8", "1.2"),
        (quick_approvals, "1.001", "0.8"),
        (approvals_overnight, "1.001", "0.8"),
        (short_team, "1.3", "0.97"),
    ],
)
def test_the_rule_costs_at_most_this_share_of_never_and_always(
    swarm, clock, monkeypatch, scenario, of_never, of_always
):
    bills = bills_of(scenario, swarm, clock, monkeypatch)
    assert bills["rule"] <= min(bills["never"] * Decimal(of_never), bills["always"] * Decimal(of_always))


def test_an_hours_write_is_reserved_and_charged_at_its_own_rate(swarm, model):
    swarm.script.add("lead", say("Done."))
    swarm.team("coder")
    swarm.run()

    paid, price = ModelCall.objects.get(), preferences().price_of("claude-opus-5-6")
    assert model.prompts[0].body["cache_control"] == {"type": "ephemeral", "ttl": "1h"}
    assert paid.cache_write_1h_tokens == paid.cache_write_tokens > 0 and paid.cost_usd == model.bill.total
    most_tokens = sum(paid.member.conversations.get().makeup.sent) * 4
    assert paid.reserved_usd > price.worst_case(0, paid.max_tokens) + most_tokens * Decimal("8e-6")


def test_a_stored_price_with_no_such_rate_has_twice_its_input_and_a_free_cache_is_not_kept_longer(swarm, model, api):
    older = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}
    prices = {"older": older, "own": older | {"cache_write_1h": 5}, "flat": older | {"cache_read": 3, "cache_write": 3}}
    server.update_preferences(swarm.person, {"prices": prices})
    reported = Reported(Usage(cache_write=100_000, cache_write_1h=40_000), is_final=True)
    assert [preferences().price_of(name).cost(reported) for name in ("older", "own")] == [
        Decimal("0.465"),
        Decimal("0.425"),
    ]
    api.ok("PATCH", "/server/preferences", {"prices": api.ok("GET", "/server/preferences")["prices"]})

    swarm.team(members=[{"name": "lead", "model": "flat"}])
    swarm.run()
    assert "ttl" not in model.prompts[0].body["cache_control"]


def test_a_service_that_refuses_the_lifetime_is_asked_again_without_it(swarm, model, monkeypatch):
    monkeypatch.setattr(bodies, "_refused", defaultdict(bodies._Refused))
    refused = http_error(400, message="cache_control.ephemeral.ttl: Extra inputs are not permitted")
    swarm.script.add("lead", refused, use(call("task_list")), say("Done."))
    team = swarm.team()
    swarm.run()
    assert ["ttl" in prompt.body["cache_control"] for prompt in model.prompts] == [True, False, False]
    assert team.lead.last_words == "Done."


HOUR, BRIEF = {"type": "ephemeral", "ttl": "1h"}, {"type": "ephemeral"}


@pytest.mark.parametrize(
    ("marks", "automatic", "fault"),
    [
        ([HOUR, None], BRIEF, None),
        ([BRIEF, None], HOUR, "must not come after"),
        ([BRIEF], HOUR, "another ttl"),
        ([None], HOUR | {"ttl": "2h"}, "5m or 1h"),
        ([BRIEF] * 4 + [None], BRIEF, "at most 4"),
    ],
)
def test_the_scripted_service_refuses_the_breakpoints_that_the_real_one_does(marks, automatic, fault):
    blocks = [{"type": "text", "text": "Hi"} | ({"cache_control": mark} if mark else {}) for mark in marks]
    body = {"model": "m", "max_tokens": 1, "stream": True, "cache_control": automatic}
    body["messages"] = [{"role": "user", "content": blocks}]
    found = first_fault(body, Prefixes(body))
    assert fault in found if fault else found is None
