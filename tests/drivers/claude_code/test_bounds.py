"""What a hooks token, a session's team and a session's paths cannot be used for."""

import builtins
import io
import os

import pytest
from django.test import Client

from agents.actions import accounts
from agents.core.states import Right
from agents.models import Team
from agents.worker import sweep
from tests.api.conftest import InProcess
from tests.api.routes import PLAYBOOK, ROUTES
from tests.drivers.claude_code.session import agent, bash, event, tool
from tests.harness.swarm import user_in

HOOKS, TEAM = "/hooks/claude-code", "/teams/shop-abc1"
TABS = ["", "/tasks", "/changes", "/memory", "/runs", "/cost", "/activity", "/settings", "/settings/rules"]


def test_a_hooks_token_does_nothing_else(session):
    held = session.hold(bash("make"))
    client, last_seq = InProcess(session.token), session.team.last_seq
    values = {
        "team": "shop-abc1",
        "name": "lead",
        "username": "owner",
        "slug": "own",
        "key": "a",
        "digest": "a",
        "provider": "gateway",
        "id": held.request.pk,
    }

    answers = {route[1:3]: client.call(route.method, route.at(values), route.body).status for route in ROUTES}

    assert answers == dict.fromkeys(answers, 403)
    assert session.team.last_seq == last_seq
    browser = Client(headers={"Authorization": f"Bearer {session.token}"})
    assert [browser.get(path).status_code for path in ("/", "/inbox", "/metrics")] == [302, 302, 403]


def test_only_a_token_in_use_posts_events(open_session, api, desk):
    made = api.ok("POST", "/tokens", {"name": "Laptop", "hooks_only": True})
    open_session(token=made["token"]).tell("Stop")
    assert api.post(HOOKS, event("Stop")) == (200, {})

    api.ok("DELETE", f"/tokens/{made['id']}")

    for token in (made["token"], "swarmweb_wrong", ""):
        assert open_session(token=token).post("PreToolUse", **bash("make")).answer().status == 401
    assert desk.client.post(f"/api/v1{HOOKS}", event("Stop"), "application/json").status_code == 401
    assert api.post("/tokens", {"name": "Laptop", "hooks_only": True, "right": "viewer"}).status == 422


def test_nobody_posts_to_the_session_of_another(session, swarm):
    session.tell("Stop")
    colleague = InProcess(accounts.issue_token(user_in(session.team, "approver"), "theirs"))
    viewing = InProcess(accounts.issue_token(swarm.person.user, "CI", Right.VIEWER))

    for client in (colleague, viewing):
        assert [client.post(HOOKS, event("SessionEnd")).status, client.post(HOOKS, event("Stop", "new")).status] == [
            403
        ] * 2
    assert [team.status for team in Team.objects.all()] == ["running"]


def test_a_sessions_team_takes_no_work(session, api):
    session.tell("SubagentStart", **agent("a1", "Explore"))
    api.ok("POST", "/playbooks", PLAYBOOK)
    last_seq = session.team.last_seq
    work = {
        "/messages": {"to": "lead", "text": "Go."},
        "/members": {"name": "extra"},
        "/members/explore/shutdown": {},
        "/tasks": {"subject": "More"},
        "/parallel-tasks": {"tasks": [{"message": "Look"}]},
        "/playbook-runs": {"playbook": "own", "task": "Go."},
        "/commands": {"text": "/team:create other"},
    }

    for path, body in work.items():
        assert "mirrors a Claude Code session" in api.post(TEAM + path, body).body["message"], path
    assert "another program" in api.patch(f"{TEAM}/members/explore", {"model": "other"}).body["message"]
    assert session.team.last_seq == last_seq


@pytest.fixture
def touched(monkeypatch, tmp_path):
    """Each use that the process makes of a path in the folder `their-project`."""
    (tmp_path / "their-project").mkdir()
    uses = []

    def watched(original):
        def watch(path=".", *arguments, **options):
            uses.extend([path] if "their-project" in str(path).split("/") else [])
            return original(path, *arguments, **options)

        return watch

    for owner, name in [
        (builtins, "open"),
        (io, "open"),
        *((os, name) for name in ["open", "stat", "lstat", "scandir"]),
    ]:
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    return uses


def test_a_sessions_paths_are_never_opened(open_session, swarm, api, desk, tmp_path, touched):
    folder = tmp_path / "their-project"
    session = open_session(cwd=str(folder))
    edit = tool("Edit", file_path=f"{folder}/cart.py", old_string="float", new_string="Decimal")
    session.run(tool("Read", file_path=f"{folder}/cart.py"), transcript_path=f"{folder}/log.jsonl")
    held, command = session.hold(edit), session.hold(bash(f"cd {folder} && cat cart.py > {folder}/copy.py"))
    team = f"/teams/{session.team.name}"
    desk.html(f"/inbox/requests/{command.request.pk}/allow")
    api.ok("POST", f"/permissions/{held.request.pk}/approve", {"input": {"file_path": f"{folder}/tax.py"}})
    held.body()
    session.tell("PostToolUse", **edit)

    for page in ["/", "/new", "/inbox", *(team + tab for tab in TABS), f"{team}?member=lead"]:
        desk.html(page)
    reads = [route.path for route in ROUTES if route.method == "GET" and route.path.count("{") == 1]
    for path in [path for path in reads if "{team}" in path]:
        assert api.get(path.format(team=session.team.name)).status < 500, path
    api.ok("POST", f"{team}/terminate")
    swarm.run()
    sweep.tidy_worktrees()
    api.ok("DELETE", f"{team}?confirm={session.team.name}")

    assert touched == []
    assert folder.is_dir()
    assert touched == [folder]


def test_text_that_no_database_stores_does_no_harm(on_both_databases, swarm, api):
    odd, long = "a\0b\ud800", "x" * 300
    fields = {"session_id": odd + long, "cwd": f"/{odd}/{long}", **agent(odd + long, odd + long[:100])}
    call = {"tool_name": "Write", "tool_use_id": odd + long, "tool_input": {"file_path": odd, "content": odd, odd: odd}}
    posts = [
        event("UserPromptSubmit", **fields, prompt=odd),
        event("TaskCreated", **fields, task_id=odd, task_subject=odd + long * 9),
        event("PreToolUse", **fields, **call),
        event("PostToolUse", **fields, **call, tool_response=odd),
        event("PostToolUse", **fields, **tool(odd + long[:190])),
        event("PostToolUse", **fields, **tool("SendMessage", to=odd + long[:190], message=odd)),
        event("StopFailure", **fields, error=odd + long * 9),
    ]

    answers = [api.post(HOOKS, body) for body in posts]

    assert [answer.status for answer in answers] == [200] * len(posts)
    [team] = Team.objects.all()
    assert (team.members.count(), team.tasks.count(), team.requests.count(), team.calls.count()) == (2, 1, 1, 3)
