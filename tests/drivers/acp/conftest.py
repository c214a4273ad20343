import json
import threading

import pytest
from django.test import Client

from agents.actions import lifecycle
from agents.core.external import BackendSpec
from agents.drivers import backends
from agents.models import Member, ToolCall
from tests.drivers.acp.puppet import Stage
from tests.harness.waiting import eventually


class Play:
    """A team in this process, whose lead is a puppet."""

    def __init__(self, swarm, stage):
        self.swarm, self.stage = swarm, stage

    def register(self, **spec):
        given = {"name": "puppet", "protocol": "acp", "command": self.stage.command, **spec}
        return backends.register(self.swarm.person, BackendSpec.parse(given), confirmed=True)

    def found(self, *others, role="senior-engineer", **spec):
        self.team = self.swarm.team(members=[{"name": "lead", "role": role, "backend": "puppet"}, *others], **spec)
        self.swarm.run()

    def begin(self, *others, **spec):
        """Gives the lead's agent, with its first prompt as `first`."""
        self.found(*others, **spec)
        agent = self.stage.next_agent()
        agent.first = agent.prompt()
        return agent

    def until(self, predicate):
        return eventually(lambda: self.swarm.run() or predicate())

    def cards(self, count=1):
        return eventually(lambda: len(found := self.swarm.requests()) == count and found)

    def done(self):
        self.until(lambda: self.team.refresh_from_db() or self.team.done)
        return self.team

    def lead(self):
        return self.swarm.member("lead")

    def failure(self):
        return eventually(lambda: (lead := self.lead()).status == "error" and lead.detail)

    def retry(self):
        lifecycle.retry(self.swarm.person, self.lead())
        self.swarm.run()

    def ledger(self):
        return [(str(call), call.status) for call in ToolCall.objects.filter(member__name="lead")]

    def mcp(self, agent, method, **params):
        headers = {"Authorization": f"Bearer {agent.token}", "Accept": "application/json, text/event-stream"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return Client().post("/api/v1/mcp", body, "application/json", headers=headers).json()["result"]

    def tool(self, agent, name, /, **arguments):
        """Calls a team tool, and tells of that as an agent would."""
        call = {"toolCallId": f"{name}-{ToolCall.objects.count()}", "title": f"swarmweb_{name}", "kind": "other"}
        agent.update("tool_call", **call)
        answer = json.loads(self.mcp(agent, "tools/call", name=name, arguments=arguments)["content"][0]["text"])
        agent.finish(call)
        return answer


@pytest.fixture
def stage():
    yield (stage := Stage())
    stage.close()


@pytest.fixture
def play(swarm, stage):
    play = Play(swarm, stage)
    play.register()
    yield play
    for member in Member.objects.all():
        lifecycle.stop(swarm.person, member)
    stage.close()
    eventually(lambda: not any(thread.name == "backend" for thread in threading.enumerate()))
