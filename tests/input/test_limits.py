"""docs/limits.md has the code's figures, and they are where the refusals begin."""

import json
import re
from pathlib import Path

import pytest
from django.conf import settings
from pydantic import TypeAdapter

from agents.actions.pull_requests import LONGEST_ITEM, ON_ONE_CARD
from agents.actions.tasks import MAX_TASKS
from agents.core import json_values, overview, pictures, prices, projects, schema, teams
from agents.core.pull_requests import LONGEST_DESCRIPTION, LONGEST_TITLE
from agents.core.tools.team import SpawnAgents
from agents.core.tools.workspace import MAX_FILE_CHARS
from agents.forges.client import MOST_PAGES
from agents.formats import documents, playbooks
from agents.permissions.hosts import MAX_URL
from agents.permissions.rules import MAX_RULE_CHARS
from agents.publishing.wording import LONGEST_BODY
from agents.queries import issues
from agents.transfer.formats import files, reading
from agents.workspace.git.leaks import LARGEST_SEARCHED
from dashboard.bodies import MAX_BODY, body_limit
from dashboard.panels.spend_period import MOST_DAYS
from swarmweb.web import MAX_HEAD, MAX_SOCKET_MESSAGE
from tests.harness.scripted import call

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text()
UNITS = {"": 1, " KB": 2**10, " MB": 2**20}
STATED = {
    what: [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in re.findall(r"(\d[\d,]*)( [KM]B)?", figures)]
    for what, figures in re.findall(r"(?m)^\| (.+?) \| (\$?\d.*?) \|", PAGE)
}


def described(annotation):
    return TypeAdapter(annotation).json_schema()


def most_and_default(setting):
    field = described(teams.TeamSettings)["properties"][setting]
    return [field["maximum"], field["default"]]


def test_the_page_has_the_figures_of_the_code():
    assert STATED == {  # noqa: SIM300
        "A body": [MAX_BODY],
        "A hook event, or an upload to import": [
            *{files.MAX_UPLOAD, *map(body_limit, ["/api/v1/hooks/claude-code", "/api/v1/imports", "/import/upload"])}
        ],
        "The address and headers, with cookies": [MAX_HEAD],
        "Parameters, or a form's fields": [settings.DATA_UPLOAD_MAX_NUMBER_FIELDS],
        "A message to the websocket": [MAX_SOCKET_MESSAGE],
        "A goal, prompt, message, description, answer or command": [schema.MAX_TEXT],
        "A shared variable's value, or a task's metadata, as JSON": [schema.MAX_TEXT],
        "A task's subject, a tag or an option": [described(schema.Line)["maxLength"]],
        "A team's name": [described(schema.TeamName)["maxLength"]],
        "A team's title, or a search for teams": [*{overview.LONGEST_TITLE, overview.LONGEST_SEARCH}],
        "A project's name": [projects.MAX_NAME],
        "A URL to fetch": [MAX_URL],
        "A member's name": [described(schema.MemberName)["maxLength"]],
        "A rule": [*{MAX_RULE_CHARS, described(teams.RuleList)["items"]["maxLength"]}],
        "A team's check": [described(teams.Command)["maxLength"]],
        "A run of the check, in seconds": most_and_default("check_timeout"),
        "Tries after a failed check": most_and_default("check_retries"),
        "An environment variable's value": [teams.MAX_VARIABLE],
        "What an agent writes to a file in one call": [MAX_FILE_CHARS],
        "Nesting of JSON": [json_values.MAX_DEPTH],
        "A whole number in JSON": [json_values.MAX_DIGITS],
        "Live members, with those of sub-teams": [teams.MAX_MEMBERS, teams.TeamSettings().max_members],
        "Members that one call spawns": [described(SpawnAgents)["properties"]["agents"]["maxItems"]],
        "Nesting of sub-teams": [teams.MAX_NESTING],
        "Tasks on a board": [MAX_TASKS],
        "Rules in each of the three lists": [described(teams.RuleList)["maxItems"]],
        "Environment variables": [described(teams.Variables)["maxProperties"]],
        "A budget, or a cap of the server": [described(teams.Budget)["anyOf"][0]["maximum"]],
        "Days on the Spend page at once": [MOST_DAYS],
        "A picture, before it is [shrunk](tools.md#pictures)": [pictures.MAX_PIXELS],
        "Pictures with one goal, message or rejection": [pictures.MOST_AT_ONCE],
        "A price for a million tokens": [prices.MAX_PRICE],
        "A playbook, a file of rules or a file of MCP servers": [documents.MAX_BYTES],
        "A playbook's stages, and the agents in each": [playbooks.MAX_STAGES, playbooks.MAX_AGENTS],
        "An uploaded zip, unpacked": [files.MAX_UPLOAD],
        "An import from the command line": [files.MAX_ON_DISK],
        "Files and teams in one import": [files.MAX_FILES, reading.MAX_TEAMS],
        "A pull request's title": [LONGEST_TITLE],
        "Its description, and that with the receipt": [LONGEST_DESCRIPTION, LONGEST_BODY],
        "Failed runs or comments on one card, and the length of each": [ON_ONE_CARD, LONGEST_ITEM],
        "An issue's body": [issues.LONGEST_BODY],
        "Its latest comments, and the length of each": [issues.MOST_COMMENTS, issues.LONGEST_COMMENT],
        "Pages that are read of one list": [MOST_PAGES],
        "A file that a push searches for keys": [LARGEST_SEARCHED],
    }


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def variables(values):
    return "PATCH", "/settings", {"settings": {"variables": values}}


