import html
import re

import pytest

from agents.actions import requests
from agents.core.text import counted
from agents.models import Team
from agents.reports.findings import findings_of
from tests.api.conftest import api, api_for  # noqa: F401
from tests.dashboard.tabs.conftest import Shown, owner, visitor  # noqa: F401
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository
from tests.timeline.conftest import clock  # noqa: F401


@pytest.fixture
def repository(workspace):
    """With a `pip` that installs a file, and fetches nothing."""
    (workspace / "bin").mkdir()
    (workspace / "bin/pip").write_text('#!/bin/sh\nmkdir -p .venv && echo "$2" >> .venv/installed\n')
    (workspace / "bin/pip").chmod(0o755)
    return make_repository(workspace, **{".gitignore": ".venv\n", "cart.py": "TOTAL = 1\n"})


@pytest.fixture
def found(swarm):
    """`found(team)` gives its findings as the administrator sees them."""
    return lambda team, reader=swarm.person: findings_of(Team.objects.get(pk=team.pk), reader)


def bash(command):
    return use(call("bash", command=command))


def running(swarm, *commands, **spec):
    return swarm.solo(*map(bash, commands), say("Done."), allow=["Bash", "Edit"], **spec)


def approving(swarm, clock, seconds, *answers, **spec):  # noqa: F811
    """A team whose every request a person approves after that long."""
    team = swarm.solo(*answers, say("Done."), **spec)
    while waiting := swarm.requests():
        clock.passes(seconds)
        requests.approve(swarm.person, waiting[0])
        swarm.run()
    return team


class Remedy:
    """The form that a finding's button opens."""

    def __init__(self, reader, words, page="timeline"):
        buttons = re.findall(r'<button [^>]*hx-get="([^"]+)"[^>]*>([^<]*)<', reader.sees(page)["findings"].html)
        addresses = [html.unescape(address) for address, label in buttons if label == words]
        assert len(addresses) == 1, counted(len(addresses), "button")
        markup = reader.get(addresses[0]).text
        self.reader, self.shown, self.address = reader, Shown(markup), re.search(r'hx-post="([^"]+)"', markup)[1]
        fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', markup)
        fields += re.findall(r'<textarea [^>]*name="(\w+)"[^>]*>(.*?)</textarea>', markup, re.S)
        self.fields = {name: html.unescape(value) for name, value in fields}

    def send(self, **changes):
        return self.reader.client.post(self.address, self.fields | changes, headers={"HX-Request": "true"})
