"""A row's size and merge follow the repository, and cost the overview nothing."""

import subprocess
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from agents.actions import pull_requests
from agents.models import Team, Visit
from agents.outbox import locked
from agents.repository import merges, refreshing
from tests.checks.conftest import CHECK
from tests.harness.scripted import call, say, use
from tests.harness.swarm import run_git
from tests.outcomes.conftest import finish
from tests.overview.conftest import RULES, count, groups, refresh, row, write
from tests.transfer.checks import bring_one, exported


@pytest.fixture
def team(swarm, project):
    return swarm.solo(write("price", "6\n7\n"), say("Raised."), permissions=RULES)


def work_on(swarm, team):
    swarm.script.add("lead", write("more"), say("More."))
    swarm.tell(team, "lead")
    swarm.run()


def come_back_later(owner):
    Visit.objects.update(seen_at=F("seen_at") - timedelta(minutes=2))
    owner.sees("/")


def test_only_the_present_work_counts_as_merged(swarm, project, team, owner, api):
    assert groups(owner) == {"to-review": ["shop"]} and "+2 −1" in row(owner, team)

    merges.merge(swarm.person, team)
    run_git(project, "switch", "-qc", "older", "HEAD^")
    assert groups(owner) == {"merged": ["shop"]} and "+2 −1" in row(owner, team)
    assert api.ok("GET", "/teams/shop")["merged_at"]

    run_git(project, "switch", "-q", "main")
    work_on(swarm, team)
    assert groups(owner) == {"to-review": ["shop"]} and "+1 −0" in row(owner, team)
    told = api.ok("GET", "/teams/shop")
    assert [told[name] for name in ("merged_at", "files_changed", "lines_added", "lines_removed")] == [None, 1, 1, 0]


def test_a_merge_by_hand_is_noticed_at_the_next_look(project, team, owner):
    assert groups(owner) == {"to-review": ["shop"]}
    run_git(project, "merge", "-q", team.branch)

    come_back_later(owner)

    assert groups(owner) == {"merged": ["shop"]} and "In your checkout" in row(owner, team)


def test_a_pull_request_shows_and_merges_only_the_commit_that_it_had(swarm, project, team, owner):
    pull = team.pull_requests.create(number=412, base="main", commit=run_git(project, "rev-parse", team.branch))
    assert "Pull request #412, open" in row(owner, team) and groups(owner) == {"to-review": ["shop"]}

    with locked(pull) as pull:
        before = pull.state()
        pull.change(status="merged")
        pull_requests.announce_news(pull, before)
    assert groups(owner) == {"merged": ["shop"]} and "Into main" in row(owner, team)

    work_on(swarm, team)
    assert groups(owner) == {"to-review": ["shop"]}


def test_a_repository_that_is_gone_leaves_the_row_as_it_was(project, team, owner):
    before = row(owner, team).words
    (project / ".git").rename(project / "away")

    come_back_later(owner)

    assert row(owner, team).words == before


def test_a_team_that_works_in_place_and_an_import_have_sizes_and_an_import_never_fails(swarm, owner):
    team = swarm.solo(write("a", "1\n2\n3\n"), finish("blocked", "Stuck."), permissions=RULES)
    assert "+3 −0" in row(owner, team)
    data = exported(team)
    owner.post("delete", confirm="shop")

    copy = bring_one(swarm.person, data)

    assert all(words in row(owner, copy) for words in ("+3 −0", "Imported", "Incomplete"))
    assert groups(owner) == {"other": ["shop"]} and count(owner) == 0


def test_work_that_ends_during_a_refresh_is_measured_again(swarm, team, monkeypatch):
    measure = refreshing._measured

    def slowly(root):
        monkeypatch.undo()
        columns = measure(root)
        work_on(swarm, team)
        return columns

    monkeypatch.setattr(refreshing, "_measured", slowly)
    refresh()

    assert Team.objects.get().files_changed == 2


def test_pages_run_no_git_and_their_queries_grow_with_neither_teams_nor_calls(swarm, project, owner, monkeypatch):
    def add_teams(number):
        ways = [write("a"), finish()], [finish("blocked")], [use(call("bash", command="make"))]
        for index, said in enumerate(ways):
            swarm.script.answers["lead"].clear()
            looks = use(*(call("glob", pattern=f"{one}*") for one in range(1 + 3 * number)))
            swarm.solo(looks, *said, name=f"team-{number}-{index}", permissions=RULES, check=CHECK)
        refresh()

    def queries():
        owner.sees("/")
        Visit.objects.update(seen_at=F("seen_at") + timedelta(hours=1))
        counts = {}
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "Popen", None)
            for path in ("/", "/?q=team", "/?group=to-review", "/inbox", "/inbox/briefings"):
                with CaptureQueriesContext(connection) as captured:
                    owner.sees(path)
                counts[path] = len(captured)
        return counts

    add_teams(0)
    few = queries()
    add_teams(1)
    add_teams(2)

    assert queries() == few and few["/"] <= 55


def test_a_row_gives_the_summary_without_its_markup(swarm, project, owner):
    team = swarm.solo(write("price", "6\n"), say("## Done\n\n`price` is **six** now."), permissions=RULES)

    assert "Done price is six now." in row(owner, team)
