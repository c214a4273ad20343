"""Adding and trying an agent, and choosing it for a team."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agents.actions import lifecycle
from agents.core.errors import Conflict, Refusal
from agents.drivers import backends
from agents.models import Backend
from agents.workspace.shell.scratch import teams_dir
from dashboard.forms.team_settings import SettingsForm
from tests.dashboard.inbox.conftest import Desk
from tests.drivers.acp.puppet import command


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"command": ""}, "command: it is required"),
        ({"protocol": "rest", "preset": "opencode"}, "preset: it is only for a backend whose protocol is acp"),
        ({"model": "gpt"}, "model: only a preset takes one"),
        ({"folders": ["config"]}, "folders: there is nothing at the full path config"),
        ({"folders": ["~"]}, "would show far more than an agent needs"),
        ({"protocol": "rest"}, "puppet has the protocol acp. Remove it first"),
    ],
)
def test_a_backend_that_makes_no_sense_is_refused(play, spec, complaint):
    with pytest.raises(Refusal, match=complaint):
        play.register(**spec)


@pytest.mark.parametrize("typed", ["opencode acp", "A=b exec /opt/bin/opencode acp --print-logs"])
def test_a_known_agent_gets_its_preset_however_it_is_added(play, typed):
    assert play.register(command=typed).preset == "opencode"


def test_a_preset_is_added_from_its_form_and_is_preselected_where_there_is_no_key(swarm, settings):
    settings.ANTHROPIC_API_KEY, desk = "", Desk(swarm.person.user)
    assert "There is no API key yet" in desk.words("/new")
    form = {"kind": "opencode", "name": "oc", "command": "opencode acp", "model": " openai/gpt-5.5 "}
    desk.do("/settings/backends/add", **form, variables="OPENAI_API_KEY=sk-Zq81hTn40LmPx7vB")

    assert Backend.objects.values_list("protocol", "preset", "model").get() == ("acp", "opencode", "openai/gpt-5.5")
    assert "sk-Zq81" not in desk.html("/settings/backends")
    assert 'value="oc" selected' in desk.html("/new") and "There is no API key yet" not in desk.words("/new")


def test_a_team_cannot_name_a_backend_that_there_is_not(swarm):
    with pytest.raises(Refusal, match=r"settings\.backend: there is none named 'oc'"):
        swarm.team(settings={"backend": "oc"})


def test_a_team_can_give_up_a_backend_that_has_been_removed(swarm, play):
    team = swarm.team(goal="", settings={"backend": "puppet"})
    lifecycle.stop(swarm.person, team.lead)
    backends.remove(swarm.person, "puppet")

    form = SettingsForm(team.settings, {"backend": ""})
    form.is_valid()
    assert form.changes()["backend"] == ""


def test_a_trial_allows_nothing_and_leaves_nothing(swarm, play, settings):
    with ThreadPoolExecutor() as pool:
        trial = pool.submit(backends.try_out, swarm.person, "puppet")
        agent = play.stage.next_agent()
        agent.prompt()
        assert agent.answer_to(agent.ask(command("make"))) == "reject_once"
        agent.end("OK")

    assert trial.result() == "puppet 1.0 works, and answered “OK”. It reports no cost, so no budget limits it."
    assert list(teams_dir(settings.DATA_DIR).iterdir()) == []


def test_a_trial_that_fails_names_the_cause_and_hides_the_key(swarm, play):
    play.register(command="echo Bad key $API_KEY >&2; false", variables={"API_KEY": "sk-Zq81hTn40LmPx7vB"})

    shown = Desk(swarm.person.user).do("/settings/backends/puppet/try").text
    assert "exited with code 1. Bad key [hidden]" in shown


def test_an_agent_in_use_cannot_be_removed_and_a_replaced_one_is_started_again(swarm, play):
    agent = play.begin()
    agent.ask(command("make"))
    play.cards()
    with pytest.raises(Conflict, match="in use"):
        backends.remove(swarm.person, "puppet")

    play.register(variables={"LOG": "debug"})
    agent.wait_until_ended()
    swarm.run()
    assert "your backend puppet was replaced" in play.stage.next_agent("session/load").prompt()
    assert swarm.requests() == []


def test_the_sandbox_shows_an_agent_its_files_and_keeps_its_home(swarm, play, tmp_path):
    (shown := tmp_path / "shown.json").write_text("settings\n")
    (hidden := tmp_path / "hidden.json").write_text("private\n")
    report = f"echo start >> ~/starts; cat $FILE {tmp_path}/*.json ~/starts >&2; sh -c 'echo x > $FILE || exit 7'"
    play.register(command=report, folders=[str(shown)], variables={"FILE": str(shown)})
    play.found()
    play.failure()
    play.retry()

    said = play.failure()
    assert "exited with code 7" in said and "settings" in said and "start\nstart" in said
    assert hidden.read_text().strip() not in said


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        result = {"path": self.path, "token": self.headers["Authorization"]}
        self.wfile.write(json.dumps({"id": asked["id"], "result": result}).encode())


def test_an_agent_with_no_http_gets_the_team_tools_through_a_bridge(play):
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        play.register(variables={"SWARMWEB_URL": f"http://127.0.0.1:{server.server_port}"})
        play.found()
        [bridge] = play.stage.next_agent(mcpCapabilities={}).opening["params"]["mcpServers"]
        variables = {one["name"]: one["value"] for one in bridge["env"]}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([bridge["command"], *bridge["args"]], env=variables, **pipes) as process:
            process.stdin.write('{"jsonrpc": "2.0", "id": 7, "method": "ping"}\n')
            server.handle_request()
            answer = json.loads(process.stdout.readline())

    assert answer == {"id": 7, "result": {"path": "/api/v1/mcp", "token": f"Bearer {variables['SWARMWEB_TOKEN']}"}}
