"""Prompts, team tools, interrupts and the agent's life."""

from decimal import Decimal

import pytest
from django.test import Client

from agents.actions import controls, lifecycle, messages, server
from agents.models import SpendLine
from tests.dashboard.inbox.conftest import Desk
from tests.drivers.acp.puppet import command, read
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, events
from tests.harness.waiting import eventually
from tests.timeline.checks import assert_the_timeline_is_sound


def test_an_agent_is_briefed_once_and_its_words_thoughts_and_plan_are_shown(swarm, play):
    (swarm.workspace / "AGENTS.md").write_text("Use tabs.")
    agent = play.begin(goal="Fix the cart.")
    assert all(text in agent.first for text in ("You are lead@shop", "Use tabs.", "Fix the cart."))
    assert "end_turn" not in agent.first

    agent.say("Which <b>file</b>?", "agent_thought_chunk")
    agent.update("plan", entries=[{"content": "Read the cart", "status": "in_progress", "priority": "high"}])
    agent.say("It is ")
    agent.end("fixed.")
    assert play.done().summary == "It is fixed."

    swarm.tell(play.team, "lead", "Thanks. And the tax?")
    second = agent.prompt()
    assert "And the tax?" in second and "You are" not in second and "Fix the cart." not in second
    agent.end("That too.")
    play.done()
    page = Desk(swarm.person.user).words("/teams/shop", member="lead")
    assert all(text in page for text in ("Which <b>file</b>?", "Now: Read the cart", "Plan, 0 of 1 done", "That too."))
    assert_log_matches_tables(play.team)


def test_an_agent_leads_one_of_our_members_and_concludes(swarm, play):
    swarm.script.add("coder", use(call("task_update", id=1, status="completed", result="Rounded.")), say(""))
    agent = play.begin({"name": "coder", "role": "senior-engineer"})
    offered = {tool["name"] for tool in play.mcp(agent, "tools/list")["tools"]}
    assert {"task_create", "swarm_finish"} <= offered and not offered & {"read_mail", "ask_permission", "bash"}

    assert play.tool(agent, "task_create", subject="Round") == {"id": 1}
    agent.end()
    play.until(lambda: play.team.tasks.get().status == "completed")
    assert "Rounded." in agent.prompt()
    play.tool(agent, "swarm_finish", status="partial", summary="Only totals.")
    agent.expect("session/cancel")
    agent.cost(0.25)
    agent.end("Chatter.", "cancelled")

    team = play.done()
    assert (team.summary, team.finish_status, play.lead().last_words) == (
        "Only totals.",
        "partial",
        "Partial: Only totals.",
    )
    assert events(team, "done")[0]["cost_usd"] >= 0.25
    assert play.ledger() == [("task_create", "done"), ("swarm_finish", "done")]
    assert_the_timeline_is_sound(team)


def test_its_token_is_good_only_for_its_team_tools(play):
    agent = play.begin()

    assert Client().get("/api/v1/member/mail", headers={"Authorization": f"Bearer {agent.token}"}).status_code == 401
    assert play.tool(agent, "end_turn")["code"] == "not_found"


def test_a_team_tool_that_waits_costs_no_prompt_and_no_process_until_its_result_comes(
    swarm, play, settings, monkeypatch
):
    monkeypatch.setattr("dashboard.mcp.tools.WAIT", 0)
    settings.AGENT_IDLE_SECONDS = 0
    agent = play.begin()
    assert play.tool(agent, "swarm_ask_user", question="Which currency?")["status"] == "waiting"
    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")
    assert agent.wait_until_ended() == []
    assert play.lead().waiting_for == "answer"

    eventually(lambda: not play.lead().leased_until)
    swarm.answer("Euros.")
    swarm.run()
    again = play.stage.next_agent("session/load")
    assert again.opening["params"]["sessionId"] == "s1" and again.token != agent.token
    assert "Euros." in again.prompt()


def test_a_session_that_the_agent_has_lost_begins_again_with_a_recap(swarm, play, settings):
    settings.AGENT_IDLE_SECONDS = 0
    agent = play.begin(goal="Fix the cart.")
    agent.end("Fixed.")
    agent.wait_until_ended()
    eventually(lambda: not play.lead().leased_until)

    swarm.tell(play.team, "lead", "And the tax?")
    swarm.run()
    again = play.stage.next_process()
    again.greet()
    again.refuse(again.expect("session/load"), -32603, "No such session")
    again.reply(again.expect("session/new"), {"sessionId": "s2"})

    told = again.prompt()
    assert all(text in told for text in ("You are lead@shop", "Fix the cart.", "Fixed.", "And the tax?"))


