"""Parts run for real, at their quick sizes. What they measure is not judged."""

import sys

import pytest

from agents.core.states import MemberStatus, RequestStatus
from agents.models import Member, PermissionRequest, Team
from benchmarks import peer_environment
from benchmarks.entrants import Rival
from benchmarks.parts import changes, live, receipt, requests, search, steps
from benchmarks.plan import Plan
from benchmarks.seeds import finished_teams, long_log, waiting


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    plan = Plan(tmp_path_factory.mktemp("benchmark"), rounds=1, quick=True, rivals=[Rival.FLOOR])
    plan.write_seeds([])
    return plan


def test_swarmweb_and_the_floor_send_the_same_requests_and_state_their_storage(plan, monkeypatch):
    monkeypatch.setattr(peer_environment, "python", lambda: sys.executable)  # The floor needs only the SDK.

    cpu, disk = steps.run(plan)

    assert {name: storage for name, storage, *_ in cpu.rows[1:]} == {
        "Floor": "stores nothing",
        "Swarmweb": "WAL, synchronous=FULL",
    }
    assert disk.targets[0].value > 0


def test_every_event_is_followed_into_every_tab(plan, monkeypatch):
    monkeypatch.setattr(live, "CALL_SECONDS", 0)

    [section] = live.run(plan)

    assert [row[0] for row in section.rows[1:]] == ["1", "3", "3, each with another transcript open"]
    assert section.targets[0].value > 0


def test_grep_and_git_grep_find_the_same_lines(plan):
    [section] = search.run(plan)

    assert [row[0] for row in section.rows[1:]] == [*search.PATTERNS, "`grep` in one folder", "`glob` of one path"]


def test_a_workers_first_request_is_within_its_limit(plan):
    """A size is the same on every machine, so this one is judged."""
    [section] = requests.run(plan)

    assert [row[0] for row in section.rows[1:]] == ["coordinator", "senior-engineer", "reviewer"]
    assert section.targets[0].met


def test_changes_shows_an_edit_beside_a_stray_file(plan):
    [section] = changes.run(plan)

    assert section.title == "Changes beside a stray file of 20 MB"
    assert section.targets[0].value > 0


def test_the_receipts_of_a_short_and_a_long_history_are_whole(plan):
    plan.write_seeds([receipt.RECIPE])

    [section] = receipt.run(plan)

    assert [row[0] for row in section.rows[1:]] == ["20", "200"]
    assert section.targets[0].value > 0


def test_seeded_members_wait_for_an_approval_and_are_not_due(swarm, monkeypatch):
    monkeypatch.setattr(waiting, "TEAM_SIZE", 2)

    waiting.write(swarm.person, 3, swarm.workspace)

    assert list(Member.objects.values_list("status", "due_at")) == [(MemberStatus.WAITING, None)] * 3
    assert PermissionRequest.objects.filter(status=RequestStatus.PENDING).count() == 3


def test_seeded_logs_are_as_long_as_asked(swarm):
    long_log.write(swarm.person, 120, swarm.workspace)

    short, long = (Team.objects.get(name=name).events.count() for name in ("short-log", "long-log"))
    assert 60 <= short < 120 <= long


def test_finished_teams_are_seeded_with_an_outcome_and_their_decisions(swarm):
    finished_teams.write(swarm.person, 2, swarm.workspace)

    assert [team.logged_outcome.name for team in Team.objects.all()] == ["finished"] * 2
    assert PermissionRequest.objects.filter(status=RequestStatus.APPROVED).count() == 2 * finished_teams.DECISIONS
