import json
import os
import signal

import pytest

from agents.actions import mcp_servers, members, requests
from agents.core.teams import MemberSpec
from agents.models import Backend
from tests.drivers.claude_code import session as hooks
from tests.harness.scripted import call, say, use
from tests.harness.waiting import eventually
from tests.mcp_tools.conftest import is_gone, tool

ENABLED = {"mcp_servers": ["bare"]}
LOOK = call("mcp__bare__look")
READS, WRITES = ({"annotations": {"readOnlyHint": hint}} for hint in (True, False))


@pytest.fixture
def team(swarm, register, bare):
    register(bare=bare())
    return swarm.solo(settings=ENABLED, allow=["mcp__bare"])


def look(swarm, team, **arguments):
    [made] = swarm.calls(team, "lead", call("mcp__bare__look", **arguments))
    return made


def told(made):
    return json.loads(made.result)


def mcp_tools_of(swarm, member):
    return [name for name in swarm.prompts(member)[-1].tool_names if name.startswith("mcp__")]


def test_a_team_has_only_the_servers_that_it_has_enabled(swarm, register, bare):
    register(bare=bare(), other=bare())
    team = swarm.solo(settings=ENABLED, allow=["mcp__other"])

    assert mcp_tools_of(swarm, "lead") == ["mcp__bare__look"]
    assert swarm.tool(team, "lead", "mcp__other__look")["code"] == "not_found"


def test_a_call_asks_in_every_mode_whatever_its_server_says_and_a_rejected_one_is_not_sent(swarm, register, bare):
    register(bare=bare(tool("look", **READS), tool("wipe"), alwaysAllow=["look"]))
    settings, rules = ENABLED | {"mode": "accept-edits"}, {"deny": ["mcp__bare__wipe"]}
    team = swarm.solo(use(call("mcp__bare__wipe"), LOOK, LOOK), settings=settings, permissions=rules)

    first, second = swarm.requests()
    requests.reject(swarm.person, first, "No.")
    requests.approve(swarm.person, second)
    swarm.run()

    assert [made.status for made in team.calls.all()] == ["failed", "rejected", "done"]
    assert swarm.results()[-1].json["calls"] == ["look"]


def test_a_tool_that_changes_things_needs_a_role_that_edits_and_an_approved_plan(swarm, register, bare):
    register(bare=bare(tool("look", **READS), tool("unsaid"), tool("write", **WRITES)))
    planner = {"name": "planner", "role": "senior-engineer", "plan_required": True}
    team = swarm.team(planner, settings=ENABLED, permissions={"allow": ["mcp__bare"]})
    calls = [LOOK, call("mcp__bare__unsaid"), call("mcp__bare__write")]

    assert [made.status for made in swarm.calls(team, "lead", *calls)] == ["done", "done", "failed"]
    assert [made.status for made in swarm.calls(team, "planner", *calls)] == ["done", "failed", "failed"]
    assert mcp_tools_of(swarm, "lead") == ["mcp__bare__look", "mcp__bare__unsaid"]
    assert len(mcp_tools_of(swarm, "planner")) == 3


def test_always_allowing_a_call_covers_that_tool_alone(swarm, api, register, bare):
    register(bare=bare(tool("look"), tool("wipe")))
    team = swarm.solo(use(LOOK), use(LOOK, call("mcp__bare__wipe")), settings=ENABLED)
    [asked] = api.items("/permissions?status=pending")

    api.ok("POST", "/teams/shop/grants", api.ok("GET", f"/permissions/{asked['id']}/proposal"))
    swarm.run()

    assert [made.status for made in team.calls.all()] == ["done", "done", "asking"]


def test_the_same_rules_judge_a_sessions_call_unless_it_is_only_observed(open_session, api):
    api.ok("PATCH", "/server/preferences", {"permissions": {"deny": ["mcp__wiki"]}})
    session = open_session()
    assert session.ask(hooks.tool("mcp__wiki__read", page=1))[0] == "deny"

    api.ok("PATCH", f"/teams/{session.team.name}/settings", {"settings": {"observe_only": True}})
    observed = hooks.tool("mcp__wiki__read", page=2)
    assert session.ask(observed) is None
    session.tell("PostToolUse", **observed, tool_response="Read.")
    assert [made.status for made in session.team.calls.all()] == ["failed", "done"]


def test_a_team_keeps_one_session_and_shares_it_with_no_other(swarm, team):
    other = swarm.solo(name="other", settings=ENABLED, allow=["mcp__bare"])
    assert [len(told(look(swarm, one))["calls"]) for one in (team, team, other)] == [1, 2, 1]


def test_a_server_that_died_while_idle_costs_no_call(swarm, team):
    pid = told(look(swarm, team))["pid"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: is_gone(pid))

    assert told(look(swarm, team))["calls"] == ["look"]


