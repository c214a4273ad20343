"""The findings about a roster and about other teams, and the places that show findings."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions import teams
from agents.core.prices import Usage
from agents.models import Team
from agents.queries.people import Person
from agents.repository import merges, undo
from agents.repository.undo import Undo
from agents.worker import runner
from tests.dashboard.tabs.conftest import HOSTILE, Visitor
from tests.findings.conftest import bash, running
from tests.harness.scripted import call, say, use
from tests.harness.swarm import user_in
from tests.transfer.checks import bring_one, exported


def telling(name):
    return use(call("send_message", to=name, text="Go on."))


def test_members_that_took_turns_are_found_once_the_team_rests(swarm, clock, found, owner):
    swarm.script.add("lead", telling("coder"), say(""), telling("tester"), say(""), say("Done."))
    swarm.script.add("coder", clock.taking(60, say("Written.")))
    swarm.script.add("tester", clock.taking(40, say("Tested.", usage=Usage(1000, 10))))
    team = swarm.team("coder", "tester", "spare")
    runner.advance(team.lead.pk)
    runner.advance(swarm.member("coder").pk)
    assert found(team) == []
    swarm.run()

    serial, idle = found(team)

    handing_over = swarm.member("lead").cost_usd + swarm.member("tester").cost_usd
    assert (serial.kind, serial.cost_usd) == ("serial_work", pytest.approx(float(handing_over)))
    assert "coder and tester worked for 1m 40s" in serial.text
    assert (idle.kind, idle.cost_usd, idle.evidence.member) == ("idle_member", 0, "spare")
    form = owner.sees(owner.sees("timeline")["findings"].link("Run again with one engineer"))
    assert re.search(r'value="one-engineer"[^>]* (checked|selected)', form.html)
    assert [one.remedy for one in found(team, Person(user_in(team, "approver")))] == [None, None]


def test_members_that_worked_side_by_side_are_a_clean_run(swarm, clock, found, owner):
    def while_the_tester_works(_):
        swarm.in_thread(runner.advance, swarm.member("tester").pk).join()
        return say("Written.")

    swarm.script.add("coder", while_the_tester_works)
    swarm.script.add("tester", clock.taking(60, say("Tested.")))
    team = swarm.team({"name": "coder", "message": "Write."}, {"name": "tester", "message": "Test."})
    swarm.run()

    assert Team.objects.get().done and found(team) == []
    assert "Nothing stands out" in owner.sees("timeline")["findings"] and "Findings" not in owner.sees("receipt")


def changing(swarm, name, *paths):
    writes = [call("bash", command=f"echo {name} >> {path}") for path in paths]
    return swarm.solo(use(*writes), say("Done."), allow=["Bash", "Edit"], name=name)


def test_a_file_changed_in_two_unmerged_teams_names_only_a_team_that_the_reader_sees(
    swarm, repository, found, owner, api
):
    other, apart = changing(swarm, "hidden-plans", "cart.py"), changing(swarm, "apart", "tax.py")
    team = changing(swarm, "shop", "cart.py", "own.py")
    viewer = Visitor(user_in(team, "viewer"))

    [finding] = found(team)

    assert (finding.kind, finding.subject, found(apart)) == ("shared_file", "cart.py", [])
    assert finding.cost_usd == float(team.model_calls.first().cost_usd)
    assert owner.sees("receipt")["findings"].link("Open the other team") == "/teams/hidden-plans"
    for page in ("timeline", "receipt"):
        assert "also changed by another team" in viewer.sees(page) and "hidden-plans" not in viewer.sees(page).html
    assert "also changed" not in api.ok("GET", "/teams/shop/report.md")

    merges.merge(swarm.person, team)
    assert found(team) == found(other) == api.ok("GET", "/teams/shop/receipt?merge=1")["findings"] == []
    swarm.calls(team, "lead", call("bash", command="echo again >> tax.py"))
    assert [one.subject for one in found(team)] == ["tax.py"]
    undo.revert(swarm.person, apart, Undo(path="tax.py"))
    assert found(team) == []


def test_findings_are_largest_first_everywhere_and_survive_a_merge_and_an_import(
    swarm, repository, clock, found, owner, api
):
    failing, install = f"ls '{HOSTILE} @someone' # 5s", "bin/pip install pytest # 33s"
    team = running(swarm, failing, failing, failing, install, install, "echo 2 >> cart.py")
    expected = [("repeated_install", 66), ("repeated_failure", 15)]

    def amounts(findings):
        return [(one["kind"], one["seconds"]) for one in findings]

    listed = api.items("/teams/shop/findings")
    assert amounts(listed) == amounts(api.ok("GET", "/teams/shop/receipt")["findings"]) == expected
    assert "bin/pip install pytest" in listed[0]["text"] and "cost_usd" not in listed[0]
    assert re.search(
        r"\*\*1m 6s\*\*: `An install.*\n- \*\*15s\*\*: `[^`]*@someone[^`]*`\n", api.ok("GET", "/teams/shop/report.md")
    )
    for page in ("timeline", "receipt"):
        shown = owner.sees(page)["findings"]
        assert re.search("1m 6s An install ran 2 times.*15s A command failed", shown.words)
        assert "Step 4" in owner.sees(shown.link("Show"))["side"]

    merges.merge(swarm.person, team)
    frozen = api.ok("GET", "/teams/shop/receipt?merge=1")["findings"]
    assert amounts(frozen) == expected and [one["remedy"] for one in frozen] == [None, None]
    data = exported(team)
    teams.delete_team(swarm.person, team, "shop")
    assert [(one.kind, one.seconds, one.remedy) for one in found(bring_one(swarm.person, data))] == [
        (*one, None) for one in expected
    ]


def test_a_longer_history_takes_no_more_queries(swarm, repository, found):
    team = running(swarm, *["ls missing"] * 3, *["bin/pip install pytest"] * 2)

    def queries():
        found(team)  # The timeline reads what is new.
        with CaptureQueriesContext(connection) as made:
            assert len(found(team)) == 2
        return len(made)

    before = queries()
    swarm.script.add("lead", *[bash(command) for command in ("ls missing", "bin/pip install pytest", "true") * 3])
    swarm.tell(team, "lead")
    swarm.run()
    assert queries() == before
