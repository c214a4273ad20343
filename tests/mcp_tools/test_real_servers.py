"""Against a server made with the official package. Starting one is slow, so each test goes through several things."""

import pytest

from agents.actions import lifecycle, requests
from agents.worker import runner
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables
from tests.harness.waiting import eventually
from tests.mcp_tools.conftest import is_gone
from tests.telemetry.conftest import spans_at

ENABLED = {"mcp_servers": ["notes"]}


def make(swarm, team, name, **arguments):
    """The result as the model saw it."""
    swarm.calls(team, "lead", call(f"mcp__notes__{name}", **arguments))
    return swarm.results()[-1]


@pytest.mark.parametrize("notes", ["stdio", "streamable-http"], indirect=True)
def test_a_tool_is_approved_run_interrupted_and_outlived(swarm, register, notes):
    assert register(notes=notes.config).last_error == ""
    allowed = ["mcp__notes__hang", "mcp__notes__die", "mcp__notes__pic*"]
    team = swarm.solo(use(call("mcp__notes__add", text="milk")), say("Added."), settings=ENABLED, allow=allowed)

    [request] = swarm.requests()
    assert (str(request), notes.lines) == ("notes:add milk", [])
    requests.approve(swarm.person, request, {"text": "oat milk"})
    swarm.run()
    assert notes.lines == ["oat milk"] and swarm.results()[0].text.endswith("Noted: oat milk")

    swarm.script.add("lead", use(call("mcp__notes__hang")))
    swarm.tell(team, "lead")
    thread = swarm.in_thread(runner.advance, team.lead.pk)
    eventually(lambda: notes.lines[-1].startswith("hanging"))
    lifecycle.interrupt(swarm.person, team.lead)
    thread.join()
    eventually(lambda: notes.lines[-1] == "cancelled")
    assert team.calls.last().status == "cancelled" and "may have had effects" in team.calls.last().result

    death = make(swarm, team, "die")
    assert death.is_error and death.json["code"] == "unavailable" and "may have run" in death.json["message"]
    assert notes.lines.count("dying") == 1 and swarm.member("lead").status == "idle"

    notes.start()
    assert (
        make(swarm, team, "picture").text == "The notes:\n\n[Image: image/png, 5 bytes. "
        "It is not a PNG, JPEG, GIF or WebP picture. Save it as one of those.]"
    )
    assert_log_matches_tables(team)


@pytest.mark.parametrize("notes", ["sse"], indirect=True)
def test_over_sse_a_tools_own_error_is_passed_on_and_a_server_that_is_down_gets_no_call(swarm, register, notes):
    register(notes=notes.config)
    team = swarm.solo(settings=ENABLED, allow=["mcp__notes"])

    assert make(swarm, team, "add", text="milk").text == "Noted: milk"
    refused = make(swarm, team, "add", text="")
    assert refused.is_error and "A note needs some text." in refused.json["message"]
    notes.stop()
    assert "the call was not sent" in make(swarm, team, "add", text="eggs").json["message"]


def test_a_call_that_a_crash_cuts_is_unknown_and_its_turn_stays_one_trace(deploy, model, workspace, notes, receiver):
    model.respond.add("lead", use(call("mcp__notes__hang")), say("I will check."))
    tracing = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{receiver.address}", "OTEL_BSP_SCHEDULE_DELAY": 50}
    server = deploy(model, env=tracing)
    assert server.api.post("/mcp-servers", {"mcpServers": {"notes": notes.config}}).status == 201
    team = {"name": "shop", "goal": "Go.", "workspace": str(workspace), "settings": ENABLED}
    assert server.api.post("/teams", team | {"permissions": {"allow": ["mcp__notes"]}}).status == 201
    [hanging] = eventually(lambda: spans_at(receiver) and notes.lines)

    server.kill()
    eventually(lambda: is_gone(int(hanging.split()[1])))
    server.env["OTEL_BSP_SCHEDULE_DELAY"] = 600_000  # so that only the exit sends the rest
    server.start()

    [result] = eventually(lambda: model.prompts[-1].results)
    assert result.is_error and "outcome is unknown" in result.text
    assert server.api.get("/unknown-outcomes").body["count"] == 1
    eventually(lambda: server.api.get("/teams/shop").body["summary"])
    server.stop()
    assert [line for line in notes.lines if line != "cancelled"] == [hanging]
    before, cut, after, turn = spans_at(receiver)
    assert cut.attributes["error.type"] == "unknown" and all(one.is_child_of(turn) for one in (before, cut, after))
