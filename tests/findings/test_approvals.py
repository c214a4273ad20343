import pytest

from agents.actions import requests
from agents.actions.projects import change_project
from agents.core.projects import ProjectChanges
from agents.models import Project
from agents.queries.people import Person
from agents.worker import runner
from tests.dashboard.tabs.conftest import Visitor
from tests.findings.conftest import Remedy, approving, bash
from tests.harness.scripted import call, say, use
from tests.harness.swarm import user_in

LISTINGS = [bash(f"mkdir part{number}") for number in range(3)]


def test_the_rule_that_would_have_covered_them_is_previewed_and_saved(swarm, clock, found, owner):
    team = approving(swarm, clock, 20, *LISTINGS, bash("touch once"))
    swarm.calls(team, "lead", call("bash", command="mkdir more"))
    [finding] = found(team)
    assert (finding.kind, finding.seconds, finding.subject) == ("routine_approvals", 60, "Bash(mkdir *)")
    assert "3 of 3 in this run" in finding.text and "3 of this run's 4 requests" in finding.text

    remedy = Remedy(owner, "Preview the rule")
    assert "Approves 1 waiting request now" in remedy.shown and "Would have allowed 3 past requests" in remedy.shown
    assert "no past request" in owner.sees("remedies/rule/reach", value="Bash(make *)")
    assert remedy.send(value="Bash(").status_code == 422
    change_project(swarm.person, team.project, ProjectChanges(permissions={"deny": ["Bash(rm *)"], "allow": ["Edit"]}))
    assert remedy.send().status_code == remedy.send().status_code == 204

    saved = Project.objects.get().settings.permissions
    assert (saved.allow, saved.deny) == (["Edit", "Bash(mkdir *)"], ["Bash(rm *)"])
    assert swarm.requests() == [] and found(team)[0].remedy is None
    swarm.run()
    later = swarm.solo(bash("mkdir later"), name="later", project=team.project_id)
    assert (later.requests.count(), later.calls.get().exit_code) == (0, 0)


@pytest.mark.parametrize("but", ["two", "quick", "rejected", "edited", "secret"])
def test_a_near_miss_is_no_habit(swarm, clock, found, but):
    writes = [use(call("write_file", path=f"{folder}/.env", content="A=1")) for folder in "abc"]
    answers = {"two": LISTINGS[:2], "secret": writes}.get(but, LISTINGS)
    team = approving(swarm, clock, 3 if but == "quick" else 20, *answers)
    if but in ("rejected", "edited"):
        swarm.calls(team, "lead", call("bash", command="mkdir other"))
        [request] = swarm.requests()
        if but == "rejected":
            requests.reject(swarm.person, request, "No.")
        else:
            requests.approve(swarm.person, request, {"command": "mkdir better"})

    assert team.requests.count() >= 2 and found(team) == []


def test_requests_that_wait_together_count_once_and_beside_the_critical_path_not_at_all(swarm, clock, found):
    swarm.script.add("side", use(*(call("bash", command=f"mkdir part{number}") for number in range(3))))
    team = swarm.team({"name": "side", "message": "Go."})
    swarm.run()
    clock.passes(60)
    for request in swarm.requests():
        requests.approve(swarm.person, request)
    swarm.run()
    assert [one.seconds for one in found(team) if one.kind == "routine_approvals"] == [60]

    def while_the_other_waits(_):
        clock.passes(90)
        requests.approve(swarm.person, swarm.requests()[0])
        swarm.in_thread(runner.advance, swarm.member("side").pk).join()
        clock.passes(5)
        return say("Done.")

    swarm.script.add("side", bash("mkdir beside"))
    swarm.script.add("lead", while_the_other_waits)
    swarm.tell(team, "lead")
    swarm.tell(team, "side")
    runner.advance(swarm.member("side").pk)
    swarm.run()
    assert team.calls.last().exit_code == 0
    assert [one.seconds for one in found(team) if one.kind == "routine_approvals"] == [60]


def test_a_habit_counts_only_the_teams_that_the_reader_sees(swarm, clock, found):
    writes = [use(call("write_file", path=f"src/cart/{name}.py", content="")) for name in ("a", "b", "tax/c")]
    approving(swarm, clock, 1, *writes[:2], name="earlier")
    team = approving(swarm, clock, 30, writes[2])
    approver = user_in(team, "approver")

    [finding] = found(team)

    assert (finding.seconds, finding.remedy.value) == (30, "Edit(./src/cart/**)") and "3 of 3" in finding.text
    assert found(team, Person(approver)) == found(team, None) == []
    assert Visitor(approver).post("remedies/rule", value="Bash").status_code == 403
