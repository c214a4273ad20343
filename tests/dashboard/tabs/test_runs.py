import json
import re

from agents.actions import answers
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables


def test_parallel_tasks_show_their_progress_and_results_and_wake_no_lead(swarm, owner):
    team = swarm.team(goal="")
    assert "No runs yet" in owner.sees("runs")
    assert "researcher" in owner.sees("runs/forms/parallel")
    swarm.script.add("researcher-1", say(f"Found {HOSTILE}"))
    swarm.script.add("researcher-2", http_error(400, message="Bad request."))

    owner.does("runs/parallel", tasks=f"Look at {HOSTILE}\r\n\r\n  Look at tax\r\n", role="researcher")
    shown = owner.sees("runs")
    assert "Parallel tasks Running" in shown and "0 of 2 ended" in shown and "Runs 1" in shown["tab-bar"]
    swarm.run()

    shown = owner.sees("runs")["runs"]
    assert "2 of 2 ended" in shown and "Bad request." in shown
    assert re.search(rf"Done [\d.]+m?s Found {re.escape(HOSTILE)}", shown.words)
    assert swarm.prompts("lead") == []
    assert_log_matches_tables(team)


def test_a_swarm_works_through_its_tasks(swarm, owner):
    def work(prompt):
        number = re.search(r"Task #(\d+) is yours", prompt.news)
        return use(call("task_update", task_id=int(number[1]), status="completed")) if number else say("Through.")

    swarm.script.always["worker*"] = work
    swarm.team(goal="")
    owner.does("runs/swarm", tasks="One\nTwo\nThree", workers="2")
    assert "0 of 3 tasks ended" in owner.sees("runs")
    swarm.run()

    shown = owner.sees("runs")["runs"]
    assert "Swarm Done" in shown and "3 of 3 tasks ended" in shown and "worker-2" in shown


def test_a_playbook_runs_whole_behind_its_gate_or_one_stage_at_a_time(swarm, owner, workspace):
    stages = [
        {"name": "plan/draft", "agents": [{"mode": "ask", "role": "Planner", "instruction": "Plan {{task}}"}]},
        {"name": "build", "requireApproval": True, "agents": [{"mode": "code", "instruction": "Build"}]},
    ]
    folder = workspace / ".swarmweb" / "teams"
    folder.mkdir(parents=True)
    (folder / "two.json").write_text(json.dumps({"slug": "two", "name": HOSTILE, "phases": stages}))
    (folder / "broken.json").write_text("{")
    swarm.team(goal="")
    swarm.script.always["*"] = say("Through.")
    form = owner.sees("runs/forms/playbook")
    assert f"{HOSTILE}: 2 stages" in form and "broken.json cannot be read" in form

    owner.does("runs/playbook", choice="two", task="the cart")
    swarm.run()
    shown = owner.sees("runs")["runs"]
    assert "plan/draft Done build Waiting at its gate" in shown
    [gate] = swarm.questions()
    assert f"question={gate.pk}" in shown.link("Review")
    answers.answer(swarm.person, gate, "Approve")
    swarm.run()
    assert "plan/draft Done build Done" in owner.sees("runs")
    few = owner.queries_for("runs")

    owner.does("runs/playbook", choice="two/plan/draft", task="the tax")
    swarm.run()
    assert "Plan the tax" in swarm.prompts("planner-2")[0].news
    assert owner.queries_for("runs") == few


def test_bad_input_names_its_cause_and_starts_nothing(swarm, owner):
    team = swarm.team(goal="")
    assert "write at least one" in owner.is_refused("runs/parallel", tasks=" \r\n")
    assert "no role named 'wizard'" in owner.is_refused("runs/parallel", tasks="One", role="wizard")
    assert "works in place" in owner.is_refused("runs/parallel", tasks="One", worktrees="on")
    assert "workers" in owner.is_refused("runs/swarm", tasks="One", workers="1000000")
    assert "max_members" in owner.is_refused("runs/swarm", tasks="One", workers="64")
    assert "no playbook" in owner.is_refused("runs/playbook", choice="none", task="One")
    assert "task: must not be blank" in owner.is_refused("runs/playbook", choice="feature", task="")
    assert (team.members.count(), team.tasks.count(), team.joins.count()) == (1, 0, 0)
