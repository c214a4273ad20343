import pytest

from agents.actions import answers, checks, controls, fan_out, lifecycle, requests, tasks
from agents.core.timeline import SpanKind, path_in_words
from agents.core.tools.orchestration import SpawnParallel
from agents.core.tools.team import TaskCreate
from agents.models import Event, Team
from agents.reports.timeline import cache, duration_of, timeline_of
from agents.worker import process
from tests.api.conftest import api  # noqa: F401
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import make_repository
from tests.timeline.checks import assert_a_fresh_fold_gives_the_same, assert_the_timeline_is_sound
from tests.timeline.conftest import path_of, spans_of
from tests.timeline.story import PATH, known_run


def test_known_delays_give_the_critical_path_and_its_sentence(swarm, clock, api):  # noqa: F811
    team = known_run(swarm, clock)

    assert path_of(team) == PATH
    assert spans_of(team, "tester")[0] == ("teammate", 155)
    assert ("model", 30) in spans_of(team, "scout")
    given = api.ok("GET", "/teams/shop/timeline")
    assert given["seconds"] == 810
    assert given["totals"] == {"model": 73, "tool": 86, "person": 41, "backoff": 10, "down": 600}
    assert given["sentence"] == (
        "13m 30s: the server down 10m 0s, commands 1m 26s, the model 1m 13s, waiting for you 41s, back-off 10s."
    )
    assert [(span["member"], span["kind"]) for span in given["critical_path"]] == [part[:2] for part in PATH]
    assert all(span.keys() >= {"member", "kind", "start", "end"} for span in given["spans"])
    assert_the_timeline_is_sound(team)
    assert_a_fresh_fold_gives_the_same(team)


def test_the_fold_reads_no_sentence_and_does_without_what_older_logs_lack(swarm, clock):
    team = known_run(swarm, clock)
    team.events.update(text="")
    cache.forget_all()
    assert path_of(team) == PATH

    for event in team.events.all():
        event.data = {
            k: v for k, v in event.data.items() if k not in ("started_at", "milestone", "ends_turn", "down_since")
        }
        Event.objects.filter(pk=event.pk).update(data=event.data)
    cache.forget_all()

    totals = assert_the_timeline_is_sound(team).totals
    assert (sum(totals.values()), totals["tool"], totals["person"]) == (810, 86, 41)


def test_set_up_and_the_check_are_on_the_path_and_a_later_check_is_not(swarm, clock):
    make_repository(swarm.workspace)
    write = call("bash", command="echo 1 > price # 5s")
    replies = clock.taking(3, use(write)), clock.taking(4, say("Done."))
    team = swarm.solo(*replies, allow=["Bash", "Edit"], setup="true # 14s", check="true # 34s")

    path, seconds = path_of(team), duration_of(team)
    # This test has one thread, so the lead waits for the check of the starting commit.
    assert [part[1:] for part in path] == [
        *(
            ("idle", 48),
            ("setup", 14),
            ("model", 3),
            ("tool", 5),
            ("model", 4),
            ("check", team.check_runs.last().seconds),
        )
    ]

    clock.passes(86_400)
    checks.run_again(swarm.person, team)
    swarm.run()
    assert (path_of(team), duration_of(team)) == (path, seconds)
    assert_the_timeline_is_sound(team)


def test_nothing_that_happens_to_a_finished_team_lengthens_it(swarm, clock):
    team = swarm.solo(clock.taking(8, say("Done.")))
    clock.passes(3_600)

    process.log_restart(alone=True)
    assert Team.objects.get().last_seq == team.last_seq
    for act in (controls.pause, controls.resume, controls.terminate, controls.reopen):
        clock.passes(60)
        act(swarm.person, team)

    assert path_of(team) == [("lead", "model", 8)]
    assert_the_timeline_is_sound(team)


def test_a_follow_up_goes_on_from_the_last_work(swarm, clock):
    swarm.script.add("lead", clock.taking(8, say("Done.")))
    team = swarm.team("coder")
    swarm.run()
    clock.passes(500)
    swarm.script.add("coder", clock.taking(6, say("")))
    swarm.tell(team, "coder")
    swarm.run()

    assert path_of(team) == [("lead", "model", 8), ("lead", "idle", 500), ("coder", "model", 6)]
    assert spans_of(team, "coder") == [("idle", 508), ("model", 6)]


def test_a_pause_a_question_and_a_failure_each_have_their_kind(swarm, clock):
    ask = call("swarm_ask_user", question="Cents or euros?")
    team = swarm.solo(clock.taking(2, use(ask)), clock.taking(3, http_error(400)), clock.taking(4, say("Done.")))
    clock.passes(20)
    controls.pause(swarm.person, team)
    answers.answer(swarm.person, swarm.questions()[0], "Cents")
    clock.passes(50)
    controls.resume(swarm.person, team)
    swarm.run()
    clock.passes(70)
    lifecycle.retry(swarm.person, swarm.member("lead"))
    swarm.run()

    expected = [("model", 2), ("person", 20), ("paused", 50), ("model", 3), ("person", 70), ("model", 4)]
    assert spans_of(team, "lead") == expected
    assert_the_timeline_is_sound(team)


