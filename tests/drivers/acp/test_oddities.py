"""Agents that bend the protocol, and things that happen at an awkward moment."""

import os
import socket

import pytest

from agents.actions import controls, filing, lifecycle, messages, requests
from agents.core.teams import TeamChanges
from agents.drivers.acp import prompts
from agents.drivers.acp.presets.preset import OTHER
from agents.models import AgentSession
from agents.queries.folders import folder_of
from agents.workspace.shell.agent_process import AgentFolders, Program
from tests.dashboard.inbox.conftest import Desk
from tests.drivers.acp.puppet import command, edit, read
from tests.harness.swarm import events
from tests.harness.waiting import eventually

COMMANDS = {"allow": ["Bash"]}


def run(agent, made, text=""):
    assert agent.answer_to(agent.ask(made)) == "allow_once"
    agent.finish(made, text)


def test_an_id_that_comes_again_is_another_call(play):
    agent = play.begin(permissions=COMMANDS)
    run(agent, command("make"), "Built.")
    run(agent, command("make test"), "Passed.")
    agent.end("Done.")

    assert list(play.done().calls.values_list("status", "result")) == [("done", "Built."), ("done", "Passed.")]


def test_a_refused_call_that_never_ends_does_not_keep_its_reason_back(swarm, play):
    agent = play.begin(permissions={"allow": ["Bash(make)"]})
    asked = agent.ask(command("make deploy"))
    requests.reject(swarm.person, play.cards()[0], "Use staging.")
    agent.answer_to(asked)
    run(agent, command("make", "c2"))

    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")
    assert "Use staging." in agent.prompt()


def cut_for_its_budget(play):
    agent = play.begin(budget_usd=1, permissions=COMMANDS)
    agent.cost(2)
    run(agent, command("make"))
    agent.expect("session/cancel")
    return agent


def test_nothing_is_allowed_once_its_prompt_is_cancelled(play):
    agent, late = cut_for_its_budget(play), command("make deploy", "c2")
    assert agent.answer_to(agent.ask(late)) == "cancelled"
    agent.finish(late, status="failed")
    agent.end(stop_reason="cancelled")

    eventually(lambda: play.lead().waiting_for == "top-up")
    assert play.ledger() == [("Bash make", "done")]


def test_an_agent_that_ignores_a_cancel_is_ended(play, monkeypatch):
    monkeypatch.setattr(prompts, "CANCELLING_SECONDS", 0)
    agent = play.begin(budget_usd=1)
    agent.cost(2)
    agent.update("tool_call", **read("README"), status="completed")

    assert "went on after it was told to stop" in play.failure()


def test_a_cancelled_prompt_is_not_the_end_of_its_work_whatever_the_agent_calls_it(play):
    cut_for_its_budget(play).end()

    eventually(lambda: play.lead().waiting_for == "top-up")
    assert events(play.team, "teammate-idle") == []


def test_a_pause_stops_an_agent_that_does_not_ask(swarm, play):
    agent = play.begin()
    controls.pause(swarm.person, play.team)
    agent.update("tool_call", **read("README"), status="completed")
    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")

    controls.resume(swarm.person, play.team)
    assert "Go on" in agent.prompt()


def test_listing_its_tools_does_not_buy_it_more_early_ends(play):
    agent = play.begin()
    for _ in range(prompts.MOST_EARLY_ENDS):
        agent.end("So", "max_tokens")
        agent.prompt()
        play.mcp(agent, "tools/list")
    agent.end("So", "max_tokens")

    assert "keeps stopping" in play.failure()


@pytest.mark.parametrize("is_prompted", [False, True], ids=["as it starts", "before its first word"])
def test_an_early_interrupt_holds_and_loses_no_mail(swarm, play, is_prompted):
    play.found(goal="Fix the cart.")
    agent = play.stage.next_agent() if is_prompted else play.stage.next_process()
    if is_prompted:
        agent.prompt()

    assert lifecycle.interrupt(swarm.person, play.lead()).status == "idle"
    agent.link.shutdown(socket.SHUT_RDWR)
    swarm.tell(play.team, "lead", "And the tax.")
    swarm.run()
    assert "Fix the cart." in play.stage.next_agent().prompt()


def test_what_it_had_begun_unasked_is_recorded_when_it_crashes(play):
    agent = play.begin()
    agent.update("tool_call", **command("make deploy"), status="in_progress")
    agent.write("{")

    play.failure()
    assert play.ledger() == [("Bash make deploy", "unknown")]


def test_an_unasked_call_that_its_role_rules_out_is_a_warning(play):
    agent = play.begin(role="reviewer")
    agent.update("tool_call", **edit(("cart", "a", "b")), status="completed")
    agent.end("Done.")

    assert ["As reviewer you cannot" in one["message"] for one in events(play.done(), "warning")] == [True]


