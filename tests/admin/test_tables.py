"""What holds for every table."""

import json
import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents import models
from agents.actions import accounts, chats, fan_out, grants, memory, model_faults, playbooks, server, tasks
from agents.admin.facts import neighbours
from agents.admin.site import site
from agents.core.branch_record import BranchRecord, MergedWork
from agents.core.grants import GrantSpec
from agents.core.teams import Rules
from agents.core.tools.orchestration import MemoryWrite, SetContext, SpawnParallel, StartChat
from agents.core.tools.team import TaskCreate
from agents.formats.repository.found import RepositoryFiles
from agents.notifications import targets
from agents.reports.receipt import receipt_of
from tests.admin.conftest import address
from tests.harness.http import free_port
from tests.harness.scripted import call, use
from tests.harness.swarm import assert_log_matches_tables, make_repository

TABLES = list(site._registry)
MARKUP = "<b>bold</b>"


@pytest.fixture
def fill(swarm, workspace):
    """Adds a team, and with it at least one row to every table."""
    make_repository(workspace)
    person = swarm.person
    server.update_preferences(person, {"team_defaults": {"variables": {"KEY": "s3cret"}}, "daily_budget_usd": 1_000})
    swarm.script.always["lead"] = use(call("swarm_ask_user", question=MARKUP))
    swarm.script.always["coder"] = use(
        call("bash", command="\ud800\x00"), call("write_file", path="a.txt", content=f"{MARKUP}\u202e")
    )

    def fill(name):
        stage = {"name": "one", "agents": [{"mode": "ask", "instruction": "Look"}]}
        playbooks.upload_playbook(person, json.dumps({"slug": name, "name": MARKUP, "phases": [stage]}).encode())
        swarm.script.add("writer", use(call("write_file", path="done.txt", content=name)))
        members = [{"name": "coder", "worktree": "auto"}, {"name": "writer", "role": "tester", "message": "Go"}]
        team = swarm.team(*members, name=name, permissions={"allow": ["Edit(done.txt)"]})
        tasks.create_task(person, team, TaskCreate(subject=MARKUP))
        playbooks.run_playbook(person, team, name, "Look")
        fan_out.spawn_parallel(person, team, SpawnParallel.parse({"tasks": [{"message": "Look"}]}))
        chats.start_chat(person, team, StartChat(topic=MARKUP))
        memory.set_context(person, team, SetContext(key=MARKUP, value=MARKUP))
        memory.write_memory(person, team, MemoryWrite(text=MARKUP))
        grants.grant(person, team, GrantSpec(rules=["Bash(ls)"], scope="member", member="coder"))
        accounts.issue_token(accounts.invite(person, f"{name}-viewer")[0], MARKUP, team=team)
        model_faults.share_backoff(name, timezone.now() - timedelta(hours=1))
        outlet = targets.add_target(person, "webhook", f"http://127.0.0.1:{free_port()}/s3cret")
        models.Cursor.objects.get_or_create(target=outlet, team=team)
        models.Redelivery.objects.get_or_create(target=outlet, event=team.events.first())
        models.CustomRole.objects.create(name=name, purpose=MARKUP, prompt="Work.")
        models.Backend.objects.create(name=name, command="false", purpose=MARKUP, variables={"KEY": "s3cret"})
        models.McpServer.objects.create(name=name, config={"command": "false", "env": {"KEY": "s3cret"}})
        models.Visit.objects.get_or_create(user=person.user, defaults={"seen_at": timezone.now()})
        models.Heartbeat.objects.get_or_create(service="worker")
        models.ImportedBranch.objects.create(team=team, record=BranchRecord(name=MARKUP))
        models.Picture.objects.create(team=team, digest="0" * 64, width=1, height=1, size=6, data=b"s3cret")
        models.RepositoryReading.objects.create(team=team, files=RepositoryFiles(rules=Rules(allow=[MARKUP])))
        models.ImportedEntry.objects.create(team=team, key=name)
        models.AgentSession.objects.create(member=team.members.get(name="coder"), session_id=MARKUP)
        AccessAttempt.objects.create(username=name, failures_since_start=1, post_data="password=s3cret")
        swarm.run()
        models.SideBranch.objects.create(checkout=team.checkouts.first(), name=MARKUP, cause=MARKUP)
        models.CheckRun.objects.create(team=team, command=MARKUP, reason="start", status="failed", output=MARKUP)
        started = team.calls.earliest("pk")
        team.processes.create(member=started.member, call=started, number=1, command=MARKUP, output=MARKUP)
        receipt = {"receipt": receipt_of(team), "work": MergedWork()}
        models.FrozenReceipt.objects.create(team=team, number=1, target=MARKUP, commit="0" * 40, by=MARKUP, **receipt)
        models.Forge.objects.create(kind="gitea", url=f"https://{name}.invalid")
        models.PullRequest.objects.create(team=team, number=1, repository=MARKUP, title=MARKUP, problem=MARKUP)
        models.Publication.objects.create(team=team, status="failed", branch=MARKUP, problem=MARKUP)
        return team

    return fill


