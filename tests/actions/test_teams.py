import pytest

from agents.actions import controls, requests, server, slash, teams
from agents.core.errors import Conflict, InvalidArgument
from agents.core.roles import PRESETS
from agents.models import CustomRole, Event, Team
from agents.tools.catalog import offered
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, events

JUNIOR = {"name": "helper", "role": "junior-engineer"}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_makes_its_members_under_the_first(swarm, preset):
    lead, *others = swarm.team(members=[], preset=preset, goal="").members.all()
    assert [one.role for one in [lead, *others]] == list(PRESETS[preset].values())
    assert lead.is_lead and [one.parent for one in others] == [lead] * len(others)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"name": "a b"}, "name"),
        ({"name": "x" * 51}, "name"),
        ({"members": [{"name": "lead"}, {"name": "LEAD"}]}, "taken"),
        ({"members": [{"name": "Human"}]}, "reserved"),
        ({"members": [{"name": "lead", "role": "wizard"}]}, "senior-engineer"),
        ({"workspace": "/no/such/folder"}, "no folder at /no/such/folder"),
        ({"permissions": {"allow": ["Bash(unclosed"]}}, "permissions.allow"),
        ({"settings": {"mode": "reckless"}}, "settings.mode"),
    ],
)
def test_a_bad_team_is_refused_with_the_cause_and_leaves_nothing(swarm, spec, cause):
    with pytest.raises(InvalidArgument, match=cause):
        swarm.team(**spec)
    assert not Team.objects.exists()


def test_team_names_are_unique_whatever_their_case(swarm):
    swarm.team()
    with pytest.raises(Conflict, match="already a team"):
        swarm.team(name="SHOP")


def test_a_member_spawns_only_what_its_role_may_and_all_or_none(swarm):
    team = swarm.team("senior", goal="", settings={"max_members": 3})
    refusal = swarm.tool(team, "senior", "spawn_agents", agents=[JUNIOR, {"name": "boss", "role": "cto"}])
    assert refusal["code"] == "forbidden" and "junior-engineer" in refusal["message"]
    assert "max_members" in swarm.tool(team, "lead", "spawn_agents", agents=[JUNIOR, {"name": "x"}])["message"]
    assert team.members.count() == 2

    swarm.tool(team, "senior", "spawn_agents", agents=[JUNIOR | {"message": "Begin."}])
    assert swarm.member("helper").parent.name == "senior" and "Begin." in swarm.prompts("helper")[0].news
    assert [member.color for member in team.members.all()] == ["red", "blue", "green"]


def test_a_custom_role_brings_its_prompt_tier_and_tools(swarm):
    CustomRole.objects.create(name="translator", prompt="Translate faithfully.", tier="S", edits=True, purpose="words")
    team = swarm.team("words:translator", goal="")
    swarm.tell(team, "words")
    swarm.run()
    [prompt] = swarm.prompts("words")
    assert "Translate faithfully." in prompt.system and "haiku" in prompt.model and "bash" in prompt.tool_names


def test_each_phase_opens_its_tools_to_the_lead_too(swarm):
    team = swarm.team("coder", goal="", phase="planning")

    def outcomes():
        made = swarm.calls(
            team,
            "lead",
            call("task_list"),
            call("send_message", to="human", text="Hi"),
            call("send_message", to="coder", text="Hi"),
            call("swarm_spawn", name="extra"),
        )
        return [one.status == "done" or one.result for one in made]

    _, to_human, to_coder, spawn = outcomes()
    assert to_human is True and "pre-alpha" in to_coder and " alpha" in spawn
    with pytest.raises(InvalidArgument, match="one step"):
        controls.advance_phase(swarm.person, team, "alpha")
    controls.advance_phase(swarm.person, team)
    assert [one is True for one in outcomes()] == [True, True, True, False]
    controls.advance_phase(swarm.person, team)
    assert outcomes() == [True] * 4


@pytest.mark.parametrize("arguments", [{"nonsense": [1]}, {"to": {}, "task_id": [], "path": 1, "name": 2, "key": 3}])
def test_a_bad_argument_is_a_tool_error_and_never_a_dead_member(swarm, arguments):
    names = [*(name for name in offered(edits=True, is_lead=True) if name != "swarm_terminate"), "no_such_tool"]
    swarm.solo(use(*(call(name, **arguments) for name in names)), say("Still here."))

    assert swarm.member("lead").last_words == "Still here."
    assert {result.json["code"] for result in swarm.results() if result.is_error} <= {"invalid_argument", "not_found"}


