from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions import requests
from agents.worker import process, uptime
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import events
from tests.timeline.conftest import spans_of


def writes_in_a_minute(clock):
    with CaptureQueriesContext(connection) as queries:
        for _ in range(60):
            clock.passes(1)
            uptime.look()
    return sum(query["sql"].startswith(("INSERT", "UPDATE", "DELETE")) for query in queries)


def backing_off(swarm, seconds):
    return swarm.solo(http_error(429, retry_after=seconds), say("Done."))


def test_a_server_notes_that_it_is_alive_only_while_it_has_work(swarm, clock):
    swarm.solo(use(call("bash", command="touch one")), name="asking")
    assert writes_in_a_minute(clock) == 0

    backing_off(swarm, 60)
    assert writes_in_a_minute(clock) == 12

    swarm.run()
    assert [writes_in_a_minute(clock), writes_in_a_minute(clock)] == [1, 0]


def test_a_wait_for_a_person_ends_where_the_server_was_stopped_and_goes_on_after(swarm, clock):
    team = swarm.solo(use(call("bash", command="touch one # 1s")), say("Done."))
    clock.passes(20)
    uptime.note_stop()
    clock.passes(300)
    process.log_restart(alone=True)
    clock.passes(5)
    process.log_restart(alone=True)  # after a crash, at a time that nothing noted
    clock.passes(5)
    requests.approve(swarm.person, swarm.requests()[0])
    swarm.run()

    assert spans_of(team, "lead") == [("person", 20), ("down", 300), ("person", 10), ("tool", 1)]


def test_a_web_server_that_restarts_beside_its_workers_was_no_outage(swarm, clock):
    team = backing_off(swarm, 30)
    uptime.look()
    clock.passes(4)
    process.log_restart()
    clock.passes(26)
    swarm.run()

    assert [one["down_since"] for one in events(team, "resumed")] == [None]
    assert spans_of(team, "lead") == [("backoff", 30)]


def test_workers_that_were_all_away_or_asleep_log_that_once(swarm, clock):
    team = backing_off(swarm, 30)
    clock.passes(10)
    uptime.look()
    clock.passes(900)
    uptime.look()
    uptime.look()
    swarm.run()

    assert len(events(team, "resumed")) == 1
    assert spans_of(team, "lead") == [("backoff", 10), ("down", 900)]
