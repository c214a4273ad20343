"""Sessions, external members, imports and released data get a timeline from what they report."""

from django.contrib.contenttypes.models import ContentType

from agents.actions import controls, requests, teams
from agents.models import Team
from agents.transfer.imports.workspace import give_workspace
from agents.worker import process
from swarmweb import database
from tests.drivers.claude_code.conftest import api, open_session, session  # noqa: F401
from tests.drivers.claude_code.session import agent, tool
from tests.drivers.process.conftest import join  # noqa: F401
from tests.harness.scripted import call, say, use
from tests.timeline.checks import assert_a_fresh_fold_gives_the_same, assert_the_timeline_is_sound
from tests.timeline.conftest import path_of, spans_of
from tests.timeline.story import PATH, known_run
from tests.transfer import samples
from tests.transfer.checks import VERSION_1, bring, bring_one, exported
from tests.upgrades.dumps import DUMPS
from tests.upgrades.test_upgrades import load
from tests.upkeep.conftest import folder  # noqa: F401


def test_a_claude_code_session(swarm, clock, session):  # noqa: F811
    read, scout = tool("Read", file_path="/home/dev/shop/cart.py"), agent("a1", "Explore")
    launch = tool("Agent", subagent_type="Explore", description="Look around", prompt="Look.")
    for seconds, name, fields in (
        (0, "UserPromptSubmit", {"prompt": "Fix the cart."}),
        (5, "PreToolUse", read),
        (2, "PostToolUse", read | {"tool_response": "total = 0"}),
        (3, "Stop", {}),
        (60, "UserPromptSubmit", {"prompt": "Look around."}),
        (4, "PreToolUse", launch),
        (0, "SubagentStart", scout),
        (9, "SubagentStop", scout | {"last_assistant_message": "Seen."}),
        (0, "PostToolUse", launch | {"tool_response": "Seen."}),
        (1, "Stop", {}),
        (7_200, "SessionEnd", {}),
    ):
        clock.passes(seconds)
        session.post(name, **fields).body()

    team = Team.objects.get()
    kinds = [(kind, seconds) for _, kind, seconds in path_of(team)]
    assert kinds == [("model", 5), ("tool", 2), ("model", 3), ("idle", 60), ("model", 4), ("model", 9), ("model", 1)]
    assert path_of(team)[-2][0] != "lead" and spans_of(team, "lead")[-2] == ("teammate", 9)
    assert_the_timeline_is_sound(team)

    data = exported(team)
    teams.delete_team(swarm.person, team, team.name)
    spans = assert_the_timeline_is_sound(bring_one(swarm.person, data)).spans
    assert {(span.label, span.step) for span in spans if span.kind == "model"} == {("", None)}, "It recorded no step."


def test_an_external_member(swarm, clock, join):  # noqa: F811
    team, bot = swarm.team(goal=""), join()
    swarm.tell(team, "bot")
    clock.passes(6)
    bot.ask("make deploy")
    clock.passes(30)
    requests.approve(swarm.person, swarm.requests()[0])
    bot.follow()
    clock.passes(12)
    bot.ok("POST", "/member/calls/run/result", {"result": "Deployed."})
    clock.passes(2)
    bot.end_turn()

    assert path_of(team) == [("bot", "model", 6), ("bot", "person", 30), ("bot", "tool", 12), ("bot", "model", 2)]
    assert_the_timeline_is_sound(team)


def test_an_import_has_its_originals_timeline_and_a_restart_adds_nothing_to_it(swarm, clock):
    team = known_run(swarm, clock)
    data = exported(team)
    teams.delete_team(swarm.person, team, "shop")
    clock.passes(86_400)

    copy = controls.resume(
        swarm.person, give_workspace(swarm.person, bring_one(swarm.person, data), str(swarm.workspace))
    )
    swarm.run()
    events = copy.events.count()
    process.log_restart(alone=True)

    assert (path_of(copy), copy.events.count()) == (PATH, events)
    steps = [span.step for span in assert_the_timeline_is_sound(copy).spans if span.kind == "model"]
    assert all(steps) and 1 in steps


def test_an_import_of_a_team_at_work_ends_with_its_source_and_takes_more_of_it_later(swarm, clock):
    team = swarm.solo(clock.taking(4, use(call("bash", command="touch one # 3s"))), clock.taking(2, say("Done.")))
    early = exported(team)
    clock.passes(10)
    controls.pause(swarm.person, team)
    requests.approve(swarm.person, swarm.requests()[0])
    clock.passes(20)
    controls.resume(swarm.person, team)
    swarm.run()
    late, path = exported(team), path_of(team)
    teams.delete_team(swarm.person, team, "shop")
    clock.passes(86_400)

    copy = bring_one(swarm.person, early)
    assert assert_the_timeline_is_sound(copy).seconds == 4
    bring(swarm.person, late)

    assert [part[1:] for part in path] == [("model", 4), ("person", 10), ("paused", 20), ("tool", 3), ("model", 2)]
    assert assert_the_timeline_is_sound(copy).seconds == 39
    assert path_of(copy)[-3:] == path[-3:]
    assert_a_fresh_fold_gives_the_same(copy)


def test_other_programs_files(swarm, owner):
    files = samples.as_zip(samples.levelcode()), samples.as_zip(samples.claude_code()), samples.as_lines(samples.dsh())
    for data in (*files, VERSION_1):
        for imported in bring(swarm.person, data).teams:
            timeline = assert_the_timeline_is_sound(imported.team)
            assert 0 < timeline.seconds < 86_400
            assert "Why it took" in owner.sees(f"/teams/{imported.team.name}/timeline")


def test_teams_stored_by_the_first_release(swarm, folder, tmp_path, request):  # noqa: F811
    request.addfinalizer(ContentType.objects.clear_cache)
    load(DUMPS / "0.1.0.sql", tmp_path)
    database.prepare()

    timelines = {team.name: assert_the_timeline_is_sound(team) for team in Team.objects.all()}

    assert {span.kind for one in timelines.values() for span in one.spans} >= {"model", "tool", "person", "teammate"}
    assert all(timelines[team.name].totals["model"] for team in Team.objects.exclude(model_calls=None))