# A request to the team that is of that size.
OF_SIZE = [
    ("A goal, prompt", lambda size: ("POST", "/messages", {"to": "lead", "text": "é" * size})),
    ("A shared variable", lambda size: ("POST", "/context", {"key": "a", "value": "é" * (size - len('""'))})),
    ("A shared variable", lambda size: ("POST", "/tasks", {"subject": "A", "metadata": {"a": "é" * (size - 9)}})),
    ("A task's subject", lambda size: ("POST", "/tasks", {"subject": "é" * size})),
    ("A team's name", lambda size: ("POST", "/sub-teams", {"name": "a" * size, "goal": "Help"})),
    ("A member's name", lambda size: ("POST", "/members", {"name": "a" * size})),
    ("A rule", lambda size: ("PATCH", "/settings", {"permissions": {"deny": [f"Bash({'a' * (size - 6)})"]}})),
    ("An environment variable's", lambda size: variables({"A": "a" * size})),
    ("Environment variables", lambda size: variables({f"A{number}": "" for number in range(size)})),
    ("Nesting of JSON", lambda size: ("POST", "/context", {"key": "b", "value": nested(size - 1)})),
    ("A whole number", lambda size: ("POST", "/context", {"key": "c", "value": int("9" * size)})),
    ("Live members", lambda size: ("PATCH", "/settings", {"settings": {"max_members": size}})),
    ("A budget", lambda size: ("PATCH", "/settings", {"budget_usd": size})),
]


def test_a_request_at_a_limit_is_kept_and_one_past_it_is_told_the_limit(on_both_databases, swarm, api):
    team = swarm.team(goal="")
    for what, request_of in OF_SIZE:
        [limit] = [figures[0] for name, figures in STATED.items() if name.startswith(what)]
        events = team.events.count()

        method, path, body = request_of(limit + 1)
        status, error = api.call(method, f"/teams/shop{path}", body)
        assert (what, status, team.events.count()) == (what, 422, events)
        assert str(limit) in error["message"].replace(",", "") and len(error["message"]) < 200

        method, path, body = request_of(limit)
        api.ok(method, f"/teams/shop{path}", body)

    for path in ("events", "context", "tasks", "messages", "settings", "export.jsonl", "report.md"):
        api.ok("GET", f"/teams/shop/{path}")


def test_a_task_s_metadata_cannot_grow_past_the_limit_bit_by_bit(swarm, api):
    swarm.team(goal="")
    half = "a" * (schema.MAX_TEXT // 2)
    api.ok("POST", "/teams/shop/tasks", {"subject": "A", "metadata": {"one": half}})

    assert api.patch("/teams/shop/tasks/1", {"metadata": {"two": half}}).status == 422
    assert api.ok("PATCH", "/teams/shop/tasks/1", {"metadata": {"one": None, "two": half}})["metadata"] == {"two": half}


@pytest.mark.parametrize("arguments", [{"a" * 5000: 1}, dict.fromkeys(map(str, range(1000)), 1)], ids=["long", "many"])
def test_a_refusal_is_short_however_much_is_wrong(swarm, api, arguments):
    team = swarm.team(goal="")

    [made] = swarm.calls(team, "lead", call("task_list", **arguments))

    assert "not permitted" in made.result and len(made.result) < 1000
    assert len(api.post("/teams/shop/tasks", arguments).body["message"]) < 1000
