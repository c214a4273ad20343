import html
import re
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from agents.actions import controls, fan_out, requests
from agents.core.tools.orchestration import SpawnParallel
from agents.models import Event, Team
from agents.reports.timeline import cache, timeline_of
from agents.reports.timeline.axis import Axis
from agents.reports.timeline.fold import Fold
from benchmarks.seeds import long_log
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository
from tests.timeline.conftest import path_of
from tests.timeline.story import known_run


def bars(page):
    """Each bar's link, by its description."""
    found = re.findall(r'<a id="span-[^>]*? href="([^"]*)"[^>]*? title="([^"]*)"', page.html)
    return {html.unescape(words): html.unescape(link) for link, words in found}


def bar(page, words):
    [link] = [link for description, link in bars(page).items() if words in description]
    return link


def link_of(page, element_id):
    found = re.search(rf'<a id="{element_id}"[^>]*? href="([^"]*)"', page.html)
    return found and html.unescape(found[1])


def query_of(link):
    return dict(parse_qsl(urlsplit(link).query))


def test_the_tab_tells_a_known_run_and_each_bar_opens_what_it_stands_for(swarm, clock, owner, visitor):
    team = known_run(swarm, clock)
    viewer = visitor("viewer", team)
    page = viewer.sees("timeline")

    assert page["tab-bar"].words.startswith("Flow Timeline Tasks")
    assert page["path-sentence"].words == timeline_of(team).sentence
    assert "10m 10s" in page["chart-grid"], "The back-off and the outage are folded."
    assert re.search(r"10m 0s.*Server down.*1m 6s.*echo installing.*41s", page["longest-spans"].words)
    assert "scout, 30s from 0:39. Model: Step 1" in bars(page)

    step = owner.sees(bar(page, "tester, 7s from"))
    assert "Step 3" in step["selected-span"] and "on the critical path" in step["selected-span"]
    assert re.findall(r"Step \d", step["side"].words)[-1] == "Step 3"
    command = owner.sees(bar(page, "Commands: Bash echo installing"))["inspector"]
    assert "installing" in command and "Duration 1m 6s" in command
    assert "Open request" in owner.sees(bar(page, "Waiting for you"))["inspector"]

    closer = owner.sees(link_of(step, "zoom-to-span"))
    assert "echo installing" not in closer["chart"] and "Step 3" in closer["selected-span"]
    assert query_of(link_of(closer, "zoom-fit")).keys() == {"span", "member", "steps"}
    assert link_of(page, "zoom-out") is None

    approval = team.events.get(type="swarm/permission-resolved").seq
    assert "waiting for you 41s" not in owner.sees("timeline", at=approval - 1)["path-sentence"]
    replayed = owner.sees("timeline", at=team.events.filter(type="swarm/tool-finished", lane="coder").first().seq)
    assert "commands 1m 6s" in replayed["path-sentence"] and "down" not in replayed["path-sentence"]
    assert viewer.sees("timeline")["tab"].html == page["tab"].html


def test_durations_are_shown_wherever_steps_calls_tasks_and_runs_are(swarm, clock, owner):
    team = known_run(swarm, clock)
    swarm.script.add("reviewer-1", clock.taking(17, say("Fine.")))
    fan_out.spawn_parallel(
        swarm.person, team, SpawnParallel.parse({"tasks": [{"message": "Look", "mode": "reviewer"}]})
    )
    swarm.run()

    transcript = owner.sees(member="coder")["side"].words
    assert re.search(r"Step 1 20s.*echo installing.*1m 6s.*Step 2 9s", transcript)
    assert "#1 2m 16s" in owner.sees("tasks")["task-1"]
    assert "Worked on 10m 49s" in owner.sees("tasks", task=2)["side"]
    assert owner.sees("runs")["tab"].words.count("Done 17s") == 2
    flow = owner.sees()["tab"].words
    assert re.search(r"Approved Bash echo installing # 66s .*Bash echo installing # 66s 1m 6s", flow)
    assert re.search(r"Backs off: the account has reached its rate limit.*Resumed 4 members.*Back-off ended", flow)

    clock.passes(9_000)
    controls.terminate(swarm.person, team)
    assert "Duration13m 47s" in owner.sees()["flow-foot"]
    receipt = owner.sees("receipt")
    assert "13m 47s" in receipt["receipt-totals"]
    assert re.search(r"#1 .*coder · 2m 16s.*#2 .*tester · 10m 49s", receipt["receipt-tasks"].words)


