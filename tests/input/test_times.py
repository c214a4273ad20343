"""A time is read as the instant that it names, whatever its year and its offset."""

from datetime import timedelta, timezone
from urllib.parse import quote

from django.utils.timezone import now

from agents.actions import requests
from tests.harness.scripted import call, say, use

FAR_EAST, FAR_WEST = timezone(timedelta(hours=23)), timezone(timedelta(hours=-23))
FIRST, LAST = "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"


def test_the_audit_is_narrowed_by_any_time(on_both_databases, api, swarm):
    before = now().astimezone(FAR_EAST).isoformat()
    swarm.solo(use(call("write_file", path="note.txt", content="one\n")), say("Written."))
    requests.reject(swarm.person, swarm.requests()[0], "No.")
    after = now().astimezone(FAR_WEST).isoformat()

    def counts(bound):
        return [api.ok("GET", f"/audit?{bound}={quote(at)}")["count"] for at in (FIRST, before, after, LAST)]

    assert counts("since") == [1, 1, 0, 0]
    assert counts("until") == [0, 0, 1, 1]


def test_failures_are_dismissed_up_to_any_time(on_both_databases, api, swarm):
    team, moment = swarm.team(goal=""), now() - timedelta(hours=1)

    for up_to in (FIRST, moment.astimezone(FAR_EAST).isoformat()):
        api.ok("POST", "/teams/shop/dismiss", {"up_to": up_to})

    team.refresh_from_db()
    assert timedelta(0) < team.dismissed_at - moment < timedelta(milliseconds=1)