def test_a_persons_mail_reaches_it_after_its_present_call(swarm, play):
    agent = play.begin(permissions={"allow": ["Bash"]})
    agent.answer_to(agent.ask(build := command("make")))
    messages.send(swarm.person, play.team, "lead", "Leave the Makefile alone.")
    agent.finish(build)
    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")

    assert "Leave the Makefile alone." in agent.prompt()
    assert play.ledger() == [("Bash make", "done")]


def test_an_interrupt_cancels_its_turn_and_its_card_and_its_cost_still_counts(swarm, play):
    agent = play.begin()
    asked = agent.ask(command("make deploy"))
    play.cards()

    lifecycle.interrupt(swarm.person, play.lead())
    agent.expect("session/cancel")
    assert agent.answer_to(asked) in ("cancelled", "reject_once")
    agent.cost(0.5)
    agent.end(stop_reason="cancelled")
    agent.wait_until_ended()
    assert (play.lead().status, play.lead().cost_usd, swarm.requests()) == ("idle", Decimal("0.5"), [])

    swarm.tell(play.team, "lead", "Use staging.")
    swarm.run()
    told = play.stage.next_agent("session/load").prompt()
    assert "Use staging." in told and "you were interrupted by human" in told


def test_stop_ends_an_agent_that_ignores_it(swarm, play):
    agent = play.begin()
    lifecycle.stop(swarm.person, play.lead())

    assert [message["method"] for message in agent.wait_until_ended()] == ["session/cancel"]


def test_a_pause_holds_an_allowed_call(swarm, play):
    agent = play.begin()
    controls.pause(swarm.person, play.team)
    asked = agent.ask(read("README"))
    eventually(play.ledger)
    agent.say("Waiting.")
    agent.update("plan", entries=[{"content": "Wait", "status": "pending", "priority": "low"}])
    eventually(lambda: events(play.team, "role-planned"))
    assert play.team.calls.get().started_at is None

    controls.resume(swarm.person, play.team)
    assert agent.answer_to(asked) == "allow_once"


def test_reported_cost_holds_the_team_at_its_budget(swarm, play):
    agent = play.begin(budget_usd=1, permissions={"allow": ["Bash"]})
    agent.cost(0.4)
    agent.cost(0.4)
    agent.cost(7, "EUR")
    agent.answer_to(agent.ask(build := command("make")))
    agent.cost(1.25)
    agent.finish(build)
    agent.expect("session/cancel")
    agent.end(stop_reason="cancelled")

    [top_up] = eventually(swarm.questions)
    assert (top_up.kind, play.lead().waiting_for, play.lead().cost_usd) == ("top-up", "top-up", Decimal("1.25"))
    assert sum(line.cost_usd for line in SpendLine.objects.filter(billed=True)) == Decimal("1.25")
    assert "can overshoot the budget" in Desk(swarm.person.user).words("/teams/shop/cost")
    swarm.answer("5")
    assert "Go on" in agent.prompt()


def test_the_servers_cap_holds_it_too(swarm, play):
    server.update_preferences(swarm.person, {"daily_budget_usd": 1})
    agent = play.begin()
    agent.cost(2)
    agent.end("Done.")
    play.done()

    swarm.tell(play.team, "lead")
    eventually(lambda: play.lead().waiting_for == "cap")
    server.update_preferences(swarm.person, {"daily_budget_usd": 10})
    agent.prompt()
    assert play.lead().status == "active"


def test_the_pages_say_when_an_agent_reports_no_cost(swarm, play):
    play.begin().end("Done.")
    play.done()
    desk = Desk(swarm.person.user)

    assert "No cost has been reported for lead" in desk.words("/teams/shop/cost")
    assert "Its agent has reported none" in desk.words("/teams/shop", member="lead")


@pytest.mark.parametrize("settings_given", [{"backend": "puppet"}, {}], ids=["by its settings", "like its lead"])
def test_with_no_key_a_team_spawns_onto_its_backend(swarm, play, settings, settings_given):
    settings.ANTHROPIC_API_KEY = ""
    agent = play.begin(settings=settings_given)
    play.tool(agent, "swarm_spawn", name="coder", role="junior-engineer", model="S")

    assert (swarm.member("coder").driver, swarm.member("coder").backend.name) == ("acp", "puppet")


def test_with_a_key_a_member_that_names_a_model_runs_here(swarm, play):
    team = swarm.team("coder", {"name": "scout", "model": "S"}, goal="", settings={"backend": "puppet"})

    assert list(team.members.values_list("driver", flat=True)) == ["acp", "acp", "model"]


def test_a_conclusion_that_overtakes_a_commands_result_does_not_cut_it_short(play):
    agent = play.begin(permissions={"allow": ["Bash"]})
    agent.answer_to(agent.ask(build := command("make")))
    play.tool(agent, "swarm_finish", status="achieved", summary="Built.")
    agent.finish(build)
    agent.end()

    assert play.done().summary == "Built."
    assert play.ledger() == [("Bash make", "done"), ("swarm_finish", "done")]