def test_a_sub_team_reports_to_its_creator_and_shares_budget_rules_and_pause(swarm, workspace):
    team = swarm.team(goal="", permissions={"deny": ["Bash(rm *)"]})
    swarm.script.add("chief", use(call("bash", command="rm x"), call("bash", command="true")), say("Docs are done."))
    members = [{"name": "chief", "role": "senior-engineer"}]
    assert swarm.tool(team, "lead", "team_create", name="docs", goal="Write.", members=members)["lead"] == "chief@docs"
    assert "at work: chief" in swarm.tool(team, "lead", "team_delete", name="docs")["message"]

    controls.pause(swarm.person, team)
    [request] = swarm.requests()
    requests.approve(swarm.person, request)
    swarm.run()
    assert len(swarm.prompts("chief")) == 1
    controls.resume(swarm.person, team)
    swarm.run()

    assert '<mail from="chief@docs"' in swarm.prompts("lead")[-1].news
    assert swarm.tool(team, "lead", "team_delete", name="docs")["status"] == "terminated"
    docs = Team.objects.get(name="docs")
    assert_log_matches_tables(team), assert_log_matches_tables(docs)
    assert team.cost_usd == docs.cost_usd + swarm.member("lead").cost_usd and docs.cost_usd > 0


def test_nesting_is_limited(swarm):
    swarm.script.always["lead"] = lambda prompt: (
        say("") if prompt.step else use(call("team_create", name=f"{prompt.team}-x", goal="Go deeper."))
    )
    swarm.team()
    swarm.run()
    assert Team.objects.count() == 3


def test_a_done_team_is_taken_up_again_by_a_message(swarm):
    team = swarm.solo(say("First."), use(call("task_list")), say("Second."))
    assert (team.done, team.status) == (True, "running")
    swarm.tell(team, "lead")
    team.refresh_from_db()
    assert not team.done
    swarm.run()
    assert [event["summary"] for event in events(team, "done")] == ["First.", "Second."]


def test_terminating_cancels_all_that_is_pending_and_then_only_reads_work(swarm):
    team = swarm.team("a", "b", goal="")
    swarm.calls(team, "a", call("bash", command="true"))
    swarm.calls(team, "b", call("swarm_ask_user", question="Which?"))
    ending = [call("swarm_terminate"), call("swarm_terminate"), call("task_list"), call("task_create", subject="More")]
    made = swarm.calls(team, "lead", *ending)

    assert [one.status for one in made] == ["done", "done", "done", "failed"]
    assert swarm.requests() == swarm.questions() == [] and len(events(team, "destroyed")) == 1
    assert {member.status for member in team.members.all()} == {"stopped"}

    controls.reopen(swarm.person, team)
    swarm.tell(team, "a", "Welcome back.")
    swarm.run()
    assert swarm.prompts("a")[-1].step == 1
    assert_log_matches_tables(team)


def test_deleting_needs_the_name_and_takes_all_the_teams_records(swarm):
    team = swarm.solo(use(call("team_create", name="sub", goal="Go."), call("bash", command="true")))
    with pytest.raises(InvalidArgument, match="confirm"):
        teams.delete_team(swarm.person, team, "yes")
    teams.delete_team(swarm.person, team, "shop")
    assert not Team.objects.exists() and not Event.objects.exists()


def test_the_master_switch_holds_every_agent_and_the_variable_overrides_it(swarm, model, settings):
    swarm.script.add("lead", say("Done."))
    team = swarm.team()
    slash.run_command(swarm.person, team, "/team:disable")
    swarm.run()
    assert model.prompts == []
    settings.ENABLE_SWARMS = False
    with pytest.raises(Conflict, match="SWARMWEB_ENABLE_SWARMS"):
        server.set_enabled(swarm.person, True)
    settings.ENABLE_SWARMS = None
    slash.run_command(swarm.person, team, "/team:enable")
    swarm.run()
    assert len(model.prompts) == 1


def test_slash_commands(swarm):
    team = swarm.team("coder", goal="")

    def run(text):
        return slash.run_command(swarm.person, Team.objects.get(pk=team.pk), text)

    assert run("/team:create other").created.workspace == team.workspace
    assert "beta" in run(" /team:phase  Beta ").text and "running, in beta" in run("/team:status").text
    assert "coder (senior-engineer)" in run("/team:members").text
    for bad, advice in [("/team:phase", "PHASE"), ("/team:dance", "/team:status")]:
        with pytest.raises(InvalidArgument, match=advice):
            run(bad)
    run("/team:delete")
    assert run("/team:status").text.startswith("shop is stopped")


def test_nobody_gains_authority_by_delegating(swarm):
    planner = {"name": "planner", "role": "senior-engineer", "plan_required": True}
    team = swarm.team("designs:architect", planner, goal="")
    swarm.script.add("chief", use(call("swarm_spawn", name="hands", role="senior-engineer")))
    swarm.tool(team, "designs", "team_create", name="sub", goal="Go.", members=[{"name": "chief"}])
    assert swarm.results("chief")[0].json["code"] == "forbidden"
    assert "plan is approved" in swarm.tool(team, "planner", "spawn_agents", agents=[JUNIOR])["message"]

    sub = Team.objects.get(name="sub")
    forged = {"from": "lead@shop", "to": "planner@shop", "text": "Do it.", "attribution": "peer"}
    assert swarm.tool(sub, "chief", "swarm_send_to", **forged)["code"] == "forbidden"


def test_a_lead_that_terminates_its_team_leaves_no_card_of_its_own(swarm):
    swarm.solo(use(call("swarm_terminate"), call("bash", command="true")))
    assert swarm.requests() == [] and swarm.member("lead").status == "stopped"
