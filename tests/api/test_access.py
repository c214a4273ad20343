"""Who may call what, tried on every route."""

from django.contrib.auth.models import User
from django.test import Client

from agents.actions import accounts
from agents.core.states import Right
from tests.api.conftest import InProcess
from tests.api.routes import OWN_TOKEN, ROUTES, operations
from tests.harness.swarm import assert_log_matches_tables, make_repository

LADDER = ["anyone", "viewer", "approver", "owner", "admin"]


def statuses(client, routes, parameters):
    return {route[1:3]: client.call(route.method, route.at(parameters(route)), route.body).status for route in routes}


def needing(*rights):
    return [route for route in ROUTES if route.needs in rights]


def test_the_table_of_routes_is_whole():
    listed = [(route.method, route.path.partition("?")[0]) for route in [*ROUTES, *OWN_TOKEN]]
    assert sorted(listed) == sorted(operations())


def test_no_route_answers_without_a_token_that_is_in_use(api):
    api.ok("DELETE", f"/tokens/{api.items('/tokens')[0]['id']}")
    stranger = InProcess("")
    stranger.client = Client(enforce_csrf_checks=True)
    anything = dict.fromkeys(("team", "name", "username", "slug", "id", "key", "digest", "provider"), 1)

    for client in (api, stranger):
        assert set(statuses(client, [*ROUTES, *OWN_TOKEN], lambda _: anything).values()) == {401}
        status, error = client.get("/openapi.json")
        assert (status, set(error), error["code"]) == (401, {"code", "message"}, "unauthorized")


def test_nobody_does_more_than_their_right_or_their_tokens(swarm, api_for, busy):
    team, parameters = busy
    clients = [(right, api_for(f"{right}-1", team, right)) for right in ("viewer", "approver", "owner")]
    for right, scope in [("viewer", None), ("approver", None), ("owner", team)]:
        clients.append((right, InProcess(accounts.issue_token(swarm.person.user, "CI", Right[right.upper()], scope))))
    team.refresh_from_db()
    last_seq = team.last_seq

    for right, client in clients:
        beyond = statuses(client, needing(*LADDER[LADDER.index(right) + 1 :]), parameters)
        assert beyond == dict.fromkeys(beyond, 403), right
    team.refresh_from_db()
    assert team.last_seq == last_seq


def test_each_right_is_enough_for_its_routes(api_for, busy):
    team, parameters = busy
    for right in ("viewer", "approver", "owner"):
        routes = [route for route in needing(right) if "confirm" not in route.path]
        answers = statuses(api_for(f"{right}-1", team, right), routes, parameters)
        failed = {route: status for route, status in answers.items() if status not in (200, 201, 204, 409)}
        # This team has no file that is left out, no branch that is set aside, and no pull request.
        absent = [("POST", f"/teams/{{team}}/{deed}") for deed in ("include", "take-in") if right == "owner"]
        absent += [("GET", "/teams/{team}/pull-request")] if right == "viewer" else []
        assert failed == dict.fromkeys(absent, 404)
    assert_log_matches_tables(team)


def test_a_team_does_not_exist_for_outsiders_or_for_another_teams_token(swarm, api, api_for, busy):
    _, parameters = busy
    api.ok("POST", "/teams/shop/grants", {"rules": ["Bash(pwd)"]})
    other = swarm.team(name="other", goal="")
    elsewhere = InProcess(accounts.issue_token(swarm.person.user, "CI", Right.OWNER, other))

    for client in (api_for("outsider"), elsewhere):
        answers = statuses(client, needing("viewer", "approver", "owner"), parameters)
        assert answers == dict.fromkeys(answers, 404)
        for route in needing("anyone"):
            assert "shop" not in str(client.call(route.method, route.at(parameters(route)), route.body).body), route
    assert (
        elsewhere.ok("POST", "/teams/other/grants/preview", {"rules": ["Edit"], "scope": "workspace"})["pending"] == []
    )
    assert [one["name"] for one in elsewhere.items("/teams")] == ["other"]


def test_a_scoped_token_cannot_make_a_wider_one(api, swarm):
    swarm.team(goal="")
    issued = api.ok("POST", "/tokens", {"name": "CI", "right": "approver", "team": "shop"})
    scoped = InProcess(issued.pop("token"))

    assert scoped.post("/tokens", {"name": "Wider"}).status == 403
    assert [(one["name"], one["right"], one["team"]) for one in scoped.items("/tokens")] == [("CI", "approver", "shop")]
    assert scoped.ok("GET", "/me")["is_admin"] is False


def test_only_owners_see_a_teams_variables(api, api_for, swarm):
    team = swarm.team(goal="", settings={"variables": {"TOKEN": "secret"}})

    assert api.ok("GET", "/teams/shop/settings")["settings"]["variables"] == {"TOKEN": "secret"}
    assert api_for("approver", team, "approver").ok("GET", "/teams/shop/settings")["settings"]["variables"] == {}


def test_only_owners_see_a_teams_setup_command(api, api_for, swarm, workspace):
    make_repository(workspace)
    team = swarm.team(goal="", setup="npm ci")

    assert api.ok("GET", "/teams/shop/settings")["setup"] == "npm ci"
    assert api_for("approver", team, "approver").ok("GET", "/teams/shop/settings")["setup"] is None


def test_a_signed_in_person_uses_the_docs_page_but_another_site_cannot(swarm):
    swarm.team(goal="")
    browser = Client(enforce_csrf_checks=True)
    assert browser.get("/api/v1/docs").url == "/sign-in?next=/api/v1/docs"

    browser.force_login(User.objects.get())
    page = browser.get("/api/v1/docs")

    assert browser.get("/api/v1/teams").json()["count"] == 1
    assert browser.post("/api/v1/teams/shop/pause").json()["code"] == "forbidden"
    assert browser.get("/api/v1/teams", headers={"Authorization": "Bearer wrong"}).status_code == 401
    paused = browser.post("/api/v1/teams/shop/pause", headers={"X-CSRFToken": str(page.context["csrf_token"])})
    assert paused.json()["status"] == "paused"


def test_an_outsider_cannot_probe_the_servers_rules(api, api_for):
    api.ok("PATCH", "/server/preferences", {"permissions": {"deny": ["Bash(deploy *)"]}})
    trial = ("POST", "/rules/try", {"subject": "deploy"})

    assert (api.ok(*trial)["rule"], api_for("outsider").ok(*trial)["rule"]) == ("Bash(deploy *)", "")
