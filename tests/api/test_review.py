"""What a person reads and decides about a team's work."""

import csv
import json

from agents.actions import requests
from agents.models import ToolCall
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository, run_git


def test_changes_are_read_commented_on_and_merged(api, swarm, workspace):
    make_repository(workspace)
    swarm.solo(use(call("write_file", path="note.txt", content="one\n")), say("Written."), allow=["Edit"])

    changes = api.ok("GET", "/teams/shop/changes")
    assert (changes["branch"], changes["added"]) == ("swarm/shop", 1)
    assert [(one["path"], one["members"]) for one in changes["files"]] == [("note.txt", ["lead"])]
    assert "+one" in api.ok("GET", "/teams/shop/changes.patch")

    (workspace / "mine.txt").write_text("mine\n")
    run_git(workspace, "add", "mine.txt")
    run_git(workspace, "commit", "-qm", "Mine")
    assert api.post("/teams/shop/update-branch").status == 204
    assert run_git(workspace, "show", "swarm/shop:mine.txt") == "mine"

    shown = api.ok("GET", "/teams/shop/merge")
    assert (shown["target"], shown["files"], shown["conflicts"], shown["blocked_by"]) == ("main", ["note.txt"], [], [])
    assert api.post("/teams/shop/merge", {"tree": "0" * 40}).status == 409
    assert api.post("/teams/shop/merge", {"message": "Add a note", "tree": shown["tree"]}).status == 204
    assert (workspace / "note.txt").read_text() == "one\n"
    assert api.ok("GET", "/teams/shop/changes")["files"] == []

    comment = api.ok("POST", "/teams/shop/comments", {"path": "note.txt", "line": 1, "text": "Why one?"})
    assert comment["to"] == "lead" and "note.txt" in comment["text"] and "Why one?" in comment["text"]


def test_cost_and_the_exports_agree_with_the_team(api, asking):
    team = api.ok("GET", "/teams/shop")
    cost = api.ok("GET", "/teams/shop/cost")
    lines = api.ok("GET", "/teams/shop/export.jsonl").splitlines()

    assert cost["total"]["cost_usd"] == cost["by_member"][0]["cost_usd"] == team["cost_usd"] > 0
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, team["last_seq"] + 1))
    assert api.ok("GET", "/teams/shop/report.md").startswith("# shop\n")
    assert len(api.items("/teams/shop/events?type=swarm/permission-requested&search=NOTE.txt")) == 1
    assert "works in place" in api.get("/teams/shop/merge").body["message"]


def test_the_inbox_groups_equal_requests_and_puts_the_biggest_hold_up_first(api, swarm):
    swarm.script.add("lead", use(call("swarm_ask_user", question="Sure?")))
    for name in ("coder", "tester"):
        swarm.script.add(name, use(call("bash", command="make")))
    swarm.team({"name": "coder", "message": "Go"}, {"name": "tester", "message": "Go"})
    swarm.run()

    commands, question = api.items("/inbox?team=shop")

    assert [one["member"] for one in commands["requests"]] == commands["held_members"] == ["coder", "tester"]
    assert (question["requests"], question["question"]["question"]) == ([], "Sure?")


def test_a_grant_is_proposed_previewed_made_and_revoked(api, swarm, asking):
    asked = swarm.requests()[0].pk
    proposal = api.ok("GET", f"/permissions/{asked}/proposal")

    assert [one["id"] for one in api.ok("POST", "/teams/shop/grants/preview", proposal)["pending"]] == [asked]
    assert api.ok("GET", f"/permissions/{asked}")["status"] == "pending"

    grant = api.ok("POST", "/teams/shop/grants", proposal)
    assert api.ok("GET", f"/permissions/{asked}")["rule"] == proposal["rules"][0]
    assert api.items("/grants?team=shop") == [grant] and grant["in_force"]

    assert api.delete(f"/grants/{grant['id']}").status == 204
    assert api.items("/grants") == [] and not api.items("/grants?ended=true")[0]["in_force"]


def test_coming_back_gives_the_briefing(api, swarm, asking):
    assert api.get("/teams/shop/briefing").status == 404
    assert api.ok("POST", "/teams/shop/away", {"spend_usd": 2})["spend_usd"] == 2
    swarm.run()

    briefing = api.ok("DELETE", "/teams/shop/away")

    assert [one["path"] for one in briefing["files"]] == ["note.txt"]
    assert [one["rule"] for one in briefing["allowed"]] == ["Edit"]
    assert api.ok("GET", "/teams/shop/briefing")["files"] == briefing["files"]
    assert api.delete("/teams/shop/away").status == 404


def test_the_audit_is_filtered_and_exported(api, swarm, asking):
    api.ok("POST", f"/permissions/{swarm.requests()[0].pk}/reject", {"reason": "=1+1"})

    [decision] = api.items("/audit?team=shop&by=owner")
    [row] = csv.DictReader(api.ok("GET", "/audit.csv").removeprefix("\ufeff").splitlines())

    assert (decision["outcome"], decision["reason"], row["reason"]) == ("rejected", "=1+1", "'=1+1")
    assert json.loads(api.ok("GET", "/audit.jsonl"))["id"] == decision["id"]
    assert api.ok("GET", "/audit?outcome=approved") == {"items": [], "count": 0}
    assert api.get("/audit?since=yesterday").body["message"].startswith("since: ")


def test_rules_are_imported_and_tried_before_they_are_saved(api, swarm):
    swarm.team(goal="", permissions={"deny": ["Bash(git push *)"]})
    imported = api.ok("POST", "/rules/import", {"permissions": {"allow": ["Bash(git *)", "WebSearch"]}})
    trial = {"subject": "git status && git push", "team": "shop"}

    saved = api.ok("POST", "/rules/try", trial)

    assert imported["rules"]["allow"] == ["Bash(git *)"] and "WebSearch" in imported["skipped"][0]
    assert (saved["outcome"], saved["rule"], saved["parts"][-1]["text"]) == ("deny", "Bash(git push *)", "git push")
    assert api.ok("POST", "/rules/try", trial | {"rules": imported["rules"]})["outcome"] == "allow"
    assert api.ok("POST", "/rules/try", {"tool": "Read", "subject": ".env"})["outcome"] == "ask"
    assert api.post("/rules/try", trial | {"rules": {"allow": ["Bash("]}}).status == 422


def test_a_command_with_an_unknown_outcome_is_listed_until_it_is_checked(api, swarm):
    swarm.solo(use(call("bash", command="make")))
    requests.approve(swarm.person, swarm.requests()[0])
    ToolCall.objects.update(status="running")  # as a worker that died would have left it
    swarm.run()

    [unknown] = api.items("/unknown-outcomes?team=shop")

    assert (unknown["member"], unknown["input"]) == ("lead", {"command": "make"})
    assert api.post(f"/unknown-outcomes/{unknown['id']}/check").status == 204
    assert api.items("/unknown-outcomes") == []
