"""An agent moves to another worker, on PostgreSQL and Redis."""

from tests.drivers.acp.puppet import command
from tests.scenarios.conftest import Remote


def test_when_its_worker_dies_an_approval_serves_once_and_a_running_command_is_unknown(deploy, workspace, stage):
    remote = Remote(deploy(shape="scaled", workers=1), workspace)
    remote.post("/backends", {"name": "puppet", "protocol": "acp", "command": stage.command})
    remote.team(settings={"backend": "puppet"}, permissions={"allow": ["Bash(make build)"]})
    agent = stage.next_agent()
    agent.prompt()
    assert agent.answer_to(agent.ask(command("make build", "c1"))) == "allow_once"
    agent.ask(command("make deploy", "c2"))
    [card] = remote.pending(1)

    remote.deployment.workers[0].kill()
    agent.wait_until_ended()
    remote.deployment.spawn("worker")
    remote.post(f"/permissions/{card['id']}/approve")
    agent = stage.next_agent("session/load")
    told = agent.prompt()
    assert "its outcome is unknown" in told and "Bash make deploy: It is allowed, and has not run." in told

    deploy_call = command("make deploy", "c3")
    assert agent.answer_to(agent.ask(deploy_call)) == "allow_once"
    agent.finish(deploy_call)
    agent.ask(command("make deploy", "c4"))
    assert remote.pending(1)[0]["id"] != card["id"]
    assert [one["status"] for one in remote.events("tool-finished")] == ["unknown", "done"]
