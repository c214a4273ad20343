"""A project's page and settings, Run again, and Compare."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.actions import requests
from agents.models import Project, Team
from agents.queries.people import Person
from agents.reports.merged_changes import merged_changes_of
from agents.reports.timeline import timeline_of
from tests.dashboard.setup.conftest import HOSTILE, Visitor, faults_of, succeeded, words_of
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository
from tests.projects.test_projects import change

ENGINEER = [{"name": "lead", "role": "senior-engineer"}]


def work(swarm, **files):
    """The lead that is due writes these files, each after an approval."""
    writes = [use(call("write_file", path=name, content=text)) for name, text in files.items()]
    swarm.script.add("lead", *writes, say("Written."))
    swarm.run()
    while pending := swarm.requests():
        requests.approve(swarm.person, pending[0])
        swarm.run()


@pytest.fixture
def shop(swarm, workspace):
    make_repository(workspace)
    team = swarm.team(members=ENGINEER, goal=f"Mend {HOSTILE}", check="test -e cart", permissions={"allow": ["Bash"]})
    work(swarm, cart="first\n", notes="a\nb\n")
    return Team.objects.get(pk=team.pk)


def row(html, name):
    cells = re.search(rf'id="compared-{name}".*?(?=<div id=|\Z)', html, re.DOTALL)[0].split('<div role="cell"')[1:]
    return [words_of(f"<{cell}") for cell in cells]


def test_each_merge_has_its_own_figures_and_a_viewer_sees_only_their_teams(swarm, api, owner, visitor, shop):
    api.ok("POST", "/teams/shop/merge", {"message": f"First {HOSTILE}"})
    swarm.tell(shop, "lead")
    work(swarm, more="more\n")
    api.ok("POST", "/teams/shop/merge", {"message": "Second"})
    other = swarm.team(name="other", members=ENGINEER, goal="By pull request")
    work(swarm, other="other\n")
    Team.objects.filter(name="other").update(merged_at=timezone.now() + timedelta(seconds=1))

    first, second, third = changes = merged_changes_of(Team.objects.all())

    assert [(one.number, one.decisions) for one in changes] == [(1, 2), (2, 1), (None, 1)]
    assert first.cost_usd == pytest.approx(float(shop.cost_usd)) and second.cost_usd and third.seconds
    assert sum(one.cost_usd for one in changes) == pytest.approx(float(sum(one.cost_usd for one in Team.objects.all())))
    assert first.seconds + second.seconds < timeline_of(shop).seconds, "The rest between them is left out."
    page = f"/projects/{shop.project_id}"
    html = owner.html(page)
    assert (html.count("<rect x="), HOSTILE in html, f"First {HOSTILE}" in words_of(html)) == (9, False, True)
    viewer = visitor("viewer", other)
    assert viewer.html(page).count("<rect x=") == 3
    assert not re.search("Mend|First|Second|/teams/shop", viewer.html(page) + viewer.html("/projects"))
    assert "1 team 1 merged" in viewer.words("/projects") and "2 teams" in owner.words("/projects")
    assert viewer.client.get(f"{page}/settings").status_code == 403
    assert visitor("outsider").client.get(page).status_code == 404


def test_a_projects_page_reads_no_more_history_than_any_other(api, owner, shop):
    def reads_of_history(path):
        with CaptureQueriesContext(connection) as queries:
            owner.html(path)
        return sum(bool(re.search('FROM "agents_(toolcall|modelcall|event|entry)"', one["sql"])) for one in queries)

    api.ok("POST", "/teams/shop/merge")

    assert reads_of_history(f"/projects/{shop.project_id}") == reads_of_history("/settings/account")
    assert "<rect x=" in owner.html(f"/projects/{shop.project_id}")


def test_owners_edit_everything_in_one_form_that_never_overwrites_a_newer_save(swarm, owner, creator):
    project = swarm.team().project
    page, ann = f"/projects/{project.pk}/settings", Visitor(creator("ann").user)
    typed = {"name": HOSTILE, "check": " make test\r\n", "mode": "accept-edits", "S": "claude-sonnet-5-6"}
    typed |= {"allow": '"Bash(make *)",\r\n', "secret_files": "./.env", "owners": "owner, ann"}
    stale = owner.form(page, "project-form")
    assert ann.submit(page, "project-form", check="true").status_code == 403

    succeeded(owner.submit(page, "project-form", **typed))

    saved = Project.objects.get().settings
    assert (saved.check, saved.mode, saved.models) == ("make test", "accept-edits", {"S": "claude-sonnet-5-6"})
    assert (saved.permissions.allow, saved.secret_files) == (["Bash(make *)"], [".env"])
    assert "since you saw them" in faults_of(owner.post(stale.address, **stale.values))["revision"]
    for field, text, cause in [("deny", "Bash(", "Line 1"), ("secret_files", "/a", "path"), ("owners", "x", "Nobody")]:
        assert cause in faults_of(ann.submit(page, "project-form", **{field: text}))[field]
    succeeded(ann.submit(page, "project-form"))
    assert Project.objects.get().settings == saved
    assert not [path for path in ("/projects", page, f"/projects/{project.pk}", "/new") if HOSTILE in owner.html(path)]


def test_a_rerun_is_set_beside_the_first_even_after_that_was_merged(swarm, api, owner, visitor, shop):
    api.ok("POST", "/teams/shop/merge")
    change(swarm.person, shop.project, check="false")
    succeeded(owner.submit("/teams/shop/rerun", "rerun-form", model="claude-haiku-5-5"))
    work(swarm, cart="second\n")

    first, second = api.items("/teams/shop-2/comparison")
    html = owner.html("/teams/shop/compare", file="cart")

    assert (first["start"], first["goal"]) == (second["start"], second["goal"])
    assert [(one["outcome"], one["decisions"], len(one["files"])) for one in (first, second)] == [
        ("verified", 2, 2),
        ("verified", 1, 1),
    ]
    assert (second["models"], second["cost_usd"] < first["cost_usd"]) == (["claude-haiku-5-5"], True)
    assert sum(second["totals"].values()) == pytest.approx(second["seconds"]) and second["totals"]["person"]
    assert row(html, "decisions") == ["2", "1"]
    assert row(html, "diff") == ["+3 \N{MINUS SIGN}0 in 2 files", "+1 \N{MINUS SIGN}0 in 1 file"]
    assert "less than A" in row(html, "cost")[1] and row(html, "check")[1].startswith("Passed")
    assert re.findall(r'class="diff-line added"[^>]*><code>(\w+)', html) == ["first", "second"]
    assert HOSTILE not in html and 'id="differences"' not in html

    viewer = visitor("viewer", shop)
    assert "shop-2" not in viewer.html("/teams/shop/compare")
    assert viewer.client.get("/teams/shop/compare?with=shop-2").status_code == 404


def test_the_pages_say_when_a_run_is_not_like_the_first(swarm, api, owner, shop):
    swarm.team(name="loose", goal="Another", settings={"isolation": "none"})

    assert "loose had no worktree" in owner.words("/teams/loose/rerun")
    assert owner.form("/teams/shop/rerun", "rerun-form", preset="one-engineer").values["preset"] == "one-engineer"
    words = owner.words("/teams/shop/compare", **{"with": "loose", "file": "none"})
    assert all(part in words for part in ("different goals", "no worktree", "different checks"))
    assert "at most 4" in api.get("/teams/shop/comparison?with=a,b,c,d").body["message"]


def test_a_rerun_takes_what_the_project_has_gained_but_only_as_it_was_shown(swarm, api, owner, creator, shop):
    def taken(name):
        team = Team.objects.get(name=name)
        return team.setup, team.permissions.allow

    page = "/teams/shop/rerun"
    assert "project-extras" not in owner.html(page)
    change(swarm.person, shop.project, setup="echo old", permissions={"allow": ["Bash", "Edit"]})
    stale = owner.form(page, "rerun-form")
    change(swarm.person, shop.project, setup=f"true # {HOSTILE}", owners=[creator("ann").name])

    assert "since you saw them" in faults_of(owner.post(stale.address, **stale.values))["project_revision"]
    assert HOSTILE not in owner.html(page) and re.search(
        rf"{re.escape(f'true # {HOSTILE}')} ?AllowEdit", owner.words(page)
    )
    succeeded(owner.submit(page, "rerun-form"))
    assert taken("shop-2") == (f"true # {HOSTILE}", ["Bash", "Edit"])
    assert taken(api.ok("POST", page)["name"]) == ("", ["Bash"])
    assert "project_revision" not in owner.form("/teams/shop-3/rerun", "rerun-form").values, "It began without them."

    change(Person(User.objects.get(username="ann")), shop.project, setup="echo hers")
    assert "ann chose them" in owner.words(page) and "project_revision" not in owner.form(page, "rerun-form").values
    assert taken(api.ok("POST", page, {"project_revision": 3})["name"]) == ("echo hers", ["Bash", "Edit"])