def test_an_approval_from_before_a_restart_serves_only_the_same_content(swarm, play):
    one, other = "sk-Zq81hTn40LmPx7vB2cRw", "sk-Pd73kWm52QxLr9tN4bVy"
    play.register(variables={"TEST_KEY": one, "LIVE_KEY": other})
    agent = play.begin()
    agent.ask(edit(("key", None, f"{one}\n")))
    [card] = play.cards()
    controls.pause(swarm.person, play.team)
    requests.approve(swarm.person, card)
    play.team.members.update(lease_token=99, leased_until=None)
    agent.link.shutdown(socket.SHUT_RDWR)

    controls.resume(swarm.person, play.team)
    swarm.run()
    again = play.stage.next_agent("session/load")
    again.prompt()
    again.ask(edit(("key", None, f"{other}\n")))
    assert play.cards()[0] != card


def test_costs_that_a_loaded_session_replays_are_not_charged_again(swarm, play):
    agent = play.begin()
    agent.cost(1)
    agent.cost(2)
    agent.end("Done.")
    play.done()
    agent.write("exit 0 Bye")
    eventually(lambda: not play.lead().leased_until)

    swarm.tell(play.team, "lead")
    swarm.run()
    again = play.stage.next_process()
    again.greet()
    loading = again.expect("session/load")
    again.cost(1)
    again.cost(2)
    again.reply(loading, {})
    again.prompt()
    again.cost(1.5)
    again.cost(3)
    again.end("Done.")
    assert play.done().cost_usd == 3


def test_a_result_that_comes_after_its_prompt_has_ended_is_its_next_prompt(swarm, play):
    agent = play.begin()
    asking = {"name": "swarm_ask_user", "arguments": {"question": "Which currency?"}, "_meta": {"swarmweb/id": "q"}}
    play.mcp(agent, "tools/call", **asking)
    agent.end()
    eventually(lambda: AgentSession.objects.filter(session_id="s1", is_prompted=False).exists())
    controls.pause(swarm.person, play.team)
    swarm.answer("Euros.")
    assert "Euros." in str(play.mcp(agent, "tools/call", **asking))

    controls.resume(swarm.person, play.team)
    assert "Euros." in agent.prompt()


def test_its_token_is_stored_nowhere(play):
    agent = play.begin(permissions=COMMANDS)
    run(agent, command("ps e"), f"bridge.py SWARMWEB_TOKEN={agent.token} HOME=/")
    agent.end(f"It is {agent.token}")

    team = play.done()
    assert (team.summary, team.calls.get().result) == ("It is [hidden]", "bridge.py SWARMWEB_TOKEN=[hidden] HOME=/")


def test_odd_messages_do_not_fail_it(swarm, play):
    agent, awkward = play.begin(), "a\0b\ud800"
    agent.update("news_from_the_future", text=awkward)
    agent.update("agent_message_chunk", content={"type": "image", "data": "", "mimeType": "image/png"})
    agent.update("usage_update", used=2**70, size=0)
    agent.update("plan", entries=[{"content": awkward, "status": "pending", "priority": "low"}])
    calls = [
        *(command(awkward, cwd=awkward), read(awkward), read("x" * 5000), edit((awkward, awkward, awkward))),
        *(edit(("", None, "")), edit(("x" * 5000, None, "")), {"toolCallId": "t", "title": awkward, "rawInput": [1]}),
        {"toolCallId": "t", "title": "Look", "kind": "ponder", "rawInput": {awkward: 1}},
    ]
    for made in calls:
        agent.update("tool_call", **made, status="completed", rawOutput=awkward)
    agent.end(awkward)

    assert play.done().calls.count() == len(calls) and play.lead().status == "idle"
    assert "Done without asking" in Desk(swarm.person.user).words("/teams/shop", member="lead")


def test_an_idle_agent_is_started_again_with_changed_settings(swarm, play):
    agent = play.begin()
    agent.end("Done.")
    play.done()
    controls.update_team(swarm.person, play.team, TeamChanges.parse({"settings": {"variables": {"STAGE": "test"}}}))
    messages.send(swarm.person, play.team, "lead", "Again.")

    assert agent.wait_until_ended() == []
    eventually(lambda: not play.lead().leased_until)
    swarm.run()
    assert "Again." in play.stage.next_agent("session/load").prompt()


def test_archiving_ends_an_idle_agent_whose_files_it_deletes(swarm, play):
    agent = play.begin()
    agent.end("Done.")
    filing.archive(swarm.person, play.done())

    assert agent.wait_until_ended() == []


def test_what_it_leaves_in_its_state_folder_does_not_keep_it_from_starting(swarm, play, monkeypatch, tmp_path):
    files = {"linked/settings.json": "{}", "folder.json": "{}", "pipe.json": "{}"}
    monkeypatch.setitem(vars(OTHER), "program", lambda start: Program(command=start.command, state_files=files))
    play.team = swarm.team(members=[{"name": "lead", "role": "senior-engineer", "backend": "puppet"}])
    state = AgentFolders.of(folder_of(play.lead())).state
    (state / "folder.json").mkdir(parents=True)
    (state / "linked").symlink_to(tmp_path)
    os.mkfifo(state / "pipe.json")
    swarm.run()

    play.stage.next_agent()
    assert {name: (state / name).read_text() for name in files} == files and not (tmp_path / "settings.json").exists()
