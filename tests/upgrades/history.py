"""What happens on the server whose database becomes the fixture. test_upgrades.py relies on the team `till`."""

import json
import os
import threading
from datetime import timedelta
from unittest.mock import patch

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from agents.actions import accounts, lifecycle, model_faults
from agents.actions.visits import note_visit
from agents.drivers.claude_code.hook_settings import ENDPOINT
from agents.models import BackgroundProcess, CustomRole, Heartbeat, McpServer, NotificationTarget
from agents.notifications import announcing
from tests.api.conftest import InProcess
from tests.drivers.acp.conftest import Play
from tests.drivers.acp.puppet import Stage, read
from tests.drivers.claude_code.session import event, tool
from tests.harness.receiver import Receiver
from tests.harness.scripted import ScriptedServer, call, say, use
from tests.harness.skips import TOOLS
from tests.harness.swarm import Script, Swarm, make_repository, run_git
from tests.harness.waiting import eventually
from tests.pictures.samples import encoded, plain
from tests.publishing import github
from tests.publishing.conftest import run_what_is_due, script
from tests.publishing.openapi import Description
from tests.transfer.rich import rich_team
from tests.upgrades.dumps import PASSWORD, TOKEN


def fill_every_table(folder):
    for name in ("shop", "till", "notes", "cart"):
        (folder / name).mkdir()
    settings.ALLOWED_HOSTS += ["testserver"]
    settings.SANDBOX = False  # It would hide the puppet, and not every machine has one.
    with ScriptedServer(Script()) as model:
        settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = model.api_key, model.url
        swarm = Swarm(model, make_repository(folder / "shop"))
        with patch("secrets.token_urlsafe", return_value=TOKEN.removeprefix("swarmweb_")):
            api = InProcess(accounts.issue_token(swarm.person.user, "CI"))
        api.ok("PATCH", "/server/preferences", {"daily_budget_usd": 500, "monthly_budget_usd": 5000})
        _lead_with_an_agent(swarm, folder)
        rich_team(swarm)
        _publish_and_merge(swarm, api, folder)
        _set_work_aside(swarm, api)
        _leave_work_waiting(swarm, api, folder / "till")
        _set_up_the_server(swarm, api)
        _bring_in_outsiders(api)
        note_visit(swarm.person)
    assert model.rejections == []
    empty = [table.__name__ for table in apps.get_app_config("agents").get_models() if not table.objects.exists()]
    assert not empty, f"Give these tables a row: {empty}"


def _lead_with_an_agent(swarm, folder):
    """The program is in the folder, so that the backend's command names no path of this machine."""
    play = Play(swarm, stage := Stage())
    script(folder / "agent", f"exec {stage.command}")
    play.register(command=str(folder / "agent"))
    members = [{"name": "guest", "role": "senior-engineer", "backend": "puppet"}]
    team = swarm.team(name="cart", goal="Read the cart", workspace=str(folder / "cart"), members=members)
    swarm.run()
    agent = stage.next_agent()
    agent.prompt()
    agent.update("tool_call", **(reading := read(folder / "cart/cart.py")))
    agent.finish(reading, "CENTS = 100")
    agent.cost(0.25)
    agent.end("It counts in cents.")
    play.until(lambda: team.refresh_from_db() or team.done)
    lifecycle.stop(swarm.person, swarm.member("guest"))
    stage.close()
    eventually(lambda: not any(thread.name == "backend" for thread in threading.enumerate()))


