from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.actions import spend_lines
from agents.models import ModelCall, PermissionRequest
from agents.reports.cost import cost_report
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, dropped, say, use


def spend(member, dollars, minutes_ago, **details):
    at = timezone.now() - timedelta(minutes=minutes_ago)
    details = {"model": "small", "max_tokens": 1, "started_at": at, "settled_at": at, **details}
    ModelCall.objects.create(team=member.team, member=member, cost_usd=Decimal(dollars), **details)
    spend_lines.recount(member.team)


def test_spend_is_shown_over_time_and_by_member_task_and_model(swarm, owner):
    team = swarm.team("coder", goal="", settings={"auto_assign": False})
    assert "Nothing spent yet" in owner.sees("cost")
    owner.does("tasks/new", subject=HOSTILE)
    spend(team.lead, "0.25", 30, model="large", input_tokens=100, cache_write_tokens=150)
    spend(swarm.member("coder"), "0.50", 20, task=team.tasks.get(), cache_read_tokens=750)
    spend(swarm.member("coder"), "0.50", 10, estimated=True)

    shown = owner.sees("cost")["cost"]
    assert "$1.25of a $10.00 budget, with $0.50 estimated" in shown and "Cache hit rate 75%" in shown
    assert "coder 2 calls, $0.50 estimated $1.00 lead 1 call $0.25" in shown["by-member"]
    assert f"#1 {HOSTILE} 1 call $0.50" in shown["by-task"]
    assert "lead: planning, handing out work and reviewing it 1 call $0.25" in shown["by-task"]
    assert "large 1 call $0.25" in shown["by-model"]
    assert "$0.25 $0.75 $1.25" in shown["spend-table"]
    assert 'd="M0 100H0.0V87.5H500.0V62.5H1000.0V37.5H1000"' in shown.html


def test_the_cheapest_are_summed_so_that_the_bars_are_bounded_and_add_up(swarm, owner):
    team = swarm.team(*(f"coder-{number}" for number in range(39)), goal="")
    spend(team.lead, "1", 0)
    few = owner.queries_for("cost")
    for member in team.members.filter(is_lead=False):
        spend(member, "0.10", 0)

    assert "15 others 15 calls $1.50" in owner.sees("cost")["by-member"]
    assert owner.queries_for("cost") == few


def test_the_report_equals_what_the_team_was_charged_also_for_a_broken_call(swarm):
    team = swarm.solo(dropped(say("Let me see")), say("Done."))
    swarm.run(skip_waits=True)
    team.refresh_from_db()

    report = cost_report(team)
    assert report.total.cost_usd == pytest.approx(float(team.cost_usd))
    assert 0 < report.total.estimated_usd < report.total.cost_usd


def test_waits_that_overlap_count_once_and_an_open_one_does_not_follow_the_clock(swarm, owner):
    team = swarm.solo(use(*(call("bash", command=f"make {number}") for number in range(3))))
    latest = team.events.last().at
    spans = [(600, 300), (480, 240), (60, None)]
    for request, (asked, decided) in zip(swarm.requests(), spans, strict=True):
        times = [seconds and latest - timedelta(seconds=seconds) for seconds in (asked, decided)]
        PermissionRequest.objects.filter(pk=request.pk).update(created_at=times[0], decided_at=times[1])

    assert cost_report(team, now=latest).waiting.seconds == 420
    assert "7m 0sover 3 waits, the longest 5m 0s" in owner.sees("cost")
