"""What the Cost tab says the money went on."""

import random
import re
from dataclasses import astuple
from decimal import Decimal
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext

from agents.core.price_list import listed_price
from agents.core.prices import Usage
from agents.core.purposes import Makeup
from agents.models import Conversation, ModelCall, SpendLine, Team
from agents.reports import cost
from agents.reports.cost import cost_report
from tests.harness.scripted import call, dropped, say, use

OPUS = listed_price("claude-opus-5-6")


def test_the_start_of_a_prompt_pays_for_reading_and_what_is_new_for_writing():
    makeup = Makeup().plus(prompts=3_600, mail=400).answered(Usage(cache_write=1_000, output=200)).plus(results=7)
    usage = Usage(cache_read=1_000, cache_write=10_200, output=50)
    shares = makeup.split(sum(OPUS.parts(usage)), OPUS, usage)
    per_million = {"prompts": 900 * 0.2, "mail": 100 * 0.2, "results": 10_000 * 5, "output": 200 * 5 + 50 * 20}
    assert {name: usd * 10**6 for name, usd in shares.items()} == pytest.approx(per_million)


def test_the_shares_add_up_exactly_whatever_the_service_reports():
    dice, makeup = random.Random(1), Makeup().plus(prompts=9_000)
    for _ in range(2_000):
        fresh, output, read, written = (dice.choice([0, 1, dice.randrange(300_000)]) for _ in range(4))
        usage = Usage(fresh + 1, output, read, written, dice.randint(0, written))
        usd = Decimal(dice.randrange(10**9)) / 10**8
        shares = makeup.split(usd, OPUS, usage).values()
        assert sum(shares) == usd and min(shares) >= 0
        makeup = makeup.answered(usage).plus(results=dice.choice([0, 5_000]), mail=dice.choice([0, 80]))


LONG = "Some words that go on for a while.\n" * 700
CASES = {
    "results_usd": ("Go.", [use(call("read_file", path=name)) for name in "abc"]),
    "mail_usd": (LONG * 3, [use(call("task_list"))]),
    "output_usd": ("Go.", [use(call("task_list"), text=LONG)]),
    "prompts_usd": ("Go.", [dropped(say("Let me see")), use(call("task_list"))]),
}


def work(swarm, purpose, name="shop"):
    for file in "abc":
        (swarm.workspace / file).write_text(LONG)
    goal, answers = CASES[purpose]
    team = swarm.solo(*answers, say("Done."), goal=goal, name=name)
    swarm.run(skip_waits=True)
    return team


@pytest.mark.parametrize("purpose", CASES)
def test_what_a_run_was_mostly_spent_on_leads_and_the_parts_make_up_the_bill(swarm, model, owner, purpose):
    spent_on = vars(cost_report(work(swarm, purpose)).spent_on)
    assert spent_on[purpose] > model.bill.total / 2 and spent_on["unknown_usd"] == 0
    assert sum(Decimal(str(usd)) for usd in spent_on.values()) == model.bill.total

    shown = owner.words("/teams/shop/cost").partition("What it went on")[2].partition("Spend over time")[0]
    assert sum(map(Decimal, re.findall(r"\$([\d.]+) ", shown))) == round(model.bill.total, 2)
    assert sum(map(int, re.findall(r"(\d+)%", shown))) == 100


def test_stored_calls_get_the_same_answer_from_their_conversations(swarm, api):
    made = [work(swarm, purpose, name=purpose) for purpose in CASES]
    Team.objects.filter(name="mail_usd").update(demo=True)
    ModelCall.objects.filter(team__name="output_usd").update(max_tokens=0)  # as an import leaves them
    before, parts = [cost_report(team) for team in made], list(Conversation.objects.values_list("parts", flat=True))
    SpendLine.objects.all().delete()
    Conversation.objects.update(parts=[])
    ModelCall.objects.update(billed=False, prompts_usd=0, results_usd=0, mail_usd=0, output_usd=0)
    [name] = [name for _, name in MigrationLoader(None).disk_migrations if name.endswith("stored_spend")]

    import_module(f"agents.migrations.{name}").fill(MigrationLoader(None).project_state().apps, None)

    for team, live in zip(made, before, strict=True):
        stored = cost_report(team)
        assert stored.total == live.total
        if team.name == "output_usd":
            assert (
                astuple(stored.spent_on)[:3] == (0, 0, 0)
                and stored.spent_on.output_usd > stored.spent_on.unknown_usd > 0
            )
        else:
            assert astuple(stored.spent_on) == pytest.approx(astuple(live.spent_on), rel=0.02, abs=1e-5)
    assert {row["team"] for row in api.items("/spend")} == {"results_usd", "prompts_usd"}
    assert Conversation.objects.first().makeup.sent == pytest.approx(parts[0][0], rel=0.02, abs=2)


def test_work_outside_tasks_is_told_by_member(swarm, owner, api):
    swarm.script.add("lead", use(call("swarm_spawn", name="scout", role="researcher")))
    team = swarm.team()
    swarm.run()
    swarm.tell(team, "scout", "Find where totals are rounded")
    swarm.run()

    shown = owner.words("/teams/shop/cost")
    assert "scout: outside its tasks, first told “Find where totals are rounded”" in shown and "No task" not in shown
    report = api.ok("GET", "/teams/shop/cost")
    assert report["by_task"][0]["cost_usd"] == pytest.approx(sum(row["cost_usd"] for row in report["outside_tasks"]))


def test_a_long_history_is_reported_without_reading_its_calls(swarm, clock, monkeypatch):
    clock.set("2027-03-10T08:00Z")
    team = swarm.team(goal="")
    for _ in range(3):
        swarm.tell(team, "lead")
        swarm.run()
        clock.skip(minutes=20)
    monkeypatch.setattr(cost, "MOST_CALLS_READ", 2)
    with CaptureQueriesContext(connection) as queries:
        report = cost_report(team)

    assert not any("agents_modelcall" in one["sql"] for one in queries)
    assert [f"{point.at:%H:%M}" for point in report.over_time] == ["08:00", "08:15", "08:30"]
    assert report.over_time[-1].total_usd == report.total.cost_usd
