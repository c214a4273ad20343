import re

from agents.worker.crew import JOBS
from agents.worker.sweep import sweep
from tests.api.conftest import api, api_for  # noqa: F401
from tests.checks.conftest import project  # noqa: F401
from tests.dashboard.tabs.conftest import Shown, owner, visitor  # noqa: F401
from tests.harness.scripted import call, use

RULES = {"allow": ["Edit", "Bash(echo *)"]}


def write(path, content="x\n"):
    return use(call("write_file", path=path, content=content))


def refresh():
    """Does what the sweep would start for the teams' rows, until nothing is due."""
    while True:
        due = []
        sweep(start=lambda job, team_id, due=due: due.append(team_id) if job == "refresh" else None)
        if not due:
            return
        for team_id in due:
            JOBS["refresh"](team_id)


def groups(visitor, **query):  # noqa: F811
    """The names of the teams on the overview, by group."""
    refresh()
    sections = re.findall(r'<section id="group-([\w-]+)"(.*?)</section>', visitor.sees("/", **query).html)
    return {group: re.findall(r'<h3>\s*<a class="clip" href="/teams/([\w-]+)"', rows) for group, rows in sections}


def row(visitor, team, **query):  # noqa: F811
    refresh()
    return visitor.sees("/", **query)[f"team-{team.pk}"]


def count(visitor):  # noqa: F811
    return int(re.search(r'data-pending="(\d+)"', visitor.sees("/settings").html)[1])


def post(visitor, path, **form):  # noqa: F811
    return visitor.client.post(path, form, headers={"HX-Request": "true"})
