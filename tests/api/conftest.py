import json

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.test import Client

from agents.actions import accounts
from agents.actions.pictures import keep
from agents.core.pictures import fit
from agents.core.states import Right
from tests.api.routes import PLAYBOOK
from tests.harness.http import Answer, Api
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository
from tests.pictures.samples import plain


async def _whole(response):
    return b"".join([chunk async for chunk in response])


class InProcess(Api):
    """The harness's client, without a server."""

    def __init__(self, token):
        super().__init__("", token)
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})

    def put(self, path, json=None):
        return self._call("PUT", path, json)

    def send(self, method, path, data=b"", content_type="application/json"):
        response = self.client.generic(method, f"/api/v1{path}", data, content_type)
        text = (async_to_sync(_whole)(response) if response.streaming else response.content).decode(errors="replace")
        is_json = text and response["Content-Type"].partition(";")[0] == "application/json"
        return Answer(response.status_code, json.loads(text) if is_json else text)

    def call(self, method, path, body=None):
        return self.send(method, path, b"" if body is None else json.dumps(body))

    _call = call

    def ok(self, method, path, body=None):
        """The body of an answer that must be a success."""
        answer = self._call(method, path, body)
        assert 200 <= answer.status < 300, answer
        return answer.body

    def items(self, path):
        return self.ok("GET", path)["items"]


@pytest.fixture
def api(swarm):
    return InProcess(accounts.issue_token(swarm.person.user, "tests"))


@pytest.fixture
def api_for(swarm):
    """A client for a new user, who has that right in the team."""

    def make(name, team=None, right=None):
        user = User.objects.create_user(name)
        if right:
            accounts.set_access(swarm.person, team, user, Right[right.upper()])
        return InProcess(accounts.issue_token(user, "tests"))

    return make


@pytest.fixture
def asking(swarm):
    """A team whose lead waits for leave to write a file."""
    return swarm.solo(use(call("write_file", path="note.txt", content="one\n"), text="A note."), say("Written."))


@pytest.fixture
def busy(swarm, api, workspace):
    """A team with one of everything, and a function that gives a route's parameters for it."""
    make_repository(workspace)
    swarm.script.add("lead", use(call("swarm_ask_user", question="Sure?")))
    swarm.script.add("coder", use(call("write_file", path="note.txt", content="one\n")))
    team = swarm.team("coder")
    User.objects.create_user("guest")
    api.ok("POST", "/playbooks", PLAYBOOK)
    api.ok("POST", "/teams/shop/tasks", {"subject": "Write a note"})
    api.ok("POST", "/teams/shop/context", {"key": "word", "value": 1})
    swarm.run()
    [digest] = keep(team, [fit(plain(), "A picture")])
    team.processes.create(member=swarm.member("coder"), call=team.calls.first(), number=1, ending="exited", exit_code=0)
    ids = {
        "processes": 1,
        "memory": api.ok("POST", "/teams/shop/memory", {"text": "A note"})["id"],
        "tasks": 1,
        "projects": team.project_id,
        "joins": api.ok("POST", "/teams/shop/parallel-tasks", {"tasks": [{"message": "Look"}]})["id"],
        "grants": api.ok("POST", "/teams/shop/away", {"rules": ["Bash(ls)"]})["id"],
        "messages": team.messages.first().pk,
        "permissions": swarm.requests()[0].pk,
        "unknown-outcomes": team.calls.first().pk,
        "questions": swarm.questions()[0].pk,
    }

    def parameters(route):
        row_id = ids.get(route.path.partition("/{id}")[0].rpartition("/")[2], 0)
        return {
            "digest": digest,
            "team": "shop",
            "name": "coder",
            "username": "guest",
            "slug": "own",
            "key": "word",
            "id": row_id,
            "provider": "gateway",
        }

    return team, parameters


@pytest.fixture
def caller(api, busy):
    """Gives the client that a route wants, and its parameters. An external member has asked for leave, as `asked`."""
    token = api.ok("POST", "/teams/shop/members", {"name": "outside", "external": True, "message": "Go"})["token"]
    member = InProcess(token)
    member.client.defaults["HTTP_ACCEPT"] = "application/json, text/event-stream"  # which MCP insists on
    member.ok("POST", "/member/permissions", {"id": "asked", "tool": "bash", "input": {"command": "make"}})
    return lambda route: (member, {"id": "asked"}) if route.needs == "member" else (api, busy[1](route))
