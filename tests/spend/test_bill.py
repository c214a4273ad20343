"""The Spend page, its CSV and `GET /spend`, against the scripted service's own bill."""

import csv
import threading
from decimal import Decimal
from urllib.parse import quote

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import Permission

from agents.actions import accounts, lifecycle, server, spend_lines, teams
from agents.core.prices import Usage
from agents.core.states import Right
from agents.drivers.model import model_call, watching
from agents.models import Project, SpendLine
from agents.outbox import locked
from agents.queries.people import Person
from agents.reports.cost import cost_report
from agents.worker import runner
from tests.api.conftest import InProcess, _whole
from tests.dashboard.setup.conftest import HOSTILE
from tests.harness.scripted import call, dropped, say, use
from tests.harness.waiting import eventually
from tests.transfer.checks import bring_one, exported


def dollars(amount):
    """A reply of the default lead that costs this much."""
    return say("Done.", usage=Usage(output=int(amount * 50_000)))


def spend_in(swarm, name, amount, **spec):
    swarm.script.add("lead", dollars(amount))
    team = swarm.team(name=name, **spec)
    swarm.run()
    return team


def rows_of(response):
    assert response.status_code == 200
    return list(csv.DictReader(async_to_sync(_whole)(response).decode("utf-8-sig").splitlines()))


def stored_lines():
    return sorted(SpendLine.objects.values_list(*(one.name for one in SpendLine._meta.fields[1:])), key=str)


# Each has calls on both sides of the midnights around a change of the clocks, or of a midnight that is off the hour.
MOMENTS = {
    "Asia/Kathmandu": "2027-03-01T18:14Z 2027-03-01T18:16Z 2027-03-02T18:14Z",
    "Asia/Kolkata": "2027-03-01T18:28Z 2027-03-01T18:31Z",
    "America/St_Johns": "2027-03-14T03:28Z 2027-03-14T03:31Z 2027-03-15T02:28Z 2027-03-15T02:31Z",
    "America/Havana": "2027-03-14T04:58Z 2027-03-14T05:01Z 2027-03-15T03:58Z 2027-03-15T04:01Z",
    "Australia/Lord_Howe": "2027-04-03T12:58Z 2027-04-03T13:01Z 2027-04-04T13:28Z 2027-04-04T13:31Z",
}


@pytest.mark.parametrize("zone", MOMENTS)
def test_each_days_total_is_the_services_bill(on_both_databases, swarm, model, clock, owner, api, zone):
    moments = MOMENTS[zone].split()
    clock.set(moments[0])
    team = swarm.team("coder", goal="")
    for moment in moments:
        clock.set(moment)
        swarm.script.add("lead", use(call("task_list")), say("Looked.", region="us"))
        swarm.script.add("coder", dropped(say("Let me see")), say(""))
        swarm.tell(team, "*")
        swarm.run(skip_waits=True)

    billed = model.bill.by_day(zone)
    assert len(billed) == len(moments) // 2 + 1
    answer = api.ok("GET", f"/spend?by=day&tz={zone}")
    assert {row["day"]: row["cost_usd"] for row in answer["items"]} == {str(d): float(usd) for d, usd in billed.items()}
    counts = {"input": "input", "cache_read": "cache_read_input", "cache_write": "cache_creation_input"}
    assert all(answer["total"][f"{ours}_tokens"] == model.bill.tokens(f"{one}_tokens") for ours, one in counts.items())
    assert f"Spent${model.bill.total:.2f}" in owner.words("/spend", tz=zone)
    for day, usd in billed.items():
        only = {"tz": zone, "since": day, "until": day}
        assert sum(Decimal(row["cost_usd"]) for row in rows_of(owner.client.get("/spend.csv", only))) == usd
        assert f"Spent${usd:.2f}" in owner.words("/spend", **only)


