"""The real command. Scripts here keep no state, because a team that changes hands repeats a request."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from agents.models.providers import NO_KEY
from tests.harness.http import Api, fetch
from tests.harness.processes import swarmweb
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import make_repository, run_git
from tests.harness.waiting import eventually


@pytest.fixture
def commands(model):
    """The lead hires a coder, who runs the commands in this list in turn. Some goals make the lead act otherwise."""
    planned = []

    def lead(prompt):
        if "Fail" in prompt.news:
            return http_error(400, message="It broke.")
        if "Dawdle" in prompt.news:
            return say("Soon.", delay=600)
        coder = {"name": "coder", "role": "senior-engineer", "message": "Begin."}
        return say("All done.") if prompt.step else use(call("spawn_agents", agents=[coder]))

    def coder(prompt):
        return use(call("bash", command=planned[prompt.step])) if prompt.step < len(planned) else say("Ran them.")

    model.respond.always |= {"lead": lead, "coder": coder}
    return planned


def without_key(deployment):
    return {name: value for name, value in deployment.env.items() if name != "ANTHROPIC_API_KEY"}


def test_with_no_server_and_no_data_it_works_in_the_current_folder(deploy, model, commands, workspace):
    env = deploy(model, start=False, migrated=False).env
    make_repository(workspace)
    commands += ["touch one", "mkdir two"]

    done = swarmweb("run", "Add files", "--allow", "Bash(touch *)", "--allow", "Bash(mkdir *)", env=env, cwd=workspace)

    assert done.returncode == 0, done.stderr
    report = "All done.\n\nOutcome:  done\nCheck:    none, so nothing was verified\nBranch:   swarm/add-files\n"
    assert re.fullmatch(rf"{re.escape(report)}Cost:     \$0\.\d\d\n", done.stdout)
    assert "mkdir two" in done.stderr and "WARNING" not in done.stderr
    assert run_git(workspace, "diff", "--name-only", "main", "swarm/add-files") == "one"


def test_ctrl_c_ends_the_team_and_its_command_and_commits_its_work(deploy, model, commands, workspace):
    make_repository(workspace)
    commands += ["touch one; sleep 600"]
    run = deploy(model, start=False).spawn("run", "Add files", "--workspace", workspace, "--allow", "Bash")

    def sleepers():
        return [child for child in psutil.Process(run.pid).children(recursive=True) if is_asleep(child)]

    [sleeper] = eventually(sleepers)

    assert run.stop(signal.SIGINT) == 130
    assert "Outcome:  interrupted" in run.output and "Traceback" not in run.output
    assert run_git(workspace, "diff", "--name-only", "main", "swarm/add-files") == "one"
    eventually(lambda: not is_asleep(sleeper))


def is_asleep(process):
    try:
        return process.cmdline() == ["sleep", "600"]
    except psutil.Error:
        return False


def test_a_run_that_waits_serves_its_pages_and_follows_a_server_as_it_comes_and_goes(
    deploy, model, commands, workspace
):
    commands += [f"echo {number} >> log" for number in (1, 2, 3)]
    deployment = deploy(model, start=False)
    run = deployment.spawn("run", "Count", "--workspace", workspace, "--wait")
    run.wait_for("/sign-in/")
    link, own_url = re.search(r"((\S+)/sign-in/\S+)", run.output).groups()
    own_api = Api(own_url, deployment.api.token)

    def approve(api, command):
        [request] = eventually(lambda: api.get("/permissions?status=pending").body["items"])
        assert request["input"]["command"] == command
        assert api.post(f"/permissions/{request['id']}/approve").status == 200
        run.wait_for("Outcome:" if command == commands[-1] else commands[commands.index(command) + 1])

    assert fetch(f"{own_url}/teams/count", headers={"Cookie": fetch(link).cookies}).status == 200
    approve(own_api, commands[0])
    deployment.start()
    run.wait_for("takes the team over")
    approve(deployment.api, commands[1])
    deployment.server.stop()
    run.wait_for("goes on in this process")
    approve(own_api, commands[2])

    assert run.wait() == 0
    assert (workspace / "log").read_text().split() == ["1", "2", "3"]


def test_beside_a_server_it_needs_no_key_and_each_ending_has_its_own_status(deploy, model, commands, workspace):
    deployment = deploy(model)
    commands += ["touch one"]
    orders = [["Finish"], ["Fail"], ["Spend", "--budget", "0.001"], ["Dawdle", "--timeout", "0.5"]]

    def run(order):
        ended = swarmweb("run", *order, "--json", env=without_key(deployment), cwd=workspace)
        return ended.returncode, json.loads(ended.stdout)["outcome"]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, orders)) == [(0, "done"), (1, "failed"), (3, "over_budget"), (4, "timed_out")]

    assert [request["status"] for request in deployment.api.get("/permissions").body["items"]] == ["rejected"]
    assert deployment.api.get("/teams/dawdle").body["status"] == "terminated"
    deployment.stop()
    refused = swarmweb("run", "Finish", env=without_key(deployment), cwd=workspace)
    assert (refused.returncode, refused.stderr) == (2, f"swarmweb: {NO_KEY}\n")


def test_scaled_out_it_leaves_the_team_to_the_workers(deploy, model, commands, workspace):
    deployment = deploy(model, "scaled", start=False)
    deployment.spawn("worker")
    commands += ["touch one", "rm one"]

    done = swarmweb("run", "Add", "--allow", "Bash(touch *)", "--json", env=without_key(deployment), cwd=workspace)

    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["rejected"]) == 1 and (workspace / "one").exists()