def test_a_call_begins_when_it_runs_and_not_when_it_is_asked_for(swarm, clock):
    calls = call("bash", command="echo one # 7s"), call("bash", command="touch two # 9s")
    team = swarm.solo(use(*calls), say("Done."), allow=["Bash(echo *)"])
    clock.passes(30)
    requests.approve(swarm.person, swarm.requests()[0])
    clock.passes(5)  # No worker is free.
    swarm.run()

    one, two = team.calls.all()
    spans = [(span.kind, span.seconds, span.call) for span in timeline_of(team).spans]
    assert spans == [("tool", 7, one.pk), ("person", 30, two.pk), ("idle", 5, None), ("tool", 9, two.pk)]


def test_a_join_follows_each_child_that_it_waited_for(swarm, clock):
    tasks = [{"message": "Count.", "mode": role} for role in ("tester", "reviewer")]
    swarm.script.add("tester-1", clock.taking(11, say("Eleven.")))
    swarm.script.add("reviewer-1", clock.taking(22, say("Twenty-two.")))
    spawn = call("spawn_parallel_tasks", tasks=tasks, concurrent=False)
    swarm.script.add("lead", clock.taking(2, use(spawn)), clock.taking(3, say("Done.")))
    team = swarm.team()
    swarm.run()

    assert path_of(team) == [
        ("lead", "model", 2),
        ("tester-1", "model", 11),
        ("reviewer-1", "model", 22),
        ("lead", "model", 3),
    ]
    assert spans_of(team, "lead") == [("model", 2), ("teammate", 33), ("model", 3)]

    clock.passes(100)
    swarm.script.add("researcher-1", clock.taking(5, say("Five.")))
    fan_out.spawn_parallel(
        swarm.person, team, SpawnParallel.parse({"tasks": [{"mode": "researcher", "message": "Count."}]})
    )
    swarm.run()
    assert path_of(team)[-2:] == [("lead", "idle", 100), ("researcher-1", "model", 5)]
    assert_the_timeline_is_sound(team)


def test_the_path_runs_through_a_sub_team_which_has_a_timeline_of_its_own(swarm, clock):
    found = call("team_create", name="billing", goal="Count.", members=[{"name": "clerk"}])
    swarm.script.add("lead", clock.taking(2, use(found)), say(""), clock.taking(3, say("Done.")))
    swarm.script.add("clerk", clock.taking(40, say("Counted.")))
    team = swarm.team()
    timeline_of(team)
    swarm.run()

    billing = Team.objects.get(name="billing")
    assert path_of(team) == [("lead", "model", 2), ("clerk@billing", "model", 40), ("lead", "model", 3)]
    assert path_of(billing) == [("clerk", "model", 40)]
    for one in (team, billing):
        assert_the_timeline_is_sound(one)
        assert_a_fresh_fold_gives_the_same(one)


def test_the_moments_between_the_events_of_one_transaction_start_no_span(swarm, clock, monkeypatch):
    def tick_and_record(*arguments, **columns):
        clock.passes(0.002)
        return Event(*arguments, **columns)

    monkeypatch.setattr("agents.outbox.log.Event", tick_and_record)
    calls = call("bash", command="touch one # 7s"), call("bash", command="touch two # 9s")
    team = swarm.solo(clock.taking(3, use(*calls)), clock.taking(4, say("Done.")))
    for request in swarm.requests():
        clock.passes(30)
        requests.approve(swarm.person, request)
        swarm.run()

    spans = [(kind, round(seconds)) for kind, seconds in spans_of(team, "lead") if kind != "idle"]
    assert spans == [("model", 3), ("person", 30), ("tool", 7), ("person", 30), ("tool", 9), ("model", 4)]


def test_the_parts_of_the_sentence_add_up_to_its_duration():
    totals = {SpanKind.MODEL: 10.6, SpanKind.TOOL: 5.7, SpanKind.PERSON: 1.5, SpanKind.IDLE: 0.3}

    assert path_in_words(totals) == "18s: the model 11s, commands 6s, waiting for you 1s."
    assert path_in_words({SpanKind.MODEL: 0.4}) == "Under a second."


@pytest.mark.parametrize("worktree", [None, "auto"])
def test_a_member_that_waited_for_its_own_check_or_merge_keeps_the_path(swarm, clock, worktree):
    make_repository(swarm.workspace)
    team = swarm.team(
        "coder", {"name": "second", "role": "senior-engineer", "worktree": worktree}, goal="", check="true"
    )
    swarm.script.add("coder", clock.taking(10, use(call("task_update", task_id=1, status="completed", end_turn=True))))
    complete = call("task_update", task_id=2, status="completed")
    swarm.script.add("second", clock.taking(20, use(call("run_check"))), clock.taking(30, use(complete)))
    swarm.script.add("second", clock.taking(5, say("Reviewed.")))
    tasks.create_task(swarm.person, team, TaskCreate(subject="Mend"), owner="coder")
    tasks.create_task(swarm.person, team, TaskCreate(subject="Review", blocked_by=[1]), owner="second")
    swarm.run()

    assert assert_the_timeline_is_sound(team).totals == {SpanKind.MODEL: 65}
    assert {member for member, _, _ in path_of(team)} == {"coder", "second"}