def test_it_is_divided_by_project_team_model_and_person_and_each_row_narrows_the_page(
    swarm, owner, visitor, api, tmp_path
):
    spend_in(swarm, "shop", 1)
    colleague = visitor("colleague").user
    colleague.user_permissions.add(Permission.objects.get(codename="add_team"))
    (tmp_path / "books").mkdir()
    swarm.person = Person(colleague)
    spend_in(
        swarm, "ledger", 1, workspace=str(tmp_path / "books"), members=[{"name": "lead", "model": "claude-sonnet-5-6"}]
    )
    Project.objects.filter(name="books").update(name="accounts")

    def by(dimension):
        return [(row[dimension], row["cost_usd"]) for row in api.items(f"/spend?by={dimension}")]

    assert by("project") == [("workspace", 1), ("accounts", 0.5)]
    assert by("team") == [("shop", 1), ("ledger", 0.5)]
    assert by("model") == [("claude-opus-5-6", 1), ("claude-sonnet-5-6", 0.5)]
    assert by("person") == [("owner", 1), ("colleague", 0.5)]
    assert "Spent$1.50by 2 teams" in owner.words("/spend")
    for name, value in {"project": "accounts", "model": "claude-sonnet-5-6", "person": "colleague"}.items():
        assert f'href="/spend?{name}={value}"' in owner.html("/spend")
        assert "Spent$0.50by 1 team" in owner.words("/spend", **{name: value})


def test_projects_that_share_a_name_keep_their_own_figures(swarm, api, visitor, tmp_path):
    for name, amount in (("shop", 1), ("books", 0.5)):
        (folder := tmp_path / name / "api").mkdir(parents=True)
        team = spend_in(swarm, name, amount, workspace=str(folder))

    rows = [(row["project"], row["cost_usd"]) for row in api.items("/spend?by=project")]

    assert rows == [(f"api ({tmp_path}/shop/api)", 1), (f"api ({tmp_path}/books/api)", 0.5)]
    totals = [api.ok("GET", f"/spend?project={quote(name)}")["total"]["cost_usd"] for name in (rows[1][0], "api")]
    assert totals == [0.5, 1.5]
    assert [row["project"] for row in rows_of(visitor("viewer", team).client.get("/spend.csv"))] == ["api"]


def test_a_long_table_sums_its_last_rows_until_all_are_asked_for(swarm, owner):
    for number in range(11):
        spend_in(swarm, f"team-{number}", 0.5)
    assert "3 other teams" in owner.words("/spend") and "$1.50" in owner.words("/spend")
    assert owner.html("/spend", all="team").count("/cost") - owner.html("/spend").count("/cost") == 3


def test_a_viewer_and_a_teams_token_see_only_their_teams(swarm, visitor):
    shop, secret = spend_in(swarm, "shop", 1), spend_in(swarm, "secret", 0.25)
    teams.delete_team(swarm.person, spend_in(swarm, "former", 0.5), "former")
    server.update_preferences(swarm.person, {"daily_budget_usd": 77})
    viewer = visitor("viewer", shop)

    shown = viewer.words("/spend")
    assert "Spent$1.00by 1 team" in shown and not any(word in shown for word in ("secret", "former", "$77", "$1.75"))
    assert "Nothing was spent" in viewer.words("/spend", team="secret")
    assert [row["team"] for row in rows_of(viewer.client.get("/spend.csv"))] == ["shop"]
    narrow = InProcess(accounts.issue_token(swarm.person.user, "one team", right=Right.VIEWER, team=secret))
    assert [row["team"] for row in narrow.items("/spend")] == ["secret"]
    assert "Nothing was spent" in visitor("outsider").words("/spend")


def test_a_deleted_team_stays_on_the_bill_and_its_import_is_not_added(swarm, model, api, owner):
    team = spend_in(swarm, "shop", 1)
    data, report = exported(team), cost_report(team)
    teams.delete_team(swarm.person, team, "shop")
    copy = bring_one(swarm.person, data)

    [row] = api.items("/spend")
    assert (row["team"], row["team_deleted"], row["project"], row["person"]) == ("shop", True, "workspace", "owner")
    assert row["cost_usd"] == model.bill.total == 1 and "shop Deleted" in owner.words("/spend")
    assert (cost_report(copy).total, cost_report(copy).spent_on) == (report.total, report.spent_on)
    teams.delete_team(swarm.person, copy, copy.name)
    assert [line.billed for line in SpendLine.objects.all()] == [True]


