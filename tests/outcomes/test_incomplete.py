"""Each way to leave work incomplete is told wherever the team is, until it is mended."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions import controls, lifecycle, tasks, unknowns
from agents.core.tools.team import TaskChanges
from agents.models import Task, Team, ToolCall
from agents.notifications import targets
from agents.outbox import locked
from agents.queries.outcomes import team_outcome, team_outcomes
from agents.reports.metrics import figures
from agents.tools.run_calls import give_up_on
from agents.transfer.export import markdown_report
from tests.dashboard.team.reader import words_of
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables, events, make_repository, run_git
from tests.notifications.test_announcing import announce
from tests.outcomes.conftest import causes, finish
from tests.transfer.checks import bring_one, exported

CODER = {"name": "coder", "role": "senior-engineer"}
HIRE = use(call("spawn_agents", agents=[CODER | {"message": "Write it."}]))


def meanwhile(swarm, deed, answer):
    """The deed is done while the model is being asked."""

    def reply(prompt):
        swarm.in_thread(deed).join()
        return answer

    return reply


def interrupt_the_lead(swarm):
    swarm.script.add(
        "lead", meanwhile(swarm, lambda: lifecycle.interrupt(swarm.person, swarm.member("lead")), say("A"))
    )


def stop_the_lead(swarm):
    swarm.script.add("lead", meanwhile(swarm, lambda: lifecycle.stop(swarm.person, swarm.member("lead")), say("A")))


def fail_a_member(swarm):
    swarm.script.add("lead", HIRE, finish())
    swarm.script.add("coder", http_error(400, message="It broke."))


def fail_a_commit(swarm):
    git = swarm.workspace / ".git"
    swarm.script.add("lead", HIRE, finish())
    take_it_away = meanwhile(swarm, lambda: git.rename(git.with_name("away")), say("Written."))
    swarm.script.add("coder", use(call("write_file", path="cart.py", content="CENTS = 100\n")), take_it_away)


def lose_a_result(swarm):
    def crash():
        with locked(ToolCall.objects.get(tool="bash")) as command:
            give_up_on(command)

    swarm.script.add("lead", HIRE, finish())
    swarm.script.add("coder", use(call("bash", command="echo paid")), meanwhile(swarm, crash, say("Paid.")))


def cancel_the_awaited_task(swarm):
    def cancel():
        tasks.update_task(swarm.person, Task.objects.get(), TaskChanges(status="cancelled"))

    plan = use(call("task_create", subject="Fix it"), call("spawn_agents", agents=[CODER]))
    swarm.script.add("lead", plan, say("The coder has it."))
    swarm.script.add("coder", meanwhile(swarm, cancel, say("")))


def give_up(swarm):
    swarm.script.add("lead", finish("blocked", "There is no database."))


def tell_the_lead(swarm, team):
    swarm.script.add("lead", finish())
    swarm.tell(team, "lead")


def bring_the_lead_back(swarm, team):
    lifecycle.retry(swarm.person, team.lead)
    swarm.run()
    assert causes(team) == ["member_cut_short"], "Coming back is not finishing."
    tell_the_lead(swarm, team)


def retry_the_member(swarm, team):
    lifecycle.retry(swarm.person, swarm.member("coder"))


def let_it_try_again(swarm, team):
    swarm.tell(team, "lead")
    swarm.run()
    assert run_git(swarm.workspace, "show", "swarm/shop:cart.py") == "CENTS = 100"


def check_the_call(swarm, team):
    unknowns.mark_checked(swarm.person, ToolCall.objects.get(tool="bash"))


WAYS = {
    interrupt_the_lead: ("member_cut_short", "lead was interrupted before it had finished.", tell_the_lead),
    stop_the_lead: ("member_cut_short", "lead was stopped before it had finished.", bring_the_lead_back),
    fail_a_member: ("member_failed", "It broke.", retry_the_member),
    fail_a_commit: ("not_committed", "work was not committed", let_it_try_again),
    lose_a_result: ("unknown_outcome", "A call of coder was cut off, and nobody has checked it", check_the_call),
    cancel_the_awaited_task: ("task_cancelled", "was cancelled before it was done: Fix it.", tell_the_lead),
    give_up: ("lead_blocked", "The lead said that it is blocked.", tell_the_lead),
}
ALLOWED = ["Edit", "Bash(echo *)"]


@pytest.mark.parametrize("way", WAYS)
def test_it_is_incomplete_everywhere_until_its_cause_is_mended(swarm, way, workspace, api, owner, receiver):
    kind, words, mend = WAYS[way]
    make_repository(workspace)
    targets.add_target(swarm.person, "apprise", f"json://{receiver.address}/")
    way(swarm)
    team = swarm.team(permissions={"allow": ALLOWED})
    assert api.ok("GET", "/teams/shop")["outcome"] is None
    api.ok("POST", "/teams/shop/away", {"rules": ["Bash(ls)"]})
    swarm.run()
    if way is fail_a_commit:
        (workspace / "away").rename(workspace / ".git")
    announce()

    told = api.ok("GET", "/teams/shop")
    [cause] = told["causes"]
    assert (told["done"], told["outcome"], cause["kind"]) == (True, "incomplete", kind) and words in cause["text"]
    panels = owner.get().context["panels"]
    assert words_of(panels["sentence"]).startswith(f"Incomplete: {cause['text']}")
    assert words in words_of(panels["team-summary"])
    assert f"Incomplete {team.goal}" in words_of(home := owner.client.get("/").text) and words in words_of(home)
    assert 'field-_outcome">Incomplete<' in owner.client.get("/admin/agents/team/").text
    notices = "\n".join(f"{post.json['title']}\n{post.json['message']}" for post in receiver.posts)
    assert "shop is incomplete" in notices and words in notices
    assert events(team, "done")[-1]["causes"] == api.ok("GET", "/teams/shop/briefing")["causes"] == [cause]
    assert "Status: incomplete" in (report := markdown_report(Team.objects.get())) and words in report
    [counts] = [figure.rows for figure in figures(Team.objects.all()) if figure.name == "team_outcomes"]
    assert {name: count for name, count in counts if count} == {"incomplete": 1}
    export = exported(team)

    mend(swarm, team)
    swarm.run()
    assert causes(team) == [] and owner.words("sentence").startswith("Finished:")
    assert words in owner.words("sentence", at=told["last_seq"])
    assert_log_matches_tables(team)
    assert team.logged_outcome.name == "finished"
    assert words in str(team_outcome(bring_one(swarm.person, export)))


@pytest.mark.parametrize("way", WAYS)
def test_the_command_fails_with_the_cause(swarm, way, workspace, run):
    kind, words, _ = WAYS[way]
    make_repository(workspace)
    way(swarm)

    ended = run(allow=ALLOWED)

    assert (ended.status, ended.result["outcome"]) == (1, "failed")
    assert [cause["kind"] for cause in ended.result["causes"]] == [kind]
    assert ended.result["reason"].startswith("Incomplete: ") and words in ended.result["reason"]


def test_a_failed_lead_gives_an_outcome_only_once_the_others_have_ended(swarm):
    swarm.script.add("lead", HIRE, http_error(400))
    swarm.script.add("coder", use(call("bash", command="true")))
    team = swarm.team()
    swarm.run()
    assert causes(team) is None

    lifecycle.stop(swarm.person, swarm.member("coder"))
    assert causes(team) == ["member_failed", "member_cut_short"]


def test_stopping_a_team_keeps_what_it_had_come_to(swarm, owner):
    finished = swarm.solo(finish())
    controls.terminate(swarm.person, finished)
    assert causes(finished) == [] and owner.words("sentence").startswith("Finished: the team is stopped.")

    at_work = swarm.solo(use(call("bash", command="true")), name="other")
    controls.terminate(swarm.person, at_work)
    assert causes(at_work) == ["team_stopped"]


def test_a_sub_teams_verdict_counts_for_its_parent_until_that_lead_finishes(swarm):
    swarm.script.add("lead", use(call("team_create", name="part", goal="Help.", members=[{"name": "sub"}])))
    swarm.script.add("sub", finish("partial", "Half of it."))
    team = swarm.team()
    swarm.run()
    assert str(team_outcome(Team.objects.get(pk=team.pk))).startswith("Incomplete: In part: The lead said that only")
    assert "Partial: Half of it." in swarm.prompts("lead")[-1].text

    tell_the_lead(swarm, team)
    swarm.run()
    assert causes(team) == [] and causes(Team.objects.get(name="part")) == ["lead_partial"]


def test_a_task_that_its_own_creator_withdraws_is_no_cause(swarm):
    steps = call("task_create", subject="Maybe"), call("task_update", task_id=1, status="cancelled")
    assert causes(swarm.solo(use(*steps), say("It was not needed."))) == []


def test_more_teams_take_no_more_queries(swarm):
    def count(name):
        swarm.solo(http_error(400), name=name)
        swarm.solo(use(call("task_create", subject="Left")), finish("partial"), name=f"{name}-too")
        teams = list(Team.objects.all())
        with CaptureQueriesContext(connection) as made:
            assert all(outcome.causes for outcome in team_outcomes(teams).values())
        return len(made)

    assert count("one") == count("two")
