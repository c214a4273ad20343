"""What happens on the server whose database becomes the fixture. test_upgrades.py relies on the team `till`."""

import json
import threading
from datetime import timedelta
from unittest.mock import patch

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from agents.actions import accounts, model_faults
from agents.actions.visits import note_visit
from agents.drivers.claude_code.hook_settings import ENDPOINT
from agents.models import CustomRole, McpServer, NotificationTarget
from agents.notifications import announcing
from tests.api.conftest import InProcess
from tests.drivers.claude_code.session import event, tool
from tests.harness.receiver import Receiver
from tests.harness.scripted import ScriptedServer, call, say, use
from tests.harness.swarm import Script, Swarm, make_repository
from tests.transfer.rich import rich_team
from tests.upgrades.dumps import PASSWORD, TOKEN


def fill_every_table(folder):
    for name in ("shop", "till"):
        (folder / name).mkdir()
    settings.ALLOWED_HOSTS += ["testserver"]
    with ScriptedServer(Script()) as model:
        settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = model.api_key, model.url
        swarm = Swarm(model, make_repository(folder / "shop"))
        with patch("secrets.token_urlsafe", return_value=TOKEN.removeprefix("swarmweb_")):
            api = InProcess(accounts.issue_token(swarm.person.user, "CI"))
        rich_team(swarm)
        _leave_work_waiting(swarm, api, folder / "till")
        _set_up_the_server(swarm, api)
        _bring_in_outsiders(api)
        note_visit(swarm.person)
    assert model.rejections == []
    empty = [table.__name__ for table in apps.get_app_config("agents").get_models() if not table.objects.exists()]
    assert not empty, f"Give these tables a row: {empty}"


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
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        api.ok("POST", "/outlets", {"kind": "webhook", "url": f"http://{receiver.address}/news"})
        api.ok("POST", "/teams/till/phase", {"phase": "beta"})
        announcing.serve(NotificationTarget.objects.get().pk)
        receiver.shutdown()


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
