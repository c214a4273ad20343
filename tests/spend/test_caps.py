"""The server's caps on what all teams together spend in a day and in a month."""

import threading
from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import connection, connections, transaction
from django.test.utils import CaptureQueriesContext

from agents.actions import caps, server, spend, teams
from agents.core.prices import Reported, Usage
from agents.models import CapCount, Team, preferences
from agents.outbox import locked
from agents.queries.caps import present_use
from agents.queries.standing import team_standing
from agents.worker import runner
from tests.dashboard.setup.conftest import faults_of, succeeded
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables
from tests.headless.conftest import run  # noqa: F401
from tests.notifications.test_announcing import announce, phone  # noqa: F401

OPUS = "claude-opus-5-6"


def set_caps(swarm, **changes):
    names = {"day": "daily_budget_usd", "month": "monthly_budget_usd", "zone": "budget_time_zone"}
    server.update_preferences(swarm.person, {names[name]: value for name, value in changes.items()})


def all_it_may(prompt):
    """The dearest step that the service could answer with."""
    return use(call("glob", pattern=f"{prompt.step}"), usage=Usage(output=prompt.body["max_tokens"]), region="us")


def reserve(team):
    with locked(team.lead) as lead:
        return spend.reserve(lead, OPUS, preferences().price_of(OPUS), 0)


def settle(paid, usd):
    with locked(paid) as paid:
        spend.settle(paid, "end_turn", Reported(Usage(output=int(usd * 50_000)), is_final=True))


def used():
    return [(float(use.spent), bool(use.reserved)) for use in present_use()]


