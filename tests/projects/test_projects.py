"""Who sees and owns a project, and what a team takes from it."""

import pytest
from django.contrib.auth.models import User

from agents.actions import projects, server, teams
from agents.actions.reruns import rerun
from agents.core.errors import Conflict, Forbidden, InvalidArgument
from agents.core.projects import ProjectChanges
from agents.core.reruns import RerunSpec
from agents.demo.start import start_demo
from agents.models import McpServer, Project, Team
from agents.queries.people import Person
from agents.queries.projects import owns, projects_of
from agents.repository.merges import relocate
from swarmweb import database
from tests.harness.swarm import make_repository, user_in
from tests.projects.conftest import start
from tests.upgrades.dumps import DUMPS
from tests.upgrades.test_upgrades import load
from tests.upkeep.conftest import folder  # noqa: F401

LOOSE = {
    "check": "make test",
    "setup": "npm ci",
    "mode": "accept-edits",
    "permissions": {"allow": ["Bash(make *)"], "deny": ["Bash(rm *)"]},
    "secret_files": [".env"],
    "models": {"M": "project-m", "S": "project-s"},
}


def change(person, project, **changes):
    return projects.change_project(person, project, ProjectChanges.parse(changes))


def options_of(team):
    chosen = {name: getattr(team.settings, name) for name in ("mode", "secret_files", "models")}
    rules = {name: texts for name, texts in team.permissions if texts}
    return {"check": team.check_command, "setup": team.setup, "permissions": rules, **chosen}


@pytest.mark.parametrize("dump", sorted(DUMPS.glob("*.sql")), ids=lambda dump: dump.stem)
def test_the_teams_of_a_release_appear_under_their_projects(dump, swarm, folder, client, tmp_path):  # noqa: F811
    load(dump, tmp_path)
    client.force_login(database.prepare())

    roots = Team.objects.filter(parent=None).exclude(workspace="")
    assert Project.objects.count() == len({team.workspace for team in roots}) > 1
    for team in roots:
        assert team.project.workspace == team.workspace
        assert f'href="/teams/{team.name}' in client.get(f"/projects/{team.project_id}").text
    till = roots.get(name="till")
    assert (till.project.name, list(till.project.owners.all())) == ("till", [till.created_by])
    assert not Team.objects.exclude(parent=None).exclude(project=None).exists()
    McpServer.objects.all().delete()  # The dump's was written by hand, and lacks what a real listing stores.
    assert [client.get(path).status_code for path in ("/new", "/teams/shop/rerun", "/teams/shop/compare")] == [200] * 3
    (tmp_path / "till").mkdir()
    again = rerun(Person(till.created_by), till, RerunSpec())
    assert (again.project, again.goal, again.lead.role) == (till.project, till.goal, till.lead.role)
    assert {project.revision for project in Project.objects.all()} == {0}


def test_a_person_sees_a_project_through_its_teams_or_the_right_to_create_them(swarm, creator, api_for, tmp_path):
    (tmp_path / "till").mkdir()
    shop, till = swarm.team(), swarm.team(name="till", workspace=str(tmp_path / "till"))
    swarm.team(name="secret")
    start_demo(swarm.person)
    change(swarm.person, shop.project, setup="npm ci")
    viewer = api_for("viewer", shop, "viewer")

    [listed] = viewer.items("/projects")
    assert (listed["id"], listed["teams"], listed["settings"], listed["owners"]) == (shop.project_id, 1, None, None)
    assert viewer.get(f"/projects/{till.project_id}").status == 404
    assert list(projects_of(Person(user_in(shop, "outsider")))) == []
    assert list(projects_of(creator("ann"))) == [shop.project, till.project]
    assert [one.name for one in projects_of(swarm.person)] == ["workspace", "till", "Demo"]


def test_only_whoever_started_the_first_team_owns_it_until_they_name_others(swarm, creator, workspace):
    ann, bob = creator("ann"), creator("bob")
    project = start(ann, "one", workspace=str(workspace)).project
    start(bob, "two", workspace=str(workspace))
    User.objects.create_user("guest")

    assert [owns(one, project) for one in (ann, bob, swarm.person)] == [True, False, True]
    with pytest.raises(Forbidden):
        change(bob, project, check="true")
    with pytest.raises(InvalidArgument, match="'guest' may create teams"):
        change(ann, project, owners=["guest"])
    change(ann, project, owners=["Bob"], name=" The\nshop ")
    assert [owns(one, project) for one in (ann, bob)] == [False, True]
    assert Project.objects.values_list("name", "revision").get() == ("The shop", 0)


