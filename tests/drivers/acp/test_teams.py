"""An agent is a full member, in whatever a team can do."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.request import Request, urlopen

from django.utils import timezone

from agents.actions import controls, fan_out, requests, teams
from agents.core.tools.orchestration import SpawnParallel
from agents.models import PermissionRequest
from agents.queries.folders import folder_of
from tests.dashboard.inbox.conftest import Desk
from tests.drivers.acp.puppet import command, read
from tests.harness.processes import swarmweb
from tests.harness.swarm import make_repository, run_git
from tests.harness.waiting import eventually
from tests.transfer.checks import bring, exported, faults_of


def test_the_work_in_its_own_worktree_is_merged_when_its_task_is_completed(swarm, play):
    make_repository(swarm.workspace)
    lead = play.begin({"name": "coder", "role": "senior-engineer", "backend": "puppet", "worktree": "auto"})
    play.tool(lead, "task_create", subject="Round")
    lead.end()
    play.until(lambda: swarm.member("coder").leased_until)
    coder = play.stage.next_agent()
    assert "Round" in coder.prompt()

    (folder_of(swarm.member("coder")).root / "cart").write_text("rounded\n")
    assert play.tool(coder, "task_update", id=1, status="completed", result="Rounded.")["status"] == "waiting"
    swarm.run()
    coder.end()
    assert "task_update" in coder.prompt()
    coder.end()

    assert "Rounded." in lead.prompt()
    assert run_git(swarm.workspace, "show", "swarm/shop:cart") == "rounded"


def test_its_last_words_are_its_part_of_a_join(swarm, play):
    play.team = swarm.team(goal="", settings={"backend": "puppet"})
    fan_out.spawn_parallel(swarm.person, play.team, SpawnParallel.parse({"tasks": [{"message": "Count."}]}))
    swarm.run()
    agent = play.stage.next_agent()
    assert "Count." in agent.prompt()
    agent.end("Three.")

    agent.wait_until_ended()
    assert [(run.status, run.summary) for run in play.team.joins.get().runs.all()] == [("done", "Three.")]


def test_it_hears_that_a_request_expired(swarm, play):
    agent = play.begin(settings={"request_expiry": 600})
    asked = agent.ask(command("make"))
    [card] = play.cards()
    PermissionRequest.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    requests.expire(card)

    assert agent.answer_to(asked) == "reject_once"
    agent.end()
    assert "Nobody decided in time" in agent.prompt()


def test_the_loop_guard_holds_it(swarm, play):
    agent = play.begin(settings={"repeated_calls": 3})
    for _ in range(3):
        agent.update("tool_call", **read("README"), status="completed")
    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")

    eventually(lambda: play.lead().status == "waiting")
    assert [question.kind for question in swarm.questions()] == ["loop"]


def test_it_goes_on_in_a_reopened_team_and_ends_with_a_deleted_one(swarm, play):
    agent = play.begin()
    agent.ask(command("make"))
    play.cards()
    controls.terminate(swarm.person, play.team)
    agent.end(stop_reason="cancelled")
    controls.reopen(swarm.person, play.team)
    swarm.tell(play.team, "lead", "More.")
    swarm.run()

    again = play.stage.next_agent("session/load")
    assert "More." in again.prompt()
    again.end("Done.")
    teams.delete_team(swarm.person, play.done(), "shop")
    assert again.wait_until_ended() == []


def test_its_words_calls_and_cost_survive_an_export(swarm, play):
    agent = play.begin()
    agent.say("Which file?", "agent_thought_chunk")
    agent.update("plan", entries=[{"content": "Read the cart", "status": "in_progress", "priority": "high"}])
    agent.update("tool_call", **command("make clean"), status="completed")
    agent.cost(0.25)
    agent.end("Cleaned.")
    data = exported(play.done())
    teams.delete_team(swarm.person, play.team, "shop")

    report = bring(swarm.person, data)
    page = Desk(swarm.person.user).words("/teams/shop", member="lead")
    assert (faults_of(report), report.teams[0].team.cost_usd) == ([], 0.25)
    assert [
        text for text in ("Which file?", "Read the cart", "Done without asking", "Cleaned.") if text not in page
    ] == []


def test_the_run_command_needs_no_key_and_no_server(deploy, model, stage, workspace):
    make_repository(workspace)
    deployment = deploy(model, start=False)
    env = {name: value for name, value in deployment.env.items() if name != "ANTHROPIC_API_KEY"}
    add = f"Backend.objects.create(name='puppet', protocol='acp', command={stage.command!r})"
    added = swarmweb("manage", "shell", "-c", f"from agents.models import Backend; {add}", env=env)
    assert added.returncode == 0, added.stderr

    with ThreadPoolExecutor() as pool:
        run = pool.submit(swarmweb, "run", "Fix the cart", "--backend", "puppet", "--json", env=env, cwd=workspace)
        agent = stage.next_agent()
        agent.prompt()
        assert agent.answer_to(agent.ask(command("make deploy"))) == "reject_once"
        agent.end()
        agent.prompt()
        finish = {"name": "swarm_finish", "arguments": {"status": "achieved", "summary": "Fixed."}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": finish}
        headers = {"Authorization": f"Bearer {agent.token}", "Accept": "application/json, text/event-stream"}
        url = agent.opening["params"]["mcpServers"][0]["url"]
        urlopen(Request(url, json.dumps(body).encode(), headers | {"Content-Type": "application/json"})).close()
        agent.end()

    assert json.loads(run.result().stdout)["summary"] == "Fixed." and "Traceback" not in run.result().stderr