def in_threads(work, items):
    """Each thread has a connection of its own to the test's database, whichever that is."""
    copies = [connection.copy("default") for _ in items]

    def run_one(own, item):
        own.inc_thread_sharing()
        connections["default"] = own
        try:
            work(item)
        finally:
            own.close()

    threads = [threading.Thread(target=run_one, args=pair) for pair in zip(copies, items, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("period", ["day", "month"])
def test_many_teams_calling_at_once_cannot_pass_the_cap(on_both_databases, swarm, model, clock, monkeypatch, period):
    clock.set("2027-03-10T12:00Z")
    set_caps(swarm, **{period: 4})
    leads = [swarm.team(name=f"team-{number}").lead.pk for number in range(8)]
    swarm.script.always["lead"] = all_it_may
    meeting, use_of = threading.Barrier(len(leads)), caps.use_of

    def read_and_linger(*given):
        """Without the lock, all would read the same sums here, before any had reserved."""
        uses = use_of(*given)
        with suppress(threading.BrokenBarrierError):
            meeting.wait(1)
        return uses

    monkeypatch.setattr(caps, "use_of", read_and_linger)
    in_threads(runner.advance, leads)
    clock.skip(seconds=1)
    swarm.run()

    assert Decimal("3.7") < model.bill.total <= 4 and used() == [(float(model.bill.total), False)]
    assert {team.lead.waiting_for for team in Team.objects.all()} == {"cap"}


@pytest.fixture
def held(swarm, clock):
    """A team whose two members wait for the daily cap, shortly before midnight in Kathmandu."""
    clock.set("2027-03-30T17:55Z")
    set_caps(swarm, day=1, zone="Asia/Kathmandu")
    team = swarm.team("coder", goal="")
    settle(reserve(team), 0.99)
    clock.set("2027-03-30T18:05Z")  # which is past midnight in Dhaka
    swarm.tell(team, "*")
    swarm.run()
    assert swarm.model.prompts == []
    return team


def test_members_wait_visibly_and_people_are_told_once(swarm, phone, held, clock, owner, visitor):  # noqa: F811
    why = "the server's daily cap of $1.00. A new day begins on 31 March, at midnight in Asia/Kathmandu."
    shown, logged = owner.words("/teams/shop"), held.events.count()
    assert "Spend is capped" in shown and why in shown and "Raise the cap" in shown
    assert why in (seen := visitor("viewer", held).words("/teams/shop")) and "Raise the cap" not in seen
    assert "Today $0.99 of $1.00" in owner.words("/spend") and "under a cap: shop." in owner.words("/spend")
    assert "1 team needs you" in owner.words("/") and "could pass the server's cap" in owner.words("/")
    assert owner.client.get("/teams/shop/timeline").status_code == 200

    for _ in range(2):
        announce()
        clock.skip(minutes=2)
        swarm.run()
    assert [post.json["title"] for post in phone] == ["shop waits at the server's cap"]
    assert held.events.count() == logged
    assert_log_matches_tables(held)


@pytest.mark.parametrize("change", [{"day": 5}, {"day": None}, {"zone": "Asia/Dhaka"}])
def test_they_go_on_at_once_when_the_cap_gives_room(swarm, held, change):
    set_caps(swarm, **change)
    swarm.run()
    assert len(swarm.model.prompts) >= 2 and team_standing(held).trouble is None


def test_they_go_on_when_the_day_turns_unless_the_month_is_spent_too(swarm, held, clock):
    set_caps(swarm, month=1)
    for moment in ("2027-03-30T18:14Z", "2027-03-30T18:15Z", "2027-03-31T18:14:30Z"):
        clock.set(moment)
        swarm.run()
        assert swarm.model.prompts == [] and "A new month begins on 1 April" in held.lead.detail
    clock.set("2027-03-31T18:15Z")
    swarm.run()
    assert len(swarm.model.prompts) >= 2 and team_standing(held).trouble is None


def test_deleting_a_team_or_setting_the_cap_again_frees_nothing(swarm, held):
    teams.delete_team(swarm.person, held, "shop")
    set_caps(swarm, day=None)
    set_caps(swarm, day=1)
    team = swarm.team()
    swarm.run()
    assert team.lead.waiting_for == "cap" and swarm.model.prompts == []


def test_a_call_counts_for_the_day_on_which_it_was_reserved(on_both_databases, swarm, clock):
    clock.set("2027-03-10T23:59Z")
    set_caps(swarm, day=3, month=10)
    paid = reserve(swarm.team(goal=""))
    assert used() == [(0, True), (0, True)]
    clock.set("2027-03-11T00:01Z")
    assert used() == [(0, False), (0, True)]
    settle(paid, 1)
    assert used() == [(0, False), (1, False)]


def test_a_step_reads_only_the_newest_lines_and_a_late_charge_still_counts(on_both_databases, swarm, clock):
    clock.set("2027-03-10T08:00Z")
    set_caps(swarm, day=50)
    slow, busy = swarm.team(name="slow", goal=""), swarm.team(name="busy", goal="")
    long_call = reserve(slow)
    for _ in range(6):
        settle(reserve(busy), 0.5)
        clock.skip(minutes=20)
    count = CapCount.objects.get(period="day")
    assert (count.spent_usd, f"{count.counted_until:%H:%M}") == (Decimal("1.5"), "09:00")

    settle(long_call, 2)
    assert used() == [(5, False)]
    settle(reserve(busy), 0.5)
    assert used() == [(5.5, False)]


def test_a_server_with_no_cap_neither_locks_nor_reads_anything_for_one(swarm):
    set_caps(swarm, day=5)
    set_caps(swarm, day=None)
    team = swarm.team(goal="")
    settle(reserve(team), 0.1)
    with CaptureQueriesContext(connection) as queries:
        settle(reserve(team), 0.1)
    touched = [one["sql"].split()[0] for one in queries if "capcount" in one["sql"] or "spendline" in one["sql"]]
    assert touched in (["UPDATE"], ["UPDATE", "INSERT"]) and not CapCount.objects.exists()


def test_a_process_that_hangs_with_the_lock_only_makes_others_wait(on_postgresql, swarm):
    set_caps(swarm, day=5)
    team, waits = swarm.team(), []

    def step(_):
        connection.cursor().execute("SET lock_timeout = '50ms'")
        waits.append((reserve(team), team.lead.waiting_for))

    with transaction.atomic():
        list(CapCount.objects.select_for_update())
        in_threads(step, [None])
    assert waits == [(None, "budget")] and reserve(team)


def test_a_demo_is_neither_held_nor_counted(swarm, api):
    set_caps(swarm, day=0)
    team = swarm.team(goal="")
    Team.objects.update(demo=True)
    settle(reserve(team), 1)
    assert used() == [(0, False)] and api.items("/spend") == []


def test_a_run_with_nobody_there_ends_and_says_why(run, swarm):  # noqa: F811
    set_caps(swarm, month=0)
    over = run()
    assert (over.status, over.result["outcome"]) == (3, "over_budget")
    assert "monthly cap of $0.00" in over.result["reason"] and "monthly cap" in over.progress


def test_caps_are_set_on_the_page_and_over_rest(swarm, owner, api):
    def stored():
        shown = api.ok("GET", "/server/preferences")
        return [shown[name] for name in ("daily_budget_usd", "monthly_budget_usd", "budget_time_zone")]

    assert stored() == [None, None, "UTC"]
    succeeded(owner.submit("/settings", "caps-form", daily_budget_usd="$12.50", budget_time_zone=" america/new york"))
    api.ok("PATCH", "/server/preferences", {"monthly_budget_usd": 300})
    succeeded(owner.submit("/settings", "caps-form"))
    assert stored() == [12.5, 300, "America/New_York"]

    faults = faults_of(owner.submit("/settings", "caps-form", daily_budget_usd="-1", budget_time_zone="Mars"))
    assert set(faults) == {"daily_budget_usd", "budget_time_zone"} and "is no time zone" in faults["budget_time_zone"]
    assert api.call("PATCH", "/server/preferences", {"daily_budget_usd": -1}).status == 422
    api.ok("PATCH", "/server/preferences", {"daily_budget_usd": None})
    assert stored() == [None, 300, "America/New_York"]


def test_a_teams_own_budget_is_asked_for_first(swarm):
    set_caps(swarm, day=0)
    team = swarm.solo(say("Done."), budget_usd=0)
    assert team.lead.waiting_for == "top-up"
    swarm.answer("Add $5")
    swarm.run()
    assert team.lead.waiting_for == "cap"
