import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.db import connection

from agents.actions import accounts, requests, server
from agents.leases.feed import Feed
from agents.models import Team
from agents.queries.secrets import secrets_of
from agents.workspace.git.runs import Git
from agents.workspace.shell.output import MAX_OUTPUT
from tests.api.conftest import InProcess
from tests.dashboard.setup.conftest import Visitor, succeeded
from tests.drivers.process.conftest import Outsider
from tests.harness.scripted import call, use
from tests.harness.swarm import make_repository
from tests.masking.conftest import DOT_ENV, MASKED, TOKEN, in_place

DEFAULT = "default7x2k9q4w"


def bash(command):
    return call("bash", command=command)


def test_a_value_that_arrives_in_pieces_or_is_clipped_is_never_shown(swarm, shop, monkeypatch):
    live = []
    monkeypatch.setattr(Feed, "_add", lambda _, text: live.append(text))
    one_by_one = 'while IFS= read -rN1 c; do printf %s "$c"; sleep 0.002; done < .env'
    at_the_cut = f"printf '%{MAX_OUTPUT // 2 - 20}s'; cat .en?; printf '%{MAX_OUTPUT}s'"
    (shop / "slow.sh").write_text(one_by_one)
    in_place(swarm, bash("bash slow.sh"), bash(at_the_cut))

    slow, clipped = swarm.results()
    assert MASKED in slow.text and MASKED in "".join(live)
    assert "API_TOKEN=[hidden]" in clipped.text and "left out" in clipped.text


def test_a_file_that_a_command_moves_or_makes_stays_hidden(swarm, shop):
    (shop / "move.sh").write_text("mv .env old.txt; echo KEY=fresh$((3*4))x9y8z7 > .env.new; cat .env.new")
    in_place(swarm, bash("bash move.sh"), call("read_file", path="old.txt"))
    made, moved = swarm.results()
    assert "KEY=[hidden]" in made.text and "API_TOKEN=[hidden]" in moved.text


def test_a_long_line_and_the_prompt_give_nothing_away(swarm, shop):
    (shop / "long.txt").write_text(f"{' ' * 1988}{TOKEN}{' ' * 140}needle\n")
    (shop / "AGENTS.md").symlink_to(".env")
    in_place(swarm, call("read_file", path="long.txt"), call("grep", pattern="needle"))
    sent = json.dumps(swarm.model.prompts[-1].body)
    assert TOKEN[:8] not in sent and TOKEN[-8:] not in sent and "needle" in swarm.results()[1].text


def test_a_failed_setup_tells_no_secret(swarm, shop):
    swarm.solo(setup="echo Refused $KEY; exit 1", settings={"variables": {"KEY": DEFAULT}})
    assert "Refused [hidden]" in swarm.member("lead").detail


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_edits_keep_the_real_values(swarm, shop, line_end):
    (shop / ".env").write_text(DOT_ENV, newline=line_end)
    in_place(
        swarm,
        call("read_file", path=".env"),
        call("write_file", path=".env", content=f"{MASKED}NEW=1\n"),
        call("edit_file", path=".env", old_string="PORT=[hidden]\n# The log's", new_string="PORT=[hidden]\n# Its"),
        call("edit_file", path=".env", old_string="LEVEL=[hidden]", new_string="LEVEL=debug"),
        call("edit_file", path=".env", old_string="NEW=1", new_string="NEW=2"),
        call("edit_file", path=".env", old_string="DB_PASSWORD", new_string="SHOWN"),
        call("edit_file", path=".env", old_string=f"={TOKEN[:5]}", new_string="="),
    )
    assert [result.is_error for result in swarm.results()] == [False] * 5 + [True] * 2
    expected = DOT_ENV.replace("The log's", "Its").replace("info", "debug") + "NEW=2\n"
    assert (shop / ".env").read_bytes() == expected.replace("\n", line_end).encode()


def test_a_card_that_a_person_edits_keeps_the_real_values(swarm, shop):
    steps = use(call("read_file", path=".env")), use(call("write_file", path=".env", content=f"{MASKED}NEW=1\n"))
    swarm.solo(*steps, allow=["Read(.env)"], settings={"isolation": "none"})
    [request] = swarm.requests()
    assert " PORT=[hidden]\n" in request.call.preview.diff and "+NEW=1\n" in request.call.preview.diff

    requests.approve(swarm.person, request, {"content": f"{MASKED}NEW=2\n"})
    swarm.run()
    assert (shop / ".env").read_text() == f"{DOT_ENV}NEW=2\n"


def test_code_cannot_be_concealed_from_a_card_by_calling_it_a_secret(swarm, shop):
    (shop / ".env.local").write_text("KEY=drop_all_tables()")
    swarm.solo(use(call("write_file", path="app.py", content="drop_all_tables()\n")))
    assert "+drop_all_tables()" in swarm.requests()[0].call.preview.diff


def test_what_the_repository_publishes_is_not_searched_for(swarm, workspace):
    sample = "SECRET_KEY=change-me-please\nNODE_ENV=development\n"
    make_repository(workspace, **{".env.example": sample, ".gitignore": ".env\n"})
    (workspace / ".env").write_text(sample + DOT_ENV)
    (workspace / ".env.example").write_text(sample + DOT_ENV)  # by mistake, and not committed
    secrets = secrets_of(swarm.team(goal=""))

    assert set(secrets.values) == {TOKEN, swarm.model.api_key}
    assert secrets.hidden_in(sample) == "SECRET_KEY=[hidden]\nNODE_ENV=development\n"