def test_every_model_is_listed_searched_and_filtered():
    assert set(apps.get_app_config("agents").get_models()) <= set(TABLES)
    assert all(table.search_fields and table.list_filter for table in site._registry.values())
    assert site.check(None) == []


def test_every_page_opens_keeps_text_as_text_and_shows_no_secret(admin, swarm, fill):
    accounts.set_password(swarm.person.user, "a long password")
    admin.force_login(swarm.person.user)
    team = fill("shop")
    pages = [admin.page("/admin/"), admin.page("/admin/agents/")]

    for model in TABLES:
        pages += [admin.page(address(model)), admin.page(address(model, model.objects.latest("pk").pk, "change"))]
        admin.page(f"{address(model)}?q=shop")
    for link in re.findall(r'href="(/[^"]+__id__exact=\d+)"', admin.page(address(models.Team, team.pk, "change"))):
        admin.page(link)

    secrets = [models.ApiToken.objects.get().digest, models.SignInLink.objects.get().digest, "s3cret", "md5$"]
    for unwanted in [*secrets, models.NotificationTarget.objects.get().secret, MARKUP]:
        assert not [page for page in pages if unwanted in page], unwanted
    assert admin.get(f"{address(models.ApiToken)}?digest__startswith=a").status_code == 400
    assert "U+202E" in admin.page(address(models.PermissionRequest, swarm.requests()[-1].pk, "change"))
    assert "1 result" in admin.page(f"{address(models.PermissionRequest)}?q=a.txt&status__exact=pending")


def test_every_link_to_a_rows_neighbours_opens(admin, swarm, fill):
    team = fill("shop")
    tasks.create_task(swarm.person, team, TaskCreate(subject="Waits for the first", blocked_by=[1]))
    links = {link.link for model in TABLES for link in neighbours(model.objects.earliest("pk"))}

    pages = {link: admin.page(link) for link in links}

    [blocks] = [page for link, page in pages.items() if "/task/?blocked_by" in link]
    assert "Waits for the first" in blocks and "1 task" in blocks


def test_no_list_takes_a_query_per_row(admin, fill):
    def queries(model):
        with CaptureQueriesContext(connection) as made:
            admin.page(address(model))
        return len(made)

    fill("shop")
    few = {model: queries(model) for model in TABLES}
    fill("other")

    assert {model: queries(model) for model in TABLES} == few


def test_nothing_is_written_around_the_actions(admin, fill):
    team = fill("shop")

    for model in set(TABLES) - {models.CustomRole}:
        row, count = model.objects.latest("pk"), model.objects.count()
        assert admin.post(address(model, row.pk, "change"), {"status": "completed"}).status_code == 403
        assert admin.post(address(model, row.pk, "delete"), {"post": "yes"}).status_code == 403
        admin.post(address(model), {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"})
        assert model.objects.count() == count
    for model in (models.Event, models.ToolCall, User):
        assert admin.post(address(model, "add")).status_code == 403
    assert_log_matches_tables(team)


def test_only_administrators_get_in_and_by_the_products_sign_in_page(db):
    client = Client()
    assert client.get("/admin/agents/team/", follow=True).redirect_chain[-1][0] == "/sign-in?next=/admin/agents/team/"

    client.force_login(User.objects.create_user("viewer", is_staff=True))

    for response in (client.get("/admin/agents/team/", follow=True), client.post("/admin/switch/", follow=True)):
        assert response.status_code == 403 and "Only an administrator" in response.text
