"""A member's dev server, under the real processes."""

import io

import pytest
from PIL import Image

from agents.workspace.shell import sandbox
from tests.harness.processes import is_running
from tests.harness.scripted import call, say, use
from tests.harness.skips import program
from tests.harness.waiting import eventually
from tests.pictures.samples import sent

TEAL = (0, 128, 128)
FETCH = call("bash", command="curl -sS --noproxy '*' localhost:8123")


@pytest.fixture
def serve(workspace):
    """Its command line names the workspace, so that no other test's server is taken for it."""
    program("bwrap")
    if not sandbox.available():
        pytest.skip("bubblewrap cannot isolate a command here.")
    (workspace / "index.html").write_text(f"<body style='background: rgb{TEAL}'>The shop")
    return f"http.server 8123 --bind 127.0.0.1 --directory {workspace}"


def turn(remote, model, *calls):
    """Gives the results that the model was sent, once the turn has ended."""
    before = len(model.prompts)
    model.respond.add("lead", use(*calls), say("Done."))
    remote.post("/teams/shop/messages", {"to": "lead", "text": "Go on."})
    eventually(lambda: len(model.prompts) == before + 2, limit=150)
    remote.done()
    return [made.result.text for made in model.prompts[-1].calls[-len(calls) :]]


def test_a_member_looks_at_its_dev_server_and_nothing_outlives_stop_or_a_kill(remote, model, serve):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    shoot = f"{chromium} --headless --no-sandbox --disable-gpu --screenshot=/tmp/shop.png http://localhost:8123"
    # The child leaves its process group, as daemons do.
    start = call("bash", command=f"setsid python3 -m {serve} & wait", run_in_background=True)
    remote.team(goal="", settings={"mode": "sandboxed"})

    assert "Serving HTTP" in turn(remote, model, start, call("process_output", process_id=1, wait=60))[1]
    for _ in range(4):  # Scaled out, either worker may be sent the job of a new turn.
        assert "The shop" in turn(remote, model, FETCH)[0]
    turn(remote, model, call("bash", command=shoot), call("read_file", path="/tmp/shop.png"))
    [picture] = sent(model.prompts[-1])
    assert Image.open(io.BytesIO(picture)).convert("RGB").getpixel((200, 200)) == TEAL
    eventually(lambda: remote.items("/teams/shop/processes")[0]["output"].count("GET / ") == 5)

    assert is_running(serve)
    remote.deployment.kill()
    eventually(lambda: not is_running(serve))
    remote.deployment.start()
    eventually(lambda: remote.api.get("/teams/shop/processes/1").body["status"] == "ended")
    assert "Exit code 7" in turn(remote, model, FETCH)[0]
    assert "ended when Swarmweb stopped, and was not started again" in str(model.prompts[-1].messages)

    turn(remote, model, start, call("process_output", process_id=2, wait=60))
    assert is_running(serve)
    remote.post("/teams/shop/terminate")
    endings = eventually(lambda: (ended := remote.events("process-ended"))[1:] and ended)
    assert [one["process"]["ending"] for one in endings] == ["server_stopped", "member_ended"]
    eventually(lambda: not is_running(serve))
