"""Archiving frees a team's room, loses none of its work, and can be undone."""

import pytest

from agents.actions import filing, teams
from agents.core.tools.team import TeamCreate
from agents.models import Team
from agents.queries.folders import data_dir
from agents.repository import member_jobs
from agents.workspace.shell import scratch
from tests.checks.conftest import CHECK
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, run_git
from tests.overview.conftest import RULES, count, groups, refresh, write


class Killed(BaseException):
    pass


def finished(swarm, name="shop", **spec):
    """A team with a commit, a file that a person left in its worktree, a temporary folder and a cache."""
    team = swarm.solo(write("made"), say("Done."), name=name, permissions=RULES, **spec)
    worktree = team.checkouts.get().worktree.path
    (worktree / "by-hand").write_text("Not committed.\n")
    rooms = [scratch.teams_dir(data_dir()) / f"{team.pk}/{team.lead.pk}"]
    rooms += [scratch.caches_dir(data_dir()) / scratch.name_for(swarm.workspace)]
    for room in rooms:
        room.mkdir(parents=True, exist_ok=True)
    return team, [worktree, *rooms]


@pytest.mark.parametrize("killed_in", [None, (member_jobs, "remove_folder"), (member_jobs, "done"), (scratch, "clear")])
def test_it_frees_the_room_and_keeps_all_work_even_if_it_is_killed(swarm, project, owner, monkeypatch, killed_in):
    def die(*_):
        raise Killed

    team, rooms = finished(swarm)
    owner.does("archive")
    if killed_in:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(*killed_in, die)
            swarm.run()
            refresh()

    swarm.run()

    assert groups(owner) == {} and "1 archived" in owner.sees("/") and "Archived" in owner.sees()["team-head"]
    assert groups(owner, group="archived") == groups(owner, q="shop") == {"archived": ["shop"]}
    assert [room for room in rooms if room.exists()] == []
    assert run_git(project, "show", f"{team.branch}:by-hand", f"{team.branch}:made") == "Not committed.\nx"
    assert Team.objects.get().outcome_name == "finished" and count(owner) == 0
    assert_log_matches_tables(team)


def test_it_is_undone_by_hand_or_by_new_work_and_the_files_come_back(swarm, project, owner, api):
    team, _ = finished(swarm)
    assert api.ok("POST", "/teams/shop/archive") == api.ok("POST", "/teams/shop/archive")
    swarm.run()
    assert [len(api.items(f"/teams{query}")) for query in ("", "?archived=true", "?archived=false")] == [1, 1, 0]

    assert api.ok("POST", "/teams/shop/unarchive")["archived_at"] is None
    assert groups(owner) == {"to-review": ["shop"]}

    owner.does("archive")
    [read] = swarm.calls(team, "lead", call("read_file", path="by-hand"))
    assert "Not committed." in read.result and groups(owner) == {"to-review": ["shop"]}


def test_the_check_of_its_last_commit_leaves_it_in_the_archive(swarm, project, owner):
    team, _ = finished(swarm, check=CHECK)
    runs = team.check_runs.count()

    owner.does("archive")
    swarm.run()

    assert team.check_runs.count() == runs + 1 and groups(owner, outcome="verified", q="shop") == {"archived": ["shop"]}


def test_a_cache_stays_while_another_team_of_its_workspace_is_not_archived(swarm, project):
    (first, [*_, cache]), (second, _) = finished(swarm), finished(swarm, "till")
    for team, is_kept in ((first, True), (second, False)):
        filing.archive(swarm.person, team)
        swarm.run()
        refresh()
        assert cache.exists() == is_kept


def test_a_team_at_work_and_a_sub_team_are_refused(swarm, project, owner, api):
    team = swarm.solo(use(call("bash", command="make")))
    teams.create_sub_team(swarm.person, team, TeamCreate(name="part", goal="Help."))

    assert "stop it first" in owner.is_refused("archive")
    assert "part of shop" in api.post("/teams/part/archive").body["message"]
    assert team.checkouts.get().ready and not Team.objects.exclude(archived_at=None).exists()

    owner.does("stop")
    owner.does("archive")
    assert [one["name"] for one in api.items("/teams?archived=true")] == ["shop", "part"]
    assert api.items("/teams?archived=false") == []