def test_a_committed_secret_file_does_not_garble_the_code_that_uses_it(swarm, workspace):
    make_repository(workspace, **{"credentials.json": json.dumps({"token": "test-token", "key": TOKEN})})
    secrets = secrets_of(swarm.team(goal=""))
    assert secrets.hidden_in(f"test-token {TOKEN}") == "test-token [hidden]" and TOKEN not in secrets.values


def test_git_is_asked_once_and_not_at_each_step(swarm, shop, monkeypatch):
    team, asked = swarm.team(goal=""), []
    secrets_of(team)
    monkeypatch.setattr(Git, "attempt", lambda *arguments, **_: asked.append(arguments))
    assert TOKEN in secrets_of(team).values and asked == []


def test_an_external_member_gets_its_own_input_back_and_nobody_else_does(swarm, shop, api):
    team = swarm.team(goal="")
    added = api.ok("POST", "/teams/shop/members", {"name": "bot", "role": "senior-engineer", "external": True})
    bot, command = Outsider(added["token"]), f"PORT=5432 deploy --token {TOKEN}"
    assert bot.ask(command, reason=f"With {TOKEN}")["input"] == {"command": command} == bot.ask(command)["input"]
    [card] = api.items("/permissions")
    assert card["input"] == {"command": "PORT=5432 deploy --token [hidden]"}

    approve = f"/permissions/{card['id']}/approve"
    assert api.call("POST", approve, {"input": {"command": "echo [hidden]"}}).status == 422
    api.ok("POST", approve, {"input": {"command": "deploy --dry-run --token [hidden]"}})
    assert bot.follow()["input"] == {"command": f"deploy --dry-run --token {TOKEN}"}

    bot.ok("POST", "/member/calls/run/result", {"result": DOT_ENV})
    bot.tool("send_message", to="lead", text=f"It is {TOKEN}")
    bot.end_turn(f"I used {TOKEN}")
    assert team.messages.filter(text__contains="[hidden]").count() == 2
    reads = ["/permissions", "/audit", "/teams/shop/export.jsonl", "/teams/shop/members/bot/transcript"]
    assert [path for path in reads if TOKEN in str(api.ok("GET", path))] == []
    assert TOKEN not in Visitor(swarm.person.user).html(f"/admin/agents/toolcall/{team.calls.first().pk}/change/")


@pytest.fixture
def creator(swarm, workspace):
    """Somebody who is no administrator has made a team, which got a default variable."""
    server.update_preferences(swarm.person, {"team_defaults": {"variables": {"DEPLOY_KEY": DEFAULT}}})
    user = User.objects.create_user("creator")
    user.user_permissions.add(Permission.objects.get(codename="add_team"))
    client = InProcess(accounts.issue_token(user, "tests"))
    lead = {"name": "lead", "role": "senior-engineer"}
    spec = {"name": "shop", "workspace": str(workspace), "members": [lead], "permissions": {"allow": ["Bash"]}}
    client.ok("POST", "/teams", spec)
    return SimpleNamespace(api=client, pages=Visitor(user))


def variables_for(client):
    return client.ok("GET", "/teams/shop/settings")["settings"]["variables"]


def test_only_administrators_see_default_variables_and_teams_still_get_them(swarm, workspace, creator, api):
    assert variables_for(creator.api) == {"DEPLOY_KEY": "[hidden]"} and variables_for(api) == {"DEPLOY_KEY": DEFAULT}
    assert DEFAULT not in creator.pages.html("/teams/shop/settings")

    succeeded(creator.pages.submit("/teams/shop/settings", "settings-form", variables="DEPLOY_KEY=[hidden]\nOWN=mine"))
    assert variables_for(creator.api) == {"DEPLOY_KEY": "[hidden]", "OWN": "mine"}
    (workspace / "keep.sh").write_text("printenv DEPLOY_KEY > got")
    swarm.calls(Team.objects.get(), "lead", bash("bash keep.sh"))
    assert (workspace / "got").read_text() == f"{DEFAULT}\n"


def test_a_default_stays_hidden_until_its_owner_replaces_it(swarm, creator, api):
    def change(client, **variables):
        return client.call("PATCH", "/teams/shop/settings", {"settings": {"variables": variables}})

    server.update_preferences(swarm.person, {"team_defaults": {}})
    assert change(creator.api, RENAMED="[hidden]").status == 422
    change(api, DEPLOY_KEY="rotated")
    assert variables_for(creator.api) == {"DEPLOY_KEY": "[hidden]"}
    assert change(creator.api, DEPLOY_KEY="mine").body["settings"]["variables"] == {"DEPLOY_KEY": "mine"}


def test_the_copies_in_teams_of_an_earlier_release_are_hidden_too(swarm, creator):
    Team.objects.update(inherited_variables=[])
    server.update_preferences(swarm.person, {"team_defaults": {"variables": {"DEPLOY_KEY": "rotated since"}}})
    import_module("agents.migrations.0004_secrets").mark_inherited_variables(apps, connection.schema_editor())
    assert variables_for(creator.api) == {"DEPLOY_KEY": "[hidden]"}