def test_settings_layer_as_server_then_project_then_request_and_only_when_it_is_named(swarm, api, workspace):
    make_repository(workspace)
    server.update_preferences(swarm.person, {"team_defaults": {"models": {"L": "server-l", "M": "server-m"}}})
    first = swarm.team()
    plain = options_of(first)
    api.ok("PATCH", f"/projects/{first.project_id}", LOOSE)
    own = {"check": "", "permissions": {"ask": ["Edit"]}, "settings": {"mode": "ask", "models": {"S": "own-s"}}}

    for name, spec in {"named": {}, "own": own, "in-place": {"settings": {"isolation": "none"}}}.items():
        assert api.ok("POST", "/teams", {"name": name, "project": first.project_id, **spec})["project"]
    api.ok("POST", "/teams", {"name": "unnamed", "workspace": str(workspace)})

    made = {team.name: options_of(team) for team in Team.objects.all()}
    assert made["shop"] == made["unnamed"] == plain
    assert made["named"] == LOOSE | {"models": {"L": "server-l", "M": "project-m", "S": "project-s"}}
    assert made["in-place"] == made["named"] | {"setup": ""}
    assert made["own"] == made["named"] | {
        "check": "",
        "mode": "ask",
        "permissions": LOOSE["permissions"] | {"ask": ["Edit"]},
        "models": {"L": "server-l", "M": "project-m", "S": "own-s"},
    }
    elsewhere = {"name": "other", "project": first.project_id, "workspace": str(workspace.parent)}
    assert "not the project's folder" in api.post("/teams", elsewhere).body["message"]


def test_nobody_is_given_another_persons_settings_unread(swarm, creator, workspace):
    ann, bob = creator("ann"), creator("bob")
    project = change(ann, start(ann, "one", workspace=str(workspace)).project, permissions={"allow": ["Bash"]})

    def refusal(**spec):
        with pytest.raises(Conflict) as refused:
            start(bob, "refused", project=project.pk, **spec)
        return refused.value.message

    assert start(ann, "hers", project=project.pk).permissions.allow == ["Bash"]
    assert "someone else has changed" in refusal()
    assert start(bob, "read", project=project.pk, project_revision=1).permissions.allow == ["Bash"]
    change(swarm.person, project, check="true")
    assert "someone else has changed" in refusal(), "The administrator has not read the rule."
    assert "since you saw them" in refusal(project_revision=1)
    with pytest.raises(Conflict):
        change(swarm.person, project, check="false", revision=1)
    change(swarm.person, project, check="true", revision=2)
    assert start(bob, "vouched", project=project.pk).check_command == "true"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"permissions": {"allow": ["Bash(unclosed"]}}, "permissions.allow"),
        ({"secret_files": ["../.env"]}, "secret_files: '../.env' is not a file's path"),
        ({"mode": "sandboxed"}, "mode: sandboxed needs bubblewrap"),
        ({"name": " "}, "must not be blank"),
        ({"workspace": "/"}, "workspace"),
    ],
)
def test_a_bad_change_names_its_cause_and_changes_nothing(swarm, api, settings, changes, cause):
    settings.SANDBOX = False
    status, error = api.call("PATCH", f"/projects/{swarm.team().project_id}", {"check": "true", **changes})
    assert (status, cause in error["message"], Project.objects.get().revision) == (422, True, 0)


def test_settings_follow_a_moved_repository_and_the_empty_project_can_be_removed(swarm, workspace, tmp_path):
    team = swarm.team(workspace=str(make_repository(workspace)), goal="")
    old = change(swarm.person, team.project, check="make test")
    with pytest.raises(Conflict, match="still has teams"):
        projects.remove_project(swarm.person, old)

    relocate(swarm.person, team, str(workspace.rename(tmp_path / "moved")))
    projects.remove_project(swarm.person, old)
    teams.delete_team(swarm.person, Team.objects.get(), "shop")

    assert [(one.name, one.settings.check) for one in projects_of(swarm.person)] == [("moved", "make test")]
