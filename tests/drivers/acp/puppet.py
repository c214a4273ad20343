"""Lets a test play an ACP agent line by line, behind a real process that Swarmweb starts."""

import json
import socket
import sys
from itertools import count
from pathlib import Path

from tests.harness.waiting import PATIENCE

CAPABILITIES = {"loadSession": True, "mcpCapabilities": {"http": True}, "promptCapabilities": {"image": True}}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


class Stage:
    """Where each agent that Swarmweb starts comes on."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE)
        self.command = f"{sys.executable} {Path(__file__).with_name('relay.py')} {self.listener.getsockname()[1]}"
        self.puppets = []

    def next_process(self):
        self.puppets.append(Puppet(self.listener.accept()[0]))
        return self.puppets[-1]

    def next_agent(self, opens="session/new", session="s1", **capabilities):
        """One that has been greeted, and has opened its session in that way."""
        puppet = self.next_process()
        puppet.greet(**capabilities)
        puppet.opening = puppet.expect(opens)
        puppet.reply(puppet.opening, {"sessionId": session} if opens == "session/new" else {})
        return puppet

    def close(self):
        for link in (self.listener, *(puppet.link for puppet in self.puppets)):
            link.close()


class Puppet:
    def __init__(self, link):
        link.settimeout(PATIENCE)
        self.link, self._lines, self._ids = link, link.makefile("rb"), count(1)
        self._unread = []

    def write(self, line):
        self.link.sendall(line.encode() + b"\n")

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}))

    def _first(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unread), None)):
            line = self._lines.readline()
            assert line, f"The agent was ended. It had not read: {self._unread}"
            self._unread.append(json.loads(line))
        self._unread.remove(found)
        return found

    def expect(self, method):
        return self._first(lambda message: message.get("method") == method)

    def reply(self, request, result):
        self.send(id=request["id"], result=result)

    def refuse(self, request, code, message):
        self.send(id=request["id"], error={"code": code, "message": message})

    def greet(self, **capabilities):
        about = {"agentCapabilities": CAPABILITIES | capabilities, "agentInfo": {"name": "puppet", "version": "1.0"}}
        self.reply(self.expect("initialize"), {"protocolVersion": 1, **about})

    def prompt(self):
        """Waits for the next, and gives its text."""
        self.prompted = self.expect("session/prompt")
        return "\n".join(block.get("text", "") for block in self.prompted["params"]["prompt"])

    def update(self, kind, /, **fields):
        self.send(method="session/update", params={"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}})

    def say(self, text, kind="agent_message_chunk"):
        self.update(kind, content={"type": "text", "text": text})

    def cost(self, amount, currency="USD"):
        self.update("usage_update", used=1000, size=200_000, cost={"amount": amount, "currency": currency})

    def end(self, words="", stop_reason="end_turn"):
        self.say(words)
        self.reply(self.prompted, {"stopReason": stop_reason})

    def ask(self, call, options=OPTIONS):
        """Gives the request's id."""
        number = next(self._ids)
        params = {"sessionId": "s1", "toolCall": call, "options": options}
        self.send(id=number, method="session/request_permission", params=params)
        return number

    def answer_to(self, number):
        outcome = self._first(lambda message: message.get("id") == number and "result" in message)["result"]["outcome"]
        return outcome.get("optionId", outcome["outcome"])

    def finish(self, call, text="", status="completed", **more):
        content = [{"type": "content", "content": {"type": "text", "text": text}}]
        self.update("tool_call_update", toolCallId=call["toolCallId"], status=status, content=content, **more)

    def wait_until_ended(self):
        """Gives what it had not read."""
        return [*self._unread, *map(json.loads, self._lines)]

    @property
    def token(self):
        return self.opening["params"]["mcpServers"][0]["headers"][0]["value"].removeprefix("Bearer ")


def command(text, call_id="c1", **more):
    return {"toolCallId": call_id, "title": "Run", "kind": "execute", "rawInput": {"command": text, **more}}


def edit(*diffs, call_id="e1"):
    """Each diff is a path, its old text and its new text."""
    content = [{"type": "diff", "path": str(path), "oldText": old, "newText": new} for path, old, new in diffs]
    return {"toolCallId": call_id, "title": "Edit", "kind": "edit", "content": content}


def read(path, call_id="r1"):
    return {"toolCallId": call_id, "title": "Read", "kind": "read", "locations": [{"path": str(path)}]}
