"""Teams, members, tasks and mail, beyond the fixed routes."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables


def test_a_member_is_spawned_changed_stopped_and_brought_back(api, swarm):
    team = swarm.team(goal="")
    path = "/teams/shop/members/coder"

    spawned = api.ok("POST", "/teams/shop/members", {"name": "coder", "role": "tester", "prompt": "Be brief."})
    assert (spawned["id"], spawned["parent"], spawned["prompt"]) == ("coder@shop", "lead", "Be brief.")
    assert api.ok("PATCH", path, {"model": "claude-haiku-5-5"})["model"] == "claude-haiku-5-5"
    assert api.ok("PATCH", path, {"model": None})["model"] is None
    assert api.ok("POST", f"{path}/stop")["sentence"] == "Stopped. Stopped by human."
    assert [one["name"] for one in api.items("/teams/shop/members?status=stopped")] == ["coder"]
    assert api.ok("POST", f"{path}/retry")["status"] == "idle"
    assert api.post(f"{path}/retry").status == 409
    assert_log_matches_tables(team)


def test_a_member_agrees_to_shut_down(api, swarm):
    swarm.team("coder", goal="")
    asked = api.ok("POST", "/teams/shop/members/coder/shutdown")
    swarm.script.add("coder", use(call("send_message", type="shutdown_approved", request_id=asked["request_id"])))
    swarm.run()

    assert api.ok("GET", "/teams/shop/members/coder")["status"] == "completed"
    assert asked["is_open"] and not api.ok("GET", f"/messages/{asked['id']}")["is_open"]


def test_a_person_approves_a_plan(api, swarm):
    swarm.script.add("coder", use(call("send_message", type="plan_approval_request", text="Round once.")))
    swarm.team({"name": "coder", "plan_required": True, "message": "Plan it."}, goal="")
    swarm.run()
    [plan] = api.items("/questions")

    api.ok("POST", f"/questions/{plan['id']}/answer", {"answer": "approve"})

    assert (plan["kind"], plan["question"], plan["options"]) == ("plan", "Round once.", ["Approve", "Reject"])
    assert api.ok("GET", "/teams/shop/members/coder")["plan_required"] is False


def test_each_recipients_copy_has_its_own_state(api, swarm):
    swarm.team("coder", "tester", goal="")
    sent = api.ok("POST", "/teams/shop/messages", {"to": "*", "text": "Hello"})
    api.ok("POST", "/teams/shop/members/tester/stop")
    swarm.run()

    [message] = api.items("/teams/shop/messages?type=broadcast&member=tester")
    assert (sent["from"], {copy["status"] for copy in sent["deliveries"]}) == ("human", {"queued"})
    states = {copy["member"]: copy["status"] for copy in message["deliveries"]}
    assert states == {"lead": "delivered", "coder": "delivered", "tester": "undeliverable"}


def test_a_task_is_assigned_handed_on_and_completed(api, swarm):
    team = swarm.team("coder", "tester", goal="", settings={"auto_assign": False})
    api.ok("POST", "/teams/shop/tasks", {"subject": "Build"})
    api.ok("POST", "/teams/shop/tasks", {"subject": "Ship", "blocked_by": [1]})
    path = "/teams/shop/tasks/1"

    assert api.ok("PATCH", path, {"owner": "coder"})["status"] == "in_progress"
    assert api.patch(path, {"owner": "tester"}).body["code"] == "conflict"
    assert api.ok("PATCH", path, {"owner": "tester", "status": "pending"})["owner"] == "tester"
    assert "cycle" in api.patch(path, {"add_blocked_by": [2]}).body["message"]
    done = api.ok("PATCH", path, {"status": "completed", "result": "Built."})
    assert api.items("/teams/shop/tasks?owner=tester") == [done] and done["blocks"] == [2]
    assert [task["id"] for task in api.items("/teams/shop/tasks?status=pending")] == [2]
    assert_log_matches_tables(team)


def test_a_running_team_is_steered(api, swarm):
    team = swarm.team(goal="", settings={"max_members": 3})
    changes = {"budget_usd": 12.5, "permissions": {"deny": ["Bash(rm *)"]}, "settings": {"mode": "accept-edits"}}

    changed = api.ok("PATCH", "/teams/shop/settings", changes)

    assert (changed["budget_usd"], changed["permissions"]["deny"]) == (12.5, ["Bash(rm *)"])
    assert (changed["settings"]["mode"], changed["settings"]["max_members"]) == ("accept-edits", 3)
    assert api.ok("POST", "/teams/shop/phase")["phase"] == "beta"
    assert api.post("/teams/shop/phase", {"phase": "beta"}).status == 422
    assert api.ok("POST", "/teams/shop/topology", {"mode": "peer"})["topology"] == "peer"
    assert api.ok("GET", f"/teams/shop/replay?at={team.last_seq}")["team"]["phase"] == "alpha"
    assert_log_matches_tables(team)


def test_a_team_is_disbanded_reopened_and_deleted(api, swarm, asking):
    assert "lead" in api.post("/teams/shop/disband").body["message"]
    assert [one["name"] for one in api.ok("POST", "/teams/shop/interrupt")["items"]] == ["lead"]
    assert api.ok("POST", "/teams/shop/disband")["status"] == "terminated"
    assert api.ok("POST", "/teams/shop/reopen")["members"][0]["status"] == "idle"

    assert api.delete("/teams/shop").body["message"].startswith("confirm: ")
    assert api.delete("/teams/shop?confirm=shop") == (204, "")
    assert api.get("/teams/shop").status == 404


def test_a_sub_teams_requests_show_under_its_parent(api, swarm):
    swarm.script.add("builder", use(call("write_file", path="a.txt", content="a")))
    swarm.team(goal="")
    spec = {"name": "part", "goal": "Build", "members": [{"name": "builder", "role": "senior-engineer"}]}
    part = api.ok("POST", "/teams/shop/sub-teams", spec)
    swarm.run()

    assert (part["parent"], part["budget_usd"], part["members"][0]["parent"]) == ("shop", None, "lead@shop")
    assert [one["name"] for one in api.items("/teams/shop/sub-teams")] == ["part"]
    assert [one["team"] for one in api.items("/permissions?team=shop")] == ["part"]
    assert api.ok("GET", "/teams/shop")["pending"] == 1


def test_slash_commands_run_as_in_the_composer(api, swarm):
    swarm.team(goal="")

    def run(text):
        return api.post("/teams/shop/commands", {"text": text})

    assert "/team:phase" in [one["name"] for one in api.items("/commands")]
    assert run("/team:phase beta").body == {"text": "The phase is now beta.", "created": None}
    assert run("/team:create other").body["created"] == "other"
    assert run("/team:dance").status == 422


def test_a_transcript_is_paged_from_its_start(api, swarm):
    swarm.solo(use(call("glob", pattern="*"), text="Looking."), use(call("task_list")), say("Nothing here."))
    path = "/teams/shop/members/lead/transcript"

    first, second, third = api.items(path)

    assert (first["text"], first["calls"][0]["tool"], first["calls"][0]["status"]) == ("Looking.", "glob", "done")
    assert {"sender": "human", "type": "message", "text": "Go.", "pictures": []} in first["heard"]
    assert third["text"] == "Nothing here." and third["model_call"]["cost_usd"] > 0
    assert api.ok("GET", f"{path}?offset=1&limit=1") == {"items": [second], "count": 3}
    assert api.items(f"{path}?offset=3") == []


def test_lists_take_no_more_queries_as_they_grow(api, swarm):
    swarm.script.always["coder*"] = use(call("write_file", path="a.txt", content="a"), call("task_list"))
    swarm.script.always["asker*"] = use(call("swarm_ask_user", question="Sure?"))
    swarm.team(goal="", settings={"auto_assign": False}, budget_usd=100)
    paths = ["/teams", "/permissions", "/questions", "/inbox", "/grants", "/tokens", "/people"]
    paths += [f"/teams/shop{path}" for path in ("", "/members", "/messages", "/tasks", "/events", "/joins", "/access")]

    def grow(number):
        api.ok("POST", "/teams/shop/members", {"name": f"coder{number}"})
        api.ok("POST", "/teams/shop/tasks", {"subject": "Write", "owner": f"coder{number}"})
        api.ok(
            "POST", "/teams/shop/sub-teams", {"name": f"part{number}", "goal": "Ask", "members": [{"name": "asker"}]}
        )
        api.ok("POST", "/teams/shop/parallel-tasks", {"tasks": [{"message": "Look"}]})
        api.ok("POST", "/teams/shop/grants", {"rules": ["Bash(ls)"], "scope": "member", "member": f"coder{number}"})
        api.ok("POST", "/tokens", {"name": "CI", "team": "shop"})
        api.ok("POST", "/people", {"username": f"viewer{number}"})
        api.ok("PUT", f"/teams/shop/access/viewer{number}", {"right": "viewer"})
        swarm.run()

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            api.ok("GET", path)
        return len(made)

    grow(1)
    few = {path: queries(path) for path in paths}
    grow(2)
    assert {path: queries(path) for path in paths} == few