def test_a_call_that_takes_too_long_is_given_up_and_not_sent_again(swarm, register, bare):
    register(bare=bare(timeout=0.2))
    made = look(swarm, swarm.solo(settings=ENABLED, allow=["mcp__bare"]), answer=None)

    assert "took over 0.2 seconds" in made.result and "not sent again" in made.result


def test_every_kind_of_answer_becomes_text(swarm, team):
    link = {"type": "resource_link", "name": "Plan", "uri": "notes://plan"}
    embedded = {"type": "resource", "resource": {"uri": "notes://1", "text": "Milk"}}
    blob = {"type": "resource", "resource": {"uri": "notes://2", "blob": "AAAA"}}
    cases = [
        ({"content": [], "structuredContent": {"total": 3}}, '{"total": 3}'),
        ({"content": [link, embedded]}, "[Link to Plan: notes://plan]\n\n[Resource notes://1]\nMilk"),
        (
            {"content": [blob]},
            "[Resource notes://2: binary data, 3 bytes. Only text and pictures can be shown to you.]",
        ),
        ({"content": [{"type": "text", "text": "a\x00b"}]}, "a\ufffdb"),
        ({"content": []}, "[No output.]"),
    ]
    swarm.calls(team, "lead", *(call("mcp__bare__look", answer={"result": result}) for result, _ in cases))
    assert [result.text for result in swarm.results()] == [text for _, text in cases]


def test_every_kind_of_failure_is_a_tool_error(swarm, team):
    cases = [
        ({"error": {"code": -32602, "message": "Give a date."}}, "invalid_argument", "Give a date."),
        ({"error": {"code": -32603, "message": "Out of disk"}}, "unavailable", "Out of disk"),
        ({"result": {"content": [], "isError": True}}, "unavailable", "did not say why"),
        ({"result": {"content": "no list"}}, "unavailable", "may have run"),
    ]
    for answer, code, words in cases:
        refusal = told(look(swarm, team, answer=answer))
        assert refusal["code"] == code and words in refusal["message"]


def test_a_server_gets_its_own_variables_and_none_of_ours_and_cannot_repeat_a_secret(
    swarm, register, bare, monkeypatch
):
    monkeypatch.setenv("WIKI_SECRET", "made-up-4711")
    register(bare=bare(env={"TOKEN": "${WIKI_SECRET}", "STAGE": "${UNSET_STAGE:-staging}", "PORT": 80}))
    seen = told(look(swarm, swarm.solo(settings=ENABLED, allow=["mcp__bare"])))["env"]

    assert (seen["TOKEN"], seen["STAGE"], seen["PORT"]) == ("[hidden]", "staging", "80")
    assert not {"WIKI_SECRET", "SWARMWEB_DATA_DIR"} & set(seen)


def test_removing_a_server_ends_it_and_takes_it_from_its_teams(swarm, register, bare):
    register(bare=bare(tool("look"), tool("write")))
    team = swarm.solo(use(LOOK, call("mcp__bare__write")), settings=ENABLED, allow=["mcp__bare__look"])

    mcp_servers.remove(swarm.person, "bare")
    assert swarm.requests() == []
    swarm.run()

    looked, written = team.calls.all()
    eventually(lambda: is_gone(told(looked)["pid"]))
    team.refresh_from_db()
    assert "was removed" in told(written)["message"] and team.settings.mcp_servers == []
    assert mcp_tools_of(swarm, "lead") == [] and swarm.member("lead").status == "idle"


def test_only_a_listing_that_has_changed_starts_a_new_conversation(swarm, team, bare):
    swarm.script.always["lead"], conversations = say("Nothing to do."), []
    for tools in ([tool("look")], [tool("look"), tool("find")], [tool("find"), tool("look")]):
        bare(*tools)
        mcp_servers.refresh(swarm.person, "bare")
        swarm.tell(team, "lead")
        swarm.run()
        conversations.append(team.lead.conversations.count())

    assert conversations == [1, 2, 2] and mcp_tools_of(swarm, "lead") == ["mcp__bare__find", "mcp__bare__look"]


def test_only_a_member_that_may_spawn_is_told_of_the_backends(swarm):
    Backend.objects.create(name="linter", command="lint --token made-up", purpose="Checks\n# style")
    team = swarm.team()
    members.spawn(swarm.person, team, [MemberSpec(name="intern", role="intern", message="Go.")])
    swarm.run()

    assert "\n- linter: Checks # style\n" in swarm.prompts("lead")[0].system
    assert "made-up" not in swarm.prompts("lead")[0].system and "linter" not in swarm.prompts("intern")[0].system
