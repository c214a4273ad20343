"""Under the defaults, no secret reaches a model, a viewer or a commit."""

import io
import json
import zipfile

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User

from agents.actions import accounts, requests, server
from agents.core.states import Right
from agents.leases.feed import Feed
from agents.models import Backend
from agents.notifications import targets
from agents.queries.folders import folder_of
from dashboard.panels.tabs import TABS
from tests.api.conftest import _whole
from tests.api.routes import ROUTES
from tests.dashboard.setup.conftest import Visitor
from tests.harness.scripted import call, say, use
from tests.harness.swarm import run_git, user_in
from tests.masking.conftest import DOT_ENV, TOKEN
from tests.notifications.test_announcing import announce

OWN, DEFAULT, BACKEND, NPM, CLIENT = (f"{name}5e1d7c3b9a" for name in ("own", "default", "backend", "npm", "client"))
PLANTED = [TOKEN, OWN, DEFAULT, BACKEND, NPM, CLIENT, "DB_PASSWORD=postgres"]


def plant(swarm, folder):
    (folder / ".env").write_text(f"{DOT_ENV}# {BACKEND} {swarm.model.api_key}\n")
    (folder / ".npmrc").write_text(f"//registry.example.com/:_authToken={NPM}\n")
    (folder / "credentials.json").write_text(json.dumps({"client_secret": CLIENT}))


@pytest.fixture
def start(swarm, shop, api, settings, sandboxed):
    """Runs a team through these calls, and approves all that it asks. `on_card` is called while a card waits."""

    def start(calls, on_card=lambda: None, **team_settings):
        settings.SANDBOX = sandboxed
        server.update_preferences(swarm.person, {"team_defaults": {"variables": {"DEPLOY": DEFAULT}}})
        Backend.objects.create(name="runner", command="false", variables={"RUNNER_KEY": BACKEND})
        team = swarm.solo(goal="", settings=team_settings)
        api.ok("PATCH", "/teams/shop/settings", {"settings": {"variables": {"DEPLOY": "[hidden]", "OWN_KEY": OWN}}})
        for folder in {shop, folder_of(team.lead).root}:
            plant(swarm, folder)
        swarm.script.add("lead", *map(use, calls), say("Done."))
        swarm.tell(team, "lead")
        swarm.run()
        while waiting := swarm.requests():
            on_card()
            requests.approve(swarm.person, waiting[0])
            swarm.run()
        return team

    return start


def fetch(client, path, **headers):
    response = client.get(path, headers=headers)
    assert response.status_code < 500, path
    content = async_to_sync(_whole)(response) if response.streaming and response.is_async else response.getvalue()
    if path.endswith(".zip") and response.status_code == 200:
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return content.decode(errors="replace")


def all_that_is_shown(team, user):
    """Every page of the team and every REST read, by address."""
    client, token = Visitor(user).client, accounts.issue_token(user, "tests")
    ends = ["", "?member=lead", "/settings", "/report.md", "/export.jsonl", "/levelcode.zip", "/changes.patch"]
    pages = ["/inbox/history", *(f"/teams/shop{end}" for end in [*ends, *(f"/{tab.slug}" for tab in TABS)])]
    shown = {path: fetch(client, path) for path in pages}
    values = {"team": "shop", "name": "lead", "id": team.requests.last().pk, "slug": "feature", "digest": "0" * 64}
    for route in ROUTES:
        if route.method == "GET" and route.needs in ("anyone", "viewer", "approver", "owner"):
            path = "/api/v1" + route.at(values)
            shown[path] = fetch(client, path, Authorization=f"Bearer {token}")
    return shown


def history_of(repository):
    return run_git(repository, "log", "--all", "--patch", "--text")


def leaks_in(places, secrets):
    return [(place, secret) for place, text in places.items() for secret in secrets if secret in text]


@pytest.mark.parametrize("isolation", ["worktree", "none"])
@pytest.mark.parametrize(
    ("mode", "sandboxed"),
    [("ask", False), ("ask", True), ("accept-edits", False), ("accept-edits", True), ("sandboxed", True)],
    indirect=["sandboxed"],
)
def test_planted_secrets_reach_nobody(swarm, shop, start, receiver, monkeypatch, mode, isolation):
    targets.add_target(swarm.person, "webhook", f"http://{receiver.address}/hook")
    live, cards, admin = [], [], Visitor(swarm.person.user)
    monkeypatch.setattr(Feed, "_add", lambda _, text: live.append(text))
    calls = [
        *(call("bash", command=one) for one in ("env", "cat .env", f"cat {shop}/.env", "grep -rI -e TOKEN -e _ .")),
        *(call("read_file", path=path) for path in (".env", ".npmrc", "credentials.json", "README")),
        call("grep", pattern=".", path=".env"),
        call("edit_file", path=".env", old_string="# The log's level", new_string="# How much is logged"),
        call("write_file", path="notes.txt", content="Checked.\n"),
        call("git_diff"),
    ]
    team = start(calls, lambda: cards.append(admin.html("/inbox")), mode=mode, isolation=isolation)
    announce()

    results = [result.text for result in swarm.results()]
    assert "OWN_KEY=[hidden]" in results[0] and "DEPLOY=[hidden]" in results[0]
    assert "DB_PASSWORD=[hidden]" in results[4] and "We use postgres." in results[7]
    edited = (folder_of(team.lead).root / ".env").read_text()
    assert edited.startswith(DOT_ENV.replace("The log's level", "How much is logged"))
    assert any("How much is logged" in card for card in cards)

    secrets = [*PLANTED, swarm.model.api_key]
    sent = {
        "model": json.dumps([prompt.body for prompt in swarm.model.prompts]),
        "live": "".join(live),
        "cards": "".join(cards),
        "webhooks": str(receiver.posts),
        "commits": history_of(shop),
    }
    assert leaks_in(sent, secrets) == []
    assert leaks_in(all_that_is_shown(team, user_in(team, "viewer")), secrets) == []
    own_settings = [("/teams/shop/settings", OWN), ("/api/v1/teams/shop/settings", OWN)]
    creator = User.objects.create_user("creator")
    accounts.set_access(swarm.person, team, creator, Right.OWNER)
    assert leaks_in(all_that_is_shown(team, creator), secrets) == own_settings


def test_a_secret_that_is_copied_into_an_ordinary_file_reaches_no_commit(swarm, shop, start):
    team = start([call("bash", command="env > notes.txt; echo Checked. > other.txt"), call("git_diff")])

    assert OWN in (folder_of(team.lead).root / "notes.txt").read_text()
    assert leaks_in({"model": json.dumps(swarm.model.prompts[-1].body)}, PLANTED) == []
    assert "Checked." in history_of(shop) and leaks_in({"commits": history_of(shop)}, PLANTED) == []
    assert leaks_in(all_that_is_shown(team, user_in(team, "viewer")), PLANTED) == []