@pytest.mark.parametrize("is_noted", [False, True])
def test_a_call_whose_team_is_deleted_under_it_is_still_billed(swarm, model, api, monkeypatch, is_noted):
    deleted, charge_anyway = threading.Event(), model_call.charge_anyway
    monkeypatch.setattr(model_call, "charge_anyway", lambda *given: deleted.wait() and charge_anyway(*given))
    swarm.script.add("lead", say("Neverending reply", hold=threading.Event()))
    team = swarm.team()
    thread = swarm.in_thread(runner.advance, team.lead.pk)
    eventually(lambda: any(one.meter.reported.usage.output > 1 for one in watching._calls.copy()))
    if is_noted:
        watching.look()
    teams.delete_team(swarm.person, team, "shop")
    deleted.set()
    thread.join()

    [row] = api.items("/spend")
    assert (row["calls"], row["cost_usd"]) == (1, float(model.bill.total))


def test_lines_equal_their_calls_after_a_correction(swarm, model, api):
    swarm.script.add("lead", use(call("task_list")), say("Neverending reply", hold=threading.Event()))
    team = swarm.team()
    thread = swarm.in_thread(runner.advance, team.lead.pk)
    eventually(lambda: len(model.prompts) == 2 and any(one.meter.has_output for one in watching._calls.copy()))
    eventually(lambda: any(one.meter.reported.usage.output > 1 for one in watching._calls.copy()))
    lifecycle.interrupt(swarm.person, team.lead)
    thread.join()

    total, charged = api.ok("GET", "/spend")["total"], stored_lines()
    assert (total["calls"], total["cost_usd"]) == (2, float(model.bill.total)) and total["estimated_usd"]
    with locked(team) as team:
        spend_lines.recount(team)
    assert stored_lines() == charged


def test_names_stay_text_on_the_page_and_in_a_spreadsheet(swarm, owner, api):
    spend_in(swarm, "-2-3", 1)
    Project.objects.update(name=f'=HYPERLINK("x"),{HOSTILE}')

    [row] = rows_of(owner.client.get("/spend.csv"))
    assert (row["project"], row["team"]) == (f'\'=HYPERLINK("x"),{HOSTILE}', "'-2-3")
    assert (row["cost_usd"], row["guessed_usd"], row["output_tokens"]) == ("1.00000000", "0.00000000", "50000")
    assert HOSTILE not in owner.html("/spend", model=HOSTILE) + owner.html("/spend") and HOSTILE in owner.words(
        "/spend"
    )
    assert "'-2-3" in api.ok("GET", "/spend.csv")


@pytest.mark.parametrize(
    ("query", "fault"),
    [
        ({"tz": "../../etc/passwd"}, "is no time zone"),
        ({"since": "2027-02-30"}, "is no day"),
        ({"until": "9999-12-31"}, "is no day"),
        ({"since": "2027-02-03", "until": "2027-02-01"}, "comes before the first"),
    ],
)
def test_a_faulty_address_is_explained(swarm, owner, api, query, fault):
    assert fault in owner.words("/spend", **query)
    assert owner.client.get("/spend.csv", query).status_code == 422
    assert api.call("GET", "/spend?" + "&".join(map("=".join, query.items()))).status == 422


def test_periods_end_with_today_in_the_persons_zone(swarm, clock, owner):
    clock.set("2027-02-28T20:00Z")
    shown = {
        period: owner.words("/spend", tz="asia/calcutta", period=period) for period in ("7d", "month", "last-month")
    }
    assert "23 Feb to 1 Mar 2027" in shown["7d"] and "Spend 1 Mar 2027" in shown["month"]
    assert "1 Feb to 28 Feb 2027" in shown["last-month"] and "Days are in Asia/Calcutta" in shown["last-month"]
    assert "at most 366 days" in owner.words("/spend", since="2020-01-01")