def _publish_and_merge(swarm, api, folder):
    """Work that passes its check, has a pull request, and is merged. The same team's export is then imported."""
    workspace, bare = make_repository(folder / "notes", **{"AGENTS.md": "Be brief.\n"}), folder / "acme/shop.git"
    bare.mkdir(parents=True)
    run_git(bare, "init", "-q", "--bare", "-b", "main")
    script(folder / "ssh", f'for command; do :; done\ncd {folder} && exec sh -c "$command"')
    os.environ["GIT_SSH"] = str(folder / "ssh")
    run_git(workspace, "remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    run_git(workspace, "push", "-q", "origin", "main")

    write, watch = (
        call("write_file", path="notes.txt", content="one\n"),
        call("bash", command="echo up", run_in_background=True),
    )
    swarm.script.add("writer", use(write, watch), say("Written."))
    team = {
        "name": "notes",
        "goal": "Add the notes",
        "workspace": str(workspace),
        "members": [{"name": "writer", "role": "senior-engineer"}],
        "permissions": {"allow": ["Edit", "Bash"]},
        "check": "test -f notes.txt",
        "pictures": [encoded(plain())],
    }
    api.ok("POST", "/teams", team)
    eventually(lambda: swarm.run() or not BackgroundProcess.objects.get().is_alive)
    swarm.run()

    with github.GitHub([Description(TOOLS / "api.github.com.json")], bare) as forge:
        api.ok("POST", "/forges", {"kind": "github", "url": forge.url, "token": github.TOKEN})
        api.ok("POST", "/teams/notes/pull-request")
        run_what_is_due()
        forge.shutdown()
    assert forge.faults == []
    assert api.send("POST", "/imports", api.ok("GET", "/teams/notes/export.jsonl")).status == 200
    api.ok("POST", "/teams/notes/merge")
    swarm.run()


def _set_work_aside(swarm, api):
    """A member with a worktree of its own has begun a task that is then cancelled."""
    swarm.script.add("drafter", use(call("write_file", path="draft.txt", content="half\n")), say(""))
    api.ok("POST", "/teams/notes/members", {"name": "drafter", "role": "senior-engineer", "worktree": "auto"})
    api.ok("POST", "/teams/notes/tasks", {"subject": "Draft the index", "owner": "drafter"})
    swarm.run()
    api.ok("PATCH", "/teams/notes/tasks/1", {"status": "cancelled"})
    swarm.run()


def _leave_work_waiting(swarm, api, workspace):
    """The clerk waits for leave to run a command, and a playbook at its gate."""
    command = call("bash", command="echo counted > till.txt")
    swarm.script.add("clerk", use(command, text="Counting the €.", thinking="The till comes first."))
    members = [{"name": "clerk", "role": "senior-engineer"}]
    swarm.team(name="till", goal="Count the till", workspace=str(workspace), members=members)
    stages = [
        {"name": name, "requireApproval": gated, "agents": [{"mode": "ask", "role": name, "instruction": "{{task}}"}]}
        for name, gated in (("audit", False), ("report", True))
    ]
    swarm.script.add("audit-1", say("It adds up."))
    api.ok("POST", "/playbooks", {"slug": "books", "name": "The books", "phases": stages})
    api.ok("POST", "/teams/till/playbook-runs", {"playbook": "books", "task": "Check March"})
    swarm.run()


def _set_up_the_server(swarm, api):
    api.ok("PATCH", "/server/preferences", {"models": {"S": "small"}, "permissions": {"deny": ["Bash(sudo *)"]}})
    api.ok("POST", "/people", {"username": "colleague"})
    accounts.set_password(accounts.find_user("colleague"), PASSWORD)
    api.ok("PUT", "/teams/till/access/colleague", {"right": "approver"})
    CustomRole.objects.create(name="auditor", purpose="Checks the books", prompt="Trust no total.")
    model_faults.share_backoff("small", timezone.now() - timedelta(minutes=1))
    Heartbeat.objects.create(service=Heartbeat.Service.WORK)
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        api.ok("POST", "/outlets", {"kind": "webhook", "url": f"http://{receiver.address}/news"})
        api.ok("POST", "/teams/till/phase", {"phase": "beta"})
        announcing.serve(NotificationTarget.objects.get().pk)
        receiver.status = 400
        api.ok("POST", "/teams/till/phase", {"phase": "production"})
        announcing.serve(NotificationTarget.objects.get().pk)
        receiver.shutdown()
    NotificationTarget.objects.update(secret=b"It signs nothing".hex())


def _bring_in_outsiders(api):
    tools = [{"name": "look", "inputSchema": {"type": "object"}}]
    McpServer.objects.create(name="notes", config={"command": "false"}, tools=tools, listed_at=timezone.now())
    api.ok("POST", "/backends", {"name": "runner", "command": "false", "variables": {"STAGE": "test"}})
    api.ok("POST", "/teams/till/members", {"name": "outside", "external": True})
    for posted in (
        event("UserPromptSubmit", prompt="Tidy the cart"),
        event("PostToolUse", **tool("Read", file_path="/home/dev/shop/cart.py"), tool_response={}),
        event("Stop", last_assistant_message="Tidied."),
    ):
        api.ok("POST", ENDPOINT.removeprefix("/api/v1"), posted)
    line = {"type": "swarm/created", "seq": 0, "time": 1_790_000_000_000, "data": {"swarmId": "debate"}}
    assert api.send("POST", "/imports", json.dumps(line)).status == 200