def test_the_flow_shows_set_up_and_each_call_where_it_ran(swarm, clock, owner):
    make_repository(swarm.workspace)
    calls = call("bash", command="touch first # 5s"), call("bash", command="echo second")
    swarm.solo(use(*calls), clock.taking(1, say("Done.")), allow=["Bash(echo *)"], setup="true # 14s")
    assert re.search(r"touch first.*echo second", owner.sees()["flow-rows"].words)
    clock.passes(30)
    requests.approve(swarm.person, swarm.requests()[0])
    swarm.run()

    rows = owner.sees()["flow-rows"]
    order = r"Running the setup command: true # 14s.*Set-up ended.*Approved.*first # 5s 5s.*echo second.*Went idle"
    assert re.search(order, rows.words)
    times = re.findall(r'datetime="([^"]+)"', rows.html)
    assert times == sorted(times)


def test_a_live_team_shows_what_goes_on_now_and_does_not_depend_on_the_clock(swarm, clock, owner):
    assert swarm.team(name="empty", goal="") and "No work yet" in owner.sees("/teams/empty/timeline")
    seen = []

    def look(prompt):
        seen.extend(owner.sees(tab)["tab"] for tab in ("timeline", ""))
        return use(call("bash", command=f"touch '{HOSTILE}'"))

    swarm.solo(clock.taking(4, use(call("task_list"))), look)

    assert "Step 2" in seen[0]["doing-lead"]
    assert all('data-as="age"' in part.html for part in (seen[0]["doing-lead"], seen[1]["now-lead"]))
    waiting = owner.sees("timeline")
    assert query_of(link_of(waiting, "doing-lead"))["request"] == str(swarm.requests()[0].pk)
    clock.passes(500)
    assert owner.sees("timeline")["tab"].html == waiting["tab"].html
    requests.approve(swarm.person, swarm.requests()[0])
    swarm.run()
    assert HOSTILE in owner.sees("timeline")["longest-spans"]


def test_a_bad_address_is_refused_by_name_and_an_outdated_one_still_opens(swarm, clock, owner):
    swarm.solo(clock.taking(8, say("Done.")))

    for name, query in (
        ("from", {"from": "-1"}),
        ("to", {"to": "nan"}),
        ("to", {"from": 3, "to": 3}),
        ("span", {"span": "x"}),
    ):
        response = owner.get("timeline", **query)
        assert response.status_code == 422 and f"{name}: " in response.text
    for query in ({"from": 99}, {"to": 0}, {"from": "7.999", "to": "9" * 12}, {"span": "gone:1"}, {"skip": 900}):
        assert len(bars(owner.sees("timeline", **query))) == 1


def test_a_long_history_is_merged_into_a_page_no_larger_and_is_read_only_once(swarm, owner, monkeypatch):
    long_log.write(swarm.person, 4_000, swarm.workspace)
    team = Team.objects.get(name="long-log")
    events = list(team.events.all())
    for event in events:
        event.at = team.created_at + timedelta(seconds=event.seq)
    Event.objects.bulk_update(events, ["at"])
    monkeypatch.setattr(cache, "BATCH", 1_000)

    whole = owner.sees("/teams/long-log/timeline")
    assert len(timeline_of(team).spans) > 1_500 and len(bars(whole)) < 700
    merged = next(link for words, link in bars(whole).items() if "Zoom in" in words)
    assert any("Commands: Read" in words for words in bars(owner.sees(merged)))

    fed, feed = [], Fold.feed
    monkeypatch.setattr(Fold, "feed", lambda fold, event: fed.append(event.seq) or feed(fold, event))
    swarm.tell(team, "lead")
    for query in ({}, {"at": 900}, {"from": 50, "to": 90}):
        owner.sees("/teams/long-log/timeline", **query)
    assert fed == [team.last_seq + 1, team.last_seq + 2]


def test_the_cache_is_bounded_and_notices_a_log_that_has_been_put_back(swarm, clock, monkeypatch):
    monkeypatch.setattr(cache, "MOST_TEAMS", 2)
    teams = [swarm.solo(clock.taking(8, say("Done.")), name=name) for name in ("a", "b", "c")]
    earlier = teams[2].last_seq
    swarm.script.add("lead", clock.taking(5, say("Again.")))
    swarm.tell(teams[2], "lead")
    swarm.run()
    assert [timeline_of(team).seconds for team in teams] == [8, 8, 13]
    assert len(cache._readers) == 2

    teams[2].events.filter(seq__gt=earlier).delete()

    assert path_of(teams[2]) == [("lead", "model", 8)]


@pytest.mark.parametrize("lulls", [[], [(0, 500_000)], [(10_000, 400_000), (420_000, 900_000)], [(-5, 10**6)]])
def test_the_axis_fills_its_width_in_order_whatever_is_folded(lulls):
    axis = Axis(0, 900_000, lulls)

    places = [axis.place_of(time) for time in range(0, 900_001, 10_000)]
    assert (places[0], places[-1]) == (0, 100) and places == sorted(set(places))
    assert [axis.time_at(place) for place in places] == list(range(0, 900_001, 10_000))
    assert len(axis.gaps) == (len(lulls) if lulls != [(-5, 10**6)] else 0)
