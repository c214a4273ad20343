import threading

import pytest

from agents.worker import crew
from agents.worker.sweep import sweep
from tests.harness.waiting import PATIENCE, eventually


@pytest.fixture
def busy(monkeypatch):
    """A crew whose only thread for members is taken by member 0, with what it has begun, and the way to free it."""
    begun, freed = [], threading.Event()

    def advance(member_id):
        begun.append(member_id)
        freed.wait(PATIENCE)

    for job, work in {"advance": advance, "git": begun.append, "announce": begun.append}.items():
        monkeypatch.setitem(crew.JOBS, job, work)
    monkeypatch.setitem(crew.JOBS, "refresh", lambda team_id: None)
    hands = crew.Crew(1)
    hands.start("advance", 0)
    eventually(lambda: begun)
    yield hands, begun, freed
    freed.set()
    hands.stop()


def test_a_due_member_is_queued_once_however_long_it_waits_and_again_if_that_job_is_lost(swarm, busy):
    hands, begun, freed = busy
    lead = swarm.team().lead.pk
    for _ in range(5):
        sweep(start=hands.start)
    hands.start("advance", -1)
    freed.set()
    eventually(lambda: -1 in begun)
    assert begun == [0, lead, -1]

    sweep(start=hands.start)  # That job did nothing, so the member is still due.
    assert eventually(lambda: begun.count(lead) == 2)


def test_a_nudge_for_a_job_that_is_running_is_not_dropped(busy):
    hands, begun, freed = busy
    hands.start("advance", 0)
    freed.set()
    assert eventually(lambda: begun == [0, 0])


def test_git_jobs_and_notifications_do_not_wait_for_members(busy):
    hands, begun, _ = busy
    for job, row_id in (("advance", 1), ("git", 2), ("announce", 3)):
        hands.start(job, row_id)
    assert eventually(lambda: set(begun) == {0, 2, 3})
